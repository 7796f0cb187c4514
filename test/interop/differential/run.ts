import { quote } from "../../support/cases.ts";
import type { Client } from "../../support/client.ts";
import { encodeCommand, type Frame, isError } from "../../support/resp.ts";
import type { Server } from "../../support/servers.ts";
import { differences, dumpDataset, shorten } from "./dataset.ts";
import { nameOf } from "./family.ts";
import { CLOCK_TOLERANCE_MS, type Normalised, same } from "./normalisers.ts";
import { CommandStream, families, KEYS, type StreamOptions } from "./stream.ts";

const BATCH_SIZE = 100;
const HISTORY_LINES = 10;
const AFFECTS_EVERY_KEY = new Set(["SELECT", "SWAPDB", "FLUSHDB", "FLUSHALL", "MULTI", "EXEC", "DISCARD"]);

export interface RunOptions extends StreamOptions {
  count: number;
  protocol: 2 | 3;
}

interface Exchange {
  command: string[];
  reply: Frame;
}

/** Sends the same commands to both servers, and throws at the first difference in a reply or in the final data. */
export async function runDifferential(subject: Server, oracle: Server, options: RunOptions): Promise<void> {
  const clients = await Promise.all([subject.connect(), oracle.connect()]);
  const onBoth = <T>(action: (client: Client) => Promise<T>): Promise<T[]> => Promise.all(clients.map(action));
  const stream = new CommandStream(options);
  const history: Exchange[] = [];
  let queued: string[][] = [];
  try {
    await onBoth((client) => client.call("FLUSHALL"));
    await onBoth((client) => client.call("HELLO", options.protocol));
    while (history.length < options.count) {
      const commands = stream.take(BATCH_SIZE);
      const [actual, expected] = await onBoth((client) => exchange(client, commands));
      for (const [index, command] of commands.entries()) {
        const [ours, theirs] = [actual[index], expected[index]];
        const clean = (reply: Frame): Normalised => normalise(reply, command, queued, options.oracleVersion);
        if (ours.raw !== theirs.raw && !same(clean(ours), clean(theirs))) {
          const replies = `  actual:   ${shorten(quote(ours.raw))}\n  expected: ${shorten(quote(theirs.raw))}`;
          throw new Error(`${show(command)}\n${replies}\n${recent(history, command)}`);
        }
        if (theirs.raw === "+QUEUED\r\n") queued.push(command);
        else if (nameOf(command) === "MULTI" && !isError(theirs)) queued = [];
        history.push({ command, reply: theirs });
      }
    }
    const dump = async (server: Server) => dumpDataset(await server.connect());
    const [first] = differences(await dump(subject), await dump(oracle), CLOCK_TOLERANCE_MS);
    if (first) throw new Error(`The final data differs: ${first.description}\n${recent(history, [first.key])}`);
  } finally {
    for (const client of clients) client.close();
  }
}

async function exchange(client: Client, commands: string[][]): Promise<Frame[]> {
  client.write(commands.map(encodeCommand).join(""));
  const replies: Frame[] = [];
  try {
    while (replies.length < commands.length) replies.push(await client.readFrame());
  } catch (error) {
    const unanswered = commands.slice(replies.length).map(show).join("\n  ");
    throw new Error(`${(error as Error).message}. Unanswered:\n  ${unanswered}`);
  }
  return replies;
}

function normalise(reply: Frame, command: string[], queued: string[][], oracleVersion: string): Normalised {
  if (isError(reply) || reply.raw === "+QUEUED\r\n") return reply;
  const name = nameOf(command);
  if (name === "EXEC" && reply.items?.length === queued.length) {
    return { ...reply, items: reply.items.map((item, index) => normalise(item, queued[index], [], oracleVersion)) };
  }
  return [...families.values()].reduce<Normalised>(
    (result, family) => family.normalise?.[name]?.(result, { command, oracleVersion }) ?? result,
    reply,
  );
}

const show = (command: string[]): string =>
  shorten(command.map((word) => (/^[!#-~]+$/.test(word) ? word : quote(word))).join(" "));

/** The last commands that succeeded on any of the keys among the words. */
function recent(history: Exchange[], words: string[]): string {
  const keys = words.filter((word, index) => KEYS.includes(word) || index === Math.min(1, words.length - 1));
  const related = history.filter(
    ({ command, reply }) =>
      !isError(reply) && (AFFECTS_EVERY_KEY.has(nameOf(command)) || command.some((word) => keys.includes(word))),
  );
  const lines = related.map(({ command, reply }) => `  ${show(command)} -> ${shorten(quote(reply.raw))}`);
  return `Before it:\n${lines.slice(-HISTORY_LINES).join("\n")}`;
}
