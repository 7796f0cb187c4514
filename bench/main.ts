import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { modulesIn } from "../test/support/discover.ts";
import { startMerzdb, startRedis } from "../test/support/servers.ts";
import { type Contender, measureSuite, medianOf, type Results } from "./measure.ts";
import { PROFILING } from "./profile.ts";
import { report } from "./report.ts";
import type { Suite } from "./suite.ts";

const USAGE = `Usage: npm run bench -- [options]

  --suite NAME   a file in bench/suites; repeatable (default: all)
  --only REGEX   only the rows whose names match, in any letter case
  --peer PATH    a server binary to compare with, or "none"; repeatable (default: redis-server)
  --seconds N    measured time for each workload (default: 1)
  --runs N       runs of each suite, of which the median is given (default: 3, or 1 with --profile)
  --scale N      multiplies the sizes of memory and pause measurements (default: 1)
  --profile      prints where merzdb spends its CPU in each workload; runs no peer unless one is given`;

const FLOOR = fileURLToPath(new URL("floor.cjs", import.meta.url));
const SERVER_CORE = "0";
const LOAD_CORE = "1";

const { values: options } = parseArgs({
  options: {
    suite: { type: "string", multiple: true },
    only: { type: "string", default: "" },
    peer: { type: "string", multiple: true },
    seconds: { type: "string", default: "1" },
    runs: { type: "string" },
    scale: { type: "string", default: "1" },
    profile: { type: "boolean" },
    help: { type: "boolean" },
  },
});
const [seconds, scale] = [Number(options.seconds), Number(options.scale)];
const runCount = Number(options.runs ?? (options.profile ? 1 : 3));
if (options.help || !(seconds > 0 && scale > 0 && runCount >= 1)) {
  console.log(USAGE);
  process.exit(options.help ? 0 : 2);
}

const onServerCore = ["taskset", "-c", SERVER_CORE];

function peer(binary: string): Contender {
  const version = execFileSync(binary, ["--version"], { encoding: "utf8" });
  const name = `${/valkey/i.test(version + binary) ? "Valkey" : "Redis"} ${/v=(\S+)/.exec(version)?.[1]}`;
  return { name, start: (args, wrapper = onServerCore) => startRedis(args, { binary, wrapper }) };
}

const contenders: Contender[] = [
  {
    name: "merzdb",
    start: (args, wrapper = onServerCore) => startMerzdb(args, { wrapper, ...(options.profile ? PROFILING : {}) }),
    isProfiled: options.profile,
  },
  ...(options.peer ?? (options.profile ? [] : ["redis-server"])).filter((path) => path !== "none").map(peer),
];

const floor: Contender = {
  name: "the I/O floor",
  start: (args) => startRedis(args, { binary: FLOOR, wrapper: [...onServerCore, process.execPath] }),
};

const only = new RegExp(options.only, "i");
const chosen = <T extends { name: string }>(rows: T[] = []): T[] => rows.filter(({ name }) => only.test(name));
const suites = [...(await modulesIn<Suite>(new URL("suites/", import.meta.url), options.suite)).values()]
  .map((suite) => ({ ...suite, workloads: chosen(suite.workloads), measurements: chosen(suite.measurements) }))
  .filter(({ workloads, measurements }) => workloads.length + measurements.length > 0);
if (suites.length === 0) throw new Error(`No row matches ${only}`);

execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", LOAD_CORE, String(process.pid)]);
console.log(
  `Node ${process.version} on ${process.arch}, ${seconds} s a workload, median of ${runCount}, sizes times ${scale}.\n`,
);

const names = contenders.map(({ name }) => name);
const scaled = (count: number): number => Math.ceil(count * scale);
for (const suite of suites) {
  const measured = suite.hasFloor && contenders.length > 1 ? [...contenders, floor] : contenders;
  const runs = measured.map((): Results[] => []);
  // The contenders take turns, so that a slow spell of the machine falls on all of them.
  for (let run = 0; run < runCount; run++) {
    for (const [at, contender] of measured.entries())
      runs[at].push(await measureSuite(suite, contender, { seconds, scaled }));
  }
  const results = runs.map(medianOf);
  console.log(report(suite, names, results.slice(0, names.length), results[names.length]));
}
