/*
 * A scalable Bloom filter with RedisBloom's hashing and sizes. When its newest layer is full it
 * gets a larger one with half the error rate, so the rates of all layers sum to less than the one asked for.
 *
 *   packed:  | header | bits of each layer, oldest first |        a large filter has a buffer for each
 */

import { type Block, copyBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Heap, type HeapOwner } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import { type Cell, type LargeValue, ValueType, type View } from "../../types/value.ts";
import { bloomCodec } from "./codec.ts";
import {
  blankHeader,
  HeaderOffset,
  headerBytesFor,
  headerField,
  layerSizesOf,
  MAX_LAYERS,
  Option,
  pointAtRecord,
} from "./header.ts";
import { Fingerprint, Layer, layerBytesFor, MAX_LAYER_BYTES, RECORD_BYTES, readUint64, writeUint64 } from "./layer.ts";

const MAX_PACKED_FILTER_BYTES = 16384;
const TIGHTENING = 0.5;

export interface BloomShape {
  readonly capacity: number;
  readonly errorRate: number;
  readonly expansion: number;
  readonly isScaling: boolean;
}

export type Addition = "added" | "present" | "full" | "tooLarge";

const fingerprint = new Fingerprint();

/** Each layer is a page of its own. A snapshot shares them, and only one that is written to is copied. */
class LargeBloom implements LargeValue, HeapOwner {
  readonly heap: Heap;
  readonly layers: Block[];

  constructor(
    memory: Memory,
    public header: Bytes,
    original?: LargeBloom,
  ) {
    this.heap = original?.heap.clone(memory, this) ?? new Heap(memory, this);
    this.layers = original?.layers.map((block) => this.heap.cloneIndex(block)) ?? [];
  }

  /** With no bit set. */
  static of(memory: Memory, header: Bytes): LargeBloom {
    const large = new LargeBloom(memory, header);
    try {
      for (const sizeBytes of layerSizesOf(header)) large.layers.push(large.heap.addIndex(sizeBytes));
      return large;
    } catch (error) {
      large.release();
      throw error;
    }
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  clone(memory: Memory): LargeBloom {
    return new LargeBloom(memory, this.header.copy(), this);
  }

  release(): void {
    this.heap.release();
  }

  relocateFrom(): number {
    return 0;
  }
}

export class BloomValue implements View {
  private readonly current = new Layer();
  private readonly packedHeader = new Bytes();

  constructor(readonly cell: Cell) {}

  get header(): Bytes {
    const { large, packed } = this.cell;
    if (large !== undefined) return (large as LargeBloom).header;
    return this.packedHeader.point(packed.block, packed.start, headerBytesFor(this.layerCount));
  }

  get itemCount(): number {
    const { block, start } = this.front;
    return readUint64(block, start + HeaderOffset.items);
  }

  get layerCount(): number {
    return headerField(this.front, HeaderOffset.layers);
  }

  get expansion(): number {
    return headerField(this.front, HeaderOffset.expansion);
  }

  get isScaling(): boolean {
    return (headerField(this.front, HeaderOffset.options) & Option.nonScaling) === 0;
  }

  /** Bytes that start with the header. */
  private get front(): Bytes {
    const { large, packed } = this.cell;
    return large === undefined ? packed : (large as LargeBloom).header;
  }

  /** This view's one cursor on a layer. */
  layer(index: number): Layer {
    const { current: layer, front } = this;
    const { large } = this.cell;
    layer.block = large === undefined ? front.block : (large as LargeBloom).layers[index];
    layer.start = large === undefined ? front.start + headerBytesFor(this.layerCount) : 0;
    if (large === undefined) {
      for (let older = 0; older < index; older++) layer.start += pointAtRecord(front, older, layer).sizeBytes | 0;
    }
    return pointAtRecord(front, index, layer);
  }

  /** Makes a new value a filter. Returns false if no layer can have that shape. */
  create({ capacity, errorRate, expansion, isScaling }: BloomShape): boolean {
    const layerErrorRate = isScaling ? errorRate * TIGHTENING : errorRate;
    if (layerBytesFor(capacity, layerErrorRate) > MAX_LAYER_BYTES) return false;
    const header = blankHeader(1);
    const options = Option.exactSize | Option.wideHash | (isScaling ? 0 : Option.nonScaling);
    header.block.view.setUint32(HeaderOffset.options, options, true);
    header.block.view.setUint32(HeaderOffset.expansion, expansion, true);
    pointAtRecord(header, 0, this.current).describe(capacity, layerErrorRate);
    this.createFrom(header);
    return true;
  }

