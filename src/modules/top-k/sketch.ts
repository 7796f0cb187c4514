/*
 * A Top-K sketch by the HeavyKeeper method, with RedisBloom's hashing. An item has one bucket in each row, and a bucket
 * counts for one fingerprint. Another item wears that count down, by one with a chance of decay^count, and takes the
 * bucket over at zero.
 *
 *   header:   | width: 4 | depth: 4 | decay: double | the state of its random numbers: 4 |
 *   buckets:  | fingerprint: 4 | count: 4 |, row by row
 *
 * The random numbers are part of the value, so a replica and a replayed log draw the same ones.
 */
import { Bytes } from "../../memory/bytes.ts";
import { type Cell, ValueType, type View } from "../../types/value.ts";
import { doubleAt, setDoubleAt, setUint32At, UINT32_MAX, uint32At } from "../sketch/fields.ts";
import { Parts } from "../sketch/parts.ts";
import { rowHasher } from "../sketch/row-hasher.ts";
import { topKCodec } from "./codec.ts";
import { Leaders, NO_PLACE, Part } from "./leaders.ts";
import { BUCKET_BYTES, partSizesOf, type TopKShape } from "./shape.ts";

enum Offset {
  width = 0,
  depth = 4,
  decay = 8,
  randomState = 16,
}

const COUNT_OFFSET = 4;
const FINGERPRINT_SEED = 1919;
/** Up to this many are quicker to count than to find by logarithms. */
const FEW_MISSES = 16;
/** 2^32 over the golden ratio: steps of this size visit every state. */
const RANDOM_STEP = 0x9e3779b9 | 0;

/** By squaring, which is quicker than `**` and rounds alike in every runtime. */
function power(base: number, exponent: number): number {
  let result = 1;
  let square = base;
  for (let bits = exponent | 0; bits !== 0; bits >>>= 1) {
    if (bits & 1) result *= square;
    square *= square;
  }
  return result;
}

/** One draw stands for all the tries, since the number of misses has a geometric distribution. */
function missesBeforeHit(draw: number, chance: number, tries: number): number {
  if (draw >= chance * tries) return tries;
  let reach = chance;
  for (let misses = 0; misses < FEW_MISSES; misses++, reach += chance * (1 - reach)) {
    if (draw < reach || misses === tries) return misses;
  }
  return Math.min(Math.floor(Math.log1p(-draw) / Math.log1p(-chance)), tries) | 0;
}

export class TopKValue implements View {
  readonly parts: Parts;
  private readonly heap: Leaders;
  private readonly front = new Bytes();
  private readonly buckets = new Bytes();

  constructor(readonly cell: Cell) {
    this.parts = new Parts(cell, Part.buckets);
    this.heap = new Leaders(this.parts);
  }

  get leaders(): Leaders {
    return this.heap.open();
  }

  get shape(): TopKShape {
    const { header } = this;
    const [width, depth] = [uint32At(header, Offset.width), uint32At(header, Offset.depth)];
    return { k: this.leaders.size, width, depth, decay: doubleAt(header, Offset.decay) };
  }

  get randomState(): number {
    return uint32At(this.header, Offset.randomState);
  }

  set randomState(state: number) {
    setUint32At(this.header, Offset.randomState, state);
  }

  private get header(): Bytes {
    return this.parts.open(Part.header, this.front);
  }

  create(shape: TopKShape): void {
    this.parts.create(partSizesOf(shape));
    const { header } = this;
    setUint32At(header, Offset.width, shape.width);
    setUint32At(header, Offset.depth, shape.depth);
    setDoubleAt(header, Offset.decay, shape.decay);
  }

  has(item: Bytes): boolean {
    return this.leaders.find(item, rowHasher.of(item).hash(FINGERPRINT_SEED)) !== NO_PLACE;
  }

  count(item: Bytes): number {
    const fingerprint = rowHasher.of(item).hash(FINGERPRINT_SEED);
    const depth = uint32At(this.header, Offset.depth) | 0;
    const { view } = this.parts.open(Part.buckets, this.buckets).block;
    let highest = 0;
    for (let row = 0; row < depth; row++) {
      const at = this.bucketOf(row);
      if (view.getInt32(at, true) === fingerprint) highest = Math.max(highest, view.getUint32(at + COUNT_OFFSET, true));
    }
    // RedisBloom gives no count for a leader whose buckets have all fallen below the lowest leader.
    const { leaders } = this;
    return highest > 0 && highest < leaders.countAt(0) && leaders.find(item, fingerprint) !== NO_PLACE ? 0 : highest;
  }

  /** Counts an item. Just before that puts another out of the list, `expelled` is shown it. Tells whether it was. */
  add(item: Bytes, amount: number, expelled: { bulk(item: Bytes): void }): boolean {
    const fingerprint = rowHasher.of(item).hash(FINGERPRINT_SEED);
    const depth = uint32At(this.header, Offset.depth) | 0;
    this.parts.open(Part.buckets, this.buckets);
    let count = 0;
    for (let row = 0; row < depth; row++) {
      count = Math.max(count, this.addToBucket(this.bucketOf(row), fingerprint, amount));
    }
    this.cell.changed();
    const { leaders } = this;
    if (count < leaders.countAt(0)) return false;
    const place = leaders.find(item, fingerprint);
    if (place !== NO_PLACE) {
      leaders.recount(place, count);
      return false;
    }
    const expels = !leaders.isVacant(0);
    if (expels) expelled.bulk(leaders.nameAt(0));
    leaders.put(0, item, fingerprint, count);
    leaders.recount(0, count);
    return expels;
  }

  /** Of the item that was hashed last. This and the methods below need `front` and `buckets` open. */
  private bucketOf(row: number): number {
    return this.buckets.start + rowHasher.cellIn(row, uint32At(this.front, Offset.width)) * BUCKET_BYTES;
  }

  /** Returns the bucket's count if it is now the item's, and otherwise 0. */
  private addToBucket(at: number, fingerprint: number, amount: number): number {
    const { view } = this.buckets.block;
    let count = view.getUint32(at + COUNT_OFFSET, true);
    this.parts.prepareWrite(Part.buckets, at, at + BUCKET_BYTES);
    if (count === 0 || view.getInt32(at, true) === fingerprint) count = Math.min(count + amount, UINT32_MAX);
    else {
      const decay = doubleAt(this.front, Offset.decay);
      let tries = amount;
      for (let chance = power(decay, count); tries > 0; chance /= decay) {
        tries -= missesBeforeHit(this.draw(), chance, tries);
        if (tries === 0 || --count === 0 || --tries === 0) break;
      }
      if (count > 0) {
        view.setUint32(at + COUNT_OFFSET, count, true);
        return 0;
      }
      // The try that emptied the bucket counts for its new item.
      count = tries;
    }
    view.setInt32(at, fingerprint, true);
    view.setUint32(at + COUNT_OFFSET, count, true);
    return count;
  }

  /** In (0, 1). It is a counter, passed through the last step of MurmurHash3. */
  private draw(): number {
    let bits = (uint32At(this.front, Offset.randomState) + RANDOM_STEP) | 0;
    setUint32At(this.front, Offset.randomState, bits);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  }
}

export const TopK = new ValueType<TopKValue>({
  name: "TopK-TYPE",
  createView: (cell) => new TopKValue(cell),
  codec: topKCodec,
});
