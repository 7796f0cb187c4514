/*
 * A Count-Min sketch with RedisBloom's hashing. An item has one counter in each row, and its count is the least of them.
 *
 *   header:    | width: 4 | depth: 4 | the sum of all increments: 8 |
 *   counters:  4 bytes each, row by row. One that is full stays so.
 *
 * In an RDB file it is the width, the depth, the sum, and the counters as one string.
 */
import { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { DamageError } from "../../rdb/damage.ts";
import { moduleCodec } from "../../types/codec.ts";
import { type Cell, ValueType, type View } from "../../types/value.ts";
import { setUint32At, UINT32_MAX, uint32At } from "../sketch/fields.ts";
import { MAX_PART_BYTES, Parts } from "../sketch/parts.ts";
import { rowHasher } from "../sketch/row-hasher.ts";

export const COUNTER_BYTES = 4;
const HEADER_BYTES = 16;

enum Part {
  header,
  counters,
}

enum Offset {
  width = 0,
  depth = 4,
  total = 8,
}

export class CountMinValue implements View {
  readonly parts: Parts;
  private readonly front = new Bytes();
  private readonly array = new Bytes();

  constructor(readonly cell: Cell) {
    this.parts = new Parts(cell, Part.counters);
  }

  get width(): number {
    return uint32At(this.header, Offset.width);
  }

  get depth(): number {
    return uint32At(this.header, Offset.depth);
  }

  /** It wraps round at 2^64, as RedisBloom's does. */
  get total(): bigint {
    const { block, start } = this.header;
    return block.view.getBigUint64(start + Offset.total, true);
  }

  set total(sum: bigint) {
    const { block, start } = this.header;
    block.view.setBigUint64(start + Offset.total, sum, true);
  }

  get counters(): Bytes {
    return this.parts.open(Part.counters, this.array);
  }

  private get header(): Bytes {
    return this.parts.open(Part.header, this.front);
  }

  create(width: number, depth: number): void {
    this.parts.create([HEADER_BYTES, width * depth * COUNTER_BYTES]);
    setUint32At(this.header, Offset.width, width);
    setUint32At(this.header, Offset.depth, depth);
  }

  /** Opens the counters for a change to all of them. */
  rewriteCounters(): Bytes {
    const { counters } = this;
    this.parts.prepareWrite(Part.counters, counters.start, counters.end);
    return counters;
  }

  count(item: Bytes): number {
    return this.visit(item, 0);
  }

  /** Returns the item's new count. */
  increase(item: Bytes, amount: Int64): number {
    const count = this.visit(item, Math.min(Number(amount), UINT32_MAX));
    const { front: header } = this;
    const low = uint32At(header, Offset.total) + Number(amount);
    if (low <= UINT32_MAX) setUint32At(header, Offset.total, low);
    else this.total += BigInt(amount);
    this.cell.changed();
    return count;
  }

  /** Adds `amount` to the item's counters, and returns the least. */
  private visit(item: Bytes, amount: number): number {
    const { header } = this;
    const width = uint32At(header, Offset.width) | 0;
    const depth = uint32At(header, Offset.depth) | 0;
    const { block, start } = this.counters;
    const { view } = block;
    rowHasher.of(item);
    let least = UINT32_MAX;
    for (let row = 0; row < depth; row++) {
      const at = start + rowHasher.cellIn(row, width) * COUNTER_BYTES;
      let count = view.getUint32(at, true);
      if (amount > 0) {
        count = Math.min(count + amount, UINT32_MAX);
        this.parts.prepareWrite(Part.counters, at, at + COUNTER_BYTES);
        view.setUint32(at, count, true);
      }
      if (count < least) least = count;
    }
    return least;
  }
}

const NAME = "CMSk-TYPE";

export const CountMin = new ValueType<CountMinValue>({
  name: NAME,
  createView: (cell) => new CountMinValue(cell),
  codec: moduleCodec({
    name: NAME,
    version: 0,

    *save(sketch, output) {
      output.integer(sketch.width).integer(sketch.depth).integer(sketch.total);
      yield* sketch.parts.save(Part.counters, output);
    },

    *load(sketch, input, version) {
      const [width, depth] = yield* input.unsigneds(2);
      const total = yield* input.bigUnsigned();
      const counters = yield* input.string();
      const { length } = counters;
      if (version !== 0 || length === 0 || length > MAX_PART_BYTES || length !== width * depth * COUNTER_BYTES) {
        throw new DamageError(`a Count-Min sketch of encoding version ${version} that cannot be used`);
      }
      sketch.create(width, depth);
      sketch.total = total;
      counters.copyTo(sketch.counters.block, sketch.counters.start);
    },
  }),
});
