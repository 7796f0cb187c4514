/*
 * A run is byte strings side by side. Each has its length at both ends, so a run reads in both directions.
 *
 *   | length: 1 byte | bytes | length: 1 byte |                    below 254 bytes
 *   | 254 | length: 4 bytes | bytes | length: 4 bytes | 254 |      otherwise
 */
import { type Block, EMPTY_BLOCK, moveBytes, sharedLength } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { LONG, prefixedLength, type RangeSink, readPrefixed, writePrefixed } from "../memory/prefixed.ts";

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

/** Gives `sink` the element that starts at `at`, and returns the offset after it. */
export function pourFramed(block: Block, at: number, sink: RangeSink): number {
  const length = prefixedLength(block, at);
  const frame = frameBytes(length);
  sink.bulkRange(block, at + frame, length);
  return at + length + 2 * frame;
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
class Needle {
  /** Of the latest search: how many elements it passed, and whether the last of those is the one. */
  passed = 0;
  isFound = false;
  private element = new Bytes();
  /** Elements tend to differ in the same place, so the word that told the last two apart is compared first. */
  private probeAt = 0;

  for(element: Bytes): this {
    this.element = element;
    this.probeAt = 0;
    return this;
  }

  /** Passes at most `limit` elements from `from` towards `edge`, up to and including a match. Returns where it stops. */
  search(block: Block, from: number, edge: number, limit: number): number {
    const { element } = this;
    const { length } = element;
    const { bytes, view } = block;
    const sizeBytes = framedSize(length);
    const isForward = from < edge;
    /** From the offset that the search has reached to the bytes of the element that it has just passed. */
    const toBytes = frameBytes(length) - (isForward ? sizeBytes : 0);
    let { probeAt } = this;
    let probe = wordAt(element, probeAt);
    let at = from;
    let passed = 0;
    let isFound = false;
    while (at !== edge && passed < limit) {
      const frame = bytes[isForward ? at : at - 1];
      const size = frame !== LONG ? frame + 2 : isForward ? skipForward(block, at) - at : at - skipBackward(block, at);
      at = isForward ? at + size : at - size;
      passed++;
      if (size !== sizeBytes || (length >= WORD_BYTES && view.getInt32(at + toBytes + probeAt, true) !== probe))
        continue;
      const shared = sharedLength(block, at + toBytes, element.block, element.start, length);
      isFound = shared === length;
      if (isFound) break;
      probeAt = Math.min(shared, length - WORD_BYTES);
      probe = wordAt(element, probeAt);
    }
    this.probeAt = probeAt;
    this.passed = passed;
    this.isFound = isFound;
    return at;
  }
}

const wordAt = ({ block, start, length }: Bytes, at: number): number =>
  length < WORD_BYTES ? 0 : block.view.getInt32(start + at, true);

/** Searches do not overlap, so one serves all. */
export const needle = new Needle();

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
    const sizeBytes = framedSize(element.length);
    let removed = 0;
    let gapBytes = 0;
    let keptFrom = end;
    needle.for(element);
    for (let at = this.offsetOf(index); removed < limit; keptFrom = at) {
      at = needle.search(block, at, end, this.count);
      if (!needle.isFound) break;
      if (removed++ > 0) moveBytes(block, keptFrom - gapBytes, keptFrom, at - sizeBytes - keptFrom);
      gapBytes += sizeBytes;
    }
    moveBytes(block, keptFrom - gapBytes, keptFrom, end - keptFrom);
    this.end -= gapBytes;
    this.count -= removed;
    return removed;
  }
}
