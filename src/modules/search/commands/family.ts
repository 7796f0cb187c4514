import { askShards, type ShardReply, spansShards } from "../../../cluster/shards.ts";
import type { Call } from "../../../engine/call.ts";
import { type Command, type CommandDeclaration, family } from "../../../engine/command.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { ArgumentReader } from "../arguments.ts";
import { Indexes } from "../indexing/indexes.ts";

export type Declaration = CommandDeclaration;

/** Makes the reply for a whole cluster. */
export type Coordinator = (call: Call) => Promise<void>;

const declare = family("search", "search");

export function command(declaration: Declaration): Command {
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

/** Sends every shard the command, with other arguments if they are given. */
export function askAll(call: Call, words = call.args.texts(1)): Promise<ShardReply[]> {
  return askShards(call, [call.command.name, ...words]);
}

/** A handler that in a cluster leaves the work to `coordinate`. */
export function overShards(run: Declaration["run"], coordinate: Coordinator): Declaration["run"] {
  return (call) => {
    if (!spansShards(call)) return run(call);
    if (!call.mayBlock) throw new ReplyError(`Cannot perform \`${call.args.text(0)}\`: Cannot block`);
    return coordinate(call);
  };
}

/**
 * A handler that first lets the index of the first argument be built, while other clients go on. Inside a transaction
 * or a script it cannot wait, and `Indexes.query` finishes the work at once.
 */
export function whenBuilt(run: (call: Call) => void): Declaration["run"] {
  return (call) => {
    const indexes = indexesOf(call);
    if (!indexes.isBuilding || !call.mayBlock) return run(call);
    const name = call.args.text(1);
    const step = (): boolean => {
      if (call.client.isClosed) return false;
      if (indexes.buildStep(name)) return true;
      run(call);
      return false;
    };
    return indexes.buildStep(name) ? call.engine.scheduler.finish(step) : run(call);
  };
}

async function changeEveryShard(call: Call): Promise<void> {
  const [first] = await askAll(call);
  if (typeof first === "number") call.reply.integer(first);
  else call.reply.ok();
}

/** A command that changes definitions on every shard, and its twin with a leading underscore, which replicas are sent. */
export function definingCommand(declaration: Declaration): Command[] {
  const { name, summary, run } = declaration;
  return [
    command({ ...declaration, run: overShards(run, changeEveryShard) }),
    command({ ...declaration, name: `_${name}`, summary: `${summary} On this shard only.` }),
  ];
}
