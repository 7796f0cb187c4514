/*
 * A hierarchical navigable small world (Malkov and Yashunin, 2016): every vector is a node of layer 0, and about one in
 * M of each layer is in the next one too. A search goes greedily down the sparse layers, and then broadly through layer 0.
 * A removal takes its node out at once and mends the hole, so there are no tombstones.
 */
import type { Memory } from "../../memory/memory.ts";
import { Links } from "./links.ts";
import type { Neighbors } from "./neighbors.ts";
import { type Search, scan } from "./scan.ts";
import { PROBE, type VectorShape, Vectors } from "./vectors.ts";
import { Walker } from "./walker.ts";
import { Wiring } from "./wiring.ts";

export const MAX_M = 4096;
export const MAX_LEVEL = 16;
const NO_NODE = -1;
/** Up to this many vectors for each one in the breadth, measuring them all is faster than walking. */
const SCAN_FACTOR = 8;
/** One greedy path through an upper layer often ends in the wrong cluster. */
const UPPER_BREADTH = 3;

export interface GraphSearch extends Search {
  /** How many candidates are kept: HNSW's "ef". */
  readonly breadth: number;
  /** The most nodes whose links are followed. */
  readonly maxSteps?: number;
}

const walkers = new WeakMap<Memory, Walker>();

function walkerOf(memory: Memory): Walker {
  const walker = walkers.get(memory) ?? new Walker();
  walkers.set(memory, walker);
  return walker;
}

export class Hnsw {
  private readonly walker: Walker;
  private readonly wiring: Wiring;

  private constructor(
    readonly vectors: Vectors,
    readonly links: Links,
    private entry: number,
  ) {
    this.walker = walkerOf(vectors.slots.memory);
    this.wiring = new Wiring(vectors, links, this.walker);
  }

  static create(memory: Memory, shape: VectorShape, m: number, arenaBytes?: number): Hnsw {
    const vectors = Vectors.create(memory, shape, Links.wordsFor(m), arenaBytes);
    return new Hnsw(vectors, new Links(vectors, m), NO_NODE);
  }

  get sizeBytes(): number {
    return this.vectors.slots.sizeBytes + this.links.upper.sizeBytes;
  }

  get topLevel(): number {
    return this.entry === NO_NODE ? 0 : this.links.levelOf(this.entry);
  }

  /** Whether the last search ran out of steps. */
  get wasCutShort(): boolean {
    return this.walker.wasCutShort;
  }

  clone(memory: Memory): Hnsw {
    const vectors = new Vectors(this.vectors.shape, this.vectors.slots.clone(memory));
    try {
      return new Hnsw(vectors, this.links.clone(memory, vectors), this.entry);
    } catch (error) {
      vectors.slots.release();
      throw error;
    }
  }

  release(): void {
    this.vectors.slots.release();
    this.links.upper.release();
  }

  /** Makes a node without links, whose vector the caller writes. If this fails, nothing has changed. */
  allocate(level = this.randomLevel()): number {
    this.links.upper.reserve(level);
    const node = this.vectors.slots.push();
    this.links.raise(node, level);
    return node;
  }

  /** Links a node that has its vector. */
  insert(node: number, breadth: number): void {
    const { vectors, links, walker } = this;
    if (this.entry !== NO_NODE) {
      const level = Math.min(links.levelOf(node), this.topLevel);
      let start = this.descend(node, level);
      for (let layer = level; layer >= 0; layer--) {
        const candidates = walker.walk(vectors, links, node, start, layer, Math.max(breadth, links.m)).sort();
        start = candidates.ids[0];
        this.wiring.attach(node, layer, candidates);
      }
    }
    this.admit(node);
  }

  /** Takes note of a node whose links were made elsewhere. */
  admit(node: number): void {
    if (this.entry === NO_NODE || this.links.levelOf(node) > this.topLevel) this.entry = node;
  }

  /** Undoes `insert`, so that the node can take another vector. */
  unlink(node: number): void {
    if (node === this.entry) this.entry = this.successorOf(node);
    for (let layer = this.links.levelOf(node); layer >= 0; layer--) this.wiring.detach(node, layer);
  }

  /** The last node takes the number of the removed one. */
  remove(node: number): void {
    const last = this.vectors.count - 1;
    this.unlink(node);
    this.links.flatten(node);
    this.links.renumber(last, node);
    if (this.entry === last) this.entry = node;
    this.vectors.slots.swapOut(node);
  }

  /** About the nearest to the probe, in order. The list is valid until the next use of any graph. */
  search(search: GraphSearch): Neighbors {
    const { vectors, links, walker } = this;
    const breadth = Math.max(search.breadth, search.count);
    walker.wasCutShort = false;
    if (vectors.count <= breadth * SCAN_FACTOR || search.count === 0) return scan(vectors, search, walker.found);
    const start = this.descend(PROBE, 0);
    const found = walker.walk(vectors, links, PROBE, start, 0, breadth, search.accepts, search.maxSteps);
    // A walk that ends by itself with too few has been through all that it can reach.
    if (found.count < search.count && !walker.wasCutShort) return scan(vectors, search, found);
    const { radius = Infinity } = search;
    while (found.count > 0 && found.distances[0] > radius) found.pop();
    return found.sort(search.count);
  }

  /** The node in `layer` from which to look for the neighbours of `from`. */
  private descend(from: number, layer: number): number {
    let node = this.entry;
    for (let above = this.topLevel; above > layer; above--) {
      node = this.walker.walk(this.vectors, this.links, from, node, above, UPPER_BREADTH).sort(1).ids[0];
    }
    return node;
  }

  private successorOf(entry: number): number {
    for (let layer = this.links.levelOf(entry); layer >= 0; layer--) {
      const [neighbor] = this.links.list(entry, layer);
      if (neighbor !== undefined) return neighbor;
    }
    return this.vectors.count === 1 ? NO_NODE : Number(entry === 0);
  }

  private randomLevel(): number {
    const { random } = this.vectors.slots.memory;
    let level = 0;
    while (level < MAX_LEVEL && random.below(Math.max(this.links.m, 2)) === 0) level++;
    return level;
  }
}
