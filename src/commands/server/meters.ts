import { ClientBuffers, clientMemoryBytes } from "../../engine/client-buffers.ts";
import { clientType } from "../../engine/client-facts.ts";
import type { Engine } from "../../engine/engine.ts";

/** At ten ticks a second, rates are averages over 1.6 s, as in Redis. */
const KEPT_SAMPLES = 17;
const FEW_CLIENTS = 256;
const CENSUS_KEPT_MS = 100;

interface Sample {
  readonly atMs: number;
  readonly commands: number;
  readonly receivedBytes: number;
  readonly sentBytes: number;
}

/** The figures of INFO that take a look at every client. */
class ClientCensus {
  replicaCount = 0;
  normalBytes: number;
  replicaBytes = 0;
  readonly buffers: ClientBuffers;
  timedWaiterCount = 0;
  readonly watchedKeyCount: number;
  readonly blockingKeyCount: number;
  /** The keys whose deletion ends a wait. */
  readonly lossKeyCount: number;

  constructor({ clients, takenOver, networking, blocking, transactions }: Engine) {
    const areFew = clients.size <= FEW_CLIENTS;
    this.buffers = areFew ? new ClientBuffers() : networking.buffers;
    if (areFew) for (const client of clients.values()) this.buffers.note(client);
    this.normalBytes = this.buffers.totalBytes;
    for (const client of takenOver) {
      if (clientType(client) === "replica") {
        this.replicaCount++;
        this.replicaBytes += clientMemoryBytes(client);
      } else this.normalBytes += clientMemoryBytes(client);
    }
    const [watched, awaited, missed] = [new Set(), new Set(), new Set()];
    for (const { subscriptions } of transactions.watches.values()) for (const key of subscriptions) watched.add(key);
    for (const { subscriptions, wait, timer } of blocking.waiters) {
      if (timer) this.timedWaiterCount++;
      for (const key of subscriptions) awaited.add(key);
      if (wait.wakesOnLoss) for (const key of subscriptions) missed.add(key);
    }
    this.watchedKeyCount = watched.size;
    this.blockingKeyCount = awaited.size;
    this.lossKeyCount = missed.size;
  }
}

/** The figures of INFO that need watching over time: rates and peaks. */
export class Meters {
  readonly startupBytes: number;
  peakAtMs: number;
  private peak = 0;
  private census: ClientCensus | undefined = undefined;
  private censusAtMs = 0;
  private readonly samples: Sample[] = [];

  constructor(private readonly engine: Engine) {
    this.startupBytes = engine.memory.usedBytes;
    this.peakAtMs = engine.startedMs;
    engine.hooks.tick.add(() => this.sample());
    engine.hooks.statisticsReset.add(() => {
      const { networking } = engine;
      this.samples.length = this.peak = networking.receivedBytes = networking.sentBytes = 0;
      networking.readCount = networking.writeCount = networking.inputDisconnections = 0;
    });
  }

  get peakBytes(): number {
    this.notePeak();
    return this.peak;
  }

  /** Exact while clients are few. Otherwise it may be a second old, as these figures are in Redis. */
  get clients(): ClientCensus {
    const { clients, host } = this.engine;
    const nowMs = host.elapsedMs();
    if (!this.census || clients.size <= FEW_CLIENTS || nowMs - this.censusAtMs > CENSUS_KEPT_MS) {
      this.census = new ClientCensus(this.engine);
      this.censusAtMs = nowMs;
    }
    return this.census;
  }

  perSecond(counter: Exclude<keyof Sample, "atMs">): number {
    const [first] = this.samples;
    const last = this.samples.at(-1);
    return last && last.atMs > first.atMs ? ((last[counter] - first[counter]) * 1000) / (last.atMs - first.atMs) : 0;
  }

  private notePeak(): void {
    const { memory, keyspace } = this.engine;
    if (memory.usedBytes <= this.peak) return;
    this.peak = memory.usedBytes;
    this.peakAtMs = keyspace.nowMs;
  }

  private sample(): void {
    const { host, statistics, networking } = this.engine;
    const { receivedBytes, sentBytes } = networking;
    this.samples.push({ atMs: host.elapsedMs(), commands: statistics.totalCalls, receivedBytes, sentBytes });
    if (this.samples.length > KEPT_SAMPLES) this.samples.shift();
    this.notePeak();
  }
}
