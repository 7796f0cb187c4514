/*
 * Node cannot fork, so `daemonize yes` starts the program again, detached. The settings go to it
 * over a channel, since standard input can be read only once and a command line is public.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { CommandLine } from "../server/command-line.ts";

export const DAEMON_FLAG = "--run-as-the-daemon-of-a-parent";

const STOP = "stop";

interface Outcome {
  readonly error?: string;
}

/** Starts this program again, as a server that waits for `handOver`. */
export function spawnServer({ detached = false } = {}): ChildProcess {
  const argv = [...process.execArgv, process.argv[1], DAEMON_FLAG];
  return spawn(process.execPath, argv, { detached, stdio: ["ignore", "ignore", "ignore", "ipc"] });
}

/** Resolves when the daemon is ready, and rejects with its error if it cannot start. */
export async function startDaemon(commandLine: CommandLine): Promise<void> {
  const child = spawnServer({ detached: true });
  await handOver(child, commandLine).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

/** Gives a spawned server its settings, and waits until it is ready. */
export async function handOver(child: ChildProcess, commandLine: CommandLine): Promise<void> {
  child.send(commandLine);
  const { error } = await new Promise<Outcome>((resolve, reject) => {
    child.once("message", resolve);
    child.once("error", reject);
    child.once("disconnect", () => resolve({ error: "the server stopped before it was ready" }));
  });
  if (error !== undefined) throw new Error(error);
}

/** Has a spawned server do what it does on SIGTERM. On Windows, sending the signal would kill it at once. */
export function askToStop(child: ChildProcess): void {
  if (child.connected) child.send(STOP, () => {});
}

export async function receiveCommandLine(): Promise<CommandLine> {
  process.on("message", (message) => {
    if (message === STOP && !process.emit("SIGTERM")) process.exit(1);
  });
  const [commandLine] = await once(process, "message");
  process.channel?.unref();
  return commandLine;
}

/** In the daemon: lets the waiting parent return. */
export function reportToParent(outcome: Outcome): void {
  if (process.argv.includes(DAEMON_FLAG) && process.connected) process.send?.(outcome, () => {});
}
