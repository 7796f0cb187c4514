import { allocateBlock, Block } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { parseDouble } from "../memory/doubles.ts";
import { type Int64, MAX_INTEGER_CHARS, parseInt64, writeInteger } from "../memory/integers.ts";

const KEPT_SCRATCH_BYTES = 1 << 20;

/** A reused holder for one string of the input, which RDB may have stored as an integer or compressed. */
export class Item {
  private readonly view = new Bytes();
  private scratch = new Block(Buffer.allocUnsafe(MAX_INTEGER_CHARS));
  /** Integers are spelled out only on demand, since scores and stream IDs are wanted as numbers. */
  private isInteger = false;
  private integer = 0;

  pointAt(block: Block, start: number, length: number): void {
    this.isInteger = false;
    this.view.point(block, start, length);
  }

  setInteger(value: number): void {
    this.isInteger = true;
    this.integer = value;
  }

  setBigInteger(value: bigint): void {
    this.pointAt(this.scratch, 0, writeInteger(this.scratch, 0, value));
  }

  /** Makes the item `length` bytes of its own, and returns the block to fill. */
  allocate(length: number): Block {
    const capacity = this.scratch.bytes.length;
    if (length > capacity || capacity > Math.max(KEPT_SCRATCH_BYTES, length * 4)) {
      this.scratch = allocateBlock(length > KEPT_SCRATCH_BYTES ? length : length * 2 + MAX_INTEGER_CHARS);
    }
    this.pointAt(this.scratch, 0, length);
    return this.scratch;
  }

  bytes(): Bytes {
    if (this.isInteger) this.pointAt(this.scratch, 0, writeInteger(this.scratch, 0, this.integer));
    return this.view;
  }

  /** A copy. */
  buffer(): Buffer {
    return Buffer.from(this.bytes().asBuffer());
  }

  /** NaN unless the item is a number. */
  number(): number {
    return this.isInteger ? this.integer : parseDouble(this.view);
  }

  /** Undefined unless the item is an integer. */
  int64(): Int64 | undefined {
    return this.isInteger ? this.integer : parseInt64(this.view);
  }
}
