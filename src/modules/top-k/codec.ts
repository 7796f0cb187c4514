/*
 * A Top-K sketch as the fields that RedisBloom saves in an RDB file:
 *
 *   k, width, depth, decay, the buckets, the heap's records, and for each record its item with a NUL after it
 *
 *   record:  | fingerprint: 4 | the item's length: 4 | an address: 8 | count: 4 | padding: 4 |
 *
 * RedisBloom makes no use of the last record's padding, so the state of the random numbers travels there.
 */
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { DamageError } from "../../rdb/damage.ts";
import { Tag } from "../../rdb/module-format.ts";
import { moduleCodec, STEP_ELEMENTS } from "../../types/codec.ts";
import { setUint32At, uint32At } from "../sketch/fields.ts";
import { MAX_PART_BYTES } from "../sketch/parts.ts";
import { Part } from "./leaders.ts";
import { partSizesOf } from "./shape.ts";
import type { TopKValue } from "./sketch.ts";

export const RECORD_BYTES = 24;

enum Offset {
  fingerprint = 0,
  length = 4,
  count = 16,
  padding = 20,
}

/** The records of the places from `first` on, as many as make one step. */
function recordsFrom(sketch: TopKValue, first: number): Bytes {
  const { leaders } = sketch;
  const count = Math.min(leaders.size - first, STEP_ELEMENTS);
  const records = new Bytes().point(allocateBlock(count * RECORD_BYTES), 0, count * RECORD_BYTES);
  for (let place = first, at = 0; place < first + count; place++, at += RECORD_BYTES) {
    setUint32At(records, at + Offset.fingerprint, leaders.fingerprintAt(place));
    setUint32At(records, at + Offset.length, leaders.nameAt(place).length);
    setUint32At(records, at + Offset.count, leaders.countAt(place));
    if (place === leaders.size - 1) setUint32At(records, at + Offset.padding, sketch.randomState);
  }
  return records;
}

export const topKCodec = moduleCodec<TopKValue>({
  name: "TopK-TYPE",
  version: 0,

  *save(sketch, output) {
    const { k, width, depth, decay } = sketch.shape;
    output.integer(k).integer(width).integer(depth).double(decay);
    yield* sketch.parts.save(Part.buckets, output);
    yield* output.longString(k * RECORD_BYTES, (offset) => recordsFrom(sketch, offset / RECORD_BYTES));
    for (let place = 0; place < k; place++) {
      const { block, start, length } = sketch.leaders.nameAt(place);
      output.rdb.byte(Tag.string).count(length + 1);
      output.rdb.append(block, start, length);
      output.rdb.byte(0);
      if ((place + 1) % STEP_ELEMENTS === 0) yield;
    }
  },

  *load(sketch, input, version) {
    const unusable = (): DamageError =>
      new DamageError(`a Top-K sketch of encoding version ${version} that cannot be used`);
    const [k, width, depth] = yield* input.unsigneds(3);
    const shape = { k, width, depth, decay: yield* input.double() };
    const bucketBytes = partSizesOf(shape)[Part.buckets];
    const hasSize = k >= 1 && bucketBytes > 0 && bucketBytes <= MAX_PART_BYTES;
    if (version !== 0 || !hasSize || !(shape.decay > 0 && shape.decay <= 1)) throw unusable();
    const buckets = (yield* input.string()).copy();
    const records = (yield* input.string()).copy();
    if (buckets.length !== bucketBytes || records.length !== k * RECORD_BYTES) throw unusable();
    sketch.create(shape);
    sketch.parts.write(0, buckets);
    sketch.randomState = uint32At(records, records.length - RECORD_BYTES + Offset.padding);
    const item = new Bytes();
    for (let place = 0, at = 0; place < k; place++, at += RECORD_BYTES) {
      const text = yield* input.string();
      if (text.length === 0 || text.at(text.length - 1) !== 0) throw unusable();
      item.point(text.block, text.start, text.length - 1);
      sketch.leaders.put(place, item, uint32At(records, at + Offset.fingerprint), uint32At(records, at + Offset.count));
    }
  },
});
