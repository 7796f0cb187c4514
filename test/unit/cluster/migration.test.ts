import assert from "node:assert/strict";
import { test } from "node:test";
import { runningOf } from "../../../src/cluster/service.ts";
import type { SimulatedNode } from "../../support/simulation/simulation.ts";
import { isCaughtUp } from "../replication/support.ts";
import { clusterOf, startCluster } from "./support.ts";

// Keys with the tags {b} and {f} are in slots 3300 and 3168, which the first of three shards has.
const RANGE = [3000, 3500];
const taskOf = (node: SimulatedNode) => runningOf(node.engine).migrations.all[0];
const heldKeys = (node: SimulatedNode) => node.engine.keyspace.databases[0].store.size;

async function startWithKeys(settings = {}, seed = 1, keyCount = 600) {
  const group = await startCluster(3, 1, { appendonly: "yes", ...settings }, seed);
  const [source, destination, , sourceReplica, destinationReplica] = group.nodes;
  const pairs = Array.from({ length: keyCount }, (_, index) => [`{b}${index}`, group.simulation.random.bytes(400)]);
  await source.call("MSET", ...pairs.flat());
  const move = () => destination.call("CLUSTER", "MIGRATION", "IMPORT", ...RANGE);
  const moved = () => group.clock.until(() => taskOf(destination).state === "completed" && heldKeys(source) === 0);
  /** Stops the import after some of the keys have arrived. */
  const stall = async () => {
    await move();
    await group.clock.until(() => heldKeys(destination) > 0);
    group.network.partition([source.host], [destination.host]);
    await group.clock.run(300);
  };
  return { ...group, source, destination, sourceReplica, destinationReplica, move, moved, stall };
}

test("slots move with their keys, deadlines and functions, and replicas follow", async () => {
  const { clock, source, destination, sourceReplica, destinationReplica, move, moved } = await startWithKeys();
  await source.call("HSETEX", "{f}hash", "PXAT", 4e12, "FIELDS", 1, "a", 1);
  await source.call("SET", "{f}brief", "v", "PXAT", 4e12);
  await source.call("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)");
  const id = await move();
  await moved();
  await assert.rejects(source.call("GET", "{b}1"), /MOVED 3300 10.0.0.2:6379/);
  assert.deepEqual(await destination.call("HPEXPIRETIME", "{f}hash", "FIELDS", 1, "a"), [4e12]);
  assert.deepEqual(
    [await destination.call("PEXPIRETIME", "{f}brief"), await destination.call("FCALL", "one", 0)],
    [4e12, 1],
  );
  await clock.run(2000);
  assert.deepEqual([await destinationReplica.call("DBSIZE"), heldKeys(sourceReplica)], [602, 0]);
  for (const [node, operation] of [
    [source, "migrate"],
    [destination, "import"],
  ] as const) {
    const [status] = (await node.call("CLUSTER", "MIGRATION", "STATUS", "ID", id as string)) as string[][];
    assert.deepEqual([status[3], status[9], status[11]], ["3000-3500", operation, "completed"]);
    assert.doesNotMatch(node.disk.get("/data/nodes.conf").toString(), /inTransit/);
  }
});

for (const seed of [1, 2, 3]) {
  test(`no write is lost or doubled while slots move over links that break, seed ${seed}`, async () => {
    const { simulation, network, clock, source, destination, destinationReplica, call, move } = await startWithKeys(
      {},
      seed,
    );
    const { random } = simulation;
    const counts = new Map<string, number>();
    const keys = Array.from({ length: 300 }, (_, index) => `{${index % 2 ? "b" : "f"}}n${index}`);
    for (const key of keys) counts.set(key, (await call("INCR", key)) as number);
    await move();
    for (let turn = 0; taskOf(destination).state !== "completed"; turn++) {
      const key = random.pick(keys);
      counts.set(key, counts.get(key) + 1);
      assert.equal(await call("INCR", key), counts.get(key));
      if (turn === 20 * seed && seed > 1) network.cut(source.host, destination.host);
      await clock.run(taskOf(destination).state === "failed" ? 100 : 1);
    }
    for (const [key, count] of counts) assert.equal(await call("GET", key), String(count));
    await clock.until(() => isCaughtUp(destination, destinationReplica) && heldKeys(source) === 0);
    assert.deepEqual([heldKeys(destination), heldKeys(destinationReplica)], [900, 900]);
  });
}

