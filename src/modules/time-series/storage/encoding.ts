/*
 * The two encodings of a chunk, as Redis has them in a dump. An uncompressed sample is a 64-bit time and a double.
 *
 * The compressed one is Gorilla (Pelkonen and others, 2015), with bits filled in from the low end. The first sample is
 * in the chunk's row. Each later one is the change of the interval, then the XOR with the value before:
 *
 *   interval:  0 | 10 + 5 bits | 110 + 8 | 1110 + 11 | 11110 + 15 | 111110 + 32 | 111111 + 64
 *   value:     0 | 10 + the bits in the last window | 11 + leading zeros: 5 + length - 1: 6 + the bits
 */
import { allocateBlock, copyBytes } from "../../../memory/block.ts";
import type { Samples } from "../samples.ts";
import { type Chunk, Field, Wide } from "./chunk.ts";

export const UNCOMPRESSED_SAMPLE_BYTES = 16;
export const MAX_SAMPLE_BITS = 6 + 64 + 13 + 64;
/** No change fits in it. */
export const FIRST_WINDOW = 32 | (32 << 8);

const WORD = 2 ** 32;
const WINDOW_HEAD_BITS = 11;
const MAX_LEADING_ZEROS = 31;
const NAN_HIGH_HALF = 0x7ff80000;
/** By the number of ones that a change of the interval starts with. */
const CHANGE_BITS = Uint8Array.of(0, 5, 8, 11, 15, 32, 64);
const MAX_ONES = 6;

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

const trailingZeros = (word: number): number => 31 - Math.clz32(word & -word);
/** For a count from 0 to 32, or beyond either end. */
const lowBits = (count: number): number => (count >= 32 ? -1 : count <= 0 ? 0 : ~(-1 << count));

function onesFor(change: number): number {
  if (change === 0) return 0;
  if ((change | 0) !== change) return MAX_ONES;
  const signedBits = 33 - Math.clz32(change ^ (change >> 31));
  let ones = 1;
  while (CHANGE_BITS[ones] < signedBits) ones++;
  return ones;
}

/** Writes the low `count` bits of `word`, from 1 to 32, and returns the position after them. */
function writeBits(view: DataView, start: number, position: number, word: number, count: number): number {
  const at = start + ((position >>> 5) << 2);
  const shift = position & 31;
  const bits = word & (-1 >>> (32 - count));
  view.setInt32(at, (view.getInt32(at, true) & ~(-1 << shift)) | (bits << shift), true);
  if (shift + count > 32) view.setInt32(at + 4, bits >>> (32 - shift), true);
  return position + count;
}

/** Adds a sample after the last, unless that would pass `limitBits`. The allocation must have the room. */
export function appendSample(chunk: Chunk, timeMs: number, value: number, limitBits: number): boolean {
  const { count } = chunk;
  double[0] = value;
  if (Number.isNaN(value)) {
    halves[0] = 0;
    halves[1] = NAN_HIGH_HALF;
  }
  if (!chunk.isCompressed) {
    if (!appendUncompressed(chunk, timeMs, limitBits)) return false;
  } else if (count > 0 && !appendCompressed(chunk, timeMs, limitBits)) return false;
  if (count === 0) {
    storeSample(chunk, Wide.firstMs, timeMs);
    chunk.setWide(Wide.intervalMs, 0);
    chunk.set(Field.window, FIRST_WINDOW);
  }
  storeSample(chunk, Wide.lastMs, timeMs);
  chunk.set(Field.count, count + 1);
  return true;
}

/** Here and in the next two, the value is in `halves`. */
function storeSample({ row: { view }, at }: Chunk, field: Wide, timeMs: number): void {
  view.setFloat64(at + field, timeMs, true);
  view.setInt32(at + field + 8, halves[0], true);
  view.setInt32(at + field + 12, halves[1], true);
}

