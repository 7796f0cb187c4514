/*
 * A run is byte strings side by side. Each has its length at both ends, so a run reads in both directions.
 *
 *   | length: 1 byte | bytes | length: 1 byte |                    below 254 bytes
 *   | 254 | length: 4 bytes | bytes | length: 4 bytes | 254 |      otherwise
 */
import { type Block, EMPTY_BLOCK, equalBytes, moveBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { LONG, readPrefixed, writePrefixed } from "../memory/prefixed.ts";

const LONG_FRAME_BYTES = 5;

function frameBytes(length: number): number {
  return length < LONG ? 1 : LONG_FRAME_BYTES;
}

export function framedSize(length: number): number {
  return length + 2 * frameBytes(length);
}

export function writeFramed(block: Block, at: number, element: Bytes): void {
  const { length } = element;
  const end = writePrefixed(block, at, element);
  if (length < LONG) block.bytes[end] = length;
  else {
    block.view.setInt32(end, length, true);
    block.bytes[end + LONG_FRAME_BYTES - 1] = LONG;
  }
}

/** The offset after the element that starts at `at`. */
function skipForward(block: Block, at: number): number {
  const length = block.bytes[at];
  return at + (length !== LONG ? length + 2 : framedSize(block.view.getInt32(at + 1, true)));
}

/** The offset of the element that ends at `at`. */
function skipBackward(block: Block, at: number): number {
  const length = block.bytes[at - 1];
  return at - (length !== LONG ? length + 2 : framedSize(block.view.getInt32(at - LONG_FRAME_BYTES, true)));
}

/** A reused view of a run. */
export class Run {
  block = EMPTY_BLOCK;
  start = 0;
  end = 0;
  count = 0;

  point(block: Block, start: number, end: number, count: number): this {
    this.block = block;
    this.start = start;
    this.end = end;
    this.count = count;
    return this;
  }

  get sizeBytes(): number {
    return this.end - this.start;
  }

  /** Where the element at `index` starts, or for `count` where the run ends. It walks from the nearer end. */
  offsetOf(index: number): number {
    const { block, count } = this;
    if (index * 2 <= count) {
      let at = this.start;
      for (let step = 0; step < index; step++) at = skipForward(block, at);
      return at;
    }
    let at = this.end;
    for (let step = count; step > index; step--) at = skipBackward(block, at);
    return at;
  }

  after(at: number): number {
    return skipForward(this.block, at);
  }

  before(at: number): number {
    return skipBackward(this.block, at);
  }

  read(at: number, into: Bytes): Bytes {
    return readPrefixed(this.block, at, into);
  }

  /** Whether the element between two offsets is `element`. */
  matches(from: number, to: number, element: Bytes): boolean {
    const { length } = element;
    if (to - from !== framedSize(length)) return false;
    const { block } = this;
    const start = from + frameBytes(length);
    // Elements tend to share their beginnings.
    if (length > 0 && block.bytes[start + length - 1] !== element.at(length - 1)) return false;
    return equalBytes(block, start, element.block, element.start, length);
  }

  /** Closes the run up over at most `limit` copies of `element` from `index` on, and tells how many there were. */
  remove(element: Bytes, index: number, limit: number): number {
    const { block, end } = this;
    let removed = 0;
    let gapBytes = 0;
    let keptFrom = end;
    for (let at = this.offsetOf(index); at < end && removed < limit; ) {
      const next = skipForward(block, at);
      if (this.matches(at, next, element)) {
        if (removed++ > 0) moveBytes(block, keptFrom - gapBytes, keptFrom, at - keptFrom);
        gapBytes += next - at;
        keptFrom = next;
      }
      at = next;
    }
    moveBytes(block, keptFrom - gapBytes, keptFrom, end - keptFrom);
    this.end -= gapBytes;
    this.count -= removed;
    return removed;
  }
}
