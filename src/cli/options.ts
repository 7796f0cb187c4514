import { Failure } from "../client/failure.ts";
import { describeOptions, type Option, type Values } from "../client/options.ts";
import { CONNECTION_OPTIONS } from "../client/target.ts";

const COMMAND_OPTIONS = {
  follow: { short: "c", help: "Follow a cluster's MOVED and ASK redirections" },
  resp2: { short: "2", help: "Speak RESP2 (the default, except with --json)" },
  resp3: { short: "3", help: "Speak RESP3" },
  repeat: { short: "r", value: "TIMES", help: "Repeat the command; -1 is for ever" },
  interval: { short: "i", value: "SECONDS", help: "Wait between repeats, samples or SCAN calls" },
  stdin: { short: "x", help: "Read the last argument from standard input" },
  "quoted-input": { help: 'Read arguments as quoted strings, such as "\\x00"' },
  raw: { help: "Print bare values (the default when piped)" },
  "no-raw": { help: "Print types and quotes (the default on a terminal)" },
  json: { help: "Print each reply as a line of JSON" },
  "exit-status": { short: "e", help: "Exit with 1 after an error reply (always on)" },
  "no-auth-warning": { help: "Do not warn about -a (always on)" },
} satisfies Record<string, Option>;

const MODE_OPTIONS = {
  eval: { value: "FILE", help: "Run a Lua script: --eval FILE key1 key2 , arg1 arg2" },
  pipe: { help: "Send standard input to the server as it is, for bulk loading" },
  "pipe-timeout": { value: "SECONDS", help: "How long --pipe waits for its last replies (30; 0 is for ever)" },
  scan: { help: "List keys" },
  bigkeys: { help: "Find the longest keys of each type" },
  memkeys: { help: "Find the keys of each type that use most memory" },
  "memkeys-samples": { value: "N", help: "--memkeys, sampling N elements of each key (0 is all)" },
  pattern: { value: "GLOB", help: "The keys for --scan, --bigkeys and --memkeys (*)" },
  count: { value: "N", help: "Keys to ask for in each SCAN call (1000)" },
  stat: { help: "Print a line of statistics every second" },
  latency: { help: "Measure the round trip of PING" },
  version: { short: "v", help: "Print the version" },
  help: { help: "Print this help" },
} satisfies Record<string, Option>;

export const CLI_OPTIONS = { ...CONNECTION_OPTIONS, ...COMMAND_OPTIONS, ...MODE_OPTIONS };
export type CliValues = Values<typeof CLI_OPTIONS>;

export const USAGE = `Usage: merzdb cli [options] [command [argument ...]]

Runs the command. Without one, opens a prompt, or runs each line of standard input.

Connection:
${describeOptions(CONNECTION_OPTIONS)}

Commands and replies:
${describeOptions(COMMAND_OPTIONS)}

Tools:
${describeOptions(MODE_OPTIONS)}`;

const MAX_TIMER_MS = 2 ** 31 - 1;

export function parseSecondsAsMs(option: string, text: string): number {
  const durationMs = Number(text) * 1000;
  if (/^[\d.]+$/.test(text) && durationMs <= MAX_TIMER_MS) return durationMs;
  throw new Failure(`${option} must be a number of seconds, such as 0.5, not "${text}".`);
}
