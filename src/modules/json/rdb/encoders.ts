import { ByteBuilder } from "../../../memory/builder.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { JsonWriter } from "../text/writer.ts";
import { appendByte } from "../value/format.ts";
import type { JsonNode } from "../value/node.ts";
import { floatBytes, type Integer } from "../value/numbers.ts";
import { Char } from "../value/strings.ts";
import { FLOAT_ARRAYS, Major, Minor } from "./cbor-format.ts";

/** Writes a document piece by piece. A paged value is `begin`, its members or the parts of its string, and `end`. */
export interface Encoder {
  readonly output: ByteBuilder;
  whole(node: JsonNode): void;
  begin(node: JsonNode): void;
  /** Comes before each member's value. */
  member(name: Bytes | undefined): void;
  stringPart(part: Bytes): void;
  end(node: JsonNode): void;
}

export class TextEncoder implements Encoder {
  readonly output = new JsonWriter();

  whole(node: JsonNode): void {
    this.output.value(node);
  }

  begin({ kind }: JsonNode): void {
    if (kind === "string") appendByte(this.output, Char.quote);
    else this.output.open(kind === "array" ? Char.openBracket : Char.openBrace);
  }

  member(name: Bytes | undefined): void {
    this.output.member(name);
  }

  stringPart({ block, start, end }: Bytes): void {
    this.output.escaped(block, start, end);
  }

  end({ kind }: JsonNode): void {
    if (kind === "string") appendByte(this.output, Char.quote);
    else this.output.close(kind === "array" ? Char.closeBracket : Char.closeBrace);
  }
}

export class CborEncoder implements Encoder {
  readonly output = new ByteBuilder();
  private isInTypedArray = false;

  whole(node: JsonNode): void {
    const { kind } = node;
    if (this.isInTypedArray) this.output.append(node.block, node.contentsAt, node.end - node.contentsAt);
    else if (kind === "null" || kind === "boolean") {
      this.head(Major.simple, kind === "null" ? Minor.null : node.boolean ? Minor.true : Minor.false);
    } else if (kind === "integer") {
      const value = BigInt(node.integer);
      this.head(value < 0n ? Major.negative : Major.unsigned, value < 0n ? ~value : value);
    } else if (kind === "number") {
      const at = this.longHead(Major.simple, Minor.eightBytes);
      this.output.block.view.setFloat64(at, node.number);
    } else if (kind === "string") this.text(node.string());
    else this.container(node);
  }

  begin(node: JsonNode): void {
    if (node.kind === "string") return this.head(Major.text, node.string().length);
    const floats = node.kind === "array" ? floatsOf(node) : undefined;
    if (floats === undefined) return this.head(node.kind === "array" ? Major.array : Major.map, node.length);
    this.head(Major.tag, floats.cborTag);
    this.head(Major.bytes, node.length * floatBytes(floats.tag));
    this.isInTypedArray = true;
  }

  member(name: Bytes | undefined): void {
    if (name) this.text(name);
  }

  stringPart({ block, start, length }: Bytes): void {
    this.output.append(block, start, length);
  }

  end(): void {
    this.isInTypedArray = false;
  }

  private container(node: JsonNode): void {
    this.begin(node);
    for (let child = node.child(0); child; child = child.next()) {
      if (node.kind === "object") this.text(child.name());
      this.whole(child);
    }
    this.end();
  }

  private text(text: Bytes): void {
    this.head(Major.text, text.length);
    this.stringPart(text);
  }

  private head(major: Major, argument: Integer): void {
    if (argument < Minor.oneByte) return appendByte(this.output, (major << 5) | Number(argument));
    const minor =
      argument < 2 ** 8
        ? Minor.oneByte
        : argument < 2 ** 16
          ? Minor.twoBytes
          : argument < 2 ** 32
            ? Minor.fourBytes
            : Minor.eightBytes;
    const at = this.longHead(major, minor);
    const { bytes } = this.output.block;
    if (minor === Minor.eightBytes) bytes.writeBigUInt64BE(BigInt(argument), at);
    else bytes.writeUIntBE(Number(argument), at, this.output.length - at);
  }

  /** Returns where its argument goes. */
  private longHead(major: Major, minor: Minor): number {
    const sizeBytes = 1 << (minor - Minor.oneByte);
    appendByte(this.output, (major << 5) | minor);
    const at = this.output.reserve(sizeBytes);
    this.output.length += sizeBytes;
    return at;
  }
}

/** The format of an array whose elements are all floats of one width. */
function floatsOf(array: JsonNode): (typeof FLOAT_ARRAYS)[number] | undefined {
  const first = array.child(0);
  const floats = FLOAT_ARRAYS.find(({ tag }) => tag === first?.tag);
  for (let element = first; floats && element; element = element.next())
    if (element.tag !== floats.tag) return undefined;
  return floats;
}
