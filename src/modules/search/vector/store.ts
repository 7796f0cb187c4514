import type { Bytes } from "../../../memory/bytes.ts";
import type { Memory } from "../../../memory/memory.ts";
import { PlainShape } from "../../vectors/elements.ts";
import { Hnsw, MAX_M } from "../../vectors/hnsw.ts";
import { Trailer, Vectors } from "../../vectors/vectors.ts";
import type { VectorSettings } from "./settings.ts";

export const NO_NODE = -1;

/** Where the first vector of each owner is noted. */
export interface Heads {
  firstOf(owner: number): number;
  setFirst(owner: number, node: number): void;
}

/** The vectors of one field. Each has an owner as its label, and those of one owner form a chain. */
export class VectorStore {
  readonly shape: PlainShape;
  readonly vectors: Vectors;
  /** Undefined for FLAT. */
  readonly graph: Hnsw | undefined;

  constructor(
    memory: Memory,
    readonly settings: VectorSettings,
    private readonly heads: Heads,
  ) {
    this.shape = new PlainShape(settings.type, settings.dimension, settings.metric);
    const m = Math.min(Math.max(Math.ceil(settings.m), 2), MAX_M);
    this.graph = settings.algorithm === "FLAT" ? undefined : Hnsw.create(memory, this.shape, m);
    this.vectors = this.graph?.vectors ?? Vectors.create(memory, this.shape);
  }

  get sizeBytes(): number {
    return this.graph?.sizeBytes ?? this.vectors.slots.sizeBytes;
  }

  release(): void {
    if (this.graph) this.graph.release();
    else this.vectors.slots.release();
  }

  firstOf(owner: number): number {
    return this.heads.firstOf(owner);
  }

  /** Adds the vectors of an owner that has none, so that its chain is in their order. */
  add(owner: number, blobs: readonly Bytes[]): void {
    const { graph, vectors } = this;
    for (let at = blobs.length - 1; at >= 0; at--) {
      const node = graph ? graph.allocate() : vectors.slots.push();
      this.shape.write(vectors, node, blobs[at]);
      this.prepend(owner, node);
      graph?.insert(node, this.settings.buildEf);
    }
  }

  prepend(owner: number, node: number): void {
    this.vectors.setLabel(node, owner);
    this.setNext(node, this.heads.firstOf(owner));
    this.heads.setFirst(owner, node);
  }

  remove(owner: number): void {
    const { graph, vectors, heads } = this;
    for (let node = heads.firstOf(owner); node !== NO_NODE; node = heads.firstOf(owner)) {
      heads.setFirst(owner, nextOf(vectors, node));
      if (graph) graph.remove(node);
      else vectors.slots.swapOut(node);
      if (node < vectors.count) this.follow(vectors.count, node);
    }
  }

  holds(owner: number, blobs: readonly Bytes[]): boolean {
    const { vectors } = this;
    let node = this.heads.firstOf(owner);
    for (const blob of blobs) {
      if (node === NO_NODE || !vectors.bytesOf(node).equals(blob)) return false;
      node = nextOf(vectors, node);
    }
    return node === NO_NODE;
  }

  /** Gives one owner's vectors to another that has none. */
  transfer(from: number, to: number): void {
    const { vectors, heads } = this;
    heads.setFirst(to, heads.firstOf(from));
    heads.setFirst(from, NO_NODE);
    for (let node = heads.firstOf(to); node !== NO_NODE; node = nextOf(vectors, node)) vectors.setLabel(node, to);
  }

  /** Mends the chain of a vector that has got another number. */
  private follow(from: number, to: number): void {
    const { vectors, heads } = this;
    const owner = vectors.labelOf(to);
    let before = heads.firstOf(owner);
    if (before === from) return heads.setFirst(owner, to);
    while (nextOf(vectors, before) !== from) before = nextOf(vectors, before);
    this.setNext(before, to);
  }

  private setNext(node: number, next: number): void {
    this.vectors.edit(node).view.setInt32(this.vectors.trailerOf(node) + Trailer.next, next, true);
  }
}

export function nextOf(vectors: Vectors, node: number): number {
  return vectors.blockOf(node).view.getInt32(vectors.trailerOf(node) + Trailer.next, true);
}
