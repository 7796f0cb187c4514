import { type Command, type CommandDeclaration, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { integer } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { ADMIN_FLAGS } from "../traits.ts";
import { timedCommands } from "./command-statistics.ts";

const KEPT_SAMPLES = 160;
const GRAPH_ROWS = 4;
const GRAPH_COLUMNS = 80;

export const latencyMonitorThreshold = setting({
  name: "latency-monitor-threshold",
  summary: "An event that takes this many milliseconds is recorded for LATENCY. 0 turns that off.",
  kind: integer(0, 2 ** 63),
  default: "0",
});

interface Series {
  /** The longest event of each second that had one. */
  readonly samples: [seconds: number, durationMs: number][];
  maxMs: number;
}

export class LatencyMonitor {
  readonly events = new Map<string, Series>();

  constructor(private readonly engine: Engine) {}

  note(event: string, exactDurationMs: number): void {
    const thresholdMs = this.engine.config.get(latencyMonitorThreshold);
    const durationMs = Math.floor(exactDurationMs);
    if (thresholdMs === 0 || durationMs < thresholdMs) return;
    const series = this.events.get(event) ?? { samples: [], maxMs: 0 };
    this.events.set(event, series);
    series.maxMs = Math.max(series.maxMs, durationMs);
    const seconds = Math.floor(this.engine.host.nowMs() / 1000);
    const last = series.samples.at(-1);
    if (last?.[0] === seconds) last[1] = Math.max(last[1], durationMs);
    else if (series.samples.push([seconds, durationMs]) > KEPT_SAMPLES) series.samples.shift();
  }
}

const eventsOf = (engine: Engine): Map<string, Series> => engine.service(LatencyMonitor).events;

function command(declaration: Omit<CommandDeclaration, "flags">): Command {
  const tips = ["nondeterministic_output", "request_policy:all_nodes", "response_policy:special"];
  return family("server")({ tips, flags: ADMIN_FLAGS, ...declaration });
}

const latest = command({
  name: "latency|latest",
  summary: "Returns the latest and the longest sample of each kind of event.",
  since: "2.8.13",
  complexity: "O(1)",
  arity: 2,
  run({ engine, reply }) {
    reply.value([...eventsOf(engine)].map(([event, { samples, maxMs }]) => [event, ...(samples.at(-1) ?? []), maxMs]));
  },
});

const history = command({
  name: "latency|history",
  summary: "Returns the samples of a kind of event.",
  since: "2.8.13",
  complexity: "O(1)",
  arguments: "event",
  arity: 3,
  run({ args, engine, reply }) {
    reply.value(eventsOf(engine).get(args.text(2))?.samples ?? []);
  },
});

const reset = command({
  name: "latency|reset",
  summary: "Forgets the samples of some or all kinds of event.",
  since: "2.8.13",
  complexity: "O(1)",
  arguments: "[event [event ...]]",
  arity: -2,
  tips: ["request_policy:all_nodes", "response_policy:agg_sum"],
  run({ args, engine, reply }) {
    const events = eventsOf(engine);
    reply.integer((args.count > 2 ? args.texts(2) : [...events.keys()]).filter((event) => events.delete(event)).length);
  },
});

const graph = command({
  name: "latency|graph",
  summary: "Draws the samples of a kind of event, oldest first.",
  since: "2.8.13",
  complexity: "O(1)",
  arguments: "event",
  arity: 3,
  run({ args, engine, reply }) {
    const event = args.text(2);
    const series = eventsOf(engine).get(event);
    if (!series) throw new ReplyError(`ERR No samples available for event '${event}'`);
    const durations = series.samples.slice(-GRAPH_COLUMNS).map(([, durationMs]) => durationMs);
    const [high, low] = [Math.max(...durations), Math.min(...durations)];
    const rows = Array.from({ length: GRAPH_ROWS }, (_, row) =>
      durations.map((durationMs) => ((durationMs / high) * GRAPH_ROWS > row ? "#" : " ")).join(""),
    );
    const title = `${event} - high ${high} ms, low ${low} ms (all time high ${series.maxMs} ms)`;
    reply.verbatim([title, "-".repeat(GRAPH_COLUMNS), ...rows.reverse(), ""].join("\n"));
  },
});

const doctor = command({
  name: "latency|doctor",
  summary: "Sums up the recorded events.",
  since: "2.8.13",
  complexity: "O(1)",
  arity: 2,
  run({ engine, reply }) {
    const lines = [...eventsOf(engine)].map(([event, { samples, maxMs }]) => {
      const meanMs = Math.round(samples.reduce((sum, [, durationMs]) => sum + durationMs, 0) / samples.length);
      return `${event}: ${samples.length} latency spikes, ${meanMs} ms on average and ${maxMs} ms at worst.`;
    });
    if (lines.length > 0) lines.push("SLOWLOG GET names the slow commands.");
    else if (engine.config.get(latencyMonitorThreshold) > 0) lines.push("No latency spike has been recorded.");
    else lines.push("Latency monitoring is disabled. Set latency-monitor-threshold to a number of milliseconds.");
    reply.verbatim(`${lines.join("\n")}\n`);
  },
});

const histogram = command({
  name: "latency|histogram",
  summary: "Returns the cumulative distribution of commands' durations.",
  since: "7.0.0",
  complexity: "O(N) for N commands",
  arguments: "[command [command ...]]",
  arity: -2,
  run({ args, engine, reply }) {
    const names = new Set(args.texts(2).map((name) => name.toLowerCase()));
    const wanted = timedCommands(engine).filter(
      ({ name }) => names.size === 0 || names.has(name) || names.has(name.split("|")[0]),
    );
    reply.map(wanted.length);
    for (const { name, calls, durations } of wanted) {
      const rows = durations.cumulativeCounts();
      reply.text(name);
      reply.map(2);
      for (const value of ["calls", calls, "histogram_usec"]) reply.value(value);
      reply.map(rows.length);
      for (const [limitUs, count] of rows) {
        reply.integer(limitUs);
        reply.integer(Math.round((count / durations.count) * calls));
      }
    }
  },
});

export const latencyCommands = [doctor, graph, histogram, history, latest, reset];