function appendUncompressed(chunk: Chunk, timeMs: number, limitBits: number): boolean {
  const position = chunk.get(Field.bits);
  const end = position + UNCOMPRESSED_SAMPLE_BYTES * 8;
  if (end > limitBits) return false;
  const { view } = chunk.data;
  const at = chunk.start + (position >>> 3);
  view.setInt32(at, timeMs | 0, true);
  view.setInt32(at + 4, Math.floor(timeMs / WORD), true);
  view.setFloat64(at + 8, double[0], true);
  chunk.set(Field.bits, end);
  return true;
}

function appendCompressed(chunk: Chunk, timeMs: number, limitBits: number): boolean {
  const intervalMs = timeMs - chunk.lastMs;
  const change = intervalMs - chunk.getWide(Wide.intervalMs);
  const ones = onesFor(change);
  const headBits = Math.min(ones + 1, MAX_ONES);
  const changeBits = CHANGE_BITS[ones];

  const low = halves[0] ^ chunk.row.view.getInt32(chunk.at + Wide.lastValue, true);
  const high = halves[1] ^ chunk.row.view.getInt32(chunk.at + Wide.lastValue + 4, true);
  const window = chunk.get(Field.window);
  let leading = window & 0xff;
  let trailing = window >>> 8;
  let control = 0;
  let controlBits = 1;
  let length = 0;
  if ((low | high) !== 0) {
    const ownLeading = Math.min(Math.clz32(high), MAX_LEADING_ZEROS);
    const ownTrailing = low === 0 ? 32 + trailingZeros(high) : trailingZeros(low);
    const spareBits = ownLeading - leading + (ownTrailing - trailing);
    const keepsWindow = ownLeading >= leading && ownTrailing >= trailing && spareBits < WINDOW_HEAD_BITS;
    if (!keepsWindow) {
      leading = ownLeading;
      trailing = ownTrailing;
    }
    length = 64 - leading - trailing;
    control = keepsWindow ? 1 : 3 | (leading << 2) | ((length - 1) << 7);
    controlBits = keepsWindow ? 2 : 2 + WINDOW_HEAD_BITS;
  }

  let position = chunk.get(Field.bits);
  if (position + headBits + changeBits + controlBits + length > limitBits) return false;
  const { start } = chunk;
  const { view } = chunk.data;
  if (ones === 0) position = writeBits(view, start, position, control << 1, controlBits + 1);
  else {
    position = writeBits(view, start, position, ~(-1 << ones), headBits);
    position = writeBits(view, start, position, change | 0, Math.min(changeBits, 32));
    if (changeBits > 32) position = writeBits(view, start, position, Math.floor(change / WORD), 32);
    position = writeBits(view, start, position, control, controlBits);
  }
  const lowLength = Math.max(Math.min(32 - trailing, length), 0);
  if (lowLength > 0) position = writeBits(view, start, position, low >>> trailing, lowLength);
  if (length > lowLength) {
    position = writeBits(view, start, position, high >>> Math.max(trailing - 32, 0), length - lowLength);
  }
  chunk.set(Field.bits, position);
  chunk.set(Field.window, leading | (trailing << 8));
  chunk.setWide(Wide.intervalMs, intervalMs);
  return true;
}

/** A value's window is read as part of a whole double, which may start before the chunk or end after it. */
const MARGIN_BITS = 64;
const MARGIN_BYTES = MARGIN_BITS / 8;
/** What is left of a word after an unchanged interval and the two bits that start a value. */
const BITS_AFTER_CONTROL = 29;
const USUAL_COPY_BYTES = 8192;

function bitsAt(words: Int32Array, position: number): number {
  const index = position >>> 5;
  return (words[index] >>> position) | ((words[index + 1] << 1) << ~position);
}