  /** Makes a new value the filter that a valid header describes, with no bit set. */
  createFrom(header: Bytes): void {
    const { cell } = this;
    const sizes = layerSizesOf(header);
    const totalBytes = sizes.reduce((sum, size) => sum + size, header.length);
    if (totalBytes > MAX_PACKED_FILTER_BYTES) {
      cell.setLarge(LargeBloom.of(cell.memory, header.copy()));
    } else {
      cell.resize(totalBytes | 0);
      const { block, start, end } = cell.packed;
      header.copyTo(block, start);
      block.bytes.fill(0, start + header.length, end);
    }
    cell.changed();
  }

  has(item: Bytes): boolean {
    fingerprint.of(item);
    for (let index = this.layerCount - 1; index >= 0; index--) {
      if (this.layer(index).probe(fingerprint, false)) return true;
    }
    return false;
  }

  add(item: Bytes): Addition {
    if (this.has(item)) return "present";
    let layer = this.layer(this.layerCount - 1);
    if (layer.items >= layer.capacity) {
      if (!this.isScaling) return "full";
      if (!this.grow(layer.capacity * this.expansion, layer.errorRate * TIGHTENING)) return "tooLarge";
      layer = this.layer(this.layerCount - 1);
    }
    this.prepareWrite(layer.block);
    layer.probe(fingerprint, true);
    layer.items++;
    const { block, start } = this.front;
    writeUint64(block, start + HeaderOffset.items, this.itemCount + 1);
    this.cell.changed();
    return "added";
  }

  /** The layer in this block is about to change. */
  prepareWrite(block: Block): void {
    (this.cell.large as LargeBloom | undefined)?.heap.own(block);
  }

  /** Points `into` at the bits from `offset` to the end of their layer, counting through all layers. Empty past the last. */
  bitsFrom(offset: number, into: Bytes): Bytes {
    for (let index = 0, rest = offset; index < this.layerCount && rest >= 0; index++) {
      const { block, start, sizeBytes } = this.layer(index);
      if (rest < sizeBytes) return into.point(block, (start + rest) | 0, (sizeBytes - rest) | 0);
      rest -= sizeBytes;
    }
    into.release();
    return into;
  }

  private grow(capacity: number, errorRate: number): boolean {
    const { cell, layerCount } = this;
    const sizeBytes = layerBytesFor(capacity, errorRate);
    if (!(capacity > 0 && sizeBytes <= MAX_LAYER_BYTES) || layerCount === MAX_LAYERS) return false;
    const header = blankHeader(layerCount + 1);
    this.header.copyTo(header.block, 0);
    header.block.view.setUint32(HeaderOffset.layers, layerCount + 1, true);
    pointAtRecord(header, layerCount, this.current).describe(capacity, errorRate);

    if (cell.large === undefined && cell.packed.length + RECORD_BYTES + sizeBytes <= MAX_PACKED_FILTER_BYTES) {
      const at = cell.splice(cell.packed.length, 0, sizeBytes | 0);
      cell.packed.block.bytes.fill(0, at, cell.packed.end);
      cell.splice(0, headerBytesFor(layerCount), header.length);
      header.copyTo(cell.packed.block, cell.packed.start);
    } else if (cell.large === undefined) this.unpack(header);
    else {
      const large = cell.large as LargeBloom;
      large.layers.push(large.heap.addIndex(sizeBytes));
      large.header = header;
    }
    return true;
  }

  private unpack(header: Bytes): void {
    const large = LargeBloom.of(this.cell.memory, header);
    for (let index = 0; index < this.layerCount; index++) {
      const { block, start, sizeBytes } = this.layer(index);
      copyBytes(large.layers[index], 0, block, start, sizeBytes | 0);
    }
    this.cell.setLarge(large);
  }
}

export const Bloom = new ValueType<BloomValue>({
  name: "MBbloom--",
  createView: (cell) => new BloomValue(cell),
  codec: bloomCodec,
});
