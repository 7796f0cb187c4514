import type { Command } from "../../engine/command.ts";
import type { CommandTable } from "../../engine/command-table.ts";
import type { LuaValue } from "../../lua/index.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { MAX_INTEGER_CHARS, writeInteger } from "../../memory/integers.ts";
import { Args } from "../../protocol/args.ts";

export const KEPT_BUFFER_BYTES = 256 * 1024;

const NAME_SLOTS = 509;
const HASHED_NAME_LENGTH = 4;

/** A command's name as a script spelled it. That is nearly always a constant, which V8 compares by address. */
interface KnownName {
  readonly text: LuaValue;
  readonly bytes: Bytes;
  readonly command: Command;
}

function slotOf(name: string): number {
  let hash = name.length;
  for (let at = 0; at < name.length && at < HASHED_NAME_LENGTH; at++) hash = hash * 31 + name.charCodeAt(at);
  return hash % NAME_SLOTS;
}

/** Turns the arguments of `redis.call` into a request, in memory that the next one reuses. */
export class RequestBuilder {
  private readonly bytes = new ByteBuilder();
  private readonly args = new Args([new Bytes()], 0, 0);
  private readonly knownNames = new Array<KnownName | undefined>(NAME_SLOTS).fill(undefined);
  /** The command that the latest request names. */
  command: Command | undefined = undefined;

  constructor(private readonly commands: CommandTable) {}

  /** Undefined if a value is neither a string nor a number. */
  build(values: LuaValue[]): Args | undefined {
    const { bytes, args } = this;
    const name = values[0];
    const slot = typeof name === "string" ? slotOf(name) : 0;
    const known = this.knownNames[slot];
    const isKnown = known !== undefined && known.text === name;
    if (isKnown) args.items[0].point(known.bytes.block, known.bytes.start, known.bytes.length);
    bytes.length = 0;
    for (let index = isKnown ? 1 : 0; index < values.length; index++) {
      const value = values[index];
      const start = bytes.length;
      if (typeof value === "string") bytes.appendText(value);
      else if (typeof value !== "number") return undefined;
      else if (Number.isSafeInteger(value)) {
        bytes.reserve(MAX_INTEGER_CHARS);
        bytes.length = writeInteger(bytes.block, start, value + 0);
      } else bytes.appendText(formatDouble(value));
      if (index === args.items.length) args.items.push(new Bytes());
      // When the buffer grows, earlier words stay in the old block, which still holds them.
      args.items[index].point(bytes.block, start, bytes.length - start);
    }
    args.count = values.length;
    const command = isKnown ? known.command : this.commands.resolve(args);
    // A slot is never taken over, so two names that share one cost no more than a look-up.
    if (known === undefined && command?.isPlain)
      this.knownNames[slot] = { text: name, bytes: args.at(0).copy(), command };
    this.command = command;
    return args;
  }

  /** Lets go of the memory that a large request needed. */
  shrink(): void {
    if (this.bytes.capacity <= KEPT_BUFFER_BYTES) return;
    this.bytes.release();
    this.args.items = [new Bytes()];
  }
}
