import type { Call } from "../../engine/call.ts";
import { family, type Task } from "../../engine/command.ts";
import { type KeyVisitor, keyAt, keySpec } from "../../engine/key-spec.ts";
import { waitFor } from "../../engine/scheduler.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { BAD_FOOTER, payloadOf } from "../../persistence/commands/dump.ts";
import { type Dialect, rdbDialect } from "../../persistence/rdb/dialect.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Peer, PeerPool, type PeerReply, type Request } from "../../replication/peer.ts";
import { tlsCluster } from "../settings.ts";

const command = family("generic", "keyspace");

const KEY_INDEX = 3;
const FIRST_OPTION_INDEX = 6;
const DEFAULT_TIMEOUT_MS = 1000;
const MAX_REPLY_BYTES = 64 * 1024;
const KEY_FLAGS = "RW access delete";
const OPERAND_COUNTS = { copy: 0, replace: 0, auth: 1, auth2: 2, keys: 0 } as const;
const OPTIONS = Object.keys(OPERAND_COUNTS) as (keyof typeof OPERAND_COUNTS)[];

const FAILURES = {
  connecting: new ReplyError("IOERR error or timeout connecting to the client"),
  reading: new ReplyError("IOERR error or timeout reading to target instance"),
};

interface Options {
  copies: boolean;
  replaces: boolean;
  credentials: string[];
  keyIndexes: number[];
}

function readOptions(args: Args): Options {
  const options: Options = { copies: false, replaces: false, credentials: [], keyIndexes: [KEY_INDEX] };
  for (let index = FIRST_OPTION_INDEX; index < args.count; index++) {
    const option = args.option(index, OPTIONS);
    const first = index + 1;
    const indexesFrom = (length: number): number[] => Array.from({ length }, (_, at) => first + at);
    index = args.require(index + OPERAND_COUNTS[option]);
    if (option === "copy") options.copies = true;
    else if (option === "replace") options.replaces = true;
    else if (option !== "keys") options.credentials = indexesFrom(OPERAND_COUNTS[option]).map((at) => args.text(at));
    else if (args.at(KEY_INDEX).length > 0) {
      throw new ReplyError("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string");
    } else return { ...options, keyIndexes: indexesFrom(args.count - first) };
  }
  return options;
}

function findKeys(args: Args, visit: KeyVisitor): void {
  let keyIndexes = [KEY_INDEX];
  try {
    ({ keyIndexes } = readOptions(args));
  } catch (error) {
    // The command itself will refuse these arguments.
    if (!(error instanceof ReplyError)) throw error;
  }
  for (const index of keyIndexes) visit(index, KEY_FLAGS);
}

/** It does not parse the options, so that a password beside a mistyped one is hidden too. */
function isSecret({ args }: Call, index: number): boolean {
  const follows = (option: string, distance: number): boolean =>
    index - distance >= FIRST_OPTION_INDEX && args.is(index - distance, option);
  return follows("auth", 1) || follows("auth2", 1) || follows("auth2", 2);
}

/** At least 1, since 0 means no deadline. */
function remainingMs(deadlineMs: Int64, nowMs: number): Int64 {
  return typeof deadlineMs === "bigint" ? deadlineMs - BigInt(nowMs) : Math.max(deadlineMs - nowMs, 1);
}

/** The connections that MIGRATE keeps, so that moving a slot's keys does not connect once for each batch. */
export class MigrateConnections extends PeerPool {}

/** A RESTORE for each key that exists. */
function restoresOf(call: Call, { keyIndexes, replaces }: Options, dialect: Dialect): Request[] {
  const { args, db } = call;
  const name = db.isSharded ? "RESTORE-ASKING" : "RESTORE";
  const restores: Request[] = [];
  for (const index of keyIndexes) {
    const entry = db.use(args.at(index));
    if (entry === undefined) continue;
    const ttlMs = entry.hasDeadline ? remainingMs(entry.exactDeadlineMs, call.nowMs) : 0;
    restores.push([
      name,
      entry.key.copy(),
      ttlMs,
      payloadOf(call.engine, entry, dialect).copy(),
      ...(replaces ? ["REPLACE"] : []),
    ]);
    call.closeKeys();
  }
  return restores;
}

