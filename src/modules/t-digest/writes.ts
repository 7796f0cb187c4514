import type { Call } from "../../engine/call.ts";
import { countedKeys } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Args } from "../../protocol/args.ts";
import { type ReplyError, wrongArity } from "../../protocol/errors.ts";
import { ADDS_TO_KEY, requireRoom, UPDATES_KEY } from "../sketch/commands.ts";
import { Scratch } from "../sketch/scratch.ts";
import { CENTROID_BYTES } from "./centroids.ts";
import { TDigest, type TDigestValue } from "./digest.ts";
import { capacityFor, Field, MAX_COMPRESSION, WEIGHT_LIMIT } from "./header.ts";
import { command, readCompression, readDigest, refusal, updateDigest } from "./options.ts";

const DEFAULT_COMPRESSION = 100;
const WRONG_KEYWORD = refusal("wrong keyword");
const BAD_VALUE = refusal("error parsing val parameter");
const BAD_KEY_COUNT = refusal("error parsing numkeys");
const OVERFLOW = refusal("overflow detected");
const NO_ROOM = refusal("allocation failed");
const NO_ROOM_TO_MERGE = refusal("allocation of destination digest failed");

const parsed = new Scratch();

function requireRoomWhenFull(call: Call, compression: number, error: ReplyError): void {
  if (compression > MAX_COMPRESSION) throw error;
  requireRoom(call, [capacityFor(compression) * CENTROID_BYTES], error);
}

export const create = command({
  name: "tdigest.create",
  summary: "Creates a t-digest, which estimates quantiles. A higher compression is more exact, and larger.",
  complexity: "O(1)",
  arguments: "key [COMPRESSION compression]",
  arity: -2,
  flags: ["write", "denyoom", "fast"],
  keys: ADDS_TO_KEY,
  run(call) {
    const { args, db, reply } = call;
    if (args.count !== 2 && args.count !== 4) throw wrongArity("tdigest.create");
    if (db.read(args.at(1), TDigest)) throw refusal("key already exists");
    if (args.count === 4 && !args.is(2, "compression")) throw WRONG_KEYWORD;
    const compression = args.count === 4 ? readCompression(args, 3) : DEFAULT_COMPRESSION;
    requireRoomWhenFull(call, compression, NO_ROOM);
    const digest = db.write(args.at(1), TDigest);
    digest.reset(compression);
    digest.cell.changed();
    reply.ok();
  },
});

export const reset = command({
  name: "tdigest.reset",
  summary: "Empties a t-digest.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["write", "denyoom", "fast"],
  keys: UPDATES_KEY,
  run(call) {
    const digest = updateDigest(call, call.args.at(1));
    digest.reset(digest.get(Field.compression));
    digest.cell.changed();
    call.reply.ok();
  },
});

export const add = command({
  name: "tdigest.add",
  summary: "Adds observations to a t-digest.",
  complexity: "O(log N) for each value, for a compression of N",
  arguments: "key value [value ...]",
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: ADDS_TO_KEY,
  run(call) {
    const { args } = call;
    const digest = updateDigest(call, args.at(1));
    const count = args.count - 2;
    const { view } = parsed.take(count * Float64Array.BYTES_PER_ELEMENT);
    for (let index = 0; index < count; index++) {
      const value = args.float(index + 2, BAD_VALUE);
      if (!Number.isFinite(value)) throw refusal("val parameter needs to be a finite number");
      view.setFloat64(index * Float64Array.BYTES_PER_ELEMENT, value, true);
    }
    if (digest.get(Field.totalWeight) + count >= WEIGHT_LIMIT) throw OVERFLOW;
    digest.cell.changed();
    for (let index = 0; index < count; index++)
      digest.add(view.getFloat64(index * Float64Array.BYTES_PER_ELEMENT, true));
    call.reply.ok();
  },
});

const FIRST_SOURCE = 3;

interface Merging {
  readonly sourcesEnd: number;
  readonly compression: number | undefined;
  readonly overrides: boolean;
}

function readMerging(args: Args): Merging {
  const keyCount = args.integer(2, BAD_KEY_COUNT);
  if (keyCount <= 0) throw refusal("numkeys needs to be a positive integer");
  const sourcesEnd = FIRST_SOURCE + keyCount;
  if (sourcesEnd > args.count) throw wrongArity("tdigest.merge");
  let compression: number | undefined;
  let overrides = false;
  for (let index = sourcesEnd; index < args.count; index++) {
    if (args.option(index, ["override", "compression"], WRONG_KEYWORD) === "override") overrides = true;
    else if (++index === args.count) throw wrongArity("tdigest.merge");
    else compression = readCompression(args, index);
  }
  return { sourcesEnd, compression, overrides };
}

function highestCompression(digests: readonly TDigestValue[]): number {
  return digests.reduce((highest, digest) => Math.max(highest, digest.get(Field.compression)), 0);
}

export const merge = command({
  name: "tdigest.merge",
  summary: "Adds the observations of t-digests to another, or with OVERRIDE replaces its own by them.",
  complexity: "O(N) for N centroids in all",
  arguments: "destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [...UPDATES_KEY, countedKeys(2, "RO access")],
  run(call) {
    const { args, db, reply } = call;
    const existing = db.update(args.at(1), TDigest)?.open();
    const { sourcesEnd, compression: wanted, overrides } = readMerging(args);
    const named = args.slice(FIRST_SOURCE, sourcesEnd).map((key) => readDigest(call, key));
    const kept = existing && !overrides ? [existing] : [];
    const sources = [...kept, ...named];
    const compression = wanted ?? highestCompression(kept.length > 0 ? kept : named);
    requireRoomWhenFull(call, compression, NO_ROOM_TO_MERGE);
    if (sources.reduce((sum, source) => sum + source.get(Field.totalWeight), 0) >= WEIGHT_LIMIT) throw OVERFLOW;
    let centroidCount = 0;
    for (const source of sources) {
      // A replica compresses its sources too, as it runs the same command.
      entryOf(source).preserve();
      source.open().compress();
      centroidCount += source.nodeCount;
    }
    const result = db.draft(TDigest);
    result.reset(compression, centroidCount);
    for (const source of sources) result.absorb(source.open());
    db.moveIn(args.at(1), entryOf(result), NO_DEADLINE);
    reply.ok();
  },
});
