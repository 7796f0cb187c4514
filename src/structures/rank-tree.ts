/*
 * A B+tree that keeps scored items (scored.ts) in order. It holds only references: the items
 * belong to its owner, in the same heap. Each branch entry has the first item below it and the number
 * of items below it, so a descent finds an item by its order or by its rank.
 *
 * An operation first seeks, which opens the nodes from the root to a leaf as `path`, and then works there.
 */
import { Bytes } from "../memory/bytes.ts";
import { type Heap, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import { readPrefixed } from "../memory/prefixed.ts";
import { TreeNode } from "./rank-tree-node.ts";
import { Boundary, type RankRun, SCORE_BYTES, scoreAt } from "./scored.ts";

const RELOCATE_STEP_LEAVES = 64;
const MIN_ROOM_TO_LEND = 4;
/** How far a range of members is tried for its end. Unlike scores, they have no hints. */
const NEAR_MEMBERS = 3;

const place = new Boundary();
const placeMember = new Bytes();
const siblingLeaf = new TreeNode(true);
const siblingBranch = new TreeNode(false);

export class RankTree {
  size = 0;
  /** By level: the leaf first and the root last. */
  private readonly path = [new TreeNode(true)];
  private readonly leaf = this.path[0];

  /** With `original`, this is the same tree over `heap`, a clone of that one's. */
  constructor(
    private readonly heap: Heap,
    original?: RankTree,
  ) {
    if (original === undefined) this.leaf.create(heap);
    else {
      while (this.path.length < original.path.length) this.path.push(new TreeNode(false));
      this.root.open(heap, original.root.ref);
      this.size = original.size;
    }
  }

  /** If this fails for lack of memory, the tree holds what it held. */
  insert(item: Ref): void {
    const { leaf } = this;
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
    if (this.leaf.count === this.leaf.capacity) this.seekRank(this.rankHere());
    this.insertHere(item);
  }

  /** Fills an empty tree with the items that `next` gives, in order, until NO_REF. */
  fill(next: () => Ref): void {
    const { heap, leaf } = this;
    for (let item = next(); item !== NO_REF; ) {
      for (this.seekEnd(); leaf.count === leaf.capacity; this.seekEnd()) this.splitOne();
      let count = leaf.index;
      for (; item !== NO_REF && count < leaf.capacity; item = next()) leaf.setItem(count++, item, heap);
      leaf.count = count;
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
    const { leaf } = this;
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
    const { leaf } = this;
    run.from = lower.isFirst ? 0 : this.countBefore(lower);
    run.to = this.size;
    if (upper.isLast) return;
    if (!lower.isFirst) {
      const to = upper.member === undefined ? leaf.count : Math.min(leaf.index + NEAR_MEMBERS, leaf.count);
      const index = leaf.indexAfter(upper, leaf.index, to, this.heap);
      run.to = run.from + index - leaf.index;
      if (index < to) return;
    }
    run.to = this.countBefore(upper);
  }

  /** Follows an item that its owner has moved. */
  replace(from: Ref, to: Ref): void {
    this.seekItem(from, to);
    this.leaf.setItem(this.leaf.index, to, this.heap);
    if (this.leaf.index === 0) this.noteFirst(0);
  }

  /** A `HeapOwner` step over the nodes. The cursor is a rank. */
  relocateFrom(cursor: number): number {
    const { heap, path, leaf } = this;
    let rank = cursor;
    for (let step = 0; step < RELOCATE_STEP_LEAVES && rank < this.size; step++) {
      this.seekRank(rank);
      for (let level = path.length - 1; level >= 0; level--) {
        const node = path[level];
        node.open(heap, heap.relocate(node.ref, node.sizeBytes));
        if (node !== this.root) path[level + 1].setChild(path[level + 1].index, node.ref);
      }
      rank += leaf.count - leaf.index;
    }
    return rank < this.size ? rank : 0;
  }

  private get root(): TreeNode {
    return this.path[this.path.length - 1];
  }

  private placeAt(item: Ref): void {
    const block = this.heap.blockOf(item);
    const at = offsetOf(item);
    place.place(scoreAt(block, at), readPrefixed(block, at + SCORE_BYTES, placeMember), false);
  }

  private seekLeaf(boundary: Boundary, known: Ref): void {
    const { heap, path } = this;
    for (let level = path.length - 1; level > 0; level--) {
      const branch = path[level];
      branch.seekBoundary(boundary, known, heap);
      path[level - 1].open(heap, branch.childAt(branch.index));
    }
  }

  private seekBoundary(boundary: Boundary): void {
    this.seekLeaf(boundary, NO_REF);
    this.leaf.index = this.leaf.indexAfter(boundary, 0, this.leaf.count, this.heap);
  }

  /** Finds `item`, whose score and member are read from `contents`. */
  private seekItem(item: Ref, contents: Ref): void {
    this.placeAt(contents);
    this.seekLeaf(place, item);
    this.leaf.index = this.leaf.indexOf(item);
  }

  private seekRank(rank: number): void {
    const { heap, path } = this;
    let rest = rank;
    for (let level = path.length - 1; level > 0; level--) {
      const branch = path[level];
      rest = branch.seekRank(rest);
      path[level - 1].open(heap, branch.childAt(branch.index));
    }
    this.leaf.index = rest;
  }

  private seekEnd(): void {
    const { heap, path } = this;
    for (let level = path.length - 1; level > 0; level--) {
      const branch = path[level];
      branch.index = branch.count - 1;
      path[level - 1].open(heap, branch.childAt(branch.index));
    }
    this.leaf.index = this.leaf.count;
  }

  private rankHere(): number {
    const { path } = this;
    let rank = this.leaf.index;
    for (let level = 1; level < path.length; level++) rank += path[level].sizeBefore(path[level].index);
    return rank;
  }

  private addToSizes(growth: number): void {
    const { path } = this;
    for (let level = 1; level < path.length; level++) path[level].addToSize(growth);
    this.size += growth;
  }

  /** Tells the branches above a node of its first item. */
  private noteFirst(nodeLevel: number): void {
    const { heap, path } = this;
    const item = path[nodeLevel].itemAt(0);
    for (let level = nodeLevel + 1; level < path.length; level++) {
      const branch = path[level];
      branch.setFirst(branch.index, item, heap);
      if (branch.index > 0) return;
    }
  }

  /** Evens the full leaf out with a neighbour that has room. Leaves are then five sixths full, where splits alone leave two thirds. */
  private lendToNeighbour(): boolean {
    const { path, leaf } = this;
    if (leaf === this.root) return false;
    const parent = path[1];
    const before = parent.index > 0 ? parent.sizeAt(parent.index - 1) : leaf.capacity;
    const after = parent.index + 1 < parent.count ? parent.sizeAt(parent.index + 1) : leaf.capacity;
    if (Math.min(before, after) > leaf.capacity - MIN_ROOM_TO_LEND) return false;
    this.balance(0, before < after ? parent.index - 1 : parent.index);
    return true;
  }

  /** Splits the lowest full node on the path whose parent has room, or else adds a root. Seek again afterwards. */
  private splitOne(): void {
    const { heap, path } = this;
    let level = 0;
    while (level + 1 < path.length && path[level + 1].count === path[level + 1].capacity) level++;
    const node = path[level];
    const keptCount = this.splitPoint(node);
    const next = (node.isLeaf ? siblingLeaf : siblingBranch).create(heap);
    if (node === this.root) {
      const root = new TreeNode(false).create(heap);
      root.splice(0, 0, 1);
      root.describe(0, node, heap);
      path.push(root);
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
    const { leaf } = this;
    leaf.splice(leaf.index, 0, 1);
    leaf.setItem(leaf.index, item, this.heap);
    this.addToSizes(1);
    if (leaf.index === 0) this.noteFirst(0);
  }

  private removeHere(count: number): void {
    const { heap, path, leaf } = this;
    leaf.splice(leaf.index, count, 0);
    this.addToSizes(-count);
    if (leaf.index === 0 && leaf.count > 0) this.noteFirst(0);
    for (let level = 0; level + 1 < path.length && path[level].count < path[level].capacity >>> 2; level++) {
      this.balance(level, Math.max(path[level + 1].index - 1, 0));
    }
    const { root } = this;
    if (root === leaf || root.count > 1) return;
    path[path.length - 2].open(heap, root.childAt(0));
    heap.free(root.ref, root.sizeBytes);
    path.pop();
  }

  /** Merges the node at `index` in its parent with the next one, or evens the two out. */
  private balance(level: number, index: number): void {
    const { heap, path } = this;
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
