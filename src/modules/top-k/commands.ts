import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { parseInt64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { ADDS_TO_KEY, READS_KEY, replyFigures, required, requireRoom } from "../sketch/commands.ts";
import { UINT32_MAX } from "../sketch/fields.ts";
import { MAX_PART_BYTES } from "../sketch/parts.ts";
import { RECORD_BYTES } from "./codec.ts";
import { partSizesOf, type TopKShape } from "./shape.ts";
import { TopK, type TopKValue } from "./sketch.ts";

const command = family("topk", "topk");

const MISSING = new ReplyError("TopK: key does not exist");
const BAD_K = new ReplyError("TopK: invalid k");
const BAD_WIDTH = new ReplyError("TopK: invalid width");
const BAD_DEPTH = new ReplyError("TopK: invalid depth");
const BAD_DECAY = new ReplyError("TopK: invalid decay value. must be '<= 1' & '> 0'");
const NO_ROOM = new ReplyError("ERR Insufficient memory to create topk data structure");
const MAX_INCREMENT = 100_000;
/** The gap is RedisBloom's. */
const BAD_INCREMENT = `TopK: increment must be an integer greater or equal to 0${" ".repeat(28)}and smaller or equal to 100,000`;

function readShape(args: Args): TopKShape {
  const k = args.integerBetween(2, 1, UINT32_MAX, BAD_K);
  if (args.count === 3) return { k, width: 8, depth: 7, decay: 0.9 };
  const width = args.integerBetween(3, 1, UINT32_MAX, BAD_WIDTH);
  const depth = args.integerBetween(4, 1, UINT32_MAX, BAD_DEPTH);
  const decay = args.float(5, BAD_DECAY);
  if (decay <= 0 || decay > 1) throw BAD_DECAY;
  return { k, width, depth, decay };
}

function read({ args, db }: Call): TopKValue {
  return required(db.read(args.at(1), TopK), MISSING);
}

export const reserve = command({
  name: "topk.reserve",
  summary: "Creates a Top-K sketch, which keeps the most frequent items.",
  complexity: "O(1)",
  arguments: "key topk [width depth decay]",
  arity: -3,
  flags: ["write", "denyoom", "fast"],
  keys: ADDS_TO_KEY,
  run(call) {
    const { args, db, reply } = call;
    if (args.count !== 3 && args.count !== 6) throw wrongArity("topk.reserve");
    if (db.exists(args.at(1))) throw new ReplyError("TopK: key already exists");
    const shape = readShape(args);
    // In a dump the heap is one string, and larger than here.
    if (shape.k * RECORD_BYTES > MAX_PART_BYTES) throw NO_ROOM;
    requireRoom(call, partSizesOf(shape), NO_ROOM);
    const sketch = db.write(args.at(1), TopK);
    sketch.create(shape);
    sketch.cell.changed();
    reply.ok();
  },
});

export const add = command({
  name: "topk.add",
  summary: "Counts items in a Top-K sketch, and returns for each the item that it put out of the list, if any.",
  complexity: "O(K + N) for each item, for a depth of N",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: ADDS_TO_KEY,
  run({ args, db, reply }) {
    const sketch = required(db.update(args.at(1), TopK), MISSING);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) if (!sketch.add(args.at(index), 1, reply)) reply.null();
  },
});

export const incrby = command({
  name: "topk.incrby",
  summary: "As TOPK.ADD, with a count of up to 100,000 for each item.",
  complexity: "O(K + N) for each item, for a depth of N",
  arguments: "key item increment [item increment ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: ADDS_TO_KEY,
  run({ args, db, reply }) {
    if (args.count % 2 === 1) throw wrongArity("topk.incrby");
    const sketch = required(db.update(args.at(1), TopK), MISSING);
    const begun = reply.begin();
    let answers = 0;
    for (let index = 2; index < args.count; index += 2) {
      const amount = parseInt64(args.at(index + 1));
      answers++;
      if (typeof amount !== "number" || amount < 0 || amount > MAX_INCREMENT) {
        reply.error(BAD_INCREMENT);
        break;
      }
      if (!sketch.add(args.at(index), amount | 0, reply)) reply.null();
    }
    reply.endArray(begun, answers);
  },
});

export const query = command({
  name: "topk.query",
  summary: "Tells for each item whether it is in a Top-K sketch's list.",
  complexity: "O(K) for each item",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: READS_KEY,
  run(call) {
    const { args, reply } = call;
    const sketch = read(call);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.boolean(sketch.has(args.at(index)));
  },
});

export const count = command({
  name: "topk.count",
  summary: "Returns the counts of items in a Top-K sketch, or lower numbers.",
  complexity: "O(K + N) for each item, for a depth of N",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: READS_KEY,
  run(call) {
    const { args, reply } = call;
    const sketch = read(call);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.integer(sketch.count(args.at(index)));
  },
});

export const list = command({
  name: "topk.list",
  summary: "Returns the items of a Top-K sketch, the most frequent first.",
  complexity: "O(K log K)",
  arguments: "key [WITHCOUNT]",
  arity: -2,
  flags: ["readonly"],
  keys: READS_KEY,
  run(call) {
    const { args, reply } = call;
    if (args.count > 3) throw wrongArity("topk.list");
    const withCount = args.count === 3;
    if (withCount && !args.is(2, "withcount")) throw new ReplyError("WITHCOUNT keyword expected");
    const { leaders } = read(call);
    const begun = reply.begin();
    let length = 0;
    leaders.forEachByRank((place) => {
      reply.bulk(leaders.nameAt(place));
      if (withCount) reply.integer(leaders.countAt(place));
      length += withCount ? 2 : 1;
    });
    reply.endArray(begun, length);
  },
});

export const info = command({
  name: "topk.info",
  summary: "Returns a Top-K sketch's k, width, depth and decay.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run(call) {
    const { reply } = call;
    const { k, width, depth, decay } = read(call).shape;
    replyFigures(reply, { k, width, depth }, 1);
    reply.status("decay");
    reply.double(decay);
  },
});
