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
const WORD_BYTES = 4;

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

/** An element that is searched for in runs. */
export class Needle {
  private readonly sizeBytes: number;
  /** Elements tend to differ in the same place, so the word that told the last two apart is compared first. */
  private probeAt = 0;
  private probe: number;

  constructor(private readonly element: Bytes) {
    this.sizeBytes = framedSize(element.length);
    this.probe = element.length < WORD_BYTES ? 0 : element.block.view.getInt32(element.start, true);
  }

  /** Whether it is the element between two offsets. */
  matches(block: Block, from: number, to: number): boolean {
    if (to - from !== this.sizeBytes) return false;
    const { element } = this;
    const start = from + frameBytes(element.length);
    if (element.length < WORD_BYTES) return equalBytes(block, start, element.block, element.start, element.length);
    return block.view.getInt32(start + this.probeAt, true) === this.probe && this.matchesWords(block.view, start);
  }

  private matchesWords(view: DataView, start: number): boolean {
    const { element } = this;
    for (let next = 0; next < element.length; next += WORD_BYTES) {
      const at = Math.min(next, element.length - WORD_BYTES);
      const word = element.block.view.getInt32(element.start + at, true);
      if (word === view.getInt32(start + at, true)) continue;
      this.probeAt = at;
      this.probe = word;
      return false;
    }
    return true;
  }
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

  /** The memory after the run must have room. */
  append(element: Bytes): void {
    writeFramed(this.block, this.end, element);
    this.end += framedSize(element.length);
    this.count++;
  }

  /** Closes the run up over at most `limit` copies of `element` from `index` on, and tells how many there were. */
  remove(element: Bytes, index: number, limit: number): number {
    const { block, end } = this;
    const needle = new Needle(element);
    let removed = 0;
    let gapBytes = 0;
    let keptFrom = end;
    for (let at = this.offsetOf(index); at < end && removed < limit; ) {
      const next = skipForward(block, at);
      if (needle.matches(block, at, next)) {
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
