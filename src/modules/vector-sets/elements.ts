/*
 * The names of a vector set, found by a table and ordered by a tree. An element is a scored item whose score is 0.
 *
 *   | score | prefixed name | node i32 | prefixed attributes |
 */
import { Bytes } from "../../memory/bytes.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import { prefixedSize, readPrefixed, skipPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import { RankTree } from "../../structures/rank-tree.ts";
import { SCORE_BYTES, scoredSize, skipScored, writeScore } from "../../structures/scored.ts";
import { POSITION_COUNT, Table } from "../../structures/table.ts";
import type { Vectors } from "../vectors/vectors.ts";

const NODE_BYTES = 4;

export const NO_ATTRIBUTES = new Bytes();

/** Each node's label is its element. */
export class Elements implements HeapOwner {
  readonly heap: Heap;
  readonly members: Table;
  readonly order: RankTree;
  attributeCount: number;
  private readonly name = new Bytes();
  private readonly attributes = new Bytes();

  constructor(
    memory: Memory,
    private readonly vectors: Vectors,
    original?: Elements,
  ) {
    this.heap = original?.heap.clone(memory, this) ?? new Heap(memory, this, 256);
    this.members = original?.members.clone(this.heap) ?? new Table(this.heap, SCORE_BYTES, 0);
    this.order = new RankTree(this.heap, original?.order);
    this.attributeCount = original?.attributeCount ?? 0;
  }

  release(): void {
    this.order.release();
    this.heap.release();
  }

  at(node: number): Ref {
    return this.vectors.labelOf(node) as Ref;
  }

  /** Valid until the next call. */
  nameOf(element: Ref): Bytes {
    return this.members.keyOf(element, this.name);
  }

  /** Empty if it has none. Valid until the next call. */
  attributesOf(element: Ref): Bytes {
    return readPrefixed(this.heap.blockOf(element), this.afterName(element) + NODE_BYTES, this.attributes);
  }

  nodeOf(element: Ref): number {
    return this.heap.blockOf(element).view.getInt32(this.afterName(element), true);
  }

  /** Ties an element and a node to each other. */
  bind(element: Ref, node: number): void {
    this.heap.blockOf(element).view.setInt32(this.afterName(element), node, true);
    this.vectors.setLabel(node, element);
  }

  /** The name must be absent. If this fails, nothing has changed. */
  add(name: Bytes, attributes: Bytes): Ref {
    const sizeBytes = scoredSize(name) + NODE_BYTES + prefixedSize(attributes.length);
    const element = this.members.add(name, sizeBytes);
    writeScore(this.heap.blockOf(element), offsetOf(element), 0);
    try {
      this.order.insert(element);
    } catch (error) {
      this.members.remove(name, element, sizeBytes);
      throw error;
    }
    this.writeAttributes(element, attributes);
    return element;
  }

  setAttributes(element: Ref, name: Bytes, attributes: Bytes): void {
    const oldLength = this.attributesOf(element).length;
    const oldBytes = this.sizeOf(element);
    const newBytes = oldBytes - prefixedSize(oldLength) + prefixedSize(attributes.length);
    const resized = this.members.resize(name, element, oldBytes, newBytes);
    if (resized !== element) this.follow(element, resized);
    if (oldLength > 0) this.attributeCount--;
    this.writeAttributes(resized, attributes);
  }

  remove(element: Ref, name: Bytes): void {
    if (this.attributesOf(element).length > 0) this.attributeCount--;
    this.order.remove(element);
    this.members.remove(name, element, this.sizeOf(element));
  }

  relocateFrom(cursor: number): number {
    if (cursor < POSITION_COUNT) {
      const follow = (from: Ref, to: Ref): void => this.follow(from, to);
      return this.members.relocateFrom(cursor, (element) => this.sizeOf(element), follow) || POSITION_COUNT;
    }
    const rank = this.order.relocateFrom(cursor - POSITION_COUNT);
    return rank === 0 ? 0 : POSITION_COUNT + rank;
  }

  private follow(from: Ref, to: Ref): void {
    this.order.replace(from, to);
    this.vectors.setLabel(this.nodeOf(to), to);
  }

  private writeAttributes(element: Ref, attributes: Bytes): void {
    writePrefixed(this.heap.blockOf(element), this.afterName(element) + NODE_BYTES, attributes);
    if (attributes.length > 0) this.attributeCount++;
  }

  private afterName(element: Ref): number {
    return skipScored(this.heap.blockOf(element), offsetOf(element));
  }

  private sizeOf(element: Ref): number {
    return skipPrefixed(this.heap.blockOf(element), this.afterName(element) + NODE_BYTES) - offsetOf(element);
  }
}
