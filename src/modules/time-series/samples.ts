import { allocateBuffer, OutOfMemoryError } from "../../memory/block.ts";

/** Timestamps are numbers, so this is the last that is exact. It is in the year 287,396. */
export const MAX_TIMESTAMP_MS = Number.MAX_SAFE_INTEGER;

/** A reply of more could not be sent. */
const MAX_RESULT_VALUES = 2 ** 27;
const FIRST_CAPACITY = 16;
const KEPT_CAPACITY = 32 * 1024;
const NO_NUMBERS = new Float64Array(0);
const NO_HALVES = new Int32Array(0);

export function checkResultSize(valueCount: number): void {
  if (valueCount > MAX_RESULT_VALUES)
    throw new OutOfMemoryError(`a result cannot have over ${MAX_RESULT_VALUES} values`);
}

/** Decoded samples, or rows with `width` values for each timestamp. */
export class Samples {
  length = 0;
  width = 1;
  times = NO_NUMBERS;
  values = NO_NUMBERS;
  /** The values' bits: the low half of each, then the high. */
  halves = NO_HALVES;

  /** Empties it, and lets go of unusually large arrays. */
  clear(width = 1): this {
    this.length = 0;
    this.width = width;
    if (this.values.length > KEPT_CAPACITY) this.resize(FIRST_CAPACITY);
    return this;
  }

  /** Makes room for that many more rows. */
  reserve(count: number): void {
    const needed = this.length + count;
    if (needed > this.times.length || needed * this.width > this.values.length) {
      checkResultSize(needed * this.width);
      this.resize(Math.max(needed, this.length * 2, FIRST_CAPACITY));
    }
  }

  /** Adds a row, and returns where its values go. */
  addRow(timeMs: number): number {
    this.reserve(1);
    this.times[this.length] = timeMs;
    return this.length++ * this.width;
  }

  push(timeMs: number, value: number): void {
    const at = this.addRow(timeMs);
    this.values[at] = value;
  }

  /** Adds the samples in [from, to) of another. */
  append(other: Samples, from: number, to: number): void {
    this.reserve(to - from);
    const { times, values } = this;
    const shift = this.length - from;
    for (let at = from; at < to; at++) {
      times[at + shift] = other.times[at];
      values[at + shift] = other.values[at];
    }
    this.length += to - from;
  }

  /** Keeps no more than the last `limit`. */
  reverse(limit: number): void {
    const { times, values } = this;
    for (let low = 0, high = this.length - 1; low < high && low < limit; low++, high--) {
      const timeMs = times[low];
      const value = values[low];
      times[low] = times[high];
      values[low] = values[high];
      times[high] = timeMs;
      values[high] = value;
    }
    if (limit < this.length) this.length = limit | 0;
  }

  private resize(capacity: number): void {
    const { length, width } = this;
    const buffer = allocateBuffer(capacity * (width + 1) * 8);
    const times = new Float64Array(buffer, 0, capacity);
    const values = new Float64Array(buffer, capacity * 8);
    times.set(this.times.subarray(0, length));
    values.set(this.values.subarray(0, length * width));
    this.times = times;
    this.values = values;
    this.halves = new Int32Array(buffer, capacity * 8);
  }
}
