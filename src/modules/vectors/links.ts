/*
 * The links of a layered graph. Every link goes both ways, as Redis's dumps require, so a node knows all that
 * refer to it: it can be removed or renumbered without a search.
 *
 *   in a vector's slot:     | level | record of layer 1 | count | up to 2M links of layer 0 |
 *   a record of `upper`:            | record of the next layer | count | up to M links |
 *
 * A free record holds the next free one.
 */
import type { Memory } from "../../memory/memory.ts";
import type { Tenant } from "./shared-arenas.ts";
import { Slots } from "./slots.ts";
import { Trailer, type Vectors } from "./vectors.ts";

const NO_RECORD = -1;

const NO_WORDS: Int32Array = new Int32Array(0);

export class Links implements Tenant {
  /** Holds the list that was opened last. */
  words = NO_WORDS;
  private readonly slots: Slots;
  private readonly levelOffset: number;

  constructor(
    vectors: Vectors,
    readonly m: number,
    readonly upper = new Slots(vectors.slots.memory, (m + 2) * 4),
    private firstFree = NO_RECORD,
  ) {
    this.slots = vectors.slots;
    this.levelOffset = vectors.trailerOffset + Trailer.graph;
    this.slots.viewer = upper.viewer = this;
  }

  static wordsFor(m: number): number {
    return 3 + 2 * m;
  }

  /** The same links over `vectors`, a clone of this one's. */
  clone(memory: Memory, vectors: Vectors): Links {
    return new Links(vectors, this.m, this.upper.clone(memory), this.firstFree);
  }

  forgetViews(): void {
    this.words = NO_WORDS;
  }

  capacityOf(layer: number): number {
    return layer === 0 ? 2 * this.m : this.m;
  }

  levelOf(node: number): number {
    const at = this.open(node, 0);
    return this.words[at - 2];
  }

  /** Returns the index in `words` of a node's number of links in a layer. The links follow it. */
  open(node: number, layer: number, isWriting = false): number {
    const { slots } = this;
    if (isWriting && layer === 0) slots.touch(node);
    const { words } = slots.arenaOf(node);
    if (this.words !== words) this.words = words;
    let at = ((slots.addressOf(node) + this.levelOffset) >> 2) + 2;
    for (let above = 0; above < layer; above++) at = this.openRecord(this.words[at - 1], isWriting);
    return at;
  }

  countOf(node: number, layer: number): number {
    const at = this.open(node, layer);
    return this.words[at];
  }

  /** Copies a node's links into `ids`, and returns how many they are. */
  read(node: number, layer: number, ids: Int32Array): number {
    const at = this.open(node, layer);
    const { words } = this;
    const count = words[at];
    for (let index = 0; index < count; index++) ids[index] = words[at + 1 + index];
    return count;
  }

  list(node: number, layer: number): number[] {
    const at = this.open(node, layer);
    const { words } = this;
    const links: number[] = [];
    for (let index = 1; index <= words[at]; index++) links.push(words[at + index]);
    return links;
  }

  /** Replaces one side of a node's links. Those that do not fit are left out. */
  write(node: number, layer: number, links: readonly number[]): void {
    const at = this.open(node, layer, true);
    const count = Math.min(links.length, this.capacityOf(layer));
    this.words[at] = count;
    for (let index = 0; index < count; index++) this.words[at + 1 + index] = links[index];
  }

  /** Replaces one side of each of a node's links, and drops those for which `replace` gives -1. */
  rewrite(node: number, layer: number, replace: (link: number) => number): void {
    const list = this.open(node, layer, true);
    const { words } = this;
    let count = 0;
    for (let index = 1; index <= words[list]; index++) {
      const link = replace(words[list + index]);
      if (link >= 0) words[list + ++count] = link;
    }
    words[list] = count;
  }

  has(node: number, other: number, layer: number): boolean {
    return this.find(this.open(node, layer), other) > 0;
  }

  isFull(node: number, layer: number): boolean {
    return this.countOf(node, layer) === this.capacityOf(layer);
  }

  connect(a: number, b: number, layer: number): void {
    this.append(a, b, layer);
    this.append(b, a, layer);
  }

  disconnect(a: number, b: number, layer: number): void {
    this.drop(a, b, layer);
    this.drop(b, a, layer);
  }

  /** Gives a new node its layers above 0. */
  raise(node: number, level: number): void {
    this.upper.reserve(level);
    let next = NO_RECORD;
    for (let layer = level; layer > 0; layer--) {
      const record = this.firstFree === NO_RECORD ? this.upper.push() : this.firstFree;
      const at = this.openRecord(record, true);
      if (record === this.firstFree) this.firstFree = this.words[at - 1];
      this.words[at - 1] = next;
      this.words[at] = 0;
      next = record;
    }
    const at = this.open(node, 0, true);
    this.words[at - 2] = level;
    this.words[at - 1] = next;
  }

  /** Frees the upper layers of a node that has no links. */
  flatten(node: number): void {
    const level = this.levelOf(node);
    if (level === 0) return;
    const top = this.open(node, level, true);
    this.words[top - 1] = this.firstFree;
    const at = this.open(node, 0, true);
    this.firstFree = this.words[at - 1];
    this.words[at - 2] = 0;
  }

  /** Has the neighbours of a node call it by another number. */
  renumber(node: number, number: number): void {
    for (let layer = this.levelOf(node); layer >= 0; layer--) {
      for (const neighbor of this.list(node, layer)) {
        const at = this.find(this.open(neighbor, layer, true), node);
        this.words[at] = number;
      }
    }
  }

  private openRecord(record: number, isWriting: boolean): number {
    if (isWriting) this.upper.touch(record);
    this.words = this.upper.arenaOf(record).words;
    return (this.upper.addressOf(record) >> 2) + 1;
  }

  private find(list: number, node: number): number {
    const { words } = this;
    for (let at = list + words[list]; at > list; at--) if (words[at] === node) return at;
    return 0;
  }

  private append(node: number, other: number, layer: number): void {
    const at = this.open(node, layer, true);
    this.words[at + ++this.words[at]] = other;
  }

  private drop(node: number, other: number, layer: number): void {
    const list = this.open(node, layer, true);
    const at = this.find(list, other);
    this.words[at] = this.words[list + this.words[list]--];
  }
}
