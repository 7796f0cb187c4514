import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterSimulation } from "../../support/simulation/cluster.ts";

const FIRST_SEED = Number(process.env.CLUSTER_SEED ?? 1);
const SEED_COUNT = Number(process.env.CLUSTER_SEEDS ?? 4);
const TIMEOUT_MS = 2000;

function settled(shards: number, replicas: number, options = {}, seed = 1) {
  const simulation = new ClusterSimulation(seed, { nodeTimeoutMs: TIMEOUT_MS, ...options });
  const nodes = simulation.boot(shards, replicas);
  const agree = () => simulation.until(() => simulation.assertAgreement());
  agree();
  return { simulation, nodes, agree, clock: simulation.clock, network: simulation.network };
}

const hostsOf = (nodes) => nodes.map(({ host }) => host);

function injectFault(simulation: ClusterSimulation) {
  const { random, network, nodes } = simulation;
  const [node, other] = random.shuffled(nodes);
  const side = hostsOf(random.shuffled(nodes));
  random.pick([
    () => network.partition(side.splice(0, random.int(1, side.length - 1)), side),
    () => network.block(node.host, other.host),
    () => network.cut(node.host, other.host),
    () => network.heal(),
    () => network.heal(),
    () => Object.assign(network, { maxDelayMs: random.pick([5, 5, 100, 900]) }),
    () => node.kill(),
    () => Object.assign(node, { clockRate: 0.9 + random.float() / 5 }).start(),
    () => nodes.map((each) => each.isAlive || each.start()),
    () => Object.assign(node, { skewMs: random.pick([0, 400, 3000, 3_600_000]) * random.pick([-1, 1]) }),
    () => Object.assign(node, { isDiskFull: random.chance(0.3) }),
    () => Object.assign(node, { offset: node.offset + 1 }),
    () => {
      const candidates = simulation.living.filter(({ cluster }) => cluster.myself.primary && random.chance(0.3));
      for (const { cluster } of candidates) {
        cluster.manualFailover.begin(random.pick(["agreed", "force", "force", "takeover"] as const));
        cluster.settle();
      }
    },
  ])();
}

test("under partitions, delays, restarts and clock skew, an epoch has one winner, and all agree after healing", () => {
  let elections = 0;
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEED_COUNT; seed++) {
    const { simulation, nodes, agree, clock, network } = settled(3 + (seed % 2), 1 + ((seed >> 1) % 2), {}, seed);
    try {
      for (let round = 0; round < 3; round++) {
        for (let fault = 0; fault < 15; fault++) {
          injectFault(simulation);
          clock.pass(simulation.random.pick([3, 200, 1500, 5000]));
        }
        network.heal();
        network.maxDelayMs = 5;
        for (const node of nodes) {
          node.isDiskFull = false;
          if (!node.isAlive) node.start();
        }
        agree();
      }
    } catch (cause) {
      const logs = nodes.flatMap(({ host, messages }) => messages.map((message) => `${message} [${host}]`)).sort();
      throw new Error(`CLUSTER_SEED=${seed}\n${logs.slice(-60).join("\n")}\n${nodes[0].disk}`, { cause });
    }
    elections += simulation.winners.size;
  }
  assert.ok(elections >= SEED_COUNT, `only ${elections} elections took place`);
});

test("the replica with the most data wins, and the old primary returns as its replica", () => {
  const { nodes, agree, clock, network } = settled(3, 2);
  const [primary, behind, ahead] = [nodes[0], nodes[3], nodes[6]];
  network.block(primary.host, behind.host);
  primary.offset = 100;
  clock.pass(200);
  primary.kill();
  clock.pass(TIMEOUT_MS * 3);
  assert.deepEqual([ahead.isPrimary, behind.isPrimary], [true, false]);
  network.heal();
  primary.start();
  agree();
  assert.equal(primary.cluster.myself.primary?.id, ahead.cluster.myself.id);
});

test("a primary in the minority stops serving, and never serves again as a primary once it is replaced", () => {
  const { simulation, nodes, clock, network } = settled(3, 1);
  const [lonely, ...rest] = nodes;
  network.partition([lonely.host], hostsOf(rest));
  assert.ok(simulation.until(() => !lonely.cluster.health.isUp) <= TIMEOUT_MS * 1.5 + 200);
  simulation.until(() => nodes[3].isPrimary);
  network.heal();
  for (; lonely.isPrimary; clock.pass(1)) assert.ok(!lonely.cluster.health.isUp);
});

test("no replica is elected without a majority, with stale data, or against its setting", () => {
  const withoutMajority = settled(3, 1);
  for (const node of withoutMajority.nodes.slice(0, 2)) node.kill();
  const stale = settled(3, 1);
  stale.nodes[0].kill();
  stale.nodes[3].start();
  const unwilling = settled(3, 1, { neverFailsOver: true });
  unwilling.nodes[0].kill();
  for (const { simulation, clock, nodes } of [withoutMajority, stale, unwilling]) {
    clock.pass(TIMEOUT_MS * 6);
    assert.equal(simulation.winners.size, 0);
    assert.ok(!nodes[2].cluster.health.isUp);
  }
});

test("a spare replica moves to a primary that has lost its own, if that is allowed", () => {
  for (const allowsReplicaMigration of [true, false]) {
    const { nodes, clock } = settled(3, 2, { allowsReplicaMigration });
    for (const node of [nodes[3], nodes[6]]) node.kill();
    clock.pass(TIMEOUT_MS * 2 + 8000);
    assert.equal(nodes[0].cluster.myself.replicas.size, allowsReplicaMigration ? 3 : 2);
  }
});

test("nodes met in a chain all come to know each other, and equal epochs and rival claims are settled", () => {
  const simulation = new ClusterSimulation(1, { nodeTimeoutMs: TIMEOUT_MS, requiresFullCoverage: false });
  const nodes = Array.from({ length: 7 }, () => simulation.add().start());
  for (const [index, node] of nodes.entries()) {
    for (const slot of [index, index + 1, 100 + index]) node.cluster.topology.assign(slot, node.cluster.myself);
    if (index > 0) node.meet(nodes[index - 1]);
  }
  simulation.until(() => simulation.assertAgreement());
  assert.equal(nodes[0].cluster.topology.voters.length, 7);
});

test("a forgotten node is forgotten by all", () => {
  const { simulation, nodes, clock } = settled(3, 1);
  const { id } = nodes[5].cluster.myself;
  nodes[0].cluster.membership.forget(nodes[0].cluster.topology.nodes.get(id) ?? assert.fail());
  clock.pass(TIMEOUT_MS * 2);
  assert.deepEqual(
    simulation.nodes.filter(({ disk }) => disk.includes(id)),
    [nodes[5]],
  );
});

test("a node that cannot save is silent and down until it can", () => {
  const { nodes, agree, clock } = settled(3, 0);
  const [node] = nodes;
  node.isDiskFull = true;
  node.cluster.topology.takeNewEpoch();
  const { sentMessages } = node;
  clock.pass(TIMEOUT_MS);
  assert.deepEqual([node.sentMessages, node.cluster.health.isUp], [sentMessages, false]);
  node.isDiskFull = false;
  agree();
});

test("a replica that missed its primary's last epoch learns it from the others, and is elected", () => {
  const { simulation, nodes, clock, network } = settled(3, 1);
  const [primary, , , replica] = nodes;
  network.partition([primary.host], [replica.host]);
  primary.cluster.topology.takeNewEpoch();
  primary.cluster.gossip.announceSoon();
  clock.pass(200);
  primary.kill();
  simulation.until(() => replica.isPrimary, TIMEOUT_MS * 3);
});
