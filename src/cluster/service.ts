import { resolve } from "node:path";
import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../engine/host.ts";
import { PubSub } from "../engine/messaging/pubsub.ts";
import type { Acceptor } from "../engine/transport.ts";
import { Random } from "../memory/random.ts";
import { readText } from "../persistence/disk/files.ts";
import { Persistence } from "../persistence/persistence.ts";
import { MAX_PORT, SettingError } from "../settings/kinds.ts";
import { SLOT_COUNT } from "../structures/key-slot.ts";
import { BusStatistics } from "./bus/bus.ts";
import { Cluster, TICK_MS } from "./cluster.ts";
import { EngineData } from "./engine-data.ts";
import type { ClusterHost } from "./host.ts";
import { Migrations } from "./migration/migrations.ts";
import { Router } from "./router.ts";
import { clusterConfigFile, clusterPort, followOptions, tlsCluster } from "./settings.ts";
import { SlotStats } from "./slot-stats.ts";
import { BUS_PORT_OFFSET } from "./state/node.ts";
import { NodesFileError } from "./state/nodes-file.ts";

export interface Running {
  readonly cluster: Cluster;
  readonly router: Router;
  readonly migrations: Migrations;
  readonly slotStats: SlotStats;
}

/** Undefined on a standalone server, and until nodes.conf has been read. */
export function runningOf(engine: Engine): Running | undefined {
  return engine.keyspace.isSharded ? engine.service(ClusterService).running : undefined;
}

/** Runs the cluster protocol for an engine, on its clock, network and folder. A standalone engine never makes one. */
export class ClusterService {
  /** Set once nodes.conf has been read. */
  running: Running | undefined = undefined;
  /** 0 until it listens. */
  busPort = 0;
  private readonly data: EngineData;
  private readonly host: ClusterHost;
  /** Undefined when the engine keeps nothing on disk. */
  private readonly path: string | undefined;
  private readonly acceptors: Acceptor[] = [];
  private hosts: readonly string[] = [];
  private isBusTls = false;
  private reopening = Promise.resolve();
  private timer: Timer | undefined = undefined;

  constructor(private readonly engine: Engine) {
    const { config, host, network } = engine;
    const { hasFolder, folder } = engine.service(Persistence);
    const epochMs = host.nowMs() - host.elapsedMs();
    const path = hasFolder ? resolve(folder.path, config.get(clusterConfigFile)) : undefined;
    this.path = path;
    this.data = new EngineData(engine, () => {
      this.running?.router.redirectIdlers();
      this.running?.migrations.review();
      this.running?.slotStats.forgetLostSlots();
    });
    this.host = {
      options: followOptions(config),
      network,
      data: this.data,
      random: new Random(host.randomSeed(), host.randomSeed()),
      nowMs: () => Math.floor(epochMs + host.elapsedMs()),
      unixMs: () => host.nowMs(),
      randomId: () => engine.randomId(),
      ports: () => ({ tcpPort: network.clientPort(false), tlsPort: network.clientPort(true), busPort: this.busPort }),
      save: (text) => path && host.fileSystem.replaceNow(path, text),
      log: (level, message) => host.log(level, message),
    };
  }

  /** Reads nodes.conf and takes the role in it. It comes before the data is loaded. */
  async load(): Promise<void> {
    const { engine, host, path } = this;
    const { config, dispatcher, hooks } = engine;
    if (path) await engine.service(Persistence).folder.lock("nodes", config.get(clusterConfigFile));
    const { fileSystem } = engine.host;
    const text = path && (await fileSystem.status(path)) ? await readText(fileSystem, path) : "";
    let cluster: Cluster;
    try {
      cluster = new Cluster(host, text);
    } catch (error) {
      throw error instanceof NodesFileError ? new Error(`${path} is damaged: ${error.message}`) : error;
    }
    const router = new Router(engine, cluster, ({ transport }) => {
      const { tcpPort, tlsPort } = host.ports();
      return tlsPort !== 0 && (tcpPort === 0 || transport.localAddress.endsWith(`:${tlsPort}`));
    });
    this.running = {
      cluster,
      router,
      migrations: new Migrations(engine, cluster),
      slotStats: new SlotStats(engine, cluster),
    };
    hooks.statisticsReset.add(() => {
      cluster.bus.statistics = new BusStatistics();
    });
    this.save(cluster);
    dispatcher.setGate(router, true);
    // What commands have changed is saved before their replies go out.
    hooks.sending.add(() => {
      if (this.timer) cluster.settle();
    });
    engine.service(PubSub).published.add(({ channel, message, isShard }) => {
      cluster.publish(channel.asBuffer(), message.asBuffer(), isShard);
    });
    config.watch(tlsCluster, (isTls) => this.switchTls(isTls));
  }

