/*
 * A Bloom filter as the fields that RedisBloom saves in an RDB file, under the type's name:
 *
 *   items, layers, options, expansion (from version 4),
 *   and for each layer: capacity, error rate, hashes, bits per item, bits, log2 of bits, the bit array, items
 */
import type { Bytes } from "../../memory/bytes.ts";
import { DamageError } from "../../rdb/damage.ts";
import type { ModuleInput, Reading } from "../../rdb/module-format.ts";
import { moduleCodec } from "../../types/codec.ts";
import { clamp, uint32At, writeUint64 } from "../sketch/fields.ts";
import type { BloomValue } from "./filter.ts";
import { blankHeader, HeaderOffset, headerBytesFor, isValidHeader, MAX_LAYERS } from "./header.ts";
import { Offset } from "./layer.ts";

const VERSION = 4;
const OLDEST_VERSION = 2;
const OLD_EXPANSION = 2;

/** Fills in the layer's record in the header, and returns a copy of its bit array. */
function* readLayer(input: ModuleInput, { block }: Bytes, index: number): Reading<Bytes> {
  const { view } = block;
  const at = headerBytesFor(index);
  view.setBigUint64(at + Offset.capacity, yield* input.bigUnsigned(), true);
  view.setFloat64(at + Offset.errorRate, yield* input.double(), true);
  view.setUint32(at + Offset.hashes, clamp(yield* input.unsigned(), 32), true);
  view.setFloat64(at + Offset.bitsPerItem, yield* input.double(), true);
  view.setBigUint64(at + Offset.bits, yield* input.bigUnsigned(), true);
  view.setUint8(at + Offset.log2Bits, clamp(yield* input.unsigned(), 8));
  const bitArray = (yield* input.string()).copy();
  writeUint64(block, at + Offset.bytes, bitArray.length);
  view.setBigUint64(at + Offset.items, yield* input.bigUnsigned(), true);
  return bitArray;
}

export const bloomCodec = moduleCodec<BloomValue>({
  name: "MBbloom--",
  version: VERSION,

  *save(bloom, output) {
    output.integer(bloom.itemCount).integer(bloom.layerCount);
    output.integer(uint32At(bloom.header, HeaderOffset.options)).integer(bloom.expansion);
    for (let index = 0; index < bloom.layerCount; index++) {
      const { capacity, errorRate, hashes, bitsPerItem, sizeBytes, log2Bits, items } = bloom.layer(index);
      output.integer(capacity).double(errorRate).integer(hashes).double(bitsPerItem);
      output.integer(sizeBytes * 8).integer(log2Bits);
      yield* bloom.parts.save(index + 1, output);
      output.integer(items);
    }
  },

  *load(bloom, input, version) {
    const unusable = (): DamageError =>
      new DamageError(`a Bloom filter of encoding version ${version} that cannot be used`);
    if (version < OLDEST_VERSION || version > VERSION) throw unusable();
    const items = yield* input.bigUnsigned();
    const layerCount = yield* input.unsigned();
    if (layerCount > MAX_LAYERS) throw unusable();
    const header = blankHeader(layerCount);
    const { view } = header.block;
    view.setBigUint64(HeaderOffset.items, items, true);
    view.setUint32(HeaderOffset.options, clamp(yield* input.unsigned(), 32), true);
    view.setUint32(
      HeaderOffset.expansion,
      version < VERSION ? OLD_EXPANSION : clamp(yield* input.unsigned(), 32),
      true,
    );
    const bitArrays: Bytes[] = [];
    for (let index = 0; index < layerCount; index++) bitArrays.push(yield* readLayer(input, header, index));
    if (!isValidHeader(header)) throw unusable();
    for (const part of [header, ...bitArrays]) bloom.parts.append(part);
  },
});
