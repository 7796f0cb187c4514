import { Connection } from "../../../src/embed/connection.ts";
import type { Engine, EngineOptions } from "../../../src/engine/engine.ts";
import type { LinkListener } from "../../../src/engine/transport.ts";
import { catalog } from "../../../src/features.ts";
import { Instance } from "../../../src/server/instance.ts";
import { nodeHost } from "../../../src/server/node-host.ts";
import { SimulatedDisk } from "../../unit/persistence/support/simulated-disk.ts";
import { info } from "../info.ts";
import { Random } from "../random.ts";
import { Clock } from "./clock.ts";
import { CLIENT_PORT, type SimulatedLink, SimulatedNetwork } from "./network.ts";

export { CLIENT_PORT };

const BUSY_TURN_MS = 1000;

type Word = string | number | Buffer;

/**
 * Real engines on a simulated clock, network and disks. A seed replays a run.
 *
 * @example
 * const simulation = new Simulation(seed);
 * const [a, b] = [await simulation.start(), await simulation.start()];
 * await b.call("REPLICAOF", a.host, CLIENT_PORT);
 * simulation.network.partition([a.host], [b.host]);
 * await simulation.clock.run(60_000);
 */
export class Simulation {
  readonly clock = new Clock();
  readonly random: Random;
  readonly network: SimulatedNetwork;
  readonly nodes: SimulatedNode[] = [];

  constructor(seed: number) {
    this.random = new Random(seed);
    this.network = new SimulatedNetwork(this.clock, this.random);
  }

  /** Starts a server on a host of its own. Persistence is off unless the settings turn it on. */
  async start(settings: Record<string, string> = {}, options?: EngineOptions) {
    const node = new SimulatedNode(this, `10.0.0.${this.nodes.length + 1}`, settings, options);
    this.nodes.push(node);
    await node.restart();
    return node;
  }
}

export class SimulatedNode {
  /** What it has logged, across restarts. */
  readonly messages: string[] = [];
  disk: SimulatedDisk;
  instance = undefined as unknown as Instance;
  private connection = undefined as unknown as Connection;
  private life = { isAlive: false };

  constructor(
    private readonly simulation: Simulation,
    readonly host: string,
    /** They apply at the next start. */
    readonly settings: Record<string, string>,
    private readonly options?: EngineOptions,
  ) {
    this.disk = new SimulatedDisk(simulation.random);
  }

  get engine(): Engine {
    return this.instance.engine;
  }

  get isAlive() {
    return this.life.isAlive;
  }

  /** A client on the same host. Its calls settle only while the clock runs. */
  connect() {
    return new Connection(this.engine);
  }

  /** Runs a command, letting time pass until it is answered. */
  call(...words: Word[]) {
    return this.simulation.clock.settle(this.connection.call(...words));
  }

  info(section: string) {
    return info(this, section);
  }

  /** As `kill -9` does. */
  kill() {
    if (!this.isAlive) return;
    this.life.isAlive = false;
    this.disk = this.disk.afterKill();
    this.simulation.network.closeAllOf(this.host);
  }

  /** Kills it if it runs, and starts it from its disk. */
  async restart() {
    this.kill();
    const { clock, network } = this.simulation;
    const all = Object.entries({ dir: "/data", save: "", appendonly: "no", ...this.settings });
    const directives = all.map(([name, value]) => ({ name, words: value.split(" "), source: "the simulation" }));
    this.life = { isAlive: true };
    this.instance = new Instance(catalog, directives, this.makeHost(), this.options);
    network.acceptors.set(`${this.host}:${CLIENT_PORT}`, (link) => serve(this.engine, link));
    this.connection = this.connect();
    await clock.settle(this.instance.open());
  }

  private makeHost() {
    const { life } = this;
    const { clock, network, random } = this.simulation;
    const setTimer = (delayMs: number, task: () => void) => clock.after(delayMs, () => life.isAlive && task());
    let readings = 0;
    return {
      ...nodeHost,
      fileSystem: this.disk,
      createNetwork: () => network.viewFrom(this.host, () => life.isAlive),
      nowMs: () => clock.nowMs,
      // A slice of background work is then a few steps, so that commands run in the middle of even a small snapshot.
      elapsedMs: () => clock.nowMs + 0.25 * readings++,
      // Time passes while a script runs.
      defer: (task: () => void) => void setTimer(this.instance?.engine.scheduler.isSuspended ? BUSY_TURN_MS : 0, task),
      setTimer,
      randomSeed: () => random.int(-(2 ** 31), 2 ** 31 - 1),
      log: (_level: string, message: string) => void (life.isAlive && this.messages.push(message)),
    };
  }
}

/** Makes an accepted link a client of the engine. */
function serve(engine: Engine, link: SimulatedLink): LinkListener {
  const client = engine.connect(link);
  return {
    drained: () => client.wake(),
    received: (block, length) => engine.networking.receive(client, block, length),
    closed: () => client.close(),
  };
}
