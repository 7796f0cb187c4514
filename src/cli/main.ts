import { Failure, reportFailures } from "../client/failure.ts";
import { parseInteger, parseOptions } from "../client/options.ts";
import { byLength, byMemory, SCAN_COUNT } from "../client/scan.ts";
import { Session } from "../client/session.ts";
import { targetOf } from "../client/target.ts";
import { toBytes } from "../client/text.ts";
import { MERZDB_VERSION } from "../version.ts";
import { commandOfArguments, runLines, runRepeatedly } from "./batch.ts";
import { runLargestKeys, runScan } from "./keys.ts";
import { CLI_OPTIONS, type CliValues, parseSecondsAsMs, USAGE } from "./options.ts";
import { type Layout, printReply } from "./output.ts";
import { runPipe } from "./pipe.ts";
import { Prompt } from "./prompt.ts";
import { runLatency, runStat } from "./watch.ts";

const TOOLS = ["pipe", "scan", "bigkeys", "memkeys", "stat", "latency", "eval"] as const;
type Mode = (typeof TOOLS)[number] | "command" | "lines";

/** The options that would do nothing outside certain modes. */
const MODES_OF_OPTION: [keyof CliValues, Mode[]][] = [
  ["pattern", ["scan", "bigkeys", "memkeys"]],
  ["count", ["scan", "bigkeys", "memkeys"]],
  ["pipe-timeout", ["pipe"]],
  ["repeat", ["command", "eval", "stat"]],
  ["stdin", ["command", "eval"]],
  ["quoted-input", ["command", "eval"]],
  ["follow", ["command", "eval", "lines", "stat", "latency"]],
];

function modeOf(values: CliValues, words: string[]): Mode {
  const [tool, other] = TOOLS.filter((name) => name in values || (name === "memkeys" && "memkeys-samples" in values));
  if (other) throw new Failure(`--${tool} and --${other} do not go together. Choose one.`);
  if (tool && tool !== "eval" && words.length > 0)
    throw new Failure(`--${tool} takes no command. Remove "${words[0]}".`);
  const mode = tool ?? (words.length > 0 ? "command" : "lines");
  for (const [option, modes] of MODES_OF_OPTION) {
    if (!(option in values) || modes.includes(mode)) continue;
    const uses = modes
      .filter((each) => each !== "lines")
      .map((each) => (each === "command" ? "a command" : `--${each}`));
    throw new Failure(`--${option} only goes with ${uses.join(" or ")}.`);
  }
  return mode;
}

function layoutOf(values: CliValues): Layout {
  if ("json" in values) return "json";
  return "raw" in values || !("no-raw" in values || process.stdout.isTTY) ? "raw" : "readable";
}

async function runMode(session: Session, values: CliValues, words: string[]): Promise<number> {
  const mode = modeOf(values, words);
  const layout = layoutOf(values);
  const intervalMs = parseSecondsAsMs("-i", values.interval ?? (mode === "stat" || mode === "latency" ? "1" : "0"));
  const times = parseInteger("-r", values.repeat ?? (mode === "stat" ? "-1" : "1"), -1);
  const count = parseInteger("--count", values.count ?? String(SCAN_COUNT), 1);
  const walk = { pattern: toBytes(values.pattern ?? "*"), count, intervalMs };
  session.onPush = (frame) => printReply(frame, [], layout);
  switch (mode) {
    case "command":
    case "eval":
      return runRepeatedly(session, await commandOfArguments(words, values), layout, times, intervalMs);
    case "lines":
      if (!(process.stdin.isTTY && process.stdout.isTTY)) return runLines(session, layout);
      await session.connect();
      return new Prompt(session, layout).run();
    case "pipe":
      return runPipe(await session.connect(), parseSecondsAsMs("--pipe-timeout", values["pipe-timeout"] ?? "30"));
    case "scan":
      return runScan(await session.connect(), walk, layout);
    case "bigkeys":
      return runLargestKeys(await session.connect(), walk, byLength, layout);
    case "memkeys": {
      const samples = values["memkeys-samples"];
      const measure = byMemory(samples === undefined ? undefined : parseInteger("--memkeys-samples", samples, 0));
      return runLargestKeys(await session.connect(), walk, measure, layout);
    }
    case "stat":
      return runStat(await session.connect(), intervalMs, times, layout);
    case "latency":
      return runLatency(await session.connect(), intervalMs, layout);
  }
}

/** `merzdb cli`. Resolves to the exit status. */
export function main(argv: string[]): Promise<number> {
  // A reader such as `head` that has seen enough is no error.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") console.error(`Cannot write the output (${error.code}).`);
    process.exit(error.code === "EPIPE" ? 0 : 1);
  });
  return reportFailures(async () => {
    const { values, rest } = parseOptions(argv, CLI_OPTIONS);
    if ("help" in values || "version" in values) {
      console.log("help" in values ? USAGE : `merzdb ${MERZDB_VERSION}`);
      return 0;
    }
    const protocol = "resp3" in values || ("json" in values && !("resp2" in values)) ? 3 : 2;
    const session = new Session({ ...targetOf(values), protocol }, "follow" in values);
    try {
      return await runMode(session, values, rest);
    } finally {
      session.close();
    }
  });
}
