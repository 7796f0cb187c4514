// The real cluster protocol on a simulated clock, network and disk, with a counter in place of the data.
import assert from "node:assert/strict";
import { decode } from "../../../src/cluster/bus/decode.ts";
import { Cluster, TICK_MS } from "../../../src/cluster/cluster.ts";
import type { DataPlane } from "../../../src/cluster/host.ts";
import { type ClusterOptions, followOptions } from "../../../src/cluster/settings.ts";
import { type NodeAddress, NodeFlag, UNREACHABLE } from "../../../src/cluster/state/node.ts";
import { splitSlots } from "../../../src/cluster/state/slot-set.ts";
import type { Link, Network } from "../../../src/engine/transport.ts";
import { Random as SamplingRandom } from "../../../src/memory/random.ts";
import { Config } from "../../../src/settings/config.ts";
import { Random } from "../random.ts";
import { Clock } from "./clock.ts";
import { SimulatedNetwork } from "./network.ts";

const PORTS = { tcpPort: 6379, tlsPort: 0, busPort: 16379 };

/** The protocol has no promises, so events need no turn of the event loop between them. */
class FastClock extends Clock {
  private readonly tasksByMs = new Map<number, (() => void)[]>();

  override after(delayMs: number, task: () => void) {
    const dueMs = this.nowMs + Math.max(Math.ceil(delayMs), 1);
    if (this.tasksByMs.get(dueMs)?.push(task) === undefined) this.tasksByMs.set(dueMs, [task]);
    return { cancel: () => assert.fail("nothing in this simulation cancels") };
  }

  pass(durationMs: number) {
    for (const endMs = this.nowMs + durationMs; this.nowMs < endMs; this.tasksByMs.delete(this.nowMs)) {
      for (const task of this.tasksByMs.get(++this.nowMs) ?? []) task();
    }
  }
}

export class ClusterSimulation {
  readonly clock = new FastClock();
  readonly random: Random;
  readonly network: SimulatedNetwork;
  readonly nodes: SimulatedMember[] = [];
  /** The winner of each election, by shard and epoch. */
  readonly winners = new Map<string, string>();
  /** Checks each message against its sender's disk, which is slow. */
  auditsMessages = true;

  constructor(
    seed: number,
    readonly options: Partial<ClusterOptions>,
  ) {
    this.random = new Random(seed);
    this.network = new SimulatedNetwork(this.clock, this.random);
  }

  randomId() {
    return Buffer.from(this.random.bytes(20), "latin1").toString("hex");
  }

  /** A new node that knows no other. It is not yet started. */
  add() {
    const number = this.nodes.length + 1;
    this.nodes.push(new SimulatedMember(this, `10.0.${number >> 8}.${number & 255}`));
    return this.nodes[number - 1];
  }

  /** Starts a cluster from its files: the primaries first, then their replicas in turn. */
  boot(shards: number, replicas: number) {
    const members = Array.from({ length: shards * (replicas + 1) }, () => this.add());
    const [ids, shardIds] = [0, 1].map(() => members.map(() => this.randomId()));
    const ranges = splitSlots(shards);
    for (const member of members) {
      const lines = members.map((other, index) => {
        const shard = index % shards;
        const role = index < shards ? "master -" : `slave ${ids[shard]}`;
        const slots = index < shards ? ranges[shard].join("-") : "";
        const address = `${other.host}:6379@16379,,shard-id=${shardIds[shard]}`;
        return `${ids[index]} ${address} ${other === member ? "myself," : ""}${role} 0 0 ${shard + 1} connected ${slots}`;
      });
      member.disk = lines.join("\n");
      member.start();
    }
    return members;
  }

  get living() {
    return this.nodes.filter((node) => node.isAlive);
  }

  /** Lets time pass until the condition neither throws nor gives false. Gives the time that took. */
  until(condition: () => unknown, limitMs = 120_000, stepMs = TICK_MS) {
    for (let passedMs = 0; ; passedMs += stepMs) {
      try {
        assert.notEqual(condition(), false, String(condition));
        return passedMs;
      } catch (error) {
        if (passedMs >= limitMs) throw error;
      }
      this.clock.pass(stepMs);
    }
  }

  /** All living nodes are up and have one view, in which every primary has an epoch of its own. */
  assertAgreement() {
    const [first, ...rest] = this.living;
    for (const node of this.living) assert.ok(node.cluster.health.isUp, `${node.host} is down:\n${node.disk}`);
    const view = first.view();
    for (const node of rest) assert.equal(node.view(), view);
    const { nodes, voters } = first.cluster.topology;
    assert.equal(nodes.size, this.nodes.length);
    assert.equal(new Set(voters.map((node) => node.configEpoch)).size, voters.length);
    for (const { cluster, host } of this.living) {
      assert.ok(!nodes.get(cluster.myself.id)?.is(UNREACHABLE), `${host} is thought to have failed`);
      assert.ok(cluster.myself.leader.is(NodeFlag.primary), `${host} follows a replica:\n${view}`);
    }
  }
}

