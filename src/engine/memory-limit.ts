import { EVICTION_POLICIES, Eviction } from "../keyspace/eviction.ts";
import { integer, memorySize, oneOf, yesNo } from "../settings/kinds.ts";
import { setting } from "../settings/setting.ts";
import type { Call } from "./call.ts";
import { Flag } from "./command.ts";
import type { Engine } from "./engine.ts";
import { flagsAtStake, type Gate, GateOrder, mayWrite, POSTPONE } from "./gate.ts";
import { ResidentLimit } from "./resident-limit.ts";
import type { Job } from "./scheduler.ts";

export const maxMemory = setting({
  name: "maxmemory",
  summary: "The most memory that the data may take. 0 is no limit.",
  kind: memorySize(),
  default: "0",
});

export const maxMemoryPolicy = setting({
  name: "maxmemory-policy",
  summary: "Which keys are evicted at the limit. With none to evict, commands that add data are refused.",
  kind: oneOf(...EVICTION_POLICIES),
  default: "noeviction",
});

const samples = setting({
  name: "maxmemory-samples",
  summary: "How many keys are looked at for each eviction.",
  kind: integer(1, 64),
  default: "5",
});

const tenacity = setting({
  name: "maxmemory-eviction-tenacity",
  summary: "How long one command may wait for eviction: 10 is half a millisecond, and 100 is no limit.",
  kind: integer(0, 100),
  default: "10",
});

const lfuLogFactor = setting({
  name: "lfu-log-factor",
  summary: "How slowly a key's count of uses rises.",
  kind: integer(),
  default: "10",
});

const lfuDecayTime = setting({
  name: "lfu-decay-time",
  summary: "The minutes in which an unused key's count falls by one. 0 is never.",
  kind: integer(),
  default: "1",
});

const replicaIgnores = setting({
  name: "replica-ignore-maxmemory",
  aliases: ["slave-ignore-maxmemory"],
  summary: "A replica evicts only what its primary evicts. With `no`, it also keeps to its own maxmemory.",
  kind: yesNo,
  default: "yes",
});

export const memoryLimitSettings = [
  maxMemory,
  maxMemoryPolicy,
  samples,
  tenacity,
  lfuLogFactor,
  lfuDecayTime,
  replicaIgnores,
];

const OUT_OF_MEMORY = "OOM command not allowed when used memory > 'maxmemory'.";
const STEPS_PER_CLOCK_READING = 16;

/** Redis's scale. */
function budgetMsOf(level: number): number {
  if (level === 100) return Infinity;
  return level <= 10 ? level * 0.05 : 0.5 * 1.15 ** (level - 10);
}

/** Evicts before each top-level command, and refuses those that add data when nothing is left to evict. */
export class MemoryLimit implements Gate {
  readonly order = GateOrder.memory;
  readonly eviction: Eviction;
  private readonly resident: ResidentLimit;
  private maxBytes = Infinity;
  /** Where eviction starts: at `maxmemory`, or lower to make room for the process's overhead. */
  limitBytes = Infinity;
  private budgetMs = 0;
  /** As found before the latest top-level command, so that a script is judged by the state that it began in. */
  isFull = false;
  /** When it was found that one command's share of eviction is not enough. NaN while under the limit. */
  private behindSinceMs = Number.NaN;
  private pastBehindMs = 0;

  constructor(private readonly engine: Engine) {
    const { config, keyspace, hooks } = engine;
    this.eviction = new Eviction(keyspace);
    this.resident = new ResidentLimit(engine.memory, engine.scheduler);
    hooks.tick.add(() => this.resident.watch());
    config.watch(samples, (count) => {
      this.eviction.sampleCount = count;
    });
    config.watch(tenacity, (level) => {
      this.budgetMs = budgetMsOf(level);
    });
    config.watch(lfuLogFactor, (factor) => {
      keyspace.access.logFactor = factor;
    });
    config.watch(lfuDecayTime, (minutes) => {
      keyspace.access.decayMinutes = minutes;
    });
    config.watch(maxMemoryPolicy, (policy) => {
      this.eviction.setPolicy(policy);
      if (this.limitBytes < this.maxBytes) this.evictFrom(this.limitBytes);
    });
    config.watch(maxMemory, (bytes) => this.setLimit(bytes));
    hooks.statisticsReset.add(() => {
      this.eviction.evictedKeys = this.pastBehindMs = 0;
    });
  }

