// Reads top-level fields out of an element's JSON attributes, without parsing the rest.
import { Bytes } from "../../memory/bytes.ts";
import { parseDouble } from "../../memory/doubles.ts";

/** A string's characters are bytes. True and false are 1 and 0. */
export type FilterValue = number | string | null | FilterValue[];

const [QUOTE, BACKSLASH, COLON, COMMA, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET, SPACE] =
  Buffer.from('"\\:,{}[] ');
const MAX_DEPTH = 64;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };
const LITERALS = new Map<string, FilterValue>([
  ["true", 1],
  ["false", 0],
  ["null", null],
]);

/** Replaces escapes by their UTF-8. */
export function unescapeText(text: string): string {
  return text.replace(/(?:\\u[\da-fA-F]{4})+|\\(.)/gs, (run, letter: string | undefined) =>
    letter === undefined ? Buffer.from(JSON.parse(`"${run}"`)).toString("latin1") : (ESCAPES[letter] ?? letter),
  );
}

export class AttributeReader {
  private bytes: Buffer = Buffer.alloc(0);
  private readonly word = new Bytes();
  private at = 0;
  private end = 0;

  /** Undefined if the field is missing or an object, or if the JSON is malformed up to there. */
  field(json: Bytes, name: string): FilterValue | undefined {
    this.word.point(json.block, 0, 0);
    this.bytes = json.block.bytes;
    this.at = json.start;
    this.end = json.end;
    if (!this.takes(OPEN_BRACE)) return undefined;
    do {
      if (!this.takes(QUOTE)) return undefined;
      const start = this.at;
      this.skipString();
      const isWanted = this.spells(start, this.at - 1, name);
      if (!this.takes(COLON)) return undefined;
      if (isWanted) return this.value(0);
      this.skipValue();
    } while (this.takes(COMMA));
    return undefined;
  }

  private value(depth: number): FilterValue | undefined {
    if (this.takes(OPEN_BRACKET)) return depth < MAX_DEPTH ? this.array(depth + 1) : undefined;
    const start = this.at;
    if (this.takes(QUOTE)) {
      const hasEscapes = this.skipString();
      if (this.at > this.end) return undefined;
      const text = this.textOf(start + 1, this.at - 1);
      return hasEscapes ? unescapeText(text) : text;
    }
    while (this.at < this.end && !endsWord(this.bytes[this.at])) this.at++;
    const number = parseDouble(this.word.point(this.word.block, start, this.at - start));
    return Number.isNaN(number) ? LITERALS.get(this.textOf(start, this.at)) : number;
  }

  private array(depth: number): FilterValue[] | undefined {
    const items: FilterValue[] = [];
    if (this.takes(CLOSE_BRACKET)) return items;
    do {
      const item = this.value(depth);
      if (item === undefined) return undefined;
      items.push(item);
    } while (this.takes(COMMA));
    return this.takes(CLOSE_BRACKET) ? items : undefined;
  }

  /** Passes over white space, and then over `byte` if it is next. */
  private takes(byte: number): boolean {
    const { bytes, end } = this;
    while (this.at < end && bytes[this.at] <= SPACE) this.at++;
    if (this.at >= end || bytes[this.at] !== byte) return false;
    this.at++;
    return true;
  }

  /** Goes past the closing quote, or past the end if there is none. Tells whether there were escapes. */
  private skipString(): boolean {
    const { bytes, end } = this;
    let { at } = this;
    let hasEscapes = false;
    for (; at < end && bytes[at] !== QUOTE; at++) {
      if (bytes[at] !== BACKSLASH) continue;
      hasEscapes = true;
      at++;
    }
    this.at = at + 1;
    return hasEscapes;
  }

  private skipValue(): void {
    const { bytes, end } = this;
    for (let depth = 0; this.at < end; ) {
      const byte = bytes[this.at];
      if (depth === 0 && (byte === COMMA || byte === CLOSE_BRACE)) return;
      this.at++;
      if (byte === QUOTE) this.skipString();
      else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) depth++;
      else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) depth--;
    }
  }

  private spells(start: number, end: number, name: string): boolean {
    if (end - start !== name.length) return false;
    for (let at = 0; at < name.length; at++) if (this.bytes[start + at] !== name.charCodeAt(at)) return false;
    return true;
  }

  private textOf(start: number, end: number): string {
    return this.bytes.toString("latin1", start, end);
  }
}

function endsWord(byte: number): boolean {
  return byte <= SPACE || byte === COMMA || byte === CLOSE_BRACE || byte === CLOSE_BRACKET;
}
