// What the commands of all sketches share.
import type { Call } from "../../engine/call.ts";
import type { Handler } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { maxMemory } from "../../engine/memory-limit.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { ValueType, View } from "../../types/value.ts";
import { fits } from "./parts.ts";

export const READS_KEY = [keyAt(1, "RO access")];
export const ADDS_TO_KEY = [keyAt(1, "RW access insert")];
export const UPDATES_KEY = [keyAt(1, "RW update")];

export const NOT_FOUND = new ReplyError("ERR not found");
export const ITEM_EXISTS = new ReplyError("ERR item exists");
export const NO_ROOM_FOR_FILTER = new ReplyError("ERR Insufficient memory to create filter");
export const UNKNOWN_OPTION = new ReplyError("Unknown argument received");
export const BAD_CAPACITY = new ReplyError("Bad capacity");

export const HEADER_ITERATOR = 1;
/** The most that one SCANDUMP gives. */
export const MAX_CHUNK_BYTES = 16 * 1024 * 1024;
const MAX_SKETCH_BYTES = 2 ** 35;

/**
 * The most that a sketch may take. One that is larger than `maxmemory` would evict every other key and then itself.
 * What a primary or an AOF holds is taken whatever that limit is.
 */
export function roomFor({ client, engine }: Call): number {
  return Math.min((!client.isInternal && engine.config.get(maxMemory)) || Infinity, MAX_SKETCH_BYTES);
}

/** Throws `refusal` unless a new sketch can have parts of these sizes. */
export function requireRoom(call: Call, sizes: readonly number[], refusal: ReplyError): void {
  if (!fits(sizes, roomFor(call))) throw refusal;
}

/**
 * Propagates an addition as its words, less the items at the indexes in `refused`: a replica has other limits, and
 * would take them. The dispatcher does it if there are none, and no header has gone before.
 */
export function propagateAccepted(call: Call, firstItem: number, refused?: ReadonlySet<number>): void {
  if (refused === undefined && !call.hasPropagated) return;
  const words = call.args.slice(0).filter((_, index) => !refused?.has(index));
  if (words.length > firstItem) call.propagate(words);
}

/** A new filter's shape comes from settings that a replica or the next start may not share, so its header is propagated. */
export function propagateHeader(call: Call, loadChunk: string, header: Bytes): void {
  call.propagate([loadChunk, call.args.at(1), HEADER_ITERATOR, header]);
}

/** As in RedisBloom, a key of another type is a filter that holds nothing. */
export function filterOrNothing<V extends View>({ args, db }: Call, type: ValueType<V>): V | undefined {
  const entry = db.use(args.at(1));
  return entry?.type === (type as ValueType) ? entry.as(type) : undefined;
}

interface Filter extends View {
  has(item: Bytes): boolean;
}

/** The handler of a filter's EXISTS. */
export function existsIn<V extends Filter>(type: ValueType<V>): Handler {
  return (call) => call.reply.boolean(filterOrNothing(call, type)?.has(call.args.at(2)) ?? false);
}

/** The handler of a filter's MEXISTS. */
export function eachExistsIn<V extends Filter>(type: ValueType<V>): Handler {
  return (call) => {
    const { args, reply } = call;
    const filter = filterOrNothing(call, type);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.boolean(filter?.has(args.at(index)) ?? false);
  };
}

export function required<V>(sketch: V | undefined, missing: ReplyError): V {
  if (sketch === undefined) throw missing;
  return sketch;
}

/** Writes the pairs of an INFO reply. The caller adds `morePairs` after them. */
export function replyFigures(reply: Reply, figures: Record<string, Int64>, morePairs = 0): void {
  reply.map(Object.keys(figures).length + morePairs);
  for (const label in figures) {
    reply.status(label);
    reply.integer(figures[label]);
  }
}