  /** Opens the bus on these addresses. The port is by default as the settings say, and 0 takes a free one. */
  async listen(hosts: readonly string[], givenPort?: number): Promise<void> {
    if (!this.running) return;
    const { network, options } = this.host;
    const { bus, membership } = this.running.cluster;
    this.hosts = hosts;
    this.isBusTls = options.isTls;
    for (const host of hosts) {
      const port = this.busPort || (givenPort ?? this.configuredPort());
      const acceptor = await network.listen({ host, port }, options.isTls, (link) => bus.accept(link));
      this.acceptors.push(acceptor);
      this.busPort = acceptor.port;
      membership.refreshMyself();
    }
  }

  /** Joins in. It comes after the data is loaded. */
  start(): void {
    if (!this.running) return;
    const { cluster, migrations } = this.running;
    migrations.start();
    this.accountForKeys(cluster);
    this.save(cluster);
    this.engine.host.log("notice", `Cluster node ${cluster.myself.id}`);
    this.timer = this.engine.scheduler.every(TICK_MS, () => cluster.tick());
    cluster.tick();
  }

  close(): void {
    this.timer?.cancel();
    this.timer = undefined;
    this.running?.migrations.task?.cancel("server shutdown");
    this.closeBus();
  }

  private closeBus(): void {
    for (const acceptor of this.acceptors.splice(0)) acceptor.close();
    this.running?.cluster.bus.closeAll();
  }

  /** Opens the bus again on the same port. No link stays, since a packet's ports are read by the kind of its link. */
  private switchTls(isTls: boolean): void {
    if (this.busPort === 0 || isTls === this.isBusTls) return;
    this.clientPort(isTls);
    this.isBusTls = isTls;
    this.reopen();
  }

  /** Moves the bus to other addresses, on the same port. */
  rebind(hosts: readonly string[]): void {
    if (this.busPort === 0 || hosts.length === 0 || String(hosts.toSorted()) === String(this.hosts.toSorted())) return;
    this.hosts = hosts;
    this.reopen();
  }

  private reopen(): void {
    this.closeBus();
    const reopen = async (): Promise<void> => {
      this.closeBus();
      if (this.timer) await this.listen(this.hosts);
      if (!this.timer) this.closeBus();
    };
    this.reopening = this.reopening
      .then(reopen)
      .catch((error) => this.host.log("warning", `Cannot open the cluster bus again: ${error}`));
  }

  private clientPort(isTls: boolean): number {
    const port = this.engine.network.clientPort(isTls);
    if (port === 0) throw new SettingError(isTls ? "tls-cluster needs a tls-port" : "port 0 needs tls-cluster");
    return port;
  }

  private configuredPort(): number {
    const clientPort = this.clientPort(this.host.options.isTls);
    const port = this.engine.config.get(clusterPort) || clientPort + BUS_PORT_OFFSET;
    if (port > MAX_PORT) throw new SettingError(`the bus would be on port ${port}. Set cluster-port, or a lower port`);
    return port;
  }

  private save(cluster: Cluster): void {
    cluster.save();
    if (cluster.saveFailure) throw cluster.saveFailure;
  }

  /** Loaded keys of a slot that is not this node's are kept: it takes a free slot, and marks another's as importing. */
  private accountForKeys({ topology, myself }: Cluster): void {
    const { store } = this.engine.keyspace.databases[0];
    if (myself.isReplica || store.size === 0) return;
    let strayCount = 0;
    for (let slot = 0; slot < SLOT_COUNT; slot++) {
      const owner = topology.owners[slot];
      if (
        owner === myself ||
        topology.importing.has(slot) ||
        topology.inTransit.has(slot) ||
        store.countKeysInSlot(slot) === 0
      )
        continue;
      if (owner) topology.importing.set(slot, owner);
      else topology.assign(slot, myself);
      topology.isChanged = true;
      strayCount++;
    }
    if (strayCount === 0) return;
    this.engine.host.log(
      "warning",
      `Loaded keys of ${strayCount} slots that were not this node's. Run redis-cli --cluster fix`,
    );
  }
}
