import { EMPTY_BLOCK, equalBytes } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { closeContainer, MAX_NESTING, openContainer, Tag } from "../value/format.ts";
import { appendName, appendSharedName, MAX_SHARED_NAMES, NOT_SHARED, sharedNames } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { appendFloat, type FloatTag, roundToFloat } from "../value/numbers.ts";
import { dropRepeatedNames } from "../value/repeats.ts";
import { Char } from "../value/strings.ts";
import { Scanner } from "./scanner.ts";

export interface ParseOptions {
  /** The format for the numbers that each array starts with, as JSON.SET's FPHA gives it. */
  readonly floatTag?: FloatTag;
  readonly errorPrefix?: string;
}

/** A buffer that has grown beyond this is let go of after use. */
export const KEPT_BUFFER_BYTES = 256 * 1024;
/** What is known of a name is kept apart for this many levels of nesting. */
const LEVELS = 4;
const MAX_OBJECT_NUMBER = 2 ** 29;
const [TRUE_ENDING, FALSE_ENDING, NULL_ENDING] = ["true", "alse", "null"].map((letters) =>
  Buffer.from(letters).readInt32LE(),
);
const FLOAT_NAMES = { [Tag.float64]: "F64", [Tag.float32]: "F32", [Tag.float16]: "F16", [Tag.bfloat16]: "BF16" };

/** Turns JSON text into a flat value. */
class Parser extends Scanner {
  private floatTag: FloatTag | undefined = undefined;
  /** By name and level: the name that came next last time. Documents repeat their shape, so it is usually right. */
  private readonly successors = new Uint16Array(MAX_SHARED_NAMES * LEVELS);
  /** By name and level: the last object that had it. */
  private readonly lastSeenIn = new Int32Array(MAX_SHARED_NAMES * LEVELS);
  private objectNumber = 0;
  private lastName = 0;
  private readonly unescaped = new ByteBuilder();
  private readonly nameBytes = new Bytes();

  parse(text: Bytes, options: ParseOptions | undefined): JsonNode {
    this.begin(text, options);
    try {
      this.value(0);
      if (this.peek() !== Char.end) throw this.error("trailing characters");
      return JsonNode.flat(this.output.block, 0);
    } finally {
      if (this.output.capacity > KEPT_BUFFER_BYTES) this.releaseBuffers();
    }
  }

  private begin(text: Bytes, options: ParseOptions | undefined): void {
    if (this.input !== text.block) this.input = text.block;
    this.start = this.at = text.start;
    this.end = text.end;
    this.output.length = 0;
    this.floatTag = options?.floatTag;
    this.errorPrefix = options?.errorPrefix ?? "";
    if (this.objectNumber < MAX_OBJECT_NUMBER) return;
    this.objectNumber = 0;
    this.lastSeenIn.fill(0);
  }

  private releaseBuffers(): void {
    this.input = EMPTY_BLOCK;
    this.output.release();
    this.unescaped.release();
    this.nameBytes.release();
  }

  private value(depth: number): void {
    const first = this.peek();
    if (first === Char.quote) this.string();
    else if ((first >= Char.zero && first <= Char.zero + 9) || first === Char.minus) this.number();
    else if (first === Char.openBrace) this.object(depth);
    else if (first === Char.openBracket) this.array(depth);
    else if (first === Char.t) this.word(TRUE_ENDING, Tag.true);
    else if (first === Char.f) this.word(FALSE_ENDING, Tag.false);
    else if (first === Char.n) this.word(NULL_ENDING, Tag.null);
    else throw this.error(first === Char.end ? "EOF while parsing a value" : "expected value");
  }

  private array(depth: number): void {
    const opened = this.open(Tag.array, depth);
    let { floatTag } = this;
    for (let more = this.hasMembers(Char.closeBracket); more; more = this.hasMore(Char.closeBracket)) {
      const at = this.output.length;
      this.value(depth + 1);
      if (floatTag !== undefined && !this.narrow(at, floatTag)) floatTag = undefined;
    }
    closeContainer(this.output, opened);
  }

  private object(depth: number): void {
    const opened = this.open(Tag.object, depth);
    const number = ++this.objectNumber;
    let mayRepeat = false;
    let count = 0;
    for (let more = this.hasMembers(Char.closeBrace); more; more = this.hasMore(Char.closeBrace)) {
      const id = this.name(count++);
      if (id === NOT_SHARED) mayRepeat = true;
      else {
        this.lastName = id * LEVELS + (depth & (LEVELS - 1));
        if (this.lastSeenIn[this.lastName] >= number) mayRepeat = true;
        this.lastSeenIn[this.lastName] = number;
      }
      this.value(depth + 1);
    }
    if (mayRepeat && count > 1) dropRepeatedNames(this.output, opened, count);
    closeContainer(this.output, opened);
  }

  private open(tag: Tag.array | Tag.object, depth: number): number {
    if (depth === MAX_NESTING) throw this.error("recursion limit exceeded");
    this.at++;
    return openContainer(this.output, tag);
  }

  private hasMembers(close: Char): boolean {
    const next = this.peek();
    if (next === Char.end) throw this.unclosed(close);
    if (next === close) this.at++;
    return next !== close;
  }

  private hasMore(close: Char): boolean {
    const next = this.peek();
    if (next !== Char.comma && next !== close) throw this.unclosed(close);
    this.at++;
    if (next === close) return false;
    if (this.peek() === close) throw this.error("trailing comma");
    return true;
  }

  private unclosed(close: Char): unknown {
    if (this.peek() !== Char.end) return this.error(`expected \`,\` or \`${String.fromCharCode(close)}\``);
    return this.error(`EOF while parsing ${close === Char.closeBrace ? "an object" : "a list"}`);
  }

  /** Reads a name and its colon, and returns its number if it is shared. */
  private name(position: number): number {
    const id = this.successors[this.lastName];
    const start = sharedNames.starts[id];
    const length = sharedNames.starts[id + 1] - start;
    const isExpected =
      length > 0 && this.at + length <= this.end && equalBytes(this.input, this.at, sharedNames.labels, start, length);
    if (!isExpected) return this.unexpectedName(position);
    this.at += length;
    appendSharedName(this.output, id);
    return id;
  }

  private unexpectedName(position: number): number {
    const { output } = this;
    const first = this.peek();
    if (first !== Char.quote)
      throw this.error(first === Char.end ? "EOF while parsing a value" : "key must be a string");
    const at = output.length;
    this.string();
    const name = this.unescaped.hold(JsonNode.flat(output.block, at).string(this.nameBytes), this.nameBytes);
    output.length = at;
    const id = appendName(output, name, position);
    if (id !== NOT_SHARED) this.successors[this.lastName] = id;
    const next = this.peek();
    if (next !== Char.colon) throw this.error(next === Char.end ? "EOF while parsing an object" : "expected `:`");
    this.at++;
    return id;
  }

  /** Stores the value at `at` as a float, if it is a number. */
  private narrow(at: number, tag: FloatTag): boolean {
    const node = JsonNode.flat(this.output.block, at);
    if (!node.isNumeric) return false;
    const value = roundToFloat(node.number, tag);
    if (!Number.isFinite(value)) throw this.error(`value out of range for ${FLOAT_NAMES[tag]}`);
    this.output.length = at;
    appendFloat(this.output, value, tag);
    return true;
  }
}

const parser = new Parser();

/** Throws a `ReplyError` unless `text` is one JSON value. The result is valid until the next call; `copy()` keeps it. */
export function parseJson(text: Bytes, options?: ParseOptions): JsonNode {
  return parser.parse(text, options);
}
