/*
 * A scalable Bloom filter with RedisBloom's hashing and sizes. When its newest layer is full it
 * gets a larger one with half the error rate, so the rates of all layers sum to less than the one asked for.
 * Its parts are a header, and the bits of each layer, oldest first.
 */

import { Bytes } from "../../memory/bytes.ts";
import { type Cell, ValueType, type View } from "../../types/value.ts";
import { readUint64, setUint32At, uint32At, writeUint64 } from "../sketch/fields.ts";
import { fits, MAX_PART_BYTES, Parts, type Room } from "../sketch/parts.ts";
import { bloomCodec } from "./codec.ts";
import {
  blankHeader,
  HeaderOffset,
  headerBytesFor,
  layerSizesOf,
  MAX_LAYERS,
  Option,
  pointAtRecord,
} from "./header.ts";
import { Fingerprint, Layer, layerBytesFor } from "./layer.ts";

const TIGHTENING = 0.5;

export interface BloomShape {
  readonly capacity: number;
  readonly errorRate: number;
  readonly expansion: number;
  readonly isScaling: boolean;
}

export type Addition = "added" | "present" | "full" | "tooLarge";

const fingerprint = new Fingerprint();

/** The header of a new filter, or undefined if no layer can have that shape. */
export function headerOfShape({ capacity, errorRate, expansion, isScaling }: BloomShape): Bytes | undefined {
  const layerErrorRate = isScaling ? errorRate * TIGHTENING : errorRate;
  if (layerBytesFor(capacity, layerErrorRate) > MAX_PART_BYTES) return undefined;
  const header = blankHeader(1);
  setUint32At(header, HeaderOffset.options, Option.exactSize | Option.wideHash | (isScaling ? 0 : Option.nonScaling));
  setUint32At(header, HeaderOffset.expansion, expansion);
  pointAtRecord(header, 0, new Layer()).describe(capacity, layerErrorRate);
  return header;
}

export class BloomValue implements View {
  readonly parts: Parts;
  private readonly current = new Layer();
  private readonly front = new Bytes();

  constructor(readonly cell: Cell) {
    this.parts = new Parts(cell, 1);
  }

  get header(): Bytes {
    return this.parts.open(0, this.front);
  }

  get itemCount(): number {
    const { block, start } = this.header;
    return readUint64(block, start + HeaderOffset.items);
  }

  get layerCount(): number {
    return uint32At(this.header, HeaderOffset.layers);
  }

  get expansion(): number {
    return uint32At(this.header, HeaderOffset.expansion);
  }

  get isScaling(): boolean {
    return (uint32At(this.header, HeaderOffset.options) & Option.nonScaling) === 0;
  }

  /** This view's one cursor on a layer. */
  layer(index: number): Layer {
    const { current: layer } = this;
    layer.part = index + 1;
    this.parts.open(layer.part, layer.bitArray);
    return pointAtRecord(this.header, index, layer);
  }

  /** Makes a new value the filter that a valid header describes, with no bit set. */
  create(header: Bytes): void {
    this.parts.create([header.length, ...layerSizesOf(header)]);
    const { block, start } = this.header;
    header.copyTo(block, start);
    this.cell.changed();
  }

  has(item: Bytes): boolean {
    fingerprint.of(item);
    return this.isInFirst(this.layerCount);
  }

  /** It grows to no more than its room. */
  add(item: Bytes, room: Room): Addition {
    fingerprint.of(item);
    const newest = this.layerCount - 1;
    if (this.isInFirst(newest)) return "present";
    let layer = this.layer(newest);
    if (layer.items >= layer.capacity) {
      if (layer.probe(fingerprint, undefined)) return "present";
      if (!this.isScaling) return "full";
      if (!this.grow(layer.capacity * this.expansion, layer.errorRate * TIGHTENING, room)) return "tooLarge";
      layer = this.layer(newest + 1);
    }
    if (layer.probe(fingerprint, this.parts)) return "present";
    layer.items++;
    const { block, start } = this.front;
    writeUint64(block, start + HeaderOffset.items, this.itemCount + 1);
    this.cell.changed();
    return "added";
  }

  private isInFirst(layerCount: number): boolean {
    for (let index = layerCount - 1; index >= 0; index--) {
      if (this.layer(index).probe(fingerprint, undefined)) return true;
    }
    return false;
  }

  private grow(capacity: number, errorRate: number, room: Room): boolean {
    const { parts, layerCount } = this;
    const sizeBytes = layerBytesFor(capacity, errorRate);
    if (capacity === 0 || layerCount === MAX_LAYERS) return false;
    if (!fits([...layerSizesOf(this.header), sizeBytes], room())) return false;
    parts.resize(layerCount + 1, sizeBytes);
    parts.resize(0, headerBytesFor(layerCount + 1));
    setUint32At(this.header, HeaderOffset.layers, layerCount + 1);
    this.layer(layerCount).describe(capacity, errorRate);
    return true;
  }
}

export const Bloom = new ValueType<BloomValue>({
  name: "MBbloom--",
  createView: (cell) => new BloomValue(cell),
  codec: bloomCodec,
});
