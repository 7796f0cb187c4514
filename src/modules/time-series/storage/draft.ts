import { allocateBlock, copyBytes } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Samples } from "../samples.ts";
import { CHUNK_ROW_BYTES, Chunk, Field } from "./chunk.ts";
import { appendSample, Decoder, MAX_SAMPLE_BITS } from "./encoding.ts";

const KEPT_BYTES = 64 * 1024;
const SPARE_BYTES = (MAX_SAMPLE_BITS >>> 3) + 8;
const NO_LIMIT_BITS = 2 ** 30;

/** A chunk that is rewritten outside the pool, so that a refusal or a lack of memory leaves the stored one whole. */
export class Draft {
  readonly chunk = new Chunk();
  /** The samples that `cut` took off. */
  readonly rest = new Samples();
  private readonly data = new ByteBuilder();
  private readonly decoder = new Decoder();

  constructor() {
    this.chunk.row = allocateBlock(CHUNK_ROW_BYTES);
  }

  /** Becomes the samples of `source` before `timeMs`, and no more than `limit`. They need no new encoding. */
  cut(source: Chunk, timeMs: number, limit = Infinity): void {
    const { chunk, data, decoder, rest } = this;
    decoder.open(source).read(rest.clear(), timeMs - 1, limit);
    copyBytes(chunk.row, 0, source.row, source.at, CHUNK_ROW_BYTES);
    decoder.truncate(chunk);
    decoder.read(rest, Infinity);
    if (data.capacity > KEPT_BYTES) data.release();
    data.length = 0;
    data.append(source.data, source.start, chunk.usedBytes);
    chunk.data = data.block;
    chunk.isCompressed = source.isCompressed;
  }

  add(timeMs: number, value: number): void {
    const { chunk, data } = this;
    if ((chunk.get(Field.bits) >>> 3) + SPARE_BYTES > data.capacity) {
      data.length = chunk.usedBytes;
      data.reserve(SPARE_BYTES);
      chunk.data = data.block;
    }
    appendSample(chunk, timeMs, value, NO_LIMIT_BITS);
  }

  /** Adds the samples that were taken off, from that one on. */
  addRest(from: number): void {
    const { times, values, length } = this.rest;
    for (let at = from; at < length; at++) this.add(times[at], values[at]);
  }
}
