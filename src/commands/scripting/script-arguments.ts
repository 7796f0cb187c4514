import { LuaTable, type LuaValue } from "../../lua/index.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Args } from "../../protocol/args.ts";
import { Span } from "./strings.ts";

/** The request's word that holds the number of keys. They follow it. */
export const KEY_COUNT_INDEX = 2;
const FIRST_INDEX = KEY_COUNT_INDEX + 1;
const MAX_SEARCHED = 64;

/** What one run of a script or function was given. A position counts the keys first, and then the other values. */
export class ScriptArguments {
  static readonly NONE = new ScriptArguments(new Args([], 0, FIRST_INDEX), 0);

  readonly keys: LuaTable;
  readonly values: LuaTable;
  /** The script may change the tables, but not this. */
  private readonly texts: string[];

  constructor(
    private readonly request: Args,
    readonly keyCount: number,
  ) {
    const count = request.count - FIRST_INDEX;
    const span = new Span();
    if (count > 1) span.cover(request.at(FIRST_INDEX), request.at(request.count - 1).end);
    const texts = new Array<string>(count);
    const keys = new Array<LuaValue>(keyCount);
    const values = new Array<LuaValue>(count - keyCount);
    for (let position = 0; position < count; position++) {
      const text = span.read(this.bytesAt(position));
      texts[position] = text;
      if (position < keyCount) keys[position] = text;
      else values[position - keyCount] = text;
    }
    this.texts = texts;
    this.keys = new LuaTable(keys);
    this.values = new LuaTable(values);
  }

  bytesAt(position: number): Bytes {
    return this.request.at(FIRST_INDEX + position);
  }

  has(position: number, text: string): boolean {
    return position < this.texts.length && this.texts[position] === text;
  }

  /** -1 unless the value is among the first. */
  positionOf(value: LuaValue): number {
    return this.texts.slice(0, MAX_SEARCHED).indexOf(value as string);
  }
}
