/*
 * A Bloom filter as the fields that RedisBloom saves in an RDB file, under the type's name:
 *
 *   items, layers, options, expansion (from version 4),
 *   and for each layer: capacity, error rate, hashes, bits per item, bits, log2 of bits, the bit array, items
 */
import type { Bytes } from "../../memory/bytes.ts";
import type { BloomValue } from "./bloom.ts";
import { blankHeader, HeaderOffset, headerBytesFor, headerField, isValidHeader, MAX_LAYERS } from "./header.ts";
import { Offset, writeUint64 } from "./layer.ts";

/** An unsigned integer, a double or a string. */
type Field = bigint | number | Uint8Array;

export const BLOOM_MODULE_VERSION = 4;
const OLDEST_VERSION = 2;
const OLD_EXPANSION = 2n;
const HEADER_KINDS = ["bigint", "bigint", "bigint", "bigint"];
const LAYER_KINDS = ["bigint", "number", "bigint", "number", "bigint", "bigint", "object", "bigint"];

type HeaderFields = [items: bigint, layers: bigint, options: bigint, expansion: bigint];
type LayerFields = [bigint, number, bigint, number, bigint, bigint, Uint8Array, bigint];

/** The bit arrays are views of the filter. */
export function bloomToFields(bloom: BloomValue): Field[] {
  const options = headerField(bloom.header, HeaderOffset.options);
  const fields: Field[] = [bloom.itemCount, bloom.layerCount, options, bloom.expansion].map(BigInt);
  for (let index = 0; index < bloom.layerCount; index++) {
    const { capacity, errorRate, hashes, bitsPerItem, sizeBytes, log2Bits, block, start, items } = bloom.layer(index);
    fields.push(BigInt(capacity), errorRate, BigInt(hashes), bitsPerItem, BigInt(sizeBytes * 8), BigInt(log2Bits));
    fields.push(block.bytes.subarray(start, start + sizeBytes), BigInt(items));
  }
  return fields;
}

/** Makes a new value the filter that was saved. Returns false, and changes nothing, if the fields are not a usable one. */
export function bloomFromFields(bloom: BloomValue, version: number, saved: readonly Field[]): boolean {
  if (version < OLDEST_VERSION || version > BLOOM_MODULE_VERSION) return false;
  const fields = version < BLOOM_MODULE_VERSION ? saved.toSpliced(HEADER_KINDS.length - 1, 0, OLD_EXPANSION) : saved;
  const layerCount = (fields.length - HEADER_KINDS.length) / LAYER_KINDS.length;
  if (!Number.isInteger(layerCount) || layerCount < 1 || layerCount > MAX_LAYERS) return false;
  const kinds = [HEADER_KINDS, ...Array(layerCount).fill(LAYER_KINDS)].flat();
  if (fields.some((field, index) => kinds[index] !== typeof field)) return false;
  const layers = Array.from({ length: layerCount }, (_, index) => {
    const first = HEADER_KINDS.length + index * LAYER_KINDS.length;
    return fields.slice(first, first + LAYER_KINDS.length) as LayerFields;
  });
  const header = headerOf(fields as HeaderFields, layers);
  if (!isValidHeader(header)) return false;
  bloom.createFrom(header);
  for (const [index, [, , , , , , bitArray]] of layers.entries()) {
    const { block, start } = bloom.layer(index);
    block.bytes.set(bitArray, start);
  }
  return true;
}

/** A number too large for its field becomes the largest, rather than wrapping round to a valid one. */
function clamp(value: bigint, bits: number): number {
  return Math.min(Number(value), 2 ** bits - 1);
}

function headerOf([items, layerCount, options, expansion]: HeaderFields, layers: LayerFields[]): Bytes {
  const header = blankHeader(layers.length);
  const { view } = header.block;
  view.setUint32(HeaderOffset.layers, clamp(layerCount, 32), true);
  view.setBigUint64(HeaderOffset.items, items, true);
  view.setUint32(HeaderOffset.options, clamp(options, 32), true);
  view.setUint32(HeaderOffset.expansion, clamp(expansion, 32), true);
  for (const [index, [capacity, errorRate, hashes, bitsPerItem, bits, log2Bits, bitArray, count]] of layers.entries()) {
    const at = headerBytesFor(index);
    writeUint64(header.block, at + Offset.bytes, bitArray.length);
    view.setBigUint64(at + Offset.bits, bits, true);
    view.setBigUint64(at + Offset.items, count, true);
    view.setFloat64(at + Offset.errorRate, errorRate, true);
    view.setFloat64(at + Offset.bitsPerItem, bitsPerItem, true);
    view.setUint32(at + Offset.hashes, clamp(hashes, 32), true);
    view.setBigUint64(at + Offset.capacity, capacity, true);
    view.setUint8(at + Offset.log2Bits, clamp(log2Bits, 8));
  }
  return header;
}
