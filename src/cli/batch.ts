// Commands that come from the shell or a file rather than from the prompt.

import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, refusal } from "../client/connection.ts";
import { Failure } from "../client/failure.ts";
import { readOptionFile } from "../client/options.ts";
import { isExit, type Session } from "../client/session.ts";
import { type Bytes, toBytes } from "../client/text.ts";
import { splitCommand } from "../client/words.ts";
import { withoutBom } from "../settings/text.ts";
import type { CliValues } from "./options.ts";
import { type Layout, outputDrained, printReply } from "./output.ts";

function unquote(word: Bytes): Bytes {
  const [only, ...others] = splitCommand(word);
  if (only === undefined || others.length > 0)
    throw new Failure("With --quoted-input, quote each argument as one string.");
  return only;
}

export async function commandOfArguments(words: string[], values: CliValues): Promise<Command> {
  let command = words.map(toBytes);
  if ("quoted-input" in values) command = command.map(unquote);
  if (values.eval !== undefined) {
    const script = withoutBom(readOptionFile("--eval", values.eval).toString("latin1"));
    const comma = command.indexOf(",");
    const keyCount = comma < 0 ? command.length : comma;
    command = ["EVAL", script, String(keyCount), ...command.filter((_, i) => i !== comma)];
  }
  if ("stdin" in values) command.push((await buffer(process.stdin)).toString("latin1"));
  return command;
}

/** Returns whether the reply was free of errors, counting those inside an EXEC's. */
async function runCommand(session: Session, command: Command, layout: Layout): Promise<boolean> {
  let needsPassword: Error | undefined;
  const reply = await session.run(command, (frame) => {
    if (frame instanceof Error && frame.message.startsWith("NOAUTH")) needsPassword = frame;
    else printReply(frame, command, layout);
  });
  if (needsPassword) throw refusal(needsPassword);
  await outputDrained();
  return ![reply].flat().some((part) => part instanceof Error);
}

export async function runRepeatedly(
  session: Session,
  command: Command,
  layout: Layout,
  times: number,
  intervalMs: number,
): Promise<number> {
  for (let done = 0; done !== times; done++) {
    if (done > 0 && intervalMs > 0) await sleep(intervalMs);
    if (!(await runCommand(session, command, layout))) return 1;
  }
  return 0;
}

/** Runs each line of standard input. An error reply does not stop the rest; a line that cannot be read does. */
export async function runLines(session: Session, layout: Layout): Promise<number> {
  await session.connect();
  const lines = createInterface({ input: process.stdin.setEncoding("latin1"), crlfDelay: Number.POSITIVE_INFINITY });
  let status = 0;
  let lineNumber = 0;
  try {
    for await (const line of lines) {
      const command = splitCommand(++lineNumber === 1 ? withoutBom(line) : line);
      if (isExit(command)) break;
      if (command.length > 0 && !(await runCommand(session, command, layout))) status = 1;
    }
  } catch (error) {
    throw error instanceof Failure ? new Failure(`Line ${lineNumber}: ${error.message}`) : error;
  } finally {
    process.stdin.destroy();
  }
  return status;
}
