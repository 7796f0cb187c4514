import { ClusterService } from "../../cluster/service.ts";
import type { Call } from "../../engine/call.ts";
import { type Command, type CommandDeclaration, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Feature, InfoFields } from "../../engine/feature.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { ReplyValue } from "../../protocol/reply.ts";
import { SLOT_COUNT } from "../../structures/key-slot.ts";
import { type HotkeysOptions, HotkeysSession, type Weights } from "./session.ts";

const METRICS = ["cpu", "net"] as const;
const FIRST_METRIC_INDEX = 4;

class Hotkeys {
  session: HotkeysSession | undefined = undefined;
}

function command(declaration: Omit<CommandDeclaration, "flags">): Command {
  const shared = { since: "8.6.0", complexity: "O(1)", tips: ["request_policy:special"] };
  return family("server")({ ...shared, flags: ["admin", "noscript"], ...declaration });
}

function refusal(message: string): ReplyError {
  return new ReplyError(`ERR ${message}`);
}

function servedSlots(engine: Engine): number[] {
  const cluster = engine.keyspace.isSharded ? engine.service(ClusterService).running?.cluster : undefined;
  const all = Array.from({ length: SLOT_COUNT }, (_, slot) => slot);
  return cluster ? all.filter((slot) => cluster.topology.owners[slot] === cluster.myself.leader) : all;
}

/** Metrics that it does not know are passed over, as in Redis. */
function readMetrics(args: Args, count: number): HotkeysOptions["metrics"] {
  const metrics = new Set<(typeof METRICS)[number]>();
  if (FIRST_METRIC_INDEX + count > args.count)
    throw refusal("METRICS count does not match number of metric types provided");
  for (let index = FIRST_METRIC_INDEX; index < FIRST_METRIC_INDEX + count; index++) {
    const metric = args.findOption(index, METRICS);
    if (metric && metrics.has(metric)) throw refusal(`METRICS ${metric.toUpperCase()} defined more than once!`);
    if (metric) metrics.add(metric);
  }
  if (metrics.size === 0) throw refusal("METRICS no valid metrics passed. Supported: CPU|NET");
  return metrics;
}

function readSlots({ args, engine }: Call, countIndex: number): Set<number> {
  const count = args.integerBetween(
    countIndex,
    1,
    SLOT_COUNT,
    refusal(`SLOTS count must be between 1 and ${SLOT_COUNT}`),
  );
  if (countIndex + count >= args.count) throw refusal("not enough slot numbers provided");
  const served = new Set(servedSlots(engine));
  const badSlot = refusal("Invalid or out of range slot");
  const slots = new Set<number>();
  for (let index = countIndex + 1; index <= countIndex + count; index++) {
    const slot = args.integerBetween(index, 0, SLOT_COUNT - 1, badSlot);
    if (!served.has(slot)) throw refusal(`slot ${slot} not handled by this node`);
    if (slots.has(slot)) throw refusal("duplicate slot number");
    slots.add(slot);
  }
  return slots;
}

function readOptions(call: Call): HotkeysOptions {
  const { args, engine } = call;
  if (args.count < FIRST_METRIC_INDEX || !args.is(2, "metrics")) throw refusal("METRICS parameter is required");
  const positive = (index: number, max: number, message: string): number =>
    args.integerBetween(index, 1, max, refusal(message));
  const metricCount = positive(3, METRICS.length, `METRICS count must be > 0 and <= ${METRICS.length}`);
  const metrics = readMetrics(args, metricCount);
  const options: HotkeysOptions = { metrics, count: 10, durationSeconds: 0, sampleRatio: 1, slots: undefined };
  for (let index = FIRST_METRIC_INDEX + metricCount; index < args.count; index++) {
    const option = args.option(index, ["count", "duration", "sample", "slots"]);
    if (++index === args.count) throw SYNTAX_ERROR;
    if (option === "count") options.count = positive(index, 64, "COUNT must be between 1 and 64");
    else if (option === "duration")
      options.durationSeconds = positive(index, 1e6, "DURATION must be between 1 and 1000000");
    else if (option === "sample") options.sampleRatio = positive(index, 2 ** 31 - 1, "SAMPLE ratio must be positive");
    else if (!engine.keyspace.isSharded) throw refusal("SLOTS parameter cannot be used in non-cluster mode");
    else if (options.slots) throw refusal("SLOTS parameter already specified");
    else {
      options.slots = readSlots(call, index);
      index += options.slots.size;
    }
  }
  return options;
}

