/*
 * Vectors of one shape, numbered from 0 without gaps, and the distances between them.
 *
 *   slot:  | components, padded to 16 | scale f64 | norm f32 | range f32 | label i32 | words of a graph ... |
 *
 * The kernels read the components and the scale. The rest is the owner's: a vector set keeps a norm and a range, and
 * a search index in their place the number of the document's next vector.
 */
import type { Block } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Memory } from "../../memory/memory.ts";
import { type Arena, type Batch, GUEST_ADDRESS, PROBE_ADDRESS } from "./arena.ts";
import type { Kernel } from "./kernel.ts";
import { Slots } from "./slots.ts";

/** Stands for the query's vector wherever a vector's number is asked for. */
export const PROBE = -1;

/** Offsets from the end of the padded components. */
export const Trailer = { scale: 0, norm: 8, range: 12, next: 8, label: 16, graph: 20 } as const;

export interface VectorShape {
  readonly kernel: Kernel;
  /** Of the components, without padding. */
  readonly sizeBytes: number;
}

const padded = (sizeBytes: number): number => (sizeBytes + 15) & ~15;

export class Vectors {
  readonly trailerOffset: number;
  private readonly kernel: Kernel;

  constructor(
    readonly shape: VectorShape,
    readonly slots: Slots,
  ) {
    this.kernel = shape.kernel;
    this.trailerOffset = padded(shape.sizeBytes);
  }

  static create(memory: Memory, shape: VectorShape, graphWords = 0, arenaBytes?: number): Vectors {
    const stride = padded(shape.sizeBytes) + padded(Trailer.graph + graphWords * 4);
    return new Vectors(shape, new Slots(memory, stride, arenaBytes));
  }

  get count(): number {
    return this.slots.count;
  }

  /** What `measure` reads and writes. There must be a vector, and adding or removing one may replace it. */
  get batch(): Batch {
    this.slots.settle();
    return this.slots.regions[0].arena.batch;
  }

  blockOf(id: number): Block {
    return this.arenaOf(id).block;
  }

  /** Comes before a vector is written. */
  edit(id: number): Block {
    if (id === PROBE) this.slots.settle();
    else this.slots.touch(id);
    return this.blockOf(id);
  }

  addressOf(id: number): number {
    return id === PROBE ? PROBE_ADDRESS : this.slots.addressOf(id);
  }

  /** The components, until the next call or change. */
  bytesOf(id: number): Bytes {
    return this.slots.bytesOf(id, this.shape.sizeBytes);
  }

  trailerOf(id: number): number {
    return this.addressOf(id) + this.trailerOffset;
  }

  labelOf(id: number): number {
    return this.slots.arenaOf(id).words[(this.trailerOf(id) + Trailer.label) >> 2];
  }

  setLabel(id: number, label: number): void {
    this.slots.touch(id);
    this.slots.arenaOf(id).words[(this.trailerOf(id) + Trailer.label) >> 2] = label;
  }

  /** Finishes a vector whose components have been written. */
  setScale(id: number, scale: number): void {
    const { bytes, view } = this.blockOf(id);
    const trailer = this.trailerOf(id);
    for (let at = this.addressOf(id) + this.shape.sizeBytes; at < trailer; at++) bytes[at] = 0;
    view.setFloat64(trailer + Trailer.scale, scale, true);
  }

  /** Fills `batch.distances` with the distances from one vector to the first `count` of `batch.ids`. */
  measure(from: number, count: number): void {
    const { regions, stride } = this.slots;
    if (regions.length > 1) return this.measureAcrossArenas(from, count);
    const { arena, base } = regions[0];
    const { idsAddress, distancesAddress } = arena.batch;
    const query = from === PROBE ? PROBE_ADDRESS : base + Math.imul(from, stride);
    arena.measure(this.kernel, query, base, stride, this.trailerOffset, idsAddress, count, distancesAddress);
  }

  distance(from: number, to: number): number {
    const { ids, distances } = this.batch;
    ids[0] = to;
    this.measure(from, 1);
    return distances[0];
  }

  private arenaOf(id: number): Arena {
    return this.slots.arenaOf(id === PROBE ? 0 : id);
  }

  private measureAcrossArenas(from: number, count: number): void {
    const { regions, stride, shift, mask } = this.slots;
    const { ids, distances } = this.batch;
    const home = this.arenaOf(from);
    const size = this.trailerOffset;
    for (let index = 0; index < regions.length; index++) {
      const { arena, base } = regions[index];
      const { part } = arena;
      let taken = 0;
      for (let at = 0; at < count; at++) if (ids[at] >> shift === index) part.ids[taken++] = ids[at] & mask;
      if (taken === 0) continue;
      if (arena !== home) arena.copyFrom(home, this.addressOf(from), GUEST_ADDRESS, size + Trailer.norm);
      const query = arena === home ? this.addressOf(from) : GUEST_ADDRESS;
      arena.measure(this.kernel, query, base, stride, size, part.idsAddress, taken, part.distancesAddress);
      for (let at = count - 1; taken > 0; at--) if (ids[at] >> shift === index) distances[at] = part.distances[--taken];
    }
  }
}
