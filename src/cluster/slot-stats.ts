import type { Call } from "../engine/call.ts";
import type { Engine } from "../engine/engine.ts";
import type { Tracer } from "../engine/gate.ts";
import type { Args } from "../protocol/args.ts";
import { Replication } from "../replication/replication.ts";
import { SLOT_COUNT, slotOfKey } from "../structures/key-slot.ts";
import type { Cluster } from "./cluster.ts";
import { slotStatsEnabled } from "./settings.ts";
import { SlotSet } from "./state/slot-set.ts";

const COUNTERS = ["cpu-usec", "network-bytes-in", "network-bytes-out"] as const;
export type Counter = (typeof COUNTERS)[number];

const headerBytes = (count: number): number => String(count).length + "*\r\n".length;

function requestBytes(args: Args): number {
  let bytes = headerBytes(args.count);
  for (let index = 0; index < args.count; index++)
    bytes += headerBytes(args.at(index).length) + args.at(index).length + 2;
  return bytes;
}

/** The time and traffic of each slot's commands. A transaction or a script counts for the slot of its first key. */
export class SlotStats implements Tracer {
  private readonly counts = new Map<Counter, Float64Array>();
  private owned = new SlotSet();
  /** Of the top-level command that is running. */
  private slot = -1;
  private startedMs = 0;
  private replyStart = 0;
  private propagatedStart = 0;
  private receivedBytes = 0;

  constructor(
    private readonly engine: Engine,
    private readonly cluster: Cluster,
  ) {
    engine.config.watch(slotStatsEnabled, (kinds) => {
      for (const counter of COUNTERS) {
        if (!kinds.includes(counter === "cpu-usec" ? "cpu" : "net")) this.counts.delete(counter);
        else if (!this.counts.has(counter)) this.counts.set(counter, new Float64Array(SLOT_COUNT));
      }
      engine.dispatcher.setTracer(this, this.counts.size > 0);
      this.forgetLostSlots();
    });
    engine.hooks.statisticsReset.add(() => {
      for (const counts of this.counts.values()) counts.fill(0);
    });
  }

  /** Those that are being counted. */
  get counters(): Counter[] {
    return COUNTERS.filter((counter) => this.counts.has(counter));
  }

  countOf(counter: Counter, slot: number): number {
    return Math.floor(this.counts.get(counter)?.[slot] ?? 0);
  }

  /** A slot that comes back starts from zero. */
  forgetLostSlots(): void {
    const { slots } = this.cluster.myself.leader;
    if (this.counts.size === 0) return;
    for (const slot of this.owned.without(slots).list()) for (const counts of this.counts.values()) counts[slot] = 0;
    this.owned = slots.without(new SlotSet());
  }

  before({ command, args, origin, reply }: Call): void {
    const { host, keyspace } = this.engine;
    if (origin === "client") {
      this.slot = -1;
      this.receivedBytes = 0;
      this.replyStart = reply.length;
      this.propagatedStart = keyspace.propagation.pendingBytes;
      this.startedMs = host.elapsedMs();
    }
    if (origin !== "script") this.receivedBytes += requestBytes(args);
    if (this.slot >= 0 || command.keys.length === 0) return;
    command.visitKeys(args, (index) => {
      if (this.slot < 0) this.slot = slotOfKey(args.at(index));
    });
  }

  after({ origin, reply, client }: Call): void {
    // A command that blocks is counted when it runs again.
    if (origin !== "client" || this.slot < 0 || client.waiter?.isWaiting) return;
    const { host, keyspace } = this.engine;
    const propagatedBytes = Math.max(keyspace.propagation.pendingBytes - this.propagatedStart, 0);
    const replicatedBytes = propagatedBytes * this.engine.service(Replication).replicas.all.length;
    this.add("cpu-usec", (host.elapsedMs() - this.startedMs) * 1000);
    this.add("network-bytes-in", this.receivedBytes);
    if (!client.isInternal) this.add("network-bytes-out", reply.length - this.replyStart + replicatedBytes);
    this.slot = -1;
  }

  private add(counter: Counter, amount: number): void {
    const counts = this.counts.get(counter);
    if (counts) counts[this.slot] += amount;
  }
}
