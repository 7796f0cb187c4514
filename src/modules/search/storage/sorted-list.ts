/*
 * Pairs of a key and a number, in the order of the keys: a row of leaves, each two plain arrays.
 * A range is a few runs of adjacent memory, so it is counted by leaves and read at memory speed.
 */
import type { Arena } from "./arena.ts";

const FIRST_LEAF_ITEMS = 8;
const LEAF_ITEMS = 512;

export interface Leaf {
  keys: Float64Array;
  ids: Int32Array;
  count: number;
}

/** Among pairs with the key that is sought: whether this one comes before the place that is sought. */
export type IsBefore = (id: number) => boolean;

export const BEFORE_EQUALS: IsBefore = () => false;
export const AFTER_EQUALS: IsBefore = () => true;

/** The place of a pair, or the end. A change to the list spoils it. */
export class Place {
  constructor(
    private readonly leaves: readonly Leaf[],
    public leaf: number,
    public at: number,
  ) {}

  get isEnd(): boolean {
    return this.at >= this.leaves[this.leaf].count;
  }

  get id(): number {
    return this.leaves[this.leaf].ids[this.at];
  }

  advance(): void {
    if (++this.at < this.leaves[this.leaf].count || this.leaf === this.leaves.length - 1) return;
    this.leaf++;
    this.at = 0;
  }
}

export class SortedList {
  size = 0;
  /** There is always one, and only a lone leaf may be empty. */
  private leaves: Leaf[];

  constructor(private readonly arena: Arena) {
    this.leaves = [this.newLeaf(FIRST_LEAF_ITEMS)];
  }

  get sizeBytes(): number {
    return this.leaves.reduce((total, { keys, ids }) => total + keys.byteLength + ids.byteLength, 0);
  }

  /** The first pair that is not before `key`. */
  seek(key: number, isBefore: IsBefore): Place {
    const { leaves } = this;
    let leaf = 0;
    for (let high = leaves.length - 1; leaf < high; ) {
      const middle = (leaf + high) >>> 1;
      if (precedes(leaves[middle], leaves[middle].count - 1, key, isBefore)) leaf = middle + 1;
      else high = middle;
    }
    let at = 0;
    for (let high = leaves[leaf].count; at < high; ) {
      const middle = (at + high) >>> 1;
      if (precedes(leaves[leaf], middle, key, isBefore)) at = middle + 1;
      else high = middle;
    }
    return new Place(leaves, leaf, at);
  }

  insert(key: number, id: number, isBefore = AFTER_EQUALS): void {
    const place = this.seek(key, isBefore);
    this.makeRoom(place);
    const leaf = this.leaves[place.leaf];
    const { at } = place;
    if (at < leaf.count) {
      leaf.keys.copyWithin(at + 1, at, leaf.count);
      leaf.ids.copyWithin(at + 1, at, leaf.count);
    }
    leaf.keys[at] = key;
    leaf.ids[at] = id;
    leaf.count++;
    this.size++;
  }

  removeAt({ leaf: index, at }: Place): void {
    const leaf = this.leaves[index];
    leaf.keys.copyWithin(at, at + 1, leaf.count);
    leaf.ids.copyWithin(at, at + 1, leaf.count);
    this.size--;
    if (--leaf.count === 0 && this.leaves.length > 1) this.discard(this.leaves.splice(index, 1)[0]);
  }

  /** Visits the runs of pairs between two places. */
  walk(from: Place, to: Place, visit: (leaf: Leaf, start: number, end: number) => void): void {
    for (let index = from.leaf; index <= to.leaf; index++) {
      const leaf = this.leaves[index];
      const start = index === from.leaf ? from.at : 0;
      const end = index === to.leaf ? to.at : leaf.count;
      if (start < end) visit(leaf, start, end);
    }
  }

  /** Replaces each number with `newIds[id]`, and drops the pairs for which that is 0. Small neighbours merge. */
  renumber(newIds: Int32Array): void {
    const kept: Leaf[] = [];
    this.size = 0;
    for (const leaf of this.leaves) {
      renumberLeaf(leaf, newIds);
      this.size += leaf.count;
      const previous = kept.at(-1);
      if (previous === undefined || previous.count + leaf.count > LEAF_ITEMS) kept.push(leaf);
      else {
        moveTail(leaf, 0, previous);
        this.discard(leaf);
      }
    }
    this.leaves = kept;
  }

  /** Grows or splits a full leaf, and moves `place` with its pair. */
  private makeRoom(place: Place): void {
    const leaf = this.leaves[place.leaf];
    if (leaf.count < leaf.ids.length) return;
    if (leaf.count < LEAF_ITEMS) {
      leaf.keys = this.arena.resized(leaf.keys, leaf.count * 2);
      leaf.ids = this.arena.resized(leaf.ids, leaf.count * 2);
      return;
    }
    // Keys that only rise leave full leaves behind them.
    const keptCount = place.at === LEAF_ITEMS ? LEAF_ITEMS : LEAF_ITEMS / 2;
    const upper = this.newLeaf(LEAF_ITEMS);
    moveTail(leaf, keptCount, upper);
    this.leaves.splice(place.leaf + 1, 0, upper);
    if (place.at < keptCount) return;
    place.leaf++;
    place.at -= keptCount;
  }

  private newLeaf(capacity: number): Leaf {
    return {
      keys: this.arena.numbers(Float64Array, capacity),
      ids: this.arena.numbers(Int32Array, capacity),
      count: 0,
    };
  }

  private discard({ keys, ids }: Leaf): void {
    this.arena.discard(keys);
    this.arena.discard(ids);
  }
}

function precedes({ keys, ids }: Leaf, at: number, key: number, isBefore: IsBefore): boolean {
  return keys[at] < key || (keys[at] === key && isBefore(ids[at]));
}

function moveTail(source: Leaf, from: number, target: Leaf): void {
  target.keys.set(source.keys.subarray(from, source.count), target.count);
  target.ids.set(source.ids.subarray(from, source.count), target.count);
  target.count += source.count - from;
  source.count = from;
}

function renumberLeaf(leaf: Leaf, newIds: Int32Array): void {
  const { keys, ids, count } = leaf;
  let kept = 0;
  for (let at = 0; at < count; at++) {
    const id = newIds[ids[at]];
    if (id === 0) continue;
    keys[kept] = keys[at];
    ids[kept++] = id;
  }
  leaf.count = kept;
}