/** Reads a chunk from its start, in as many steps as the caller likes. It works on a copy that has margins. */
export class Decoder {
  /** Of the samples read so far. */
  count = 0;
  private total = 0;
  private isCompressed = true;
  private position = 0;
  private leading = 0;
  private trailing = 0;
  private low = 0;
  private high = 0;
  /** The last time and interval. Fields would be boxed. */
  private readonly clock = new Float64Array(2);
  private copy = allocateBlock(USUAL_COPY_BYTES);
  private words = new Int32Array(this.copy.buffer);

  open(chunk: Chunk): this {
    const { usedBytes } = chunk;
    const sizeBytes = Math.max(usedBytes + 3 * MARGIN_BYTES, USUAL_COPY_BYTES);
    if (sizeBytes > this.copy.bytes.length || sizeBytes * 16 < this.copy.bytes.length) {
      this.copy = allocateBlock(sizeBytes);
      this.words = new Int32Array(this.copy.buffer);
    }
    copyBytes(this.copy, MARGIN_BYTES, chunk.data, chunk.start, usedBytes);
    this.count = 0;
    this.total = chunk.count;
    this.isCompressed = chunk.isCompressed;
    this.position = MARGIN_BITS;
    this.leading = this.trailing = FIRST_WINDOW & 0xff;
    this.low = chunk.row.view.getInt32(chunk.at + Wide.firstValue, true);
    this.high = chunk.row.view.getInt32(chunk.at + Wide.firstValue + 4, true);
    this.clock[0] = chunk.firstMs;
    this.clock[1] = 0;
    return this;
  }

  /** Replaces the contents of `into` with the next samples up to `lastMs`, and no more than `limit`. */
  read(into: Samples, lastMs: number, limit = Infinity): void {
    const wanted = Math.min(this.total - this.count, limit) | 0;
    into.length = 0;
    into.reserve(wanted);
    if (wanted === 0) return;
    into.length = this.isCompressed
      ? this.readCompressed(into, lastMs, wanted)
      : this.readUncompressed(into, lastMs, wanted);
    this.count += into.length;
  }

  /** Ends a copy of the chunk after the samples that have been read. */
  truncate(chunk: Chunk): void {
    if (this.count === 0) return chunk.empty();
    halves[0] = this.low;
    halves[1] = this.high;
    storeSample(chunk, Wide.lastMs, this.clock[0]);
    chunk.setWide(Wide.intervalMs, this.clock[1]);
    chunk.set(Field.count, this.count);
    chunk.set(Field.bits, this.position - MARGIN_BITS);
    chunk.set(Field.window, this.leading | (this.trailing << 8));
  }

  /** Whether the samples that are left would have the same bits after the end of `chunk` as they have here. */
  isInStepWith(chunk: Chunk): boolean {
    const { view } = chunk.row;
    return (
      chunk.get(Field.window) === (this.leading | (this.trailing << 8)) &&
      chunk.lastMs === this.clock[0] &&
      chunk.getWide(Wide.intervalMs) === this.clock[1] &&
      view.getInt32(chunk.at + Wide.lastValue, true) === this.low &&
      view.getInt32(chunk.at + Wide.lastValue + 4, true) === this.high
    );
  }

  /** Adds those bits, which end at `endBits` here, to a chunk that has the room and two words more. */
  copyRest(chunk: Chunk, endBits: number): void {
    const { words } = this;
    const { view } = chunk.data;
    const end = endBits + MARGIN_BITS;
    const position = chunk.get(Field.bits);
    const fillBits = 32 - (position & 31);
    let at = chunk.start + (writeBits(view, chunk.start, position, bitsAt(words, this.position), fillBits) >>> 3);
    const from = this.position + fillBits;
    let word = words[from >>> 5];
    for (let index = (from >>> 5) + 1; index <= (end >>> 5) + 1; index++, at += 4) {
      const next = words[index];
      view.setInt32(at, (word >>> from) | ((next << 1) << ~from), true);
      word = next;
    }
    chunk.set(Field.bits, position + end - this.position);
    chunk.set(Field.count, chunk.count + this.total - this.count);
  }

