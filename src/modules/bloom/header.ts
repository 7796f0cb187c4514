/*
 * What describes a Bloom filter, as the first chunk of RedisBloom's BF.SCANDUMP does:
 *
 *   | items: 8 | layers: 4 | options: 4 | expansion: 4 | a record for each layer, oldest first |
 */
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { readUint64, uint32At } from "../sketch/fields.ts";
import { Layer, RECORD_BYTES } from "./layer.ts";

export enum HeaderOffset {
  items = 0,
  layers = 8,
  options = 12,
  expansion = 16,
  records = 20,
}

export enum Option {
  exactSize = 1,
  wideHash = 4,
  nonScaling = 8,
}
const ALL_OPTIONS = 15;

/** Each layer halves the error rate, and a double cannot be halved more often. */
export const MAX_LAYERS = 1075;

export function headerBytesFor(layerCount: number): number {
  return HeaderOffset.records + layerCount * RECORD_BYTES;
}

/** Points `layer` at a record. */
export function pointAtRecord(header: Bytes, index: number, layer: Layer): Layer {
  layer.record = header.block;
  layer.recordStart = header.start + headerBytesFor(index);
  return layer;
}

/** A header of zeros, but for the number of layers. */
export function blankHeader(layerCount: number): Bytes {
  const block = allocateBlock(headerBytesFor(layerCount));
  block.view.setUint32(HeaderOffset.layers, layerCount, true);
  return new Bytes().point(block, 0, block.bytes.length);
}

export function layerSizesOf(header: Bytes): number[] {
  const layer = new Layer();
  const length = uint32At(header, HeaderOffset.layers);
  return Array.from({ length }, (_, index) => pointAtRecord(header, index, layer).sizeBytes);
}

/** Whether bytes from outside are a header that can be used. Filters from before RedisBloom 2 hash otherwise, and cannot. */
export function isValidHeader(header: Bytes): boolean {
  if (header.length < HeaderOffset.records) return false;
  const layerCount = uint32At(header, HeaderOffset.layers);
  const options = uint32At(header, HeaderOffset.options);
  if (layerCount === 0 || layerCount > MAX_LAYERS || header.length !== headerBytesFor(layerCount)) return false;
  if (options > ALL_OPTIONS || (options & Option.wideHash) === 0) return false;
  const layer = new Layer();
  let items = 0;
  for (let index = 0; index < layerCount; index++) {
    if (!pointAtRecord(header, index, layer).isValid) return false;
    items += layer.items;
  }
  return items <= Number.MAX_SAFE_INTEGER && items === readUint64(header.block, header.start + HeaderOffset.items);
}
