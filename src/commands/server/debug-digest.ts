/*
 * The digests equal Redis's, so that a copy can be checked against its source. What has an order is
 * chained into a digest, and what has none is XORed in. Values are read with their types' own commands.
 */
import { sha1 as sha1Of } from "@noble/hashes/legacy.js";
import { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import type { DebugCommand } from "../../engine/feature.ts";
import type { Database } from "../../keyspace/database.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Ref } from "../../memory/heap.ts";
import { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Marker } from "../../protocol/markers.ts";
import { Reply } from "../../protocol/reply.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";

const KEYS_A_STEP = 1024;

const sha1 = (data: Buffer): Buffer => Buffer.from(sha1Of(data));
const bytesOf = (text: string): Buffer => Buffer.from(text, "latin1");
const bigEndian = (smallNumber: number): string => String.fromCharCode(0, 0, smallNumber >> 8, smallNumber & 0xff);

class Digest {
  bytes: Buffer = Buffer.alloc(20);

  xor(data: Buffer): this {
    sha1(data).forEach((byte, at) => {
      this.bytes[at] ^= byte;
    });
    return this;
  }

  chain(texts: readonly string[]): this {
    for (const text of texts) this.bytes = sha1(this.xor(bytesOf(text)).bytes);
    return this;
  }
}

/** Runs a reading command on the key, and gives its reply. */
type Read = <Value = string[]>(name: string, ...rest: string[]) => Value;

function decode(reader: ReplyReader): unknown {
  if (reader.next() !== Marker.array) return reader.payload.toString();
  return Array.from({ length: Number(reader.number) }, () => decode(reader));
}

function chainEntries(digest: Digest, entries: readonly [string, string[]][]): void {
  for (const [id, fields] of entries) digest.chain([id.replace("-", ".")]).chain(fields);
}

function xorPairs(digest: Digest, flat: readonly string[], isMarked?: (first: string) => boolean): void {
  for (let at = 0; at < flat.length; at += 2) {
    const pair = new Digest().chain([flat[at], flat[at + 1]]);
    digest.xor((isMarked?.(flat[at]) ? pair.xor(bytesOf("!!hexpire!!")) : pair).bytes);
  }
}

/** By the type's name: Redis's number for it, and how its value enters the digest. */
const TYPES: Record<string, [number, (digest: Digest, read: Read) => void] | undefined> = {
  string: [0, (digest, read) => digest.chain([read<string>("get")])],
  list: [1, (digest, read) => digest.chain(read("lrange", "0", "-1"))],
  set: [2, (digest, read) => read("smembers").map((member) => digest.xor(bytesOf(member)))],
  zset: [3, (digest, read) => xorPairs(digest, read("zrange", "0", "-1", "withscores"))],
  hash: [
    4,
    (digest, read) => xorPairs(digest, read("hgetall"), (field) => read("hpttl", "fields", "1", field)[0] !== "-1"),
  ],
  stream: [6, (digest, read) => chainEntries(digest, read("xrange", "-", "+"))],
};

function readerOf(call: Call, key: string): Read {
  return <Value>(name: string, ...rest: string[]): Value => {
    const { reply } = call;
    reply.length = 0;
    call.args = Args.of(name, key, ...rest);
    call.command = call.engine.catalog.commands.byName.get(name) as Command;
    call.command.run(call);
    call.closeKeys();
    return decode(new ReplyReader().open(reply.block, 0)) as Value;
  };
}

/** Returns undefined if the key is missing. */
function addValue(digest: Digest, call: Call, key: string): Digest | undefined {
  const entry = call.db.find(Bytes.from(key));
  if (!entry) return undefined;
  const { type, hasDeadline } = entry;
  const [number, add] = TYPES[type.name] ?? [];
  if (number === undefined) throw new ReplyError(`ERR values of type ${type.name} have no digest`);
  add?.(digest.chain([bigEndian(number)]), readerOf(call, key));
  return hasDeadline ? digest.xor(bytesOf("!!expire!!")) : digest;
}

function keysOf(call: Call, db: Database): string[] {
  const keys: string[] = [];
  let cursor = 0;
  do {
    const found: Ref[] = [];
    cursor = db.store.table.scan(cursor, KEYS_A_STEP, found);
    for (const ref of found) {
      keys.push(db.visit(ref).key.toString());
      call.closeKeys();
    }
  } while (cursor !== 0);
  return keys;
}

/** Gives `read` a call of its own, whose look-ups count neither as hits nor as uses. */
function unnoticed<Result>({ client, command, db }: Call, read: (call: Call) => Result): Result {
  const { keyspace } = db;
  const call = new Call(client, "script", new Reply());
  call.command = command;
  keyspace.countsHits = false;
  keyspace.access.isFrozen = true;
  try {
    return read(call);
  } finally {
    keyspace.access.isFrozen = false;
    client.db = db;
  }
}

function digestAll(call: Call): Digest {
  const total = new Digest();
  for (const db of call.engine.keyspace.databases.filter(({ store }) => store.size > 0)) {
    call.client.db = db;
    total.chain([bigEndian(db.index)]);
    for (const key of keysOf(call, db)) {
      const digest = addValue(new Digest().chain([key]), call, key);
      if (digest) total.xor(digest.bytes);
    }
  }
  return total;
}

export const digest: DebugCommand = {
  name: "digest",
  summary: "Returns a digest of all the data.",
  arity: 2,
  run(call) {
    call.reply.status(unnoticed(call, digestAll).bytes.toString("hex"));
  },
};

export const digestValue: DebugCommand = {
  name: "digest-value",
  summary: "Returns a digest of each key's value.",
  arguments: "[key [key ...]]",
  arity: -2,
  run(call) {
    const keys = call.args.texts(2);
    const digests = unnoticed(call, (inner) => keys.map((key) => addValue(new Digest(), inner, key) ?? new Digest()));
    call.reply.array(digests.length);
    for (const { bytes } of digests) call.reply.status(bytes.toString("hex"));
  },
};
