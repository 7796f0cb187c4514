import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { countedKeys } from "../../engine/key-spec.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { ADDS_TO_KEY, READS_KEY, replyFigures, required, requireRoom, UPDATES_KEY } from "../sketch/commands.ts";
import { UINT32_MAX } from "../sketch/fields.ts";
import { mergeInto, type Term } from "./merge.ts";
import { COUNTER_BYTES, CountMin } from "./sketch.ts";

const command = family("cms", "cms");
const refusal = (text: string): ReplyError => new ReplyError(`CMS: ${text}`);

const MISSING = refusal("key does not exist");
const BAD_WIDTH = refusal("invalid width");
const BAD_DEPTH = refusal("invalid depth");
const NO_ROOM = refusal("Insufficient memory to create the key");
const BAD_NUMBER = refusal("Cannot parse number");
const BAD_KEY_COUNT = refusal("invalid numkeys");
const BAD_WEIGHT = refusal("invalid weight value");

function create(call: Call, readSize: (args: Args) => [width: number, depth: number]): void {
  const { args, db, reply } = call;
  if (db.exists(args.at(1))) throw refusal("key already exists");
  const [width, depth] = readSize(args);
  if (!(depth >= 1 && width * depth <= 2 ** 63)) throw refusal("invalid init arguments");
  requireRoom(call, [width * depth * COUNTER_BYTES], NO_ROOM);
  const sketch = db.write(args.at(1), CountMin);
  sketch.create(width, depth);
  sketch.cell.changed();
  reply.ok();
}

export const initbydim = command({
  name: "cms.initbydim",
  summary: "Creates a Count-Min sketch with a number of counters in each of a number of rows.",
  complexity: "O(1)",
  arguments: "key width depth",
  arity: 4,
  flags: ["write", "denyoom", "fast"],
  keys: ADDS_TO_KEY,
  run: (call) =>
    create(call, (args) => [
      args.integerBetween(2, 1, INT64_MAX, BAD_WIDTH),
      args.integerBetween(3, 1, INT64_MAX, BAD_DEPTH),
    ]),
});

function readFraction(args: Args, index: number, error: ReplyError): number {
  const fraction = args.float(index, error);
  if (fraction <= 0 || fraction >= 1) throw error;
  return fraction;
}

/** RedisBloom works the depth out in single precision, and a sketch merges only with those of its size. */
const singleLog = (value: number): number => Math.fround(Math.log10(Math.fround(value)));

export const initbyprob = command({
  name: "cms.initbyprob",
  summary: "Creates a Count-Min sketch for an error, as a share of all counts, and the chance of a larger one.",
  complexity: "O(1)",
  arguments: "key error probability",
  arity: 4,
  flags: ["write", "denyoom", "fast"],
  keys: ADDS_TO_KEY,
  run: (call) =>
    create(call, (args) => {
      const error = readFraction(args, 2, refusal("invalid overestimation value"));
      const probability = readFraction(args, 3, refusal("invalid prob value"));
      return [Math.ceil(2 / error), Math.ceil(Math.fround(singleLog(probability) / singleLog(0.5)))];
    }),
});

export const incrby = command({
  name: "cms.incrby",
  summary: "Raises the counts of items in a Count-Min sketch, and returns them.",
  complexity: "O(N) for each item, for a depth of N",
  arguments: "key item increment [item increment ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: ADDS_TO_KEY,
  run({ args, db, reply }) {
    if (args.count % 2 === 1) throw wrongArity("cms.incrby");
    const sketch = required(db.update(args.at(1), CountMin), MISSING);
    for (let index = 3; index < args.count; index += 2) {
      if (args.integer(index, BAD_NUMBER) < 0) throw refusal("Number cannot be negative");
    }
    reply.array((args.count >> 1) - 1);
    for (let index = 2; index < args.count; index += 2) {
      const count = sketch.increase(args.at(index), args.int64(index + 1));
      if (count === UINT32_MAX) reply.error("CMS: INCRBY overflow");
      else reply.integer(count);
    }
  },
});

export const query = command({
  name: "cms.query",
  summary: "Returns the counts of items in a Count-Min sketch, or higher numbers.",
  complexity: "O(N) for each item, for a depth of N",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: READS_KEY,
  run({ args, db, reply }) {
    const sketch = required(db.read(args.at(1), CountMin), MISSING);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.integer(sketch.count(args.at(index)));
  },
});

const FIRST_SOURCE = 3;

export const merge = command({
  name: "cms.merge",
  summary: "Overwrites a Count-Min sketch with the weighted sum of sketches of its size.",
  complexity: "O(N) for N counters in all",
  arguments: "destination numkeys source [source ...] [WEIGHTS weight [weight ...]]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [...UPDATES_KEY, countedKeys(2, "RO access")],
  run({ args, db, reply }) {
    const target = required(db.update(args.at(1), CountMin), MISSING);
    const keyCount = args.integer(2, BAD_KEY_COUNT);
    if (keyCount <= 0) throw refusal("Number of keys must be positive");
    const end = FIRST_SOURCE + keyCount;
    const hasWeights = args.is(end, "weights");
    if (args.count !== (hasWeights ? end + 1 + keyCount : end)) {
      const namesWeights = args.slice(FIRST_SOURCE).some((word) => word.is("weights"));
      throw refusal(namesWeights ? "wrong number of keys/weights" : "wrong number of keys");
    }
    const terms: Term[] = [];
    for (let index = 0; index < keyCount; index++) {
      const weight = hasWeights ? args.int64(end + 1 + index, BAD_WEIGHT) : 1;
      const sketch = required(db.read(args.at(FIRST_SOURCE + index), CountMin), MISSING);
      if (sketch.width !== target.width || sketch.depth !== target.depth) throw refusal("width/depth is not equal");
      terms.push({ sketch, weight });
    }
    if (!mergeInto(target, terms)) throw refusal("MERGE overflow");
    reply.ok();
  },
});

export const info = command({
  name: "cms.info",
  summary: "Returns a Count-Min sketch's width, depth and sum of all increments.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run({ args, db, reply }) {
    const { width, depth, total } = required(db.read(args.at(1), CountMin), MISSING);
    replyFigures(reply, { width, depth, count: BigInt.asIntN(64, total) });
  },
});
