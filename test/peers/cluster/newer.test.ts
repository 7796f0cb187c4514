import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import {
  addNode,
  agreed,
  Counters,
  caughtUp,
  KEYS,
  type Kind,
  manage,
  type Node,
  promoted,
  reshard,
  startNode,
} from "../../support/peers.ts";

const FAR_MS = 4_000_000_000_000;

async function create(t, kinds: Kind[], args = []) {
  const nodes = await Promise.all(kinds.map((kind) => startNode(t, kind, args)));
  await manage("create", ...nodes.map(({ address }) => address));
  await agreed(nodes);
  return nodes;
}

async function importSlots({ client }: Node, ...ranges: number[]) {
  const id = (await client.call("CLUSTER", "MIGRATION", "IMPORT", ...ranges)) as string;
  await eventually(async () =>
    assert.match(String(await client.call("CLUSTER", "MIGRATION", "STATUS", "ID", id)), /state,completed/),
  );
}

const heldKeys = async ({ client }: Node) => Number(/keys=(\d+)/.exec((await info(client, "keyspace")).db0)?.[1] ?? 0);

async function assertSettled(pairs: [primary: Node, replica: Node][]) {
  for (const [primary, replica] of pairs) {
    await eventually(async () => assert.equal(await heldKeys(primary), await primary.client.call("DBSIZE")));
    await caughtUp(primary, replica);
    await eventually(async () => assert.equal(await heldKeys(replica), await heldKeys(primary)));
    const { unexpected_error_replies, replica_divergence } = await info(replica.client);
    assert.deepEqual([unexpected_error_replies, replica_divergence], ["0", undefined], replica.server.log());
  }
}

test("slots move atomically from Redis to merzdb and back under load, with replicas of the other kind", async (t) => {
  const nodes = await create(t, ["redis 8", "merzdb", "redis 8"]);
  const [redis, merzdb] = nodes;
  const [ourReplica, theirReplica] = await Promise.all([startNode(t, "merzdb"), startNode(t, "redis 8")]);
  await addNode(nodes, ourReplica, redis);
  await addNode(nodes, theirReplica, merzdb);
  const counters = new Counters(t, nodes);
  await counters.raise();
  const members = Array.from({ length: 3000 }, (_, index) => index);
  await redis.client.pipeline([
    ["SADD", "{b}set", ...members],
    ["HSETEX", "{b}hash", "PXAT", FAR_MS, "FIELDS", 3000, ...members.flatMap((each) => [each, each])],
    ["XADD", "{b}stream", "1-1", "f", "v"],
    ["XGROUP", "CREATE", "{b}stream", "group", 0],
    ["XREADGROUP", "GROUP", "group", "reader", "STREAMS", "{b}stream", ">"],
    ["SET", "{b}string", "v", "PXAT", FAR_MS],
  ]);
  const questions = [
    ["SCARD", "{b}set"],
    ["HPEXPIRETIME", "{b}hash", "FIELDS", 1, 7],
    ["XPENDING", "{b}stream", "group"],
    ["PEXPIRETIME", "{b}string"],
  ];
  const answersOf = async ({ client }: Node) => (await client.pipeline(questions)).map(({ raw }) => raw);
  const expected = await answersOf(redis);
  for (const destination of [merzdb, redis]) {
    await counters.during(() => importSlots(destination, 100, 200, 1000, 4000));
    await agreed(nodes);
    assert.deepEqual(await answersOf(destination), expected);
    await assertSettled([
      [redis, ourReplica],
      [merzdb, theirReplica],
    ]);
  }
  assert.match(await manage("check", redis.address), new RegExp(`${KEYS.length + 4} keys in 3 masters`));
});

