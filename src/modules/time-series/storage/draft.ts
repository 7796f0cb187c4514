import { allocateBlock, copyBytes } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Samples } from "../samples.ts";
import { CHUNK_ROW_BYTES, Chunk, Field, Wide } from "./chunk.ts";
import { appendSample, Decoder, MAX_SAMPLE_BITS } from "./encoding.ts";

const KEPT_BYTES = 64 * 1024;
const SPARE_BYTES = (MAX_SAMPLE_BITS >>> 3) + 8;
const NO_LIMIT_BITS = 2 ** 30;
const STEP_SAMPLES = 4;

/** A chunk that is rewritten outside the pool, so that a refusal or a lack of memory leaves the stored one whole. */
export class Draft {
  readonly chunk = new Chunk();
  /** The row as it was. */
  private readonly original = new Chunk();
  private readonly decoded = new Samples();
  private readonly data = new ByteBuilder();
  private readonly decoder = new Decoder();

  constructor() {
    this.chunk.row = allocateBlock(CHUNK_ROW_BYTES);
    this.original.row = allocateBlock(CHUNK_ROW_BYTES);
  }

  /** Becomes the samples of `source` before `timeMs`, and no more than `limit`. The others are the rest. */
  cut(source: Chunk, timeMs: number, limit = Infinity): void {
    const { chunk, data, decoder } = this;
    decoder.open(source).read(this.decoded.clear(), timeMs - 1, limit);
    copyBytes(this.original.row, 0, source.row, source.at, CHUNK_ROW_BYTES);
    copyBytes(chunk.row, 0, source.row, source.at, CHUNK_ROW_BYTES);
    decoder.truncate(chunk);
    if (data.capacity > KEPT_BYTES) data.release();
    data.length = 0;
    data.append(source.data, source.start, chunk.usedBytes);
    chunk.data = data.block;
    chunk.isCompressed = source.isCompressed;
  }

  /** Takes the samples up to `lastMs` out of the rest. */
  drop(lastMs: number): Samples {
    this.decoder.read(this.decoded, lastMs);
    return this.decoded;
  }

  add(timeMs: number, value: number): void {
    this.reserve(SPARE_BYTES);
    appendSample(this.chunk, timeMs, value, NO_LIMIT_BITS);
  }

  /** A change soon stops affecting how the later samples are encoded, and from there on their bits are copied. */
  addRest(): void {
    const { chunk, original, decoder, decoded } = this;
    do {
      decoder.read(decoded, Infinity, STEP_SAMPLES);
      if (decoded.length === 0) return;
      for (let at = 0; at < decoded.length; at++) this.add(decoded.times[at], decoded.values[at]);
    } while (!decoder.isInStepWith(chunk));
    this.reserve(original.usedBytes + SPARE_BYTES);
    decoder.copyRest(chunk, original.get(Field.bits));
    chunk.set(Field.window, original.get(Field.window));
    copyBytes(chunk.row, Wide.lastMs, original.row, Wide.lastMs, CHUNK_ROW_BYTES - Wide.lastMs);
  }

  private reserve(sizeBytes: number): void {
    const { chunk, data } = this;
    data.length = chunk.usedBytes;
    data.reserve(sizeBytes);
    if (chunk.data !== data.block) chunk.data = data.block;
  }
}
