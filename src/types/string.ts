import { allocateBlock, copyBytes } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type Int64, MAX_INTEGER_CHARS, parseInt64, writeInteger } from "../memory/integers.ts";
import { RdbType } from "../rdb/format.ts";
import type { RdbInput } from "../rdb/input.ts";
import { Item } from "../rdb/item.ts";
import { STEP_COPY_BYTES } from "../rdb/output.ts";
import type { Codec, Decoder, ValueTarget } from "./codec.ts";
import { LargeString } from "./large-string.ts";
import { type Cell, MAX_PACKED_BYTES, ValueType, type View } from "./value.ts";

/** Redis calls a string up to this length "embstr". */
const EMBSTR_BYTES = 44;
const GROWTH_FACTOR = 1.25;

const digits = new Bytes().point(allocateBlock(MAX_INTEGER_CHARS), 0, 0);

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
    if (value.length > MAX_PACKED_BYTES) cell.setLarge(LargeString.of(cell.memory, value));
    else {
      cell.resize(value.length);
      value.copyTo(cell.packed.block, cell.packed.start);
    }
    cell.changed();
  }

  setInteger(value: Int64): void {
    this.set(digits.point(digits.block, 0, writeInteger(digits.block, 0, value)));
  }

  /** Pads the string with zeros up to `length`, and returns its bytes for writing from `from` up to there. The writer reports the change. */
  extend(length: number, from = 0): Bytes {
    this.pad(length);
    (this.cell.large as LargeString | undefined)?.prepareWrite(from, length);
    return this.bytes;
  }

  private pad(length: number): void {
    const { cell, bytes } = this;
    const oldLength = bytes.length;
    if (length <= oldLength) return;
    if (cell.large === undefined && length <= MAX_PACKED_BYTES) {
      cell.resize(length);
      if (length > oldLength + 16) bytes.block.bytes.fill(0, bytes.start + oldLength, bytes.end);
      else for (let at = bytes.start + oldLength; at < bytes.end; at++) bytes.block.bytes[at] = 0;
    } else {
      if (cell.large === undefined || length > cell.large.sizeBytes) {
        cell.setLarge(LargeString.of(cell.memory, bytes, Math.max(length, Math.floor(oldLength * GROWTH_FACTOR))));
      }
      this.bytes.point(this.bytes.block, 0, length);
    }
    cell.changed();
  }

  write(offset: number, source: Bytes): void {
    const { block, start } = this.extend(offset + source.length, offset);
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
  begin({ bytes, cell }, output) {
    if (cell.large === undefined || (cell.large as LargeString).isWhole(STEP_COPY_BYTES))
      return void output.string(bytes);
    output.count(bytes.length);
    return 0;
  },
  resume({ length, cell }, output, offset) {
    const end = (cell.large as LargeString).writePart(offset, output);
    return end < length ? end : undefined;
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
