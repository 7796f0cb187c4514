import type { Page } from "./slab.ts";

/** Thrown when memory cannot be had. The engine turns it into an OOM reply. */
export class OutOfMemoryError extends Error {}

/** Keeps a view of its own over a block of the pool. */
export interface BlockHolder {
  /** The block's bytes are somewhere else now. */
  moved(): void;
}

const NO_BYTES = Buffer.alloc(0);
const NO_VIEW = new DataView(NO_BYTES.buffer);

/**
 * A run of memory with both of the views that fast code needs. Never subclassed, so call sites see one shape.
 * The pool may move a block of its own between commands, so keep the block and not its views.
 */
export class Block {
  // V8 takes a field that has never changed for a constant, and the first move would discard all code that reads it.
  bytes: Buffer = NO_BYTES;
  view: DataView = NO_VIEW;
  /** Asking a view for its buffer is a call into V8, which takes as long as copying a few hundred bytes. */
  buffer: ArrayBufferLike = NO_VIEW.buffer;
  page: Page | undefined = undefined;
  holder: BlockHolder | undefined = undefined;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.buffer = bytes.buffer;
    this.view = new DataView(this.buffer, bytes.byteOffset, bytes.length);
  }

  /** For the pool: views what `other` does. */
  point(other: Block): void {
    this.bytes = other.bytes;
    this.view = other.view;
    this.buffer = other.buffer;
    this.holder?.moved();
  }
}

export const EMPTY_BLOCK = new Block(Buffer.alloc(0));

/** Zeroed memory outside the pool, for what is not stored data. It costs nothing until it is touched. */
export function allocateBuffer(sizeBytes: number): ArrayBuffer {
  try {
    return new ArrayBuffer(sizeBytes);
  } catch (cause) {
    throw new OutOfMemoryError(`cannot allocate ${sizeBytes} bytes`, { cause });
  }
}

export function allocateBlock(sizeBytes: number): Block {
  return new Block(Buffer.from(allocateBuffer(sizeBytes)));
}

/** Above this, a native call beats a loop over words. */
const SHORT_BYTES = 256;
/** Within one block the native call needs no second view, and wins sooner. */
const SHORT_MOVE_BYTES = 96;
/** Each access to a view is a dozen instructions, so short runs go by its widest unboxed type: the double. */
const WORD_BYTES = 8;

/** A double keeps its bits unless it is a NaN. */
export function copyWord(output: DataView, to: number, input: DataView, from: number): void {
  const word = input.getFloat64(from, true);
  if (Number.isNaN(word)) copyHalves(output, to, input, from);
  else output.setFloat64(to, word, true);
}

/** A view's BigInt methods are calls that allocate. The ranges may overlap. */
function copyHalves(output: DataView, to: number, input: DataView, from: number): void {
  const high = input.getInt32(from + 4, true);
  output.setInt32(to, input.getInt32(from, true), true);
  output.setInt32(to + 4, high, true);
}

/** Copies between ranges that do not overlap. */
export function copyBytes(target: Block, to: number, source: Block, from: number, length: number): void {
  if (length < WORD_BYTES || length > SHORT_BYTES) return copyTinyOrLong(target, to, source, from, length);
  const output = target.view;
  const input = source.view;
  const last = length - WORD_BYTES;
  for (let at = 0; at < last; at += WORD_BYTES) copyWord(output, to + at, input, from + at);
  copyWord(output, to + last, input, from + last);
}

function copyTinyOrLong(target: Block, to: number, source: Block, from: number, length: number): void {
  const { bytes, view } = source;
  if (length < 4) for (let at = 0; at < length; at++) target.bytes[to + at] = bytes[from + at];
  else if (length < WORD_BYTES) {
    target.view.setInt32(to, view.getInt32(from, true), true);
    target.view.setInt32(to + length - 4, view.getInt32(from + length - 4, true), true);
  } else if (target === source) bytes.copyWithin(to, from, from + length);
  else target.bytes.set(new Uint8Array(source.buffer, bytes.byteOffset + from, length), to);
}