  /** False after a window that does not lie inside a double, which only damage makes. */
  get isSound(): boolean {
    return this.trailing >= 0;
  }

  private readUncompressed({ times, halves: output }: Samples, lastMs: number, wanted: number): number {
    const { words } = this;
    let count = 0;
    for (let index = this.position >>> 5; count < wanted; count++, index += 4) {
      const timeMs = (words[index + 1] >>> 0) * WORD + (words[index] >>> 0);
      if (timeMs > lastMs) break;
      times[count] = timeMs;
      output[2 * count] = words[index + 2];
      output[2 * count + 1] = words[index + 3];
    }
    if (count === 0) return 0;
    this.position += count * UNCOMPRESSED_SAMPLE_BYTES * 8;
    this.clock[0] = times[count - 1];
    this.low = output[2 * count - 2];
    this.high = output[2 * count - 1];
    return count;
  }

  private readCompressed({ times, halves: output }: Samples, lastMs: number, wanted: number): number {
    const { words, clock } = this;
    let position = this.position | 0;
    let trailing = this.trailing | 0;
    let length = (64 - this.leading - trailing) | 0;
    let lowMask = lowBits(trailing + length) & ~lowBits(trailing);
    let highMask = lowBits(trailing + length - 32) & ~lowBits(trailing - 32);
    let low = this.low | 0;
    let high = this.high | 0;
    let timeMs = clock[0];
    let intervalMs = clock[1];
    let count = 0;
    if (this.count === 0) {
      if (timeMs > lastMs) return 0;
      times[count++] = timeMs;
      output[0] = low;
      output[1] = high;
    }
    for (; count < wanted; count++) {
      let head = bitsAt(words, position);
      if ((head & 1) === 0) {
        if (timeMs + intervalMs > lastMs) break;
        position = (position + 1) | 0;
        head >>= 1;
      } else {
        const ones = trailingZeros(~head | (1 << MAX_ONES));
        const from = (position + Math.min(ones + 1, MAX_ONES)) | 0;
        const bits = CHANGE_BITS[ones];
        const word = bitsAt(words, from);
        const change = bits > 32 ? bitsAt(words, from + 32) * WORD + (word >>> 0) : (word << -bits) >> -bits;
        if (timeMs + (intervalMs + change) > lastMs) break;
        intervalMs += change;
        position = (from + bits) | 0;
        head = bitsAt(words, position);
      }
      timeMs += intervalMs;
      if ((head & 1) === 0) position = (position + 1) | 0;
      else {
        if ((head & 2) !== 0) {
          length = ((head >> 7) & 63) + 1;
          trailing = 64 - ((head >> 2) & 31) - length;
          if (trailing < 0) break;
          lowMask = lowBits(trailing + length) & ~lowBits(trailing);
          highMask = lowBits(trailing + length - 32) & ~lowBits(trailing - 32);
          position = (position + WINDOW_HEAD_BITS) | 0;
          head = bitsAt(words, position);
        }
        // Integers and other short numbers change only in their high half, by bits that have been read already.
        if (trailing >= 32 && length <= BITS_AFTER_CONTROL) high ^= ((head >> 2) << trailing) & highMask;
        else {
          const from = (position + 2 - trailing) | 0;
          const index = from >>> 5;
          const middle = words[index + 1];
          low ^= ((words[index] >>> from) | ((middle << 1) << ~from)) & lowMask;
          high ^= ((middle >>> from) | ((words[index + 2] << 1) << ~from)) & highMask;
        }
        position = (position + 2 + length) | 0;
      }
      times[count] = timeMs;
      output[count << 1] = low;
      output[(count << 1) | 1] = high;
    }
    this.position = position;
    this.leading = 64 - length - trailing;
    this.trailing = trailing;
    this.low = low;
    this.high = high;
    clock[0] = timeMs;
    clock[1] = intervalMs;
    return count;
  }
}
