import { Keyspace } from "../keyspace/keyspace.ts";
import { Hasher } from "../memory/hasher.ts";
import { Memory } from "../memory/memory.ts";
import { Pool } from "../memory/pool.ts";
import { Random } from "../memory/random.ts";
import type { Config } from "../settings/config.ts";
import { Blocking } from "./blocking.ts";
import type { Call } from "./call.ts";
import { Client } from "./client.ts";
import type { CommandTable } from "./command-table.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Catalog } from "./feature.ts";
import { Hook } from "./hook.ts";
import type { Host } from "./host.ts";
import { Housekeeping } from "./housekeeping.ts";
import { Networking } from "./networking.ts";
import { OutputLimits } from "./output-limits.ts";
import { Scheduler } from "./scheduler.ts";
import { databases } from "./settings.ts";
import { Statistics } from "./statistics.ts";
import { Transactions } from "./transactions.ts";
import type { Network, Transport } from "./transport.ts";

export interface EngineOptions {
  /** A cluster node's: one database, whose keys are indexed by slot. */
  readonly isSharded?: boolean;
  /** The hash key of the engine whose stores this one will clone. */
  readonly hasher?: Hasher;
}

/** A whole database server without I/O: bytes go in and come out. Engines share no state. */
export class Engine {
  /** By the names that clients use. */
  commands: CommandTable;
  readonly memory: Memory;
  readonly keyspace: Keyspace;
  readonly statistics: Statistics;
  readonly dispatcher: Dispatcher;
  readonly network: Network;
  readonly networking: Networking;
  readonly outputLimits: OutputLimits;
  readonly blocking: Blocking;
  readonly transactions: Transactions;
  readonly scheduler: Scheduler;
  readonly housekeeping: Housekeeping;
  readonly clients = new Map<number, Client>();
  /** The few of them that have a `takeover`. */
  readonly takenOver = new Set<Client>();
  readonly startedMs: number;
  readonly runId: string;
  /** As HELLO and INFO report it. */
  role: "master" | "replica" = "master";
  isClosing = false;
  readonly hooks = {
    /** Ten times a second, with the time. */
    tick: new Hook<number>(),
    /** In each turn of the event loop, after its commands and before its output is sent. */
    sending: new Hook(),
    clientConnected: new Hook<Client>(),
    /** On RESET, and before a client is closed: forget its modes and subscriptions. */
    clientReset: new Hook<Client>(),
    clientClosed: new Hook<Client>(),
    /** A propagated command has run whose result may not be the one that its sender had. It gives the reason. */
    mayDiverge: new Hook<string>(),
    /** A write has failed unforeseen, perhaps halfway, while effects are propagated. Its keys are still open. */
    writeBrokeOff: new Hook<{ call: Call; changesBefore: number }>(),
    /** FLUSHALL has run. A listener adds what its reply should wait for, which must not fail. */
    flushedAll: new Hook<Promise<void>[]>(),
    /** CONFIG RESETSTAT. */
    statisticsReset: new Hook(),
    /** Before CONFIG REWRITE: bring settings in line with what other commands have changed. */
    configRewrite: new Hook(),
    /** SHUTDOWN has been accepted. Whoever runs the engine closes it. */
    shutdown: new Hook(),
  };
  private readonly services = new Map<unknown, unknown>();
  private lastClientId = 0;

  constructor(
    readonly catalog: Catalog,
    readonly config: Config,
    readonly host: Host,
    options: EngineOptions = {},
  ) {
    const hasher = options.hasher ?? new Hasher(host.randomSeed(), host.randomSeed());
    this.commands = catalog.commands;
    const pool = new Pool((slab, residentBytes) => {
      if (host.discard) host.discard(slab);
      else this.memory.garbageBytes += residentBytes;
    });
    this.memory = new Memory(hasher, new Random(host.randomSeed(), host.randomSeed()), pool);
    this.keyspace = new Keyspace(
      this.memory,
      options.isSharded ? 1 : config.get(databases),
      options.isSharded ?? false,
    );
    this.statistics = new Statistics(catalog.commandIdCount);
    this.scheduler = new Scheduler(this);
    this.dispatcher = new Dispatcher(this);
    this.network = host.createNetwork(this);
    this.networking = new Networking(this);
    this.outputLimits = new OutputLimits(this);
    this.blocking = new Blocking(this);
    this.transactions = new Transactions(this);
    this.housekeeping = new Housekeeping(this);
    this.startedMs = this.refreshTime();
    this.runId = this.randomId();
    for (const feature of catalog.features) feature.start?.(this);
  }

  /** This engine's one instance of a feature's state, made on first use. */
  service<Service>(kind: new (engine: Engine) => Service): Service {
    let service = this.services.get(kind) as Service | undefined;
    if (service === undefined) {
      service = new kind(this);
      this.services.set(kind, service);
    }
    return service;
  }

  /** Reads the host's clock, unless a command is running. */
  refreshTime(): number {
    if (!this.scheduler.isSuspended) this.keyspace.setTime(this.host.nowMs());
    return this.keyspace.nowMs;
  }

  /** Forty hexadecimal digits, as Redis's run, replication and node identifiers are. */
  randomId(): string {
    return Array.from({ length: 5 }, () => (this.host.randomSeed() >>> 0).toString(16).padStart(8, "0")).join("");
  }

  connect(transport: Transport): Client {
    const client = new Client(this, ++this.lastClientId, transport);
    this.clients.set(client.id, client);
    this.statistics.connections++;
    this.hooks.clientConnected.run(client);
    return client;
  }

  /** Returns a client to the state of a new one. */
  resetClient(client: Client): void {
    this.transactions.discard(client);
    client.muting?.end();
    client.isEvictable = true;
    this.hooks.clientReset.run(client);
  }

  disconnect(client: Client, discardOutput: boolean): void {
    if (client.isClosed) return;
    client.isClosed = true;
    client.isClosing = true;
    this.blocking.end(client);
    this.resetClient(client);
    this.clients.delete(client.id);
    this.takenOver.delete(client);
    this.hooks.clientClosed.run(client);
    client.transport.close(discardOutput);
  }

  /** Sends the replies that are due, closes every client, and lets the features finish. */
  async close(): Promise<void> {
    this.isClosing = true;
    this.scheduler.abandonCommands();
    this.networking.flush();
    for (const client of this.clients.values()) client.close();
    try {
      for (const feature of this.catalog.features.toReversed()) await feature.close?.(this);
    } finally {
      this.scheduler.stop();
      this.memory.pool.close();
    }
  }
}