async function exchange(call: Call, requests: Request[], timeoutMs: number): Promise<[Peer, PeerReply[]]> {
  const { args, engine } = call;
  const [host, port, isTls] = [args.text(1), Number(args.text(2)), engine.config.get(tlsCluster)];
  if (!Number.isInteger(port) || port < 1 || port > 0xffff || host === "") throw FAILURES.connecting;
  const pool = engine.service(MigrateConnections);
  const name = `${isTls} ${host}:${port}`;
  const peer = pool.take(name) ?? new Peer(engine, { host, port }, isTls);
  const replies = await peer.ask(requests, timeoutMs > 0 ? timeoutMs : DEFAULT_TIMEOUT_MS, MAX_REPLY_BYTES);
  pool.keep(name, peer);
  return [peer, replies];
}

const isBadVersion = (reply: PeerReply): boolean => reply instanceof ReplyError && reply.message === BAD_FOOTER.message;

function* migrate(call: Call): Task {
  const { args, db, reply } = call;
  // A script gives the event loop no turn inside a command, so the target's answer could never arrive.
  if (call.origin === "script") throw new ReplyError("ERR MIGRATE is not supported inside a script");
  const options = readOptions(args);
  const timeoutMs = args.integer(5);
  const preamble: Request[] = [["SELECT", args.int64(4)]];
  if (options.credentials.length > 0) preamble.unshift(["AUTH", ...options.credentials]);
  const dialect = call.engine.config.get(rdbDialect);
  const restores = restoresOf(call, options, dialect);
  if (restores.length === 0) return reply.status("NOKEY");

  const requests = [...preamble, ...restores];
  const [peer, replies] = yield* waitFor(exchange(call, requests, timeoutMs));
  // Redis and Valkey refuse each other's hashes with deadlines.
  const refused = restores.flatMap((_, at) => (isBadVersion(replies[preamble.length + at]) ? at : []));
  if (refused.length > 0 && replies.length === requests.length) {
    const others = restoresOf(call, options, dialect === "redis" ? "valkey" : "redis");
    const again = [...preamble, ...refused.map((at) => others[at])];
    const [, answers] = yield* waitFor(exchange(call, again, timeoutMs));
    const isReady = answers.slice(0, preamble.length).every((each) => each === "OK");
    for (const [index, at] of refused.entries()) {
      if (isReady && answers[preamble.length + index]) replies[preamble.length + at] = answers[preamble.length + index];
    }
  }
  // Only the deletions are replayed.
  call.hasPropagated = true;
  if (!options.copies && replies.slice(0, preamble.length).every((each) => each === "OK")) {
    const keys = restores.map(([, key]) => key as Bytes);
    const moved = keys.filter((key, at) => replies[preamble.length + at] === "OK" && db.delete(key));
    if (moved.length > 0) call.propagate(["DEL", ...moved]);
  }
  const refusal = replies.find((each) => each !== "OK");
  if (refusal instanceof ReplyError) throw new ReplyError(`ERR Target instance replied with error: ${refusal.message}`);
  if (refusal !== undefined || replies.length < requests.length) throw FAILURES[peer.isOpen ? "reading" : "connecting"];
  reply.ok();
}

export const migrateCommand = command({
  name: "migrate",
  summary: "Moves keys to another server, atomically.",
  since: "2.6.0",
  complexity: "O(N) for a value of N bytes",
  arguments:
    'host port <key | ""> destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username password] [KEYS key [key ...]]',
  arity: -6,
  flags: ["write"],
  keys: [keyAt(KEY_INDEX, KEY_FLAGS), keySpec(`${KEY_FLAGS} incomplete`, -2, { keyword: "keys", last: -1 })],
  findKeys,
  isSecret,
  categories: ["dangerous"],
  tips: ["nondeterministic_output"],
  run: migrate,
});
