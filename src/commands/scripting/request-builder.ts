import type { Command } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { LuaValue, Site } from "../../lua/index.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { MAX_DOUBLE_CHARS, writeDouble } from "../../memory/doubles.ts";
import { Args } from "../../protocol/args.ts";
import type { ScriptArguments } from "./script-arguments.ts";

export const KEPT_BUFFER_BYTES = 256 * 1024;

const MAX_KEPT_WORD_BYTES = 64;
const MAX_GUESSED_WORDS = 32;
const CALLS_PER_GUESS = 1000;
const NOWHERE = -1;

/** What one call in a script passes. Reading a string is slow, and most words need not be read. */
class Habit {
  /** For each word, which of the script's own arguments it probably is. */
  positions: number[] = [];
  callsUntilGuess = 0;

  constructor(
    /** The constants, encoded once. */
    readonly words: readonly (Bytes | undefined)[],
    /** Set if the first word is enough to name it. */
    readonly command: Command | undefined,
  ) {}

  guess(values: LuaValue[], given: ScriptArguments): void {
    this.positions = values.slice(0, MAX_GUESSED_WORDS).map((value) => given.positionOf(value));
    this.callsUntilGuess = CALLS_PER_GUESS;
  }

  /** The position of word `index` among the script's arguments, if it is where it was. */
  positionOf(index: number, text: string, given: ScriptArguments): number {
    const position = index < this.positions.length ? this.positions[index] : NOWHERE;
    if (position === NOWHERE || given.has(position, text)) return position;
    this.positions[index] = NOWHERE;
    return NOWHERE;
  }
}

/** Turns the arguments of `redis.call` into a request, in memory that the next one reuses. */
export class RequestBuilder {
  private readonly bytes = new ByteBuilder();
  private readonly args = new Args([], 0, 0);
  private views: Bytes[] = [];
  /** The command that the latest request names. */
  command: Command | undefined = undefined;

  constructor(private readonly engine: Engine) {}

  /** Undefined if a value is neither a string nor a number. */
  build(values: LuaValue[], site: Site, given: ScriptArguments): Args | undefined {
    site.memo ??= this.habitOf(site.constants);
    const habit = site.memo as Habit;
    if (--habit.callsUntilGuess < 0) habit.guess(values, given);
    const { words, command } = habit;
    const { args, views } = this;
    const { items } = args;
    this.bytes.length = 0;
    while (views.length < values.length) views.push(new Bytes());
    for (let index = 0; index < values.length; index++) {
      const value = values[index];
      const word = index < words.length ? words[index] : undefined;
      if (word !== undefined && value === site.constants[index]) items[index] = word;
      else if (typeof value === "string") {
        const position = habit.positionOf(index, value, given);
        items[index] =
          position === NOWHERE ? this.write(value, views[index]) : this.copy(given, position, views[index]);
      } else if (typeof value === "number") items[index] = this.write(value, views[index]);
      else return undefined;
    }
    args.count = values.length;
    this.command = command !== undefined && items[0] === words[0] ? command : this.engine.commands.resolve(args);
    return args;
  }

  /** Lets go of the memory that a large request needed. */
  shrink(): void {
    if (this.bytes.capacity <= KEPT_BUFFER_BYTES) return;
    this.bytes.release();
    this.args.items = [];
    this.views = [];
  }

  private write(value: string | number, view: Bytes): Bytes {
    const { bytes } = this;
    const start = bytes.length;
    if (typeof value === "string") bytes.appendText(value);
    else {
      bytes.reserve(MAX_DOUBLE_CHARS);
      bytes.length = writeDouble(bytes.block, start, value + 0);
    }
    // When the buffer grows, earlier words stay in the old block, which still holds them.
    return view.point(bytes.block, start, bytes.length - start);
  }

  /** A key takes its hash along, so that it is hashed once in a run. */
  private copy(given: ScriptArguments, position: number, view: Bytes): Bytes {
    const { bytes } = this;
    const source = given.bytesAt(position);
    const start = bytes.length;
    bytes.append(source.block, source.start, source.length);
    view.point(bytes.block, start, source.length);
    if (position < given.keyCount) {
      view.hash = this.engine.memory.hasher.hash(source);
      view.hasherId = source.hasherId;
    }
    return view;
  }

  private habitOf(constants: readonly LuaValue[]): Habit {
    const words = constants.map((value) =>
      typeof value === "number" || (typeof value === "string" && value.length <= MAX_KEPT_WORD_BYTES)
        ? this.write(value, new Bytes())
        : undefined,
    );
    // One block for all, as a block takes several times the memory of a word.
    const copies = Args.of(...words.filter((word) => word !== undefined)).copy().items;
    const command = words[0] && this.engine.commands.find(words[0]);
    return new Habit(
      Array.from(words, (word) => word && copies.shift()),
      command?.isPlain ? command : undefined,
    );
  }
}