test("the new cluster commands answer as Redis's do", async (t) => {
  const args = ["--cluster-slot-stats-enabled", "net", "--cluster-require-full-coverage", "no"];
  const nodes = await Promise.all([startNode(t, "merzdb", args), startNode(t, "redis 8", args)]);
  const play = async (...lines: string[]) => {
    for (const line of lines) {
      const [actual, expected] = await Promise.all(nodes.map(({ client }) => client.raw(...line.split(" "))));
      assert.equal(actual, expected, line);
    }
  };
  await play("CLUSTER ADDSLOTSRANGE 3000 3500");
  for (const { client } of nodes) await eventually(async () => /state:ok/.test(await client.raw("CLUSTER", "INFO")));
  await play("SET b value", "GET b", "MSET {f}1 1 {f}2 2", "INCR {f}1", "SPUBLISH b hello");
  const variants = {
    "CLUSTER SLOT-STATS": [
      "SLOTSRANGE 3299 3300",
      "SLOTSRANGE 0 3000",
      "SLOTSRANGE 2 1",
      "SLOTSRANGE 1 x",
      "SLOTSRANGE 1",
      "X 1",
      "ORDERBY key-count LIMIT 3",
      "ORDERBY network-bytes-in ASC LIMIT 2",
      "ORDERBY cpu-usec",
      "ORDERBY key-count LIMIT 0",
      "ORDERBY key-count LIMIT",
      "ORDERBY key-count ASC DESC",
    ],
    "CLUSTER MIGRATION": [
      "IMPORT 1 2",
      "IMPORT 3000 3001",
      "IMPORT 3000 4000",
      "IMPORT 1",
      "IMPORT 2 1",
      "IMPORT 1 5 4 6",
      "IMPORT 1 99999",
      "STATUS ALL",
      "STATUS ID x",
      "STATUS ID",
      "STATUS x",
      "CANCEL ALL",
      "CANCEL ALL x",
      "X y",
    ],
    TRIMSLOTS: ["RANGES 1 0 5", "RANGES 1 3000 3000", "RANGES 2 0 5", "RANGES x 0 5", "X 1 0 5"],
    "CONFIG SET cluster-slot-stats-enabled": ["cpu", "no"],
    CONFIG: ["GET cluster-slot-stats-enabled", "GET cluster-slot-migration-handoff-max-lag-bytes"],
    "CLUSTER SYNCSLOTS": ["SYNC a 1 2"],
  };
  await play(...Object.entries(variants).flatMap(([name, rest]) => rest.map((each) => `${name} ${each}`)));
});

for (const kind of ["redis 8", "valkey", "merzdb 0.1.0"] as const) {
  test(`in a cluster with ${kind}, slots and shards pass both ways`, async (t) => {
    const nodes = await create(t, [kind, "merzdb", kind]);
    const [theirs, ours] = nodes;
    const [ourReplica, theirReplica] = await Promise.all([startNode(t, "merzdb"), startNode(t, kind)]);
    await addNode(nodes, ourReplica, theirs);
    await addNode(nodes, theirReplica, ours);
    const counters = new Counters(t, nodes);
    // Slot 0, which is the first to move.
    await theirs.client.call("HSETEX", "{3560}", "PXAT", FAR_MS, "FIELDS", 1, "f", 1);
    await counters.during(() =>
      reshard(theirs, ours, 30)
        .then(() => agreed(nodes))
        .then(() => reshard(ours, theirs, 30)),
    );
    assert.deepEqual(await theirs.client.call("HPEXPIRETIME", "{3560}", "FIELDS", 1, "f"), [FAR_MS]);
    for (const [primary, replica] of [
      [theirs, ourReplica],
      [ours, theirReplica],
    ]) {
      await caughtUp(primary, replica);
      assert.equal((await info(replica.client)).replica_divergence, undefined);
      await counters.during(() =>
        replica.client
          .call("CLUSTER", "FAILOVER")
          .then(() => promoted(replica))
          .then(() => agreed(nodes)),
      );
    }
    // Valkey would take the secret's extension for an address.
    for (const { client } of nodes) assert.doesNotMatch(String(await client.call("CLUSTER", "NODES")), / \w{40}:\d/);
    assert.match(await manage("check", theirs.address), new RegExp(`${KEYS.length + 1} keys in 3 masters`));
  });
}

test("merzdb replicas follow Valkey's own kind of slot migration", async (t) => {
  const nodes = await create(t, ["valkey", "valkey", "merzdb"]);
  const [source, destination] = nodes;
  const replicas = await Promise.all([startNode(t, "merzdb"), startNode(t, "merzdb")]);
  for (const [index, replica] of replicas.entries()) await addNode(nodes, replica, nodes[index]);
  const counters = new Counters(t, nodes);
  await counters.raise();
  await counters.during(async () => {
    await source.client.call("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 1000, 2000, "NODE", destination.id);
    await eventually(async () => /success/.test(await source.client.raw("CLUSTER", "GETSLOTMIGRATIONS")));
    await agreed(nodes);
  });
  await assertSettled([
    [source, replicas[0]],
    [destination, replicas[1]],
  ]);
});
