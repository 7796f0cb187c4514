import { Block } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { parseDouble } from "../memory/doubles.ts";
import { type Int64, parseInt64 } from "../memory/integers.ts";
import { NOT_A_FLOAT, NOT_AN_INTEGER, ReplyError, SYNTAX_ERROR } from "./errors.ts";

/** A request: the command's name at 0, then its arguments. The typed readers throw Redis's errors. */
export class Args {
  /** The request is `count` of the `items`, starting at `first`. */
  constructor(
    public items: Bytes[],
    public first: number,
    public count: number,
  ) {}

  /** Strings are taken as bytes, one for each character. */
  static of(...words: (Bytes | Buffer | string)[]): Args {
    const items = words.map((word) => (word instanceof Bytes ? word : Bytes.from(word)));
    return new Args(items, 0, items.length);
  }

  at(index: number): Bytes {
    return this.items[this.first + index];
  }

  text(index: number): string {
    return this.at(index).toString();
  }

  slice(from: number, to = this.count): Bytes[] {
    return this.items.slice(this.first + from, this.first + to);
  }

  /** The arguments from `from` on, as text. */
  texts(from: number): string[] {
    return this.slice(from).map(String);
  }

  /** Whether the argument exists and is `keyword`, which is in lower case. */
  is(index: number, keyword: string): boolean {
    return index < this.count && this.at(index).is(keyword);
  }

  /** Which of `keywords` the argument is. The result is the literal itself, so a `switch` on it is fast. */
  option<Keyword extends string>(index: number, keywords: readonly Keyword[], error = SYNTAX_ERROR): Keyword {
    const keyword = this.findOption(index, keywords);
    if (keyword === undefined) throw error;
    return keyword;
  }

  findOption<Keyword extends string>(index: number, keywords: readonly Keyword[]): Keyword | undefined {
    if (index >= this.count) return undefined;
    const word = this.at(index);
    for (let at = 0; at < keywords.length; at++) if (word.is(keywords[at])) return keywords[at];
    return undefined;
  }

  /** Returns `index` if there is such an argument, as an option that takes a value needs. */
  require(index: number): number {
    if (index >= this.count) throw SYNTAX_ERROR;
    return index;
  }

  int64(index: number, error = NOT_AN_INTEGER): Int64 {
    const value = parseInt64(this.at(index));
    if (value === undefined) throw error;
    return value;
  }

  /** Any 64-bit integer, rounded beyond 2^53. Right for counts and indexes. */
  integer(index: number, error = NOT_AN_INTEGER): number {
    const value = this.int64(index, error);
    return typeof value === "number" ? value : Number(value);
  }

  /** `error` stands for both a bad number and one out of range. A bigint bound must lie beyond 2^53 on its side. */
  integerBetween(index: number, min: Int64, max: Int64, error?: ReplyError): number {
    const value = this.int64(index, error);
    // Comparing a number with a bigint is a call into V8.
    if (typeof value === "number") {
      if ((typeof min === "bigint" || value >= min) && (typeof max === "bigint" || value <= max)) return value;
    } else if (value >= min && value <= max) return Number(value);
    throw error ?? new ReplyError(`ERR value is out of range, value must between ${min} and ${max}`);
  }

  float(index: number, error = NOT_A_FLOAT): number {
    const value = parseDouble(this.at(index));
    if (Number.isNaN(value)) throw error;
    return value;
  }

  get sizeBytes(): number {
    let total = 0;
    for (let index = 0; index < this.count; index++) total += this.at(index).length;
    return total;
  }

  /** A request that outlives the read buffer. */
  copy(): Args {
    const block = new Block(Buffer.allocUnsafe(this.sizeBytes));
    const items: Bytes[] = [];
    for (let index = 0, offset = 0; index < this.count; index++) {
      const word = this.at(index);
      word.copyTo(block, offset);
      items.push(new Bytes().point(block, offset, word.length));
      offset += word.length;
    }
    return new Args(items, 0, this.count);
  }
}
