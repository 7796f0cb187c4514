import { type Bytes, lowerCase } from "../memory/bytes.ts";
import type { Args } from "../protocol/args.ts";
import { wrongArity } from "../protocol/errors.ts";
import { Command } from "./command.ts";

const SLOT_COUNT = 2048;
const MAX_NAME_BYTES = 32;
const MAX_SPELLING_BYTES = 16;
const RECENT_BITS = 10;
const GOLDEN_RATIO = 0x9e3779b1;

/** A name of up to four words exactly as a client wrote it. In a shorter name they overlap. */
interface Spelling {
  readonly head: number;
  readonly second: number;
  readonly third: number;
  readonly tail: number;
  readonly length: number;
  readonly command: Command;
}

/** Finds commands by name, in any letter case, without making a string. */
export class CommandTable {
  /** Top-level commands and containers, in the order of their declaration. */
  readonly commands: Command[] = [];
  /** By full name, subcommands too. */
  readonly byName = new Map<string, Command>();
  /** One more than the highest command id. */
  idCount = 0;
  private readonly recent = new Array<Spelling | undefined>(1 << RECENT_BITS).fill(undefined);
  private readonly slots = new Array<Command | undefined>(SLOT_COUNT).fill(undefined);

  constructor(declared: readonly Command[]) {
    const subcommands = declared.filter(({ name }) => name.includes("|"));
    const containerNames = new Set(subcommands.map(containerNameOf));
    // Unlike `for of`, this allocates nothing in code that runs once.
    declared.forEach((command) => {
      if (command.name.includes("|")) return;
      // Tables share declared commands, but each has its own subcommands.
      const { declaration, group, familyCategory } = command;
      this.addTopLevel(containerNames.has(command.name) ? new Command(declaration, group, familyCategory) : command);
    });
    for (const command of subcommands) this.addSubcommand(command);
    for (const container of this.commands.filter((command) => command.subcommands)) {
      if (!this.byName.has(`${container.name}|help`)) this.addSubcommand(helpFor(container));
    }
  }

  find(name: Bytes): Command | undefined {
    const { block, start, length } = name;
    if (length < 3 || length > MAX_SPELLING_BYTES) return this.search(name);
    // A few overlapping reads cover a name, and are far quicker than a loop over its letters.
    const { view } = block;
    const head = length === 3 ? view.getUint16(start, true) : view.getInt32(start, true);
    const tail = length === 3 ? view.getUint8(start + 2) : view.getInt32(start + length - 4, true);
    const second = length > 8 ? view.getInt32(start + 4, true) : 0;
    const third = length > 12 ? view.getInt32(start + 8, true) : 0;
    const mixed = (head + Math.imul(tail ^ (second << 1), GOLDEN_RATIO) + length) | 0;
    const slot = Math.imul(mixed, GOLDEN_RATIO) >>> (32 - RECENT_BITS);
    const recent = this.recent[slot];
    if (recent?.head === head && recent.tail === tail && recent.length === length) {
      if (recent.second === second && recent.third === third) return recent.command;
    }
    const command = this.search(name);
    if (command !== undefined) this.recent[slot] = { head, second, third, tail, length, command };
    return command;
  }

  private search(name: Bytes): Command | undefined {
    if (name.length > MAX_NAME_BYTES) return undefined;
    let hash = 0;
    for (let at = 0; at < name.length; at++) hash = (Math.imul(hash, 33) + lowerCase(name.at(at))) & 0xffffff;
    for (; ; hash++) {
      const slot = hash & (SLOT_COUNT - 1);
      const command = this.slots[slot];
      if (command === undefined) return this.fill(slot, name);
      if (name.is(command.name)) return command;
    }
  }

  /** A command gets its slot when it is first asked for, as hashing every name would slow the start. */
  private fill(slot: number, name: Bytes): Command | undefined {
    const command = this.byName.get(name.toString().replace(/[A-Z]+/g, (letters) => letters.toLowerCase()));
    if (command === undefined || command.lastWord !== command.name) return undefined;
    this.slots[slot] = command;
    return command;
  }

  /** The command or subcommand that a request names. */
  resolve(args: Args): Command | undefined {
    const command = this.find(args.at(0));
    if (command?.subcommands === undefined || args.count === 1) return command;
    const { subcommands } = command;
    const word = args.at(1);
    for (let at = 0; at < subcommands.length; at++) if (word.is(subcommands[at].lastWord)) return subcommands[at];
    return undefined;
  }

  /** The error for a request that `resolve` found nothing for. */
  unknownError(args: Args): string {
    const shown = (index: number, limit: number): string =>
      args.at(index).asBuffer().toString("latin1", 0, limit).split("\0")[0];
    const container = this.find(args.at(0));
    if (container) return `ERR unknown subcommand '${shown(1, 128)}'. Try ${container.name.toUpperCase()} HELP.`;
    if (args.count === 1) return `ERR unknown command '${shown(0, 128)}'`;
    let sample = "";
    for (let index = 1; index < args.count && sample.length < 128; index++) {
      sample += `'${shown(index, 128 - sample.length)}' `;
    }
    return `ERR unknown command '${shown(0, 128)}', with args beginning with: ${sample}`;
  }

  private addTopLevel(command: Command): Command {
    this.register(command);
    this.commands.push(command);
    return command;
  }

  private addSubcommand(command: Command): void {
    const name = containerNameOf(command);
    const container = this.byName.get(name) ?? this.addTopLevel(containerFor(name, command.group));
    container.subcommands ??= [];
    container.subcommands.push(command);
    this.register(command);
  }

  private register(command: Command): void {
    if (this.byName.has(command.name)) throw new Error(`the command ${command.name} is declared twice`);
    this.byName.set(command.name, command);
    this.idCount = Math.max(this.idCount, command.id + 1);
  }
}

const containerNameOf = ({ name }: Command): string => name.slice(0, name.indexOf("|"));

function containerFor(name: string, group: string): Command {
  const run = (): never => {
    throw wrongArity(name);
  };
  const summary = `Holds the ${name.toUpperCase()} subcommands.`;
  return new Command({ name, summary, arity: -2, flags: [], run }, group, undefined);
}

/** The ACL category of a container's HELP, where Redis gives it one. */
const HELP_CATEGORIES: Record<string, string> = {
  client: "connection",
  command: "connection",
  object: "keyspace",
  script: "scripting",
  function: "scripting",
  xinfo: "stream",
  xgroup: "stream",
};

function helpFor(container: Command): Command {
  return new Command(
    {
      name: `${container.name}|help`,
      summary: "Prints this help.",
      arity: 2,
      flags: ["loading", "stale"],
      run({ reply }) {
        const lines = [`${container.name.toUpperCase()} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:`];
        for (const subcommand of container.subcommands ?? []) {
          const docs = subcommand.docs();
          lines.push(`${subcommand.lastWord.toUpperCase()} ${docs.arguments ?? ""}`.trim());
          lines.push(`    ${docs.summary}`);
        }
        reply.array(lines.length);
        for (const line of lines) reply.status(line);
      },
    },
    container.group,
    HELP_CATEGORIES[container.name],
  );
}