/** Each is its first and last slot, or one slot alone. */
function rangesOf(slots: Iterable<number>): number[][] {
  const ranges: number[][] = [];
  for (const slot of [...slots].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.at(-1) === slot - 1) last[1] = slot;
    else ranges.push([slot]);
  }
  return ranges;
}

function report(engine: Engine, session: HotkeysSession): ReplyValue {
  const { options, began, latest, all, inSlots, sampled } = session;
  const { slots, sampleRatio, metrics } = options;
  const isSampled = slots !== undefined && sampleRatio > 1;
  const listed = (weights: Weights): ReplyValue =>
    weights.heaviest().flatMap(([key, weight]) => [key, Math.ceil(weight)]);
  const fields: [name: string, isShown: boolean, value: ReplyValue][] = [
    ["tracking-active", true, Number(session.isActive)],
    ["sample-ratio", true, sampleRatio],
    ["selected-slots", true, rangesOf(slots ?? servedSlots(engine))],
    ["sampled-commands-selected-slots-us", isSampled, sampled.durationUs],
    ["all-commands-selected-slots-us", slots !== undefined, inSlots.durationUs],
    ["all-commands-all-slots-us", true, all.durationUs],
    ["net-bytes-sampled-commands-selected-slots", isSampled, sampled.netBytes],
    ["net-bytes-all-commands-selected-slots", slots !== undefined, inSlots.netBytes],
    ["net-bytes-all-commands-all-slots", true, all.netBytes],
    ["collection-start-time-unix-ms", true, began.atMs],
    ["collection-duration-ms", true, latest.atMs - began.atMs],
    ["total-cpu-time-user-ms", metrics.has("cpu"), latest.userMs - began.userMs],
    ["total-cpu-time-sys-ms", metrics.has("cpu"), latest.systemMs - began.systemMs],
    ["total-net-bytes", metrics.has("net"), all.netBytes],
    ["by-cpu-time-us", metrics.has("cpu"), listed(session.byDuration)],
    ["by-net-bytes", metrics.has("net"), listed(session.byNetBytes)],
  ];
  const shown = fields.filter(([, isShown]) => isShown);
  return Object.fromEntries(
    shown.map(([name, , value]) => [name, typeof value === "number" ? Math.round(value) : value]),
  );
}

const start = command({
  name: "hotkeys|start",
  summary: "Begins to find the keys that take the most time or traffic.",
  arguments: "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS count slot [slot ...]]",
  arity: -2,
  run(call) {
    const state = call.engine.service(Hotkeys);
    if (state.session?.isActive) throw refusal("hotkey tracking session already in progress");
    state.session = new HotkeysSession(call.engine, readOptions(call));
    call.reply.ok();
  },
});

const stop = command({
  name: "hotkeys|stop",
  summary: "Stops looking for hot keys, and keeps the results.",
  arity: 2,
  run({ engine, reply }) {
    const { session } = engine.service(Hotkeys);
    if (!session?.isActive) return reply.null();
    session.stop();
    reply.ok();
  },
});

const get = command({
  name: "hotkeys|get",
  summary: "Returns the hottest keys of the running or the latest session.",
  complexity: "O(1), since the tables of keys are bounded",
  arity: 2,
  tips: ["nondeterministic_output", "request_policy:special", "response_policy:special"],
  run({ engine, reply }) {
    const { session } = engine.service(Hotkeys);
    reply.value(session ? [report(engine, session)] : null);
  },
});

const reset = command({
  name: "hotkeys|reset",
  summary: "Forgets the results of a session that has stopped.",
  arity: 2,
  run({ engine, reply }) {
    const state = engine.service(Hotkeys);
    if (state.session?.isActive) throw refusal("hotkey tracking session in progress, stop tracking first");
    state.session = undefined;
    reply.ok();
  },
});

export const hotkeys: Feature = {
  commands: [start, stop, get, reset],
  info: {
    hotkeys(engine): InfoFields {
      const { session } = engine.service(Hotkeys);
      if (!session) return {};
      return {
        "hotkeys-tracking-active": Number(session.isActive),
        "hotkeys-cmd-cpu-time": Math.round(session.overheadMs),
      };
    },
  },
};