export class SimulatedMember implements DataPlane {
  cluster = undefined as unknown as Cluster;
  /** nodes.conf. */
  disk = "";
  isDiskFull = false;
  isAlive = false;
  /** How far its wall clock is off, and how fast its clocks run. */
  skewMs = 0;
  clockRate = 1;
  offset = 1;
  sentBytes = 0;
  sentMessages = 0;
  readonly messages: string[] = [];
  private primary: NodeAddress | undefined;
  private heardPrimaryMs = -Infinity;
  private readonly votes = new Set<bigint>();

  constructor(
    private readonly simulation: ClusterSimulation,
    readonly host: string,
  ) {}

  start() {
    const { simulation } = this;
    const { clock, network, random } = simulation;
    const startMs = clock.nowMs;
    const { clockRate } = this;
    const nowMs = () => startMs + Math.floor((clock.nowMs - startMs) * clockRate);
    const view = this.tap(network.viewFrom(this.host));
    this.kill();
    const host = {
      options: { ...followOptions(new Config(new Map())), announcedIp: this.host, ...simulation.options },
      network: view,
      data: this,
      random: new SamplingRandom(random.int(0, 2 ** 30), 1),
      nowMs,
      unixMs: () => nowMs() + this.skewMs,
      randomId: () => simulation.randomId(),
      ports: () => PORTS,
      save: (text: string) => {
        if (this.isDiskFull) throw new Error("ENOSPC");
        this.disk = text;
      },
      log: (_level: string, message: string) => this.note(message),
    };
    const cluster = new Cluster(host, this.disk);
    this.cluster = cluster;
    this.isAlive = true;
    void view.listen({ host: this.host, port: PORTS.busPort }, false, (link) => cluster.bus.accept(link));
    const tick = () => {
      if (!this.isAlive || this.cluster !== cluster) return;
      clock.after(TICK_MS / clockRate, tick);
      this.copyFromPrimary();
      cluster.tick();
    };
    clock.after(random.int(1, TICK_MS), tick);
    return this;
  }

  kill() {
    if (this.isAlive) this.simulation.network.closeAllOf(this.host);
    this.isAlive = false;
    this.primary = undefined;
    this.heardPrimaryMs = -Infinity;
  }

  meet(other: SimulatedMember) {
    this.cluster.membership.meet({ ip: other.host, ...PORTS }, NodeFlag.meet);
  }

  get isPrimary() {
    return this.cluster.myself.is(NodeFlag.primary);
  }

  /** What all nodes must come to agree on. */
  view() {
    const { nodes, currentEpoch } = this.cluster.topology;
    const lines = [...nodes.values()].map((node) => {
      const slots = node.slotCount > 0 ? node.slots.ranges().join(" ") : "";
      return `${node.address.ip} ${node.primary?.address.ip ?? `epoch ${node.configEpoch}`} ${slots}`;
    });
    return [currentEpoch, ...lines.sort()].join("\n");
  }

  replicationOffset = () => this.offset;
  primarySilenceMs = () => this.simulation.clock.nowMs - this.heardPrimaryMs;
  isHalted = () => false;
  pingPeriodMs = () => 10_000;
  pauseWrites = (_durationMs: number, onPaused: () => void) => onPaused();
  resumeWrites() {}
  hasKeys = () => false;
  deliver() {}
  routesChanged() {}

  replicate(primary: NodeAddress | undefined) {
    this.primary = primary;
    this.heardPrimaryMs = -Infinity;
  }

  private copyFromPrimary() {
    const { nodes, network, clock } = this.simulation;
    const source = this.primary && nodes.find(({ host }) => host === this.primary?.ip);
    if (!source?.isAlive || !network.reaches(source.host, this.host)) return;
    this.offset = source.offset;
    this.heardPrimaryMs = clock.nowMs;
  }

  private note(message: string) {
    const { winners, clock } = this.simulation;
    this.messages.push(`${clock.nowMs % 1e7} ${message}`);
    const epoch = /^Won the election of epoch (\d+)/.exec(message)?.[1];
    if (epoch === undefined) return;
    const election = `slots ${this.cluster.myself.leader.slots.ranges()} in epoch ${epoch}`;
    assert.equal(winners.get(election), undefined, `two elections were won for ${election}`);
    winners.set(election, this.host);
  }

  private tap(network: Network): Network {
    const watch = (link: Link) => {
      const send = link.lend.bind(link);
      link.lend = (bytes) => {
        this.sentBytes += bytes.length;
        this.sentMessages++;
        if (this.simulation.auditsMessages) this.audit(bytes);
        send(bytes);
      };
      return link;
    };
    return {
      ...network,
      connect: (...given) => watch(network.connect(...given)),
      listen: (at, isTls, accept) => network.listen(at, isTls, (link) => accept(watch(link))),
    };
  }

  /** Nothing leaves that a crash could make the node forget, and it votes once in an epoch, across restarts. */
  private audit(packet: Buffer) {
    const { header, body } = decode(packet, false);
    const [, savedEpoch, savedVote] = /currentEpoch (\d+) lastVoteEpoch (\d+)/.exec(this.disk) ?? [];
    assert.ok(BigInt(savedEpoch) >= header.currentEpoch, "an epoch was sent before it was saved");
    if (body?.type !== "auth-ack") return;
    assert.ok(BigInt(savedVote) >= header.currentEpoch, "a vote was sent before it was saved");
    assert.ok(!this.votes.has(header.currentEpoch), "a second vote in one epoch");
    this.votes.add(header.currentEpoch);
  }
}
