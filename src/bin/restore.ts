import { resolve } from "node:path";
import { FolderInUseError } from "../engine/file-system.ts";
import type { LogLevel } from "../engine/host.ts";
import { catalog } from "../features.ts";
import type { PointInTime, RestoreSource } from "../persistence/load/restore.ts";
import { Persistence } from "../persistence/persistence.ts";
import { readCommandLine } from "../server/command-line.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import { escapeUnsafe } from "./log.ts";

const HELP = `Usage: merzdb restore [BACKUP] [--to TIME | --before COMMAND] [--dir FOLDER] [--config FILE]

Replaces the data in the folder of a stopped server. The files that it replaces are kept beside the new ones.

  BACKUP            An RDB file, or an AOF's folder or manifest. Without it, the folder's own AOF
  --to TIME         Go back to 2027-01-31T14:05:00, to a Unix time, or by 90s, 10m, 2h or 1d
  --before COMMAND  Go back to just before the last such command, as in --before flushall
  --dir FOLDER      The data folder (.). Other settings, such as --dbfilename, are taken too
  --config FILE     The server's config file`;

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** A smaller Unix time is in seconds. */
const LEAST_UNIX_MS = 1e11;

function parseTime(text: string): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text) ?? [];
  if (unit) return Date.now() - Number(count) * UNIT_MS[unit];
  if (count) return Number(count) < LEAST_UNIX_MS ? Number(count) * 1000 : Number(count);
  // JavaScript takes a date alone for UTC, and a date with a time for local.
  const timeMs = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN;
  if (Number.isNaN(timeMs)) throw new Error(`'${text}' is not a time. See --help`);
  return timeMs;
}

/** Separates what to restore from the server's own arguments. */
function readArguments(argv: readonly string[]): { source: RestoreSource; serverArguments: string[] } {
  const words = argv.flatMap((word) => /^(--\w[\w-]*)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const options = new Map<string, string>();
  const paths: string[] = [];
  const settings: string[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const value = word.startsWith("--") ? words.shift() : undefined;
    if (!word.startsWith("-")) paths.push(resolve(word));
    else if (value === undefined) throw new Error(`${word} is not an option with a value. See --help`);
    else if (["--to", "--before", "--config"].includes(word)) options.set(word, value);
    else settings.push(word, value);
  }
  const [to, beforeCommand, config] = [options.get("--to"), options.get("--before"), options.get("--config")];
  if (paths.length > 1 || (to && beforeCommand)) throw new Error("Give one backup, and one point in time at most");
  let until: PointInTime | undefined;
  if (to !== undefined) until = { timeMs: parseTime(to) };
  else if (beforeCommand !== undefined) until = { beforeCommand };
  else if (paths.length === 0) throw new Error("Give a backup, --to or --before. See --help");
  // The restore saves once by itself.
  const serverArguments = [...(config ? [config] : []), ...settings, "--save", ""];
  return { source: { type: "aof", path: paths[0], until }, serverArguments };
}

async function restore(argv: string[]): Promise<void> {
  const { source, serverArguments } = readArguments(argv);
  const log = (level: LogLevel, message: string): void => {
    if (level === "warning" || message.startsWith("Load")) console.log(escapeUnsafe(message));
  };
  const instance = new Instance(catalog, readCommandLine(serverArguments).directives, { ...nodeHost, log });
  const persistence = instance.engine.service(Persistence);
  try {
    if (!persistence.hasFolder) throw new Error("'dir' must name a folder");
    await persistence.open(source);
  } finally {
    await instance.close();
  }
  const { until } = source;
  const time = until && "timeMs" in until ? ` as of ${new Date(until.timeMs).toISOString()}` : "";
  console.log(`Restored ${escapeUnsafe(persistence.folder.path)}${time}`);
}

export async function main(argv: string[]): Promise<number> {
  try {
    if (argv.includes("--help") || argv.includes("-h")) console.log(HELP);
    else await restore(argv);
    return 0;
  } catch (error) {
    const advice = error instanceof FolderInUseError ? ". Stop that server first" : "";
    console.error(`merzdb: ${escapeUnsafe((error as Error).message)}${advice}`);
    return 1;
  }
}