  get currentExceededMs(): number {
    return this.engine.keyspace.nowMs - this.behindSinceMs || 0;
  }

  get hasEvictedAsReplica(): boolean {
    return this.evictsAsReplica && this.eviction.evictedKeys > 0;
  }

  private get evictsAsReplica(): boolean {
    return this.engine.role === "replica" && !this.engine.config.get(replicaIgnores);
  }

  get totalExceededMs(): number {
    return this.pastBehindMs + this.currentExceededMs;
  }

  check(call: Call): string | typeof POSTPONE | undefined {
    const { client, origin } = call;
    if (origin === "client" && this.engine.memory.usedBytes <= this.limitBytes && this.resident.isRoomy) {
      if (!Number.isNaN(this.behindSinceMs)) this.settle();
      return undefined;
    }
    if (client.isInternal && this.evictsAsReplica) this.engine.scheduler.run(this.catchUp);
    // A transaction is judged whole, at its EXEC.
    if (client.isInternal || origin === "transaction") return undefined;
    const addsData = (flagsAtStake(call) & Flag.denyoom) !== 0;
    if (origin === "client") {
      if (this.engine.scheduler.isSuspended) return undefined;
      this.resident.watch();
      if (mayWrite(call) && this.resident.holdsWrite()) return POSTPONE;
      // While the background catches up, only the commands that add to its work help it.
      if (addsData || this.isFull || Number.isNaN(this.behindSinceMs)) this.evictFor(this.budgetMs);
    }
    return addsData && this.isFull ? OUT_OF_MEMORY : undefined;
  }

  /** Only a pure cache may evict below `maxmemory`. A volatile policy would take all the room from its few keys. */
  get mayEvictEarly(): boolean {
    return this.engine.config.get(maxMemoryPolicy).startsWith("allkeys");
  }

  /** Evicts below `maxmemory`, as far as there are keys to evict. No write is refused for it. */
  evictFrom(bytes: number): void {
    this.limitBytes = this.resident.limitBytes = this.mayEvictEarly ? Math.min(bytes, this.maxBytes) : this.maxBytes;
    if (this.engine.memory.usedBytes > this.limitBytes) this.engine.scheduler.run(this.catchUp);
  }

  private setLimit(bytes: number): void {
    const { memory, dispatcher } = this.engine;
    this.maxBytes = bytes || Infinity;
    memory.pool.setLimit(this.maxBytes);
    dispatcher.setGate(this, bytes > 0);
    this.evictFrom(this.maxBytes);
    if (memory.usedBytes <= this.limitBytes) this.settle();
  }

  private readonly catchUp: Job = () => this.evictFor(0);

  /** Tells whether more remains, which the background then does. */
  private evictFor(budgetMs: number): boolean {
    const { memory, keyspace, host, scheduler } = this.engine;
    // A replica, a load and a pause must leave the data as it is.
    const mayEvict = this.evictsAsReplica ? !keyspace.isPaused && !keyspace.ignoresDeadlines : keyspace.deletesExpired;
    if (!mayEvict) return this.settle();
    let endMs = Number.NaN;
    for (let steps = 1; memory.usedBytes > this.limitBytes || this.resident.isCrowded; steps++) {
      if (!this.eviction.step()) {
        if (this.limitBytes === this.maxBytes) return this.fallBehind(true);
        this.evictFrom(this.maxBytes);
      }
      if (steps % STEPS_PER_CLOCK_READING !== 0) continue;
      // Most commands need a step or two, and never read the clock.
      endMs ||= host.elapsedMs() + budgetMs;
      if (budgetMs > 0 && host.elapsedMs() < endMs) continue;
      scheduler.run(this.catchUp);
      return this.fallBehind(false);
    }
    return this.settle();
  }

  private fallBehind(isFull: boolean): boolean {
    this.isFull = isFull;
    this.behindSinceMs ||= this.engine.keyspace.nowMs;
    return !isFull;
  }

  private settle(): false {
    this.pastBehindMs += this.currentExceededMs;
    this.behindSinceMs = Number.NaN;
    this.isFull = false;
    return false;
  }
}
