import type { Bytes } from "../memory/bytes.ts";
import type { Int64 } from "../memory/integers.ts";
import { DamageError } from "./damage.ts";
import { Prefix } from "./format.ts";
import { InputWindow } from "./input-window.ts";
import type { Item } from "./item.ts";
import { LZF_MAX_EXPANSION, lzfDecompress } from "./lzf.ts";

const MAX_STRING_BYTES = 2 ** 31 - 1;
/** Each name is an object on V8's heap. */
export const MAX_TEMPLATE_FIELDS = 1 << 20;

/** Thrown, about once a chunk, by a read that runs past what has arrived. */
const NEEDS_MORE = Symbol("needs more input");

/** One indivisible piece of reading. It reads all that it needs before it changes anything, so it can be run again. */
export type Step = () => void;

/** RDB's numbers and strings, read from input that arrives in chunks. */
export class RdbInput extends InputWindow {
  /** The offset that the input must reach before the step that ran out is worth another try. */
  neededOffset = 0;
  /** The lists of fields that this file's hashes refer to, by number. */
  readonly hashTemplates = new Map<number, readonly Bytes[]>();
  private stepStart = 0;

  /** Runs steps until one returns false. False when the input runs out first; that step is then undone. */
  run(step: () => boolean): boolean {
    if (this.offset + this.end - this.position < this.neededOffset) return false;
    try {
      do this.stepStart = this.position;
      while (step());
      return true;
    } catch (error) {
      this.position = this.stepStart;
      if (error === NEEDS_MORE) return false;
      if (error instanceof DamageError) error.offset = this.offset;
      throw error;
    }
  }

  /** Consumes `count` bytes and returns their position in the block. */
  take(count: number): number {
    const start = this.position;
    if (count > this.end - start) {
      this.neededOffset = this.offset + count;
      throw NEEDS_MORE;
    }
    this.position = start + count;
    return start;
  }

  byte(): number {
    return this.block.bytes[this.take(1)];
  }

  int32(): number {
    return this.block.view.getInt32(this.take(4), true);
  }

  /** Rounded beyond 2^53. */
  int64(): number {
    const at = this.take(8);
    return this.block.view.getInt32(at + 4, true) * 2 ** 32 + this.block.view.getUint32(at, true);
  }

  exactInt64(): Int64 {
    const rounded = this.int64();
    return Number.isSafeInteger(rounded) ? rounded : this.block.view.getBigInt64(this.position - 8, true);
  }

  double(): number {
    return this.block.view.getFloat64(this.take(8), true);
  }

  /** Rounded beyond 2^53. */
  length(): number {
    return this.lengthAfter(this.byte());
  }

  bigLength(): bigint {
    const first = this.byte();
    return first === Prefix.length64 ? this.block.view.getBigUint64(this.take(8)) : BigInt(this.lengthAfter(first));
  }

  string(into: Item): Item {
    const first = this.byte();
    if (first < Prefix.int8) {
      const length = this.stringLength(this.lengthAfter(first));
      into.pointAt(this.block, this.take(length), length);
    } else if (first === Prefix.int8) into.setInteger(this.block.view.getInt8(this.take(1)));
    else if (first === Prefix.int16) into.setInteger(this.block.view.getInt16(this.take(2), true));
    else if (first === Prefix.int32) into.setInteger(this.int32());
    else if (first === Prefix.lzf) this.compressedString(into);
    else throw new DamageError(`an unknown string encoding ${first}`);
    return into;
  }

  /** A count, and copies of that many names. */
  templateFields(item: Item): Bytes[] {
    const length = this.length();
    if (length === 0 || length > MAX_TEMPLATE_FIELDS) throw new DamageError(`a hash template of ${length} fields`);
    return Array.from({ length }, () => this.string(item).bytes().copy());
  }

  private compressedString(into: Item): void {
    const compressedLength = this.stringLength(this.length());
    const length = this.stringLength(this.length());
    const start = this.take(compressedLength);
    const isPossible = length <= compressedLength * LZF_MAX_EXPANSION;
    if (!isPossible || !lzfDecompress(this.block, start, this.position, into.allocate(length), length)) {
      throw new DamageError("a damaged compressed string");
    }
  }

  private stringLength(length: number): number {
    if (length > MAX_STRING_BYTES) throw new DamageError("a string of more than 2 GiB");
    return length | 0;
  }

  private lengthAfter(first: number): number {
    if (first < Prefix.length14) return first;
    if (first < Prefix.length32) return ((first - Prefix.length14) << 8) | this.byte();
    if (first === Prefix.length32) return this.block.view.getUint32(this.take(4));
    if (first === Prefix.length64) return Number(this.block.view.getBigUint64(this.take(8)));
    throw new DamageError(`an unknown length encoding ${first}`);
  }
}
