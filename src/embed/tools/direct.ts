import { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { silentTransport } from "../../engine/transport.ts";
import { Args } from "../../protocol/args.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import { type Argument, CommandError, readValue } from "../values.ts";

/** Runs a command at once, and gives its reply with Buffers for strings. */
export type Run = <Result>(words: readonly Argument[]) => Result;

const bufferOf = (word: Argument): Buffer => Buffer.from(typeof word === "object" ? word : String(word));

/** Gives `work` the data to itself, as a client that passwords, faults and recordings pass over. */
export async function withData<Result>(engine: Engine, work: (run: Run) => Result): Promise<Result> {
  const client = new Client(engine, -1, silentTransport());
  client.isInternal = true;
  const reader = new ReplyReader();
  const run = <Reply>(words: readonly Argument[]): Reply => {
    const items = words.flatMap((word) => Args.of(bufferOf(word)).items);
    const args = new Args(items, 0, items.length);
    client.reply.length = 0;
    engine.dispatcher.submit(client, engine.catalog.commands.resolve(args), args);
    if (client.isHeld) throw new Error(`${words[0]} did not finish at once`);
    const value = readValue(reader.open(client.reply.block, 0), reader.next(), true);
    if (value instanceof CommandError) throw value;
    return value as Reply;
  };
  let result: Result | undefined;
  await engine.scheduler.betweenCommands(() => {
    result = work(run);
  });
  return result as Result;
}
