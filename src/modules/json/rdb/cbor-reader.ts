import type { Block } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { INT64_MIN } from "../../../memory/integers.ts";
import { DamageError } from "../../../rdb/damage.ts";
import { appendByte, closeContainer, MAX_NESTING, openContainer, Tag } from "../value/format.ts";
import { appendName } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { appendFloat, appendInteger, type FloatTag, floatBytes, type Integer, readFloat } from "../value/numbers.ts";
import { dropRepeatedNames } from "../value/repeats.ts";
import { appendString, requireUtf8 } from "../value/strings.ts";
import { FLOAT_ARRAYS, Major, Minor } from "./cbor-format.ts";

const WORDS = new Map([
  [Minor.false, Tag.false],
  [Minor.true, Tag.true],
  [Minor.null, Tag.null],
]);

const INTEGER_ARRAYS = new Map<number, [sizeBytes: number, read: (view: DataView, at: number) => Integer]>([
  [64, [1, (view, at) => view.getUint8(at)]],
  [69, [2, (view, at) => view.getUint16(at, true)]],
  [70, [4, (view, at) => view.getUint32(at, true)]],
  [71, [8, (view, at) => view.getBigUint64(at, true)]],
  [72, [1, (view, at) => view.getInt8(at)]],
  [77, [2, (view, at) => view.getInt16(at, true)]],
  [78, [4, (view, at) => view.getInt32(at, true)]],
  [79, [8, (view, at) => view.getBigInt64(at, true)]],
]);

const floatBits = Bytes.from(Buffer.alloc(8)).block;
const damage = (): DamageError => new DamageError("a JSON document with invalid CBOR");

export class CborReader {
  hasNarrowFloats = false;
  private readonly output = new ByteBuilder();
  private readonly block: Block;
  private at: number;

  constructor(private readonly input: Bytes) {
    this.block = input.block;
    this.at = input.start;
  }

  /** Gives a flat value. */
  read(): JsonNode {
    this.value(0);
    if (this.at !== this.input.end) throw damage();
    return JsonNode.flat(this.output.block, 0);
  }

  private value(depth: number): void {
    const { output } = this;
    const head = this.block.bytes[this.take(1)];
    const major: Major = head >> 5;
    if (major === Major.simple) return this.simple(head & 0x1f);
    const argument = this.argument(head & 0x1f);
    if (major === Major.unsigned) return appendInteger(output, argument);
    if (major === Major.negative && ~BigInt(argument) >= INT64_MIN) return appendInteger(output, ~BigInt(argument));
    if (major === Major.text) return appendString(output, requireUtf8(this.slice(argument)));
    if (major < Major.array || depth === MAX_NESTING) throw damage();
    const opened = openContainer(output, major === Major.map ? Tag.object : Tag.array);
    if (major === Major.tag) this.typedElements(Number(argument));
    else this.members(Number(argument), major === Major.map, depth);
    if (major === Major.map) dropRepeatedNames(output, opened, Number(argument));
    closeContainer(output, opened);
  }

  private members(count: number, isNamed: boolean, depth: number): void {
    for (let index = 0; index < count; index++) {
      if (isNamed) appendName(this.output, requireUtf8(this.string(Major.text)), index);
      this.value(depth + 1);
    }
  }

  private typedElements(cborTag: number): void {
    const { block, start, end, length } = this.string(Major.bytes);
    const floatTag = FLOAT_ARRAYS.find((floats) => floats.cborTag === cborTag)?.tag;
    const integers = INTEGER_ARRAYS.get(cborTag);
    const sizeBytes = floatTag ? floatBytes(floatTag) : integers?.[0];
    if (sizeBytes === undefined || length % sizeBytes !== 0) throw damage();
    for (let at = start; at < end; at += sizeBytes) {
      if (floatTag) this.float(readFloat(block, at, floatTag), floatTag);
      else if (integers) appendInteger(this.output, integers[1](block.view, at));
    }
  }

  /** A lone float is saved narrow only where that loses nothing, so it is a double. */
  private simple(minor: Minor): void {
    const word = WORDS.get(minor);
    if (word !== undefined) return appendByte(this.output, word);
    if (minor < Minor.twoBytes || minor > Minor.eightBytes) throw damage();
    const tag = minor === Minor.twoBytes ? Tag.float16 : minor === Minor.fourBytes ? Tag.float32 : Tag.float64;
    const bigEndian = this.slice(floatBytes(tag));
    for (let index = 0; index < bigEndian.length; index++)
      floatBits.bytes[index] = bigEndian.at(bigEndian.length - 1 - index);
    this.float(readFloat(floatBits, 0, tag), Tag.float64);
  }

  private float(value: number, tag: FloatTag): void {
    if (!Number.isFinite(value)) throw damage();
    this.hasNarrowFloats ||= tag !== Tag.float64;
    appendFloat(this.output, value, tag);
  }

  private argument(minor: Minor): Integer {
    if (minor < Minor.oneByte) return minor;
    if (minor > Minor.eightBytes) throw damage();
    const sizeBytes = 1 << (minor - Minor.oneByte);
    const at = this.take(sizeBytes);
    return minor === Minor.eightBytes ? this.block.view.getBigUint64(at) : this.block.bytes.readUIntBE(at, sizeBytes);
  }

  private string(major: Major): Bytes {
    const head = this.block.bytes[this.take(1)];
    if (head >> 5 !== major) throw damage();
    return this.slice(this.argument(head & 0x1f));
  }

  private slice(length: Integer): Bytes {
    return new Bytes().point(this.block, this.take(Number(length)), Number(length));
  }

  private take(count: number): number {
    if (count > this.input.end - this.at) throw damage();
    this.at += count;
    return this.at - count;
  }
}