/** Copies within one block; the ranges may overlap. */
export function moveBytes(block: Block, to: number, from: number, length: number): void {
  const { bytes, view } = block;
  if (length > SHORT_MOVE_BYTES) {
    bytes.copyWithin(to, from, from + length);
  } else if (to < from) {
    let at = 0;
    for (; at + WORD_BYTES <= length; at += WORD_BYTES) copyWord(view, to + at, view, from + at);
    for (; at < length; at++) bytes[to + at] = bytes[from + at];
  } else {
    let at = length;
    for (; at >= WORD_BYTES; at -= WORD_BYTES) copyWord(view, to + at - WORD_BYTES, view, from + at - WORD_BYTES);
    for (; at > 0; at--) bytes[to + at - 1] = bytes[from + at - 1];
  }
}

/** As doubles, the two zeros are equal and no NaN is. */
function equalWords(left: DataView, leftAt: number, right: DataView, rightAt: number): boolean {
  const word = left.getFloat64(leftAt, true);
  return word ? word === right.getFloat64(rightAt, true) : equalHalves(left, leftAt, right, rightAt);
}

function equalHalves(left: DataView, leftAt: number, right: DataView, rightAt: number): boolean {
  if (left.getInt32(leftAt, true) !== right.getInt32(rightAt, true)) return false;
  return left.getInt32(leftAt + 4, true) === right.getInt32(rightAt + 4, true);
}

export function equalBytes(a: Block, aStart: number, b: Block, bStart: number, length: number): boolean {
  if (length < WORD_BYTES || length > SHORT_BYTES) return equalTinyOrLong(a, aStart, b, bStart, length);
  const left = a.view;
  const right = b.view;
  // Names that differ mostly do so at their ends.
  for (let at = length - WORD_BYTES; at > 0; at -= WORD_BYTES) {
    if (!equalWords(left, aStart + at, right, bStart + at)) return false;
  }
  return equalWords(left, aStart, right, bStart);
}

function equalTinyOrLong(a: Block, aStart: number, b: Block, bStart: number, length: number): boolean {
  if (length < 4 || length > SHORT_BYTES) return compareBytes(a, aStart, length, b, bStart, length) === 0;
  const last = length - 4;
  if (a.view.getInt32(aStart + last, true) !== b.view.getInt32(bStart + last, true)) return false;
  return a.view.getInt32(aStart, true) === b.view.getInt32(bStart, true);
}

/** Orders as `memcmp` does, the shorter first on a tie. */
export function compareBytes(
  a: Block,
  aStart: number,
  aLength: number,
  b: Block,
  bStart: number,
  bLength: number,
): number {
  const left = a.bytes;
  const right = b.bytes;
  const shared = Math.min(aLength, bLength);
  if (shared > SHORT_BYTES) return left.compare(right, bStart, bStart + bLength, aStart, aStart + aLength);
  const at = sharedLength(a, aStart, b, bStart, shared);
  return at < shared ? left[aStart + at] - right[bStart + at] : aLength - bLength;
}

/** How many bytes two ranges begin with alike, up to `limit`. */
export function sharedLength(a: Block, aStart: number, b: Block, bStart: number, limit: number): number {
  let at = 0;
  for (; at + 4 <= limit; at += 4) {
    const difference = a.view.getInt32(aStart + at) ^ b.view.getInt32(bStart + at);
    if (difference !== 0) return at + (Math.clz32(difference) >>> 3);
  }
  while (at < limit && a.bytes[aStart + at] === b.bytes[bStart + at]) at++;
  return at;
}

/** Writes a string whose characters are bytes. */
export function writeLatin1(target: Block, to: number, text: string): void {
  const { bytes } = target;
  const { length } = text;
  if (length > 32) bytes.write(text, to, "latin1");
  // `text.charCodeAt` is four times slower, once this has met all of V8's kinds of string.
  else for (let at = 0; at < length; at++) bytes[to + at] = String.prototype.charCodeAt.call(text, at);
}
