import { allocateBlock, type Block } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { type Int64, writeInteger, writePairs } from "../../memory/integers.ts";

/** Stored as four little-endian words: | ms high | ms low | sequence high | sequence low | */
export const ID_BYTES = 16;

const WORD = 2 ** 32;
/** A half whose high word is below this is a safe integer. */
const SAFE_HIGH = 2 ** 21;
const MAX_TEXT_BYTES = 41;
const DASH = 0x2d;
const ZERO_TEXT = Bytes.from("0-0");
const TAIL_DIGITS = 4;
const TAIL_LIMIT = 10 ** TAIL_DIGITS;

function join(high: number, low: number): Int64 {
  if (high === 0 && low >= 0) return low;
  return high >>> 0 < SAFE_HIGH ? high * WORD + (low >>> 0) : (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

const highOf = (half: Int64): number => (typeof half === "number" ? half / WORD : Number(half >> 32n)) | 0;
const lowOf = (half: Int64): number => (typeof half === "number" ? half : Number(half & 0xffffffffn)) | 0;
const order = (a: number, b: number): number => (a >>> 0 < b >>> 0 ? -1 : 1);

/** An entry's ID: two unsigned 64-bit halves, held exactly in small integers. It is mutable, so that it can be reused. */
export class StreamId {
  msHigh = 0;
  msLow = 0;
  sequenceHigh = 0;
  sequenceLow = 0;

  get ms(): Int64 {
    return join(this.msHigh, this.msLow);
  }

  /** Rounded beyond 2^53. */
  get roughMs(): number {
    return (this.msHigh >>> 0) * WORD + (this.msLow >>> 0);
  }

  get roughSequence(): number {
    return (this.sequenceHigh >>> 0) * WORD + (this.sequenceLow >>> 0);
  }

  get sequence(): Int64 {
    return join(this.sequenceHigh, this.sequenceLow);
  }

  get isZero(): boolean {
    return (this.msHigh | this.msLow | this.sequenceHigh | this.sequenceLow) === 0;
  }

  get isMax(): boolean {
    return (this.msHigh & this.msLow & this.sequenceHigh & this.sequenceLow) === -1;
  }

  /** Becomes the first ID of a time on the clock. */
  setTime(ms: number): this {
    return this.setWords((ms / WORD) | 0, ms | 0, 0, 0);
  }

  set(ms: Int64, sequence: Int64): this {
    return this.setWords(highOf(ms), lowOf(ms), highOf(sequence), lowOf(sequence));
  }

  setWords(msHigh: number, msLow: number, sequenceHigh: number, sequenceLow: number): this {
    this.msHigh = msHigh;
    this.msLow = msLow;
    this.sequenceHigh = sequenceHigh;
    this.sequenceLow = sequenceLow;
    return this;
  }

  assign(other: StreamId): this {
    return this.setWords(other.msHigh, other.msLow, other.sequenceHigh, other.sequenceLow);
  }

  copy(): StreamId {
    return new StreamId().assign(this);
  }

  hasSameMs(other: StreamId): boolean {
    return this.msLow === other.msLow && this.msHigh === other.msHigh;
  }

  compare(other: StreamId): number {
    if (this.msHigh !== other.msHigh) return order(this.msHigh, other.msHigh);
    if (this.msLow !== other.msLow) return order(this.msLow, other.msLow);
    if (this.sequenceHigh !== other.sequenceHigh) return order(this.sequenceHigh, other.sequenceHigh);
    return this.sequenceLow === other.sequenceLow ? 0 : order(this.sequenceLow, other.sequenceLow);
  }

  /** Compares with a stored ID. */
  compareAt({ view }: Block, at: number): number {
    const msHigh = view.getInt32(at, true);
    if (this.msHigh !== msHigh) return order(this.msHigh, msHigh);
    const msLow = view.getInt32(at + 4, true);
    if (this.msLow !== msLow) return order(this.msLow, msLow);
    const sequenceHigh = view.getInt32(at + 8, true);
    if (this.sequenceHigh !== sequenceHigh) return order(this.sequenceHigh, sequenceHigh);
    const sequenceLow = view.getInt32(at + 12, true);
    return this.sequenceLow === sequenceLow ? 0 : order(this.sequenceLow, sequenceLow);
  }

  /** Becomes the next ID, or with -1 the one before. Returns false if it wrapped around. */
  step(by: 1 | -1): boolean {
    const wrapped = by > 0 ? 0 : -1;
    this.sequenceLow = (this.sequenceLow + by) | 0;
    if (this.sequenceLow !== wrapped) return true;
    this.sequenceHigh = (this.sequenceHigh + by) | 0;
    if (this.sequenceHigh !== wrapped) return true;
    this.msLow = (this.msLow + by) | 0;
    if (this.msLow !== wrapped) return true;
    this.msHigh = (this.msHigh + by) | 0;
    return this.msHigh !== wrapped;
  }

  read({ view }: Block, at: number): this {
    this.msHigh = view.getInt32(at, true);
    this.msLow = view.getInt32(at + 4, true);
    this.sequenceHigh = view.getInt32(at + 8, true);
    this.sequenceLow = view.getInt32(at + 12, true);
    return this;
  }

  write({ view }: Block, at: number): void {
    view.setInt32(at, this.msHigh, true);
    view.setInt32(at + 4, this.msLow, true);
    view.setInt32(at + 8, this.sequenceHigh, true);
    view.setInt32(at + 12, this.sequenceLow, true);
  }

  /** Its text, valid until any ID is formatted again. */
  format(): Bytes {
    // It stands among others for "none", and would make the formatter start afresh twice.
    return this.isZero ? ZERO_TEXT : formatter.format(this);
  }

  toString(): string {
    return this.format().toString();
  }
}

/** Keeps the text of the last ID, since a neighbouring entry's milliseconds differ in their last digits at most. */
class Formatter {
  private readonly text = new Bytes().point(allocateBlock(MAX_TEXT_BYTES), 0, 0);
  private msHigh = 0;
  private msLow = 0;
  private dashAt = 0;
  /** The value of the digits just before the dash, or -1 if the text has too few. */
  private tail = -1;

  constructor() {
    this.writeMs(new StreamId());
  }

  format(id: StreamId): Bytes {
    if (id.msLow !== this.msLow || id.msHigh !== this.msHigh) this.changeMs(id);
    const { text } = this;
    const { sequenceHigh, sequenceLow } = id;
    const sequence = sequenceHigh === 0 && sequenceLow >= 0 ? sequenceLow : id.sequence;
    return text.point(text.block, 0, writeInteger(text.block, this.dashAt + 1, sequence));
  }

  private changeMs(id: StreamId): void {
    const tail = this.tail + ((id.msLow >>> 0) - (this.msLow >>> 0));
    if (this.tail < 0 || id.msHigh !== this.msHigh || tail < 0 || tail >= TAIL_LIMIT) this.writeMs(id);
    else this.writeTail(tail | 0);
    this.msHigh = id.msHigh;
    this.msLow = id.msLow;
  }

  private writeMs({ ms }: StreamId): void {
    const { block } = this.text;
    this.dashAt = writeInteger(block, 0, ms);
    block.bytes[this.dashAt] = DASH;
    this.tail = typeof ms === "number" && ms >= TAIL_LIMIT ? (ms - Math.floor(ms / TAIL_LIMIT) * TAIL_LIMIT) | 0 : -1;
  }

  private writeTail(tail: number): void {
    this.tail = tail;
    writePairs(this.text.block, this.dashAt - TAIL_DIGITS, this.dashAt, tail);
  }
}

const formatter = new Formatter();

/** Never change these two. */
export const MIN_ID = new StreamId();
export const MAX_ID = new StreamId().setWords(-1, -1, -1, -1);