test("writes to a slot that is half sent are neither lost nor doubled", async () => {
  const { simulation, clock, nodes } = await startCluster(2, 0, { "enable-debug-command": "yes" });
  const [source, destination] = nodes;
  const keys = Array.from({ length: 3000 }, (_, index) => `{b}${index}`);
  await source.call("MSET", ...keys.flatMap((key) => [key, simulation.random.bytes(1000)]));
  await clock.until(() => clusterOf(source).secret === clusterOf(destination).secret);
  await destination.call("CLUSTER", "MIGRATION", "IMPORT", ...RANGE);
  await clock.until(() => heldKeys(destination) > 0);
  simulation.network.block(source.host, destination.host);
  await clock.run(100);
  assert.equal(taskOf(source).state, "send-bulk-and-stream");
  for (const [index, key] of keys.entries()) {
    if (index % 10 === 0) await source.call("APPEND", key, "more");
    else if (index % 10 === 1) await source.call("RENAME", key, `${key}:renamed`);
  }
  const digest = await source.call("DEBUG", "DIGEST");
  simulation.network.heal();
  await clock.until(() => taskOf(destination).state === "completed");
  assert.deepEqual([await destination.call("DEBUG", "DIGEST"), taskOf(destination).retries], [digest, 0]);
});

test("keys on their way in are hidden, and are neither expired nor evicted", async () => {
  const { clock, network, source, destination, destinationReplica, stall, moved } = await startWithKeys({
    "cluster-node-timeout": "60000",
  });
  await source.call("SET", "{f}kept", "v", "PX", 2000);
  await stall();
  await source.call("PERSIST", "{f}kept");
  await destination.call("CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "allkeys-lru");
  await clock.run(4000);
  for (const node of [destination, destinationReplica]) {
    assert.ok(heldKeys(node) > 0);
    const reports = [["DBSIZE"], ["KEYS", "*"], ["RANDOMKEY"], ["CLUSTER", "COUNTKEYSINSLOT", 3168]];
    assert.deepEqual(await Promise.all(reports.map((words) => node.connect().call(...words))), [0, [], null, 0]);
  }
  await assert.rejects(destination.call("CLUSTER", "SETSLOT", 3300, "STABLE"), /active atomic slot migration/);
  await destination.call("CONFIG", "SET", "maxmemory", 0);
  network.heal();
  await moved();
  assert.deepEqual([await destination.call("GET", "{f}kept"), heldKeys(destination)], ["v", 601]);
});

const INTERRUPTIONS = {
  "a cancellation": async ({ destination }) =>
    assert.equal(await destination.call("CLUSTER", "MIGRATION", "CANCEL", "ALL"), 1),
  "a flush": ({ destination }) => destination.call("FLUSHALL"),
  "a pause": ({ destination }) => destination.call("CLIENT", "PAUSE", 500, "WRITE"),
  "a restart": ({ destination }) => destination.restart(),
  "a failover": async ({ destination, destinationReplica, clock }) => {
    destination.kill();
    await clock.until(() => !clusterOf(destinationReplica).myself.isReplica);
  },
};

for (const [name, interrupt] of Object.entries(INTERRUPTIONS)) {
  test(`after ${name} in the middle of an import, the source has the keys and the destination none`, async () => {
    const group = await startWithKeys();
    const { clock, network, source, destination, destinationReplica } = group;
    await group.stall();
    await interrupt(group);
    await clock.run(200);
    network.heal();
    await clock.until(
      () => heldKeys(destinationReplica) === 0 && (!destination.isAlive || heldKeys(destination) === 0),
    );
    await clock.run(1000);
    assert.deepEqual([await source.call("DBSIZE"), clusterOf(source).myself.slots.has(3300)], [600, true]);
  });
}

test("a source that hears of no takeover takes writes again", async () => {
  const { clock, source, destination, move } = await startWithKeys({
    "cluster-slot-migration-write-pause-timeout": "700",
  });
  await move();
  await clock.until(() => taskOf(source)?.state === "stream-eof");
  destination.kill();
  assert.equal(await source.call("CLUSTER", "MIGRATION", "CANCEL", "ALL"), 0);
  assert.equal(await source.call("DEL", "{b}1"), 1);
  assert.match(
    String(await source.call("CLUSTER", "MIGRATION", "STATUS", "ALL")),
    /failed,last_error,Server paused timeout/,
  );
});

test("a destination that hears of the handoff too late does not claim the slots", async () => {
  const { clock, network, source, destination, call, move, moved } = await startWithKeys({
    "cluster-slot-migration-write-pause-timeout": "1000",
    "cluster-node-timeout": "60000",
  });
  await move();
  await clock.until(() => taskOf(destination).state === "wait-stream-eof");
  network.block(source.host, destination.host);
  await clock.until(() => taskOf(source).state === "failed");
  await source.call("SET", "{b}1", "written after the pause");
  network.heal();
  await moved();
  assert.deepEqual([await call("GET", "{b}1"), taskOf(destination).retries], ["written after the pause", 1]);
});

test("only nodes may ask for slots", async () => {
  const { nodes } = await startCluster(1, 0);
  await assert.rejects(nodes[0].call("CLUSTER", "SYNCSLOTS", "SYNC", "a", 0, 1), /only allowed for internal clients/);
});

test("slot statistics count keys, memory and traffic, in order", async () => {
  const { nodes } = await startCluster(1, 0, { "cluster-slot-stats-enabled": "net mem" });
  const [node] = nodes;
  await node.call("MSET", "{b}1", 1, "{b}2", 2);
  await node.call("SET", "f", "v".repeat(100));
  const top = (metric: string) => node.call("CLUSTER", "SLOT-STATS", "ORDERBY", metric, "LIMIT", 1);
  const usage = await node.call("MEMORY", "USAGE", "f");
  assert.deepEqual(await top("memory-bytes"), [
    [3168, ["key-count", 1, "memory-bytes", usage, "network-bytes-in", 128 + 34, "network-bytes-out", 5 + 6]],
  ]);
  assert.equal((await top("key-count"))[0][0], 3300);
  await assert.rejects(top("cpu-usec"), /Unrecognized sort metric/);
});

test("a standalone server counts what a cluster would refuse", async () => {
  const { simulation } = await startCluster(0, 0);
  const node = await simulation.start({ "cluster-compatibility-sample-ratio": "100" });
  for (const line of ["MGET a b", "MGET {a}1 {a}2", "MULTI", "GET a", "GET b", "EXEC", "SELECT 0", "SELECT 1"]) {
    await node.call(...line.split(" "));
  }
  assert.equal((await node.info("stats")).cluster_incompatible_ops, "3");
});

test("a nodes.conf at the last epoch stays readable", async () => {
  const { nodes } = await startCluster(1, 0);
  const [node] = nodes;
  const saved = node.disk.get("/data/nodes.conf").toString();
  node.disk.put("/data/nodes.conf", saved.replace(/currentEpoch \d+/, `currentEpoch ${2n ** 64n - 1n}`));
  await node.restart();
  assert.equal(await node.call("CLUSTER", "BUMPEPOCH"), "STILL 1");
  await node.restart();
  assert.match(String(await node.call("CLUSTER", "INFO")), /cluster_current_epoch:18446744073709551615\r/);
});
