/*
 * A B+tree that keeps scored items (scored.ts) in order. It holds only references: the items
 * belong to its owner, in the same heap. Each branch entry has the first item below it and the number
 * of items below it, so a descent finds an item by its order or by its rank.
 *
 * An operation first seeks, which opens the nodes from the root to a leaf as `path`, and then works there.
 */
import { Bytes } from "../memory/bytes.ts";
import { type Heap, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import { TreeNode } from "./rank-tree-node.ts";
import { Boundary, memberAt, type RankRun, scoreAt } from "./scored.ts";

const RELOCATE_STEP_LEAVES = 64;
const MIN_ROOM_TO_LEND = 4;

const place = new Boundary();
const placeMember = new Bytes();
const siblingLeaf = new TreeNode(true);
const siblingBranch = new TreeNode(false);

/** More than any tree needs, since a split leaves a branch three children at least. */
const MAX_LEVELS = 20;

/** By level, from the leaf up. All trees share it, which keeps it in the cache. */
const path = Array.from({ length: MAX_LEVELS }, (_, level) => new TreeNode(level === 0));
const leaf = path[0];

export class RankTree {
  size: number;
  private rootLevel: number;
  private rootRef: Ref;

  /** With `original`, this is the same tree over `heap`, a clone of that one's. */
  constructor(
    private readonly heap: Heap,
    original?: RankTree,
  ) {
    this.size = original?.size ?? 0;
    this.rootLevel = original?.rootLevel ?? 0;
    this.rootRef = original?.rootRef ?? leaf.create(heap).ref;
  }

  /** Keeps the shared views from holding on to a dropped heap. */
  release(): void {
    for (const node of path) node.close();
    siblingLeaf.close();
    siblingBranch.close();
    placeMember.release();
  }

  /** If this fails for lack of memory, the tree holds what it held. */
  insert(item: Ref): void {
    this.placeAt(item);
    this.seekBoundary(place);
    if (leaf.count === leaf.capacity && this.lendToNeighbour()) this.seekBoundary(place);
    for (; leaf.count === leaf.capacity; this.seekBoundary(place)) this.splitOne();
    this.insertHere(item);
  }

  /** Undoes the last `remove`. It needs no memory, since that left room in one of the leaves beside the item's place. */
  putBack(item: Ref): void {
    this.placeAt(item);
    this.seekBoundary(place);
    if (leaf.count === leaf.capacity) this.seekRank(this.rankHere());
    this.insertHere(item);
  }

  /** Fills an empty tree with the items that `next` gives, in order, until NO_REF. */
  fill(next: () => Ref): void {
    const { heap } = this;
    for (let item = next(); item !== NO_REF; ) {
      for (this.seekEnd(); leaf.count === leaf.capacity; this.seekEnd()) this.splitOne();
      let count = leaf.index;
      for (; item !== NO_REF && count < leaf.capacity; item = next()) leaf.setItem(count++, item);
      leaf.count = count;
      leaf.refreshHints(leaf.index, count, heap);
      this.addToSizes(count - leaf.index);
    }
  }

  remove(item: Ref): void {
    this.seekItem(item, item);
    this.removeHere(1);
  }

  /** Removes items from `rank` on, at most `limit` and as far as their leaf goes. Returns how many it put in `removed`. */
  removeRun(rank: number, limit: number, removed: Int32Array): number {
    const count = this.readRun(rank, limit, 1, removed);
    this.removeHere(count);
    return count;
  }

  /** Reads items from `rank` on in one direction, at most `limit` and as far as their leaf goes. Returns how many. */
  readRun(rank: number, limit: number, step: 1 | -1, into: Int32Array): number {
    this.seekRank(rank);
    const count = Math.min(limit, step > 0 ? leaf.count - leaf.index : leaf.index + 1);
    for (let at = 0; at < count; at++) into[at] = leaf.itemAt(leaf.index + at * step);
    return count;
  }

  rankOf(item: Ref): number {
    this.seekItem(item, item);
    return this.rankHere();
  }

  countBefore(boundary: Boundary): number {
    this.seekBoundary(boundary);
    return this.rankHere();
  }

  /** Finds the items between two boundaries. A short run ends in the leaf where it starts, which saves a descent. */
  locate(lower: Boundary, upper: Boundary, run: RankRun): void {
    run.from = lower.isFirst ? 0 : this.countBefore(lower);
    run.to = this.size;
    if (upper.isLast) return;
    if (!lower.isFirst) {
      const index = leaf.indexAfter(upper, leaf.index, this.heap);
      run.to = run.from + index - leaf.index;
      if (index < leaf.count) return;
    }
    run.to = this.countBefore(upper);
  }

  /** Follows an item that its owner has moved. */
  replace(from: Ref, to: Ref): void {
    this.seekItem(from, to);
    leaf.setItem(leaf.index, to);
    if (leaf.index === 0) this.noteFirst(0);
  }

  /** A `HeapOwner` step over the nodes. The cursor is a rank. */
  relocateFrom(cursor: number): number {
    const { heap } = this;
    let rank = cursor;
    for (let step = 0; step < RELOCATE_STEP_LEAVES && rank < this.size; step++) {
      this.seekRank(rank);
      for (let level = this.rootLevel; level >= 0; level--) {
        const node = path[level];
        node.open(heap, heap.relocate(node.ref, node.sizeBytes));
        if (level === this.rootLevel) this.rootRef = node.ref;
        else path[level + 1].setChild(path[level + 1].index, node.ref);
      }
      rank += leaf.count - leaf.index;
    }
    return rank < this.size ? rank : 0;
  }

  /** Returns its level. */
  private openRoot(): number {
    path[this.rootLevel].open(this.heap, this.rootRef);
    return this.rootLevel;
  }

  private placeAt(item: Ref): void {
    const block = this.heap.blockOf(item);
    const at = offsetOf(item);
    place.place(scoreAt(block, at), memberAt(block, at, placeMember), false);
  }

  private seekLeaf(boundary: Boundary, known: Ref): void {
    const { heap } = this;
    for (let level = this.openRoot(); level > 0; level--) {
      const branch = path[level];
      branch.seekBoundary(boundary, known, heap);
      path[level - 1].open(heap, branch.childAt(branch.index));
    }
  }

  private seekBoundary(boundary: Boundary): void {
    this.seekLeaf(boundary, NO_REF);
    leaf.index = leaf.indexAfter(boundary, 0, this.heap);
  }

  /** Finds `item`, whose score and member are read from `contents`. */
  private seekItem(item: Ref, contents: Ref): void {
    this.placeAt(contents);
    this.seekLeaf(place, item);
    leaf.index = leaf.indexOf(item, place.score);
  }

  private seekRank(rank: number): void {
    const { heap } = this;
    let rest = rank;
    let { size } = this;
    for (let level = this.openRoot(); level > 0; level--) {
      const branch = path[level];
      rest = branch.seekRank(rest, size);
      size = branch.sizeAt(branch.index);
      path[level - 1].open(heap, branch.childAt(branch.index));
    }
    leaf.index = rest;
  }

  private seekEnd(): void {
    const { heap } = this;
    for (let level = this.openRoot(); level > 0; level--) {
      const branch = path[level];
      branch.index = branch.count - 1;
      path[level - 1].open(heap, branch.childAt(branch.index));
    }
    leaf.index = leaf.count;
  }

  private rankHere(): number {
    let rank = leaf.index;
    for (let level = 1; level <= this.rootLevel; level++) rank += path[level].sizeBefore(path[level].index);
    return rank;
  }

  private addToSizes(growth: number): void {
    for (let level = 1; level <= this.rootLevel; level++) path[level].addToSize(growth);
    this.size += growth;
  }

  /** Tells the branches above a node of its first item. */
  private noteFirst(nodeLevel: number): void {
    const { heap } = this;
    const item = path[nodeLevel].itemAt(0);
    for (let level = nodeLevel + 1; level <= this.rootLevel; level++) {
      const branch = path[level];
      branch.setFirst(branch.index, item, heap);
      if (branch.index > 0) return;
    }
  }

  /** Evens the full leaf out with a neighbour that has room. Leaves are then five sixths full, where splits alone leave two thirds. */
  private lendToNeighbour(): boolean {
    if (this.rootLevel === 0) return false;
    const parent = path[1];
    const before = parent.index > 0 ? parent.sizeAt(parent.index - 1) : leaf.capacity;
    const after = parent.index + 1 < parent.count ? parent.sizeAt(parent.index + 1) : leaf.capacity;
    if (Math.min(before, after) > leaf.capacity - MIN_ROOM_TO_LEND) return false;
    this.balance(0, before < after ? parent.index - 1 : parent.index);
    return true;
  }

  /** Splits the lowest full node on the path whose parent has room, or else adds a root. Seek again afterwards. */
  private splitOne(): void {
    const { heap } = this;
    let level = 0;
    while (level < this.rootLevel && path[level + 1].count === path[level + 1].capacity) level++;
    const node = path[level];
    const keptCount = this.splitPoint(node);
    const next = (node.isLeaf ? siblingLeaf : siblingBranch).create(heap);
    if (level === this.rootLevel) {
      const root = path[level + 1].create(heap);
      root.splice(0, 0, 1);
      root.describe(0, node, heap);
      root.index = 0;
      this.rootRef = root.ref;
      this.rootLevel++;
    }
    const parent = path[level + 1];
    node.shareWith(next, keptCount, heap);
    if (node.isLeaf) node.rebase(heap);
    parent.splice(parent.index + 1, 0, 1);
    parent.describe(parent.index, node, heap);
    parent.describe(parent.index + 1, next, heap);
  }

  /** Items that arrive in order, as times do, leave nearly full nodes behind them. */
  private splitPoint({ capacity }: TreeNode): number {
    const rank = this.rankHere();
    const few = capacity >>> 4;
    return rank === this.size ? capacity - few : rank === 0 ? few : capacity >>> 1;
  }

  private insertHere(item: Ref): void {
    leaf.splice(leaf.index, 0, 1);
    leaf.setItem(leaf.index, item);
    leaf.refreshHints(leaf.index, leaf.index + 1, this.heap);
    this.addToSizes(1);
    if (leaf.index === 0) this.noteFirst(0);
  }

  private removeHere(count: number): void {
    const { heap } = this;
    leaf.splice(leaf.index, count, 0);
    this.addToSizes(-count);
    if (leaf.index === 0 && leaf.count > 0) this.noteFirst(0);
    for (let level = 0; level < this.rootLevel && path[level].count < path[level].capacity >>> 2; level++) {
      this.balance(level, Math.max(path[level + 1].index - 1, 0));
    }
    const root = path[this.rootLevel];
    if (root === leaf || root.count > 1) return;
    this.rootRef = root.childAt(0);
    this.rootLevel--;
    heap.free(root.ref, root.sizeBytes);
  }

  /** Merges the node at `index` in its parent with the next one, or evens the two out. */
  private balance(level: number, index: number): void {
    const { heap } = this;
    const parent = path[level + 1];
    const left = path[level].open(heap, parent.childAt(index));
    const right = (left.isLeaf ? siblingLeaf : siblingBranch).open(heap, parent.childAt(index + 1));
    const total = left.count + right.count;
    const merges = total < left.capacity;
    left.shareWith(right, merges ? total : total >>> 1, heap);
    parent.describe(index, left, heap);
    if (merges) {
      parent.splice(index + 1, 1, 0);
      heap.free(right.ref, right.sizeBytes);
    } else parent.describe(index + 1, right, heap);
    if (index === 0) this.noteFirst(level + 1);
  }
}
