/*
 * Gathers what a label query finds: from the index of this database, or in a cluster from every shard. A shard that
 * another node asks answers with its part as one item for each series:
 *
 *   key, labels, values in a row, the rows' times as doubles, their values as doubles
 */
import { askShards, type ShardReply, servesKey, spansShards } from "../../../cluster/shards.ts";
import type { Call } from "../../../engine/call.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { byKey, type LabelIndex, LabelIndexes, type Matcher, type Member } from "../label-index.ts";
import { Samples } from "../samples.ts";
import type { Label, Series } from "../storage/series.ts";
import { TimeSeries } from "../type.ts";

const CANNOT_WAIT = new ReplyError(
  "Can not run multi sharded command inside a multi exec, lua, or when blocking is not allowed",
);
const NO_PERMISSION = new ReplyError(
  "NOPERM TSDB: current user doesn't have read permission to one or more keys that match the specified filter",
);

/** Hears of each series in the order of the keys. `rows` is valid only during the call. */
export type Visitor = (member: Member, rows: Samples) => void;

/** Makes a reply of the series that `each` visits. */
export type Presenter = (each: (visit: Visitor) => void) => void;

type Part = [key: string, labels: Label[], width: number, times: string, values: string];

const keyText = new ByteBuilder();
const keyView = new Bytes();
const rows = new Samples();

/** Valid until the next call. */
function keyOf({ key }: Member): Bytes {
  keyText.length = 0;
  keyText.appendText(key);
  return keyView.point(keyText.block, 0, key.length);
}

export function mayRead({ client: { user } }: Call, member: Member): boolean {
  return user === undefined || user.isUnrestricted || user.mayRead(keyOf(member));
}

function indexOf({ engine, db }: Call): LabelIndex {
  return engine.service(LabelIndexes).of(engine.keyspace.databases[db.index]);
}

/** Runs `local` once the index is whole, and lets other clients go on until then. In a cluster, asks every shard instead. */
function withIndex(call: Call, local: () => void, merge: (parts: ShardReply[]) => void): void | Promise<void> {
  if (spansShards(call)) {
    if (!call.mayBlock) throw CANNOT_WAIT;
    return askShards(call, [call.command.name, ...call.args.slice(1)]).then(merge);
  }
  const step = (): boolean => {
    if (call.client.isClosed) return false;
    if (indexOf(call).buildStep()) return true;
    local();
    return false;
  };
  if (!step()) return;
  if (call.mayBlock) return call.engine.scheduler.finish(step);
  while (step());
}

/** The series that match, or without matchers all that have labels. None has expired or belongs to another shard. */
function findLive(call: Call, matchers: readonly Matcher[] | undefined): readonly Member[] {
  const { engine, db } = call;
  const index = indexOf(call);
  const found = matchers === undefined ? [...index.members.values()] : index.find(matchers);
  const { databases, hiddenKeys } = engine.keyspace;
  if (databases[db.index].store.deadlineCount === 0 && hiddenKeys === undefined) return found;
  return found.filter((member) => db.holdsLive(keyOf(member)) && servesKey(engine, keyOf(member)));
}

/** Replies with the set of the words that `pick` takes from the series that match. */
export function replyWithWords(
  call: Call,
  matchers: readonly Matcher[] | undefined,
  pick: (members: readonly Member[]) => readonly string[],
): void | Promise<void> {
  const write = (words: readonly string[]): void => {
    call.reply.set(words.length);
    for (const word of words) call.reply.text(word);
  };
  return withIndex(
    call,
    () => write(pick(findLive(call, matchers))),
    (parts) => write([...new Set((parts as string[][]).flat())].sort()),
  );
}

/** Replies with what `present` makes of the rows that `read` takes from each series that matches. */
export function replyWithRows(
  call: Call,
  matchers: readonly Matcher[],
  read: (series: Series, into: Samples) => void,
  present: Presenter,
): void | Promise<void> {
  const each = (visit: Visitor): void => {
    const members = findLive(call, matchers);
    if (!members.every((member) => mayRead(call, member))) throw NO_PERMISSION;
    for (const member of members) {
      const series = call.db.read(keyOf(member), TimeSeries)?.open();
      if (series === undefined) continue;
      read(series, rows);
      visit(member, rows);
      call.closeKeys();
    }
    rows.clear();
  };
  return withIndex(
    call,
    () => (call.db.isSharded ? writeParts(call.reply, each) : present(each)),
    (parts) => present((visit) => visitParts((parts as unknown as Part[][]).flat(), visit)),
  );
}

function writeParts(reply: Reply, each: (visit: Visitor) => void): void {
  const packed = (numbers: Float64Array, count: number): string =>
    Buffer.from(numbers.buffer, numbers.byteOffset, count * 8).toString("latin1");
  const begun = reply.begin();
  let count = 0;
  each(({ key, labels }, { times, values, length, width }) => {
    reply.value([key, labels, width, packed(times, length), packed(values, length * width)]);
    count++;
  });
  reply.endArray(begun, count);
}

function visitParts(parts: readonly Part[], visit: Visitor): void {
  const unpack = (text: string, into: Float64Array): number =>
    Buffer.from(into.buffer, into.byteOffset, text.length).write(text, "latin1");
  const sorted = parts.map((part) => ({ key: part[0], part })).sort(byKey);
  for (const [index, { key, part }] of sorted.entries()) {
    // A key that moves between the answers of two shards is in both.
    if (key === sorted[index - 1]?.key) continue;
    const [, labels, width, times, values] = part;
    rows.clear(width).reserve(times.length / 8);
    rows.length = unpack(times, rows.times) / 8;
    unpack(values, rows.values);
    visit({ key, labels }, rows);
  }
  rows.clear();
}
