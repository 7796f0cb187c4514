import { allocateBlock, copyBytes } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type Int64, MAX_INTEGER_CHARS, parseInt64, writeInteger } from "../memory/integers.ts";
import type { Memory } from "../memory/memory.ts";
import { RdbType } from "../rdb/format.ts";
import type { RdbInput } from "../rdb/input.ts";
import { Item } from "../rdb/item.ts";
import { STEP_COPY_BYTES } from "../rdb/output.ts";
import type { Codec, Decoder, ValueTarget } from "./codec.ts";
import { type Cell, type LargeValue, MAX_PACKED_BYTES, ValueType, type View } from "./value.ts";

/** Redis calls a string up to this length "embstr". */
const EMBSTR_BYTES = 44;
const GROWTH_FACTOR = 1.25;

const digits = new Bytes().point(allocateBlock(MAX_INTEGER_CHARS), 0, 0);

/** A string in a buffer of its own. The bytes past its length are always zero. */
export class LargeString implements LargeValue {
  readonly members = undefined;
  readonly bytes = new Bytes();

  constructor(
    private readonly memory: Memory,
    contents: Bytes,
    readonly sizeBytes = contents.length,
  ) {
    this.bytes.point(allocateBlock(sizeBytes), 0, contents.length);
    contents.copyTo(this.bytes.block, 0);
    memory.charge(sizeBytes);
  }

  clone(memory: Memory): LargeString {
    return new LargeString(memory, this.bytes);
  }

  release(): void {
    this.memory.refund(this.sizeBytes);
  }
}

export class StringValue implements View {
  constructor(readonly cell: Cell) {}

  get bytes(): Bytes {
    const { large, packed } = this.cell;
    return large === undefined ? packed : (large as LargeString).bytes;
  }

  get length(): number {
    return this.bytes.length;
  }

  /** `value` must not be a view of this string. */
  set(value: Bytes): void {
    const { cell } = this;
    if (value.length > MAX_PACKED_BYTES) cell.setLarge(new LargeString(cell.memory, value));
    else {
      cell.resize(value.length);
      value.copyTo(cell.packed.block, cell.packed.start);
    }
    cell.changed();
  }

  setInteger(value: Int64): void {
    this.set(digits.point(digits.block, 0, writeInteger(digits.block, 0, value)));
  }

  /** Pads the string with zeros up to `length`, and returns its bytes for writing. The writer reports the change. */
  extend(length: number): Bytes {
    const { cell, bytes } = this;
    const oldLength = bytes.length;
    if (length <= oldLength) return bytes;
    if (cell.large === undefined && length <= MAX_PACKED_BYTES) {
      cell.resize(length);
      if (length > oldLength + 16) bytes.block.bytes.fill(0, bytes.start + oldLength, bytes.end);
      else for (let at = bytes.start + oldLength; at < bytes.end; at++) bytes.block.bytes[at] = 0;
    } else {
      if (cell.large === undefined || length > cell.large.sizeBytes) {
        cell.setLarge(new LargeString(cell.memory, bytes, Math.max(length, Math.floor(oldLength * GROWTH_FACTOR))));
      }
      this.bytes.point(this.bytes.block, 0, length);
    }
    cell.changed();
    return this.bytes;
  }

  write(offset: number, source: Bytes): void {
    const { block, start } = this.extend(offset + source.length);
    copyBytes(block, start + offset, source.block, source.start, source.length);
    this.cell.changed();
  }
}

class StringDecoder implements Decoder {
  private readonly item = new Item();

  constructor(
    private readonly input: RdbInput,
    private readonly target: ValueTarget,
  ) {}

  begin(): boolean {
    this.input.string(this.item);
    return false;
  }

  step(): boolean {
    return false;
  }

  finish(): void {
    const value = this.item.bytes();
    if (value.length <= MAX_PACKED_BYTES) return this.target.put(Str, value, false);
    this.target.open(Str, 0).set(value);
    this.target.close();
  }
}

const codec: Codec<StringValue, number> = {
  forms: [RdbType.string],
  createDecoder: (input, target) => new StringDecoder(input, target),
  rdbType: () => RdbType.string,
  begin({ bytes }, output) {
    if (bytes.length <= STEP_COPY_BYTES) return void output.string(bytes);
    output.count(bytes.length);
    return 0;
  },
  resume({ bytes }, output, offset) {
    const end = Math.min(offset + STEP_COPY_BYTES, bytes.length);
    output.append(bytes.block, bytes.start + offset, end - offset);
    return end < bytes.length ? end : undefined;
  },
};

export const Str: ValueType<StringValue> = new ValueType<StringValue>({
  name: "string",
  createView: (cell) => new StringValue(cell),
  codec,
  eventClass: "$",
  size: (string) => string.length,
  digestCode: 0,
  digest: ({ bytes }, digest) => digest.chain(bytes),
  encoding: ({ bytes }) => (parseInt64(bytes) !== undefined ? "int" : bytes.length <= EMBSTR_BYTES ? "embstr" : "raw"),
});
