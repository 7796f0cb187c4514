import { checkArgumentLimit } from "../../commands/subcommand-error.ts";
import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { SLOT_COUNT } from "../../structures/key-slot.ts";
import { slotStatsEnabled } from "../settings.ts";
import type { Counter } from "../slot-stats.ts";
import { command, slotAt, VARYING } from "./family.ts";

type Metric = Counter | "key-count" | "memory-bytes";

interface Query {
  readonly slots: number[];
  readonly order?: { metric: Metric; sign: number; limit: number };
}

const BAD_METRIC = new ReplyError("ERR Unrecognized sort metric for ORDERBY.");
const BAD_LIMIT = new ReplyError("ERR Limit has to lie in between 1 and 16384 (maximum number of slots).");

function readOrder(args: Args, metrics: readonly Metric[]): Query["order"] {
  const order = { metric: args.option(3, metrics, BAD_METRIC), sign: -1, limit: SLOT_COUNT };
  const seen = new Set<boolean>();
  for (let index = 4; index < args.count; index++) {
    const option = args.option(index, ["limit", "asc", "desc"], SYNTAX_ERROR);
    if (option === "limit") order.limit = args.integerBetween(args.require(++index), 1, SLOT_COUNT, BAD_LIMIT);
    else order.sign = option === "asc" ? 1 : -1;
    if (seen.has(option === "limit")) throw new ReplyError("ERR Multiple filters of the same type are disallowed.");
    seen.add(option === "limit");
  }
  return order;
}

function readQuery(call: Call, slots: number[], metrics: readonly Metric[]): Query {
  const { args } = call;
  if (args.is(2, "orderby")) return { slots, order: readOrder(args, metrics) };
  checkArgumentLimit(args, args.is(2, "slotsrange") && args.count === 5 ? 5 : 0);
  const [first, last] = [slotAt(call, 3), slotAt(call, 4)];
  if (first > last) throw new ReplyError(`ERR Start slot number ${first} is greater than end slot number ${last}`);
  return { slots: slots.filter((slot) => slot >= first && slot <= last) };
}

/** Measured when asked for, so that writes pay nothing for it. */
function memoryOf({ keyspace }: Engine, slot: number): number {
  const [db] = keyspace.databases;
  return db.keysInSlot(slot, Infinity).reduce((sum, key) => sum + (db.peek(key)?.sizeBytes ?? 0), 0);
}

export const slotStats = command({
  name: "cluster|slot-stats",
  summary:
    "Returns the keys of this shard's slots, and with cluster-slot-stats-enabled their memory, time and traffic.",
  since: "8.2.0",
  complexity: "O(N log N) for N slots, and O(M) for their M keys if memory is reported",
  arguments: "<SLOTSRANGE start-slot end-slot | ORDERBY metric [LIMIT limit] [ASC | DESC]>",
  arity: -4,
  flags: ["loading", "stale"],
  tips: [...VARYING, "request_policy:all_shards"],
  run(call, { myself }, { slotStats }) {
    const { engine, db, reply } = call;
    const hasMemory = engine.config.get(slotStatsEnabled).includes("mem");
    const metrics: Metric[] = ["key-count", ...(hasMemory ? ["memory-bytes" as const] : []), ...slotStats.counters];
    const { slots, order } = readQuery(call, myself.leader.slots.list(), metrics);
    const memory = new Map<number, number>();
    const measure = (metric: Metric, slot: number): number => {
      if (metric === "key-count") return db.countKeysInSlot(slot);
      return metric === "memory-bytes" ? (memory.get(slot) ?? 0) : slotStats.countOf(metric, slot);
    };
    const choose = (): number[] =>
      order
        ? slots
            .toSorted((a, b) => order.sign * (measure(order.metric, a) - measure(order.metric, b)))
            .slice(0, order.limit)
        : slots;
    const answer = (): void =>
      reply.value(
        choose().map((slot) => [slot, Object.fromEntries(metrics.map((each) => [each, measure(each, slot)]))]),
      );
    if (!hasMemory) return answer();

    const unmeasured = [...(order?.metric === "memory-bytes" ? slots : choose())];
    const measureNext = (): boolean => {
      const slot = unmeasured.pop();
      if (slot !== undefined) memory.set(slot, memoryOf(engine, slot));
      return slot !== undefined;
    };
    if (call.mayBlock) return engine.scheduler.finish(measureNext).then(answer);
    while (measureNext());
    return answer();
  },
});
