import type { Call } from "../../../engine/call.ts";
import { type Command, type CommandDeclaration, family } from "../../../engine/command.ts";
import { ArgumentReader } from "../arguments.ts";
import { Indexes } from "../indexing/indexes.ts";

const declare = family("search", "search");

export function command(declaration: Omit<CommandDeclaration, "since">): Command {
  return declare({ since: "8.0.0", ...declaration });
}

export function indexesOf(call: Call): Indexes {
  return call.engine.service(Indexes);
}

/** The arguments from `from` on. */
export function readerOf({ args }: Call, from: number): ArgumentReader {
  return new ArgumentReader(args.texts(from));
}

/** Counts a change to a definition, and propagates the command under the name that Redis uses for that. */
export function noteChange(call: Call, name: string): void {
  call.engine.keyspace.changes++;
  call.propagate([name, ...call.args.texts(1)]);
}

/** A command that changes definitions, and its twin with a leading underscore, which changes only this node's. */
export function definingCommand(declaration: Omit<CommandDeclaration, "since">): Command[] {
  const summary = `${declaration.summary} On this shard only.`;
  return [command(declaration), command({ ...declaration, name: `_${declaration.name}`, summary })];
}
