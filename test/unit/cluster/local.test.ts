import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Queue, QueueEvents, Worker } from "bullmq";
import { Cluster } from "ioredis";
import { createCluster } from "redis";
import { openCluster } from "../../../src/index.ts";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { freePorts } from "../../support/ports.ts";
import { MERZDB_BIN } from "../../support/servers.ts";

const KEYS = Array.from({ length: 50 }, (_, index) => `key:${index}`);
const ioredisFor = (addresses, redisOptions = {}) =>
  new Cluster(addresses, { slotsRefreshTimeout: 30_000, redisOptions });

test("openCluster serves ioredis, node-redis and BullMQ", async (t) => {
  await using cluster = await openCluster({ shards: 3 });
  const redis = ioredisFor(cluster.addresses, { maxRetriesPerRequest: null });
  await Promise.all(KEYS.map((key) => redis.set(key, key)));
  for (const node of cluster.nodes) assert.ok((await node.call<number>("DBSIZE")) > 5);

  const client = await createCluster({ rootNodes: cluster.urls.map((url) => ({ url })) }).connect();
  assert.deepEqual(await Promise.all(KEYS.map((key) => client.get(key))), KEYS);
  const heard = [];
  await client.sSubscribe("shard", (message) => heard.push(message));
  await client.subscribe("all", (message) => heard.push(message));
  await redis.spublish("shard", "s");
  for (const node of cluster.nodes) await node.call("PUBLISH", "all", "a");
  await eventually(() => assert.deepEqual(heard.toSorted(), ["a", "a", "a", "s"]));
  client.destroy();

  const options = { connection: redis, prefix: "{bull}" };
  // From the first event, since a job may finish before the listener has begun to read.
  const [queue, events] = [new Queue("sums", options), new QueueEvents("sums", { ...options, lastEventId: "0" })];
  const worker = new Worker("sums", async ({ data }) => data.a + 1, options);
  t.after(() => redis.disconnect());
  await events.waitUntilReady();
  const jobs = await Promise.all([0, 20].map((delay) => queue.add("sum", { a: delay }, { delay })));
  assert.deepEqual(await Promise.all(jobs.map((job) => job.waitUntilFinished(events))), [1, 21]);
  await Promise.all([worker.close(), events.close(), queue.close()]);
});

test("openCluster's replicas take over, with a password too", async () => {
  await using cluster = await openCluster({
    replicas: 1,
    config: { "cluster-node-timeout": 1000, requirepass: "p" },
    log() {},
  });
  const [primary, , , replica] = cluster.nodes;
  await eventually(() => primary.call("SET", "b", "kept"));
  assert.equal(await primary.call("WAIT", 1, 0), 1);
  // A jump of the wall clock does not make the replica's data too old.
  await Promise.all([primary.close(), replica.advance(3_600_000)]);
  assert.equal(await eventually(() => replica.call("GET", "b")), "kept");
});

test("closing a cluster with replicas warns of nothing", async () => {
  const warnings: string[] = [];
  const cluster = await openCluster({ replicas: 1, log: (level, text) => level === "warning" && warnings.push(text) });
  for (const replica of cluster.nodes.slice(3)) {
    await eventually(async () => (await replica.call<string>("INFO", "replication")).includes("link_status:up"));
  }
  await cluster.close();
  assert.deepEqual(warnings, []);
});

test("a replica that has stopped is promoted only by force", async () => {
  const messages: string[] = [];
  await using cluster = await openCluster({
    replicas: 1,
    config: {
      "cluster-node-timeout": 1000,
      "cluster-replica-validity-factor": 0,
      "enable-debug-command": "yes",
      "propagation-error-behavior": "panic",
    },
    log: (...words) => messages.push(words.join(" ")),
  });
  const [primary, , , replica] = cluster.nodes;
  await eventually(() => primary.call("SET", "b", "kept"));
  assert.equal(await primary.call("WAIT", 1, 0), 1);
  // The replica gets a string that its primary lacks, so it cannot apply the LPUSH.
  await replica.call("DEBUG", "POPULATE", 1, "{b}");
  await primary.call("LPUSH", "{b}:0", "v");
  await eventually(() => messages.some((message) => message.includes("CLUSTER REPLICATE starts it again")));
  await assert.rejects(replica.call("CLUSTER", "FAILOVER"), /Replication has stopped/);
  await primary.close();
  await eventually(() => messages.some((message) => message.includes("for election: replication has stopped")));
  assert.match(await replica.call<string>("CLUSTER", "NODES"), /myself,slave/);
  await replica.call("CLUSTER", "FAILOVER", "FORCE");
  assert.equal(await eventually(() => replica.call("GET", "b")), "kept");
});

test("tls-cluster takes its own value while running, and no other without a TLS port", async () => {
  await using cluster = await openCluster({ shards: 1 });
  const [node] = cluster.nodes;
  assert.equal(await node.call("CONFIG", "SET", "tls-cluster", "no"), "OK");
  await assert.rejects(node.call("CONFIG", "SET", "tls-cluster", "yes"), /needs a tls-port/);
  assert.match(JSON.stringify(await node.call("CONFIG", "GET", "tls-cluster")), /"no"/);
});

test("a waiting client is sent away only when its own slot moves, and then after it", async (t) => {
  await using cluster = await openCluster({ shards: 2 });
  const [source, target] = cluster.nodes;
  const waiters = await Promise.all(
    ["BLPOP {b}list 0", "BLMOVE {b}from {b}to LEFT LEFT 0", "XREAD BLOCK 0 STREAMS {b}stream $"].map(
      async (request) => {
        const waiter = await connect(cluster.addresses[0].port);
        t.after(() => waiter.close());
        waiter.send(...request.split(" "));
        return waiter;
      },
    ),
  );
  await eventually(async () => (await source.call<string>("INFO", "clients")).includes("blocked_clients:3"));
  // Later requests reuse the views through which the waiters' keys were read. These name a slot of the other node.
  const other = await connect(cluster.addresses[0].port);
  t.after(() => other.close());
  assert.match(await other.raw("DEL", ..."aaaaaa"), /^-MOVED 15495/);
  await source.call("CLUSTER", "SAVECONFIG");
  assert.match(await source.call<string>("INFO", "clients"), /blocked_clients:3/);
  await source.call("CLUSTER", "SETSLOT", 3300, "NODE", await target.call<string>("CLUSTER", "MYID"));
  for (const waiter of waiters) {
    assert.equal(await waiter.readRaw(), `-MOVED 3300 127.0.0.1:${cluster.addresses[1].port}\r\n`);
  }
});

test("openCluster refuses bad options", async () => {
  for (const options of [
    { shards: 0 },
    { shards: 1.5 },
    { replicas: -1 },
    { shards: 1e6 },
    { shard: 3 },
    { config: { dir: "x" } },
    3,
  ]) {
    await assert.rejects(openCluster(options as object), /shards|replicas|openCluster/);
  }
});

test("merzdb cluster keeps its data across restarts, and Ctrl-C stops every node", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "merzdb-cluster-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const port = await freePorts(2);
  const command = (args) => [MERZDB_BIN, "cluster", "--dir", dir, ...args].map(String);
  const session = async (args, use) => {
    const child = spawn(process.execPath, command(args), { stdio: ["ignore", "pipe", "inherit"] });
    t.after(() => child.kill());
    let output = "";
    child.stdout.on("data", (text) => (output += text));
    await eventually(() => output.includes("ready") || child.exitCode !== null);
    const pids = [...output.matchAll(/pid (\d+)/g)].map(([, pid]) => Number(pid));
    assert.equal(pids.length, 2, output);
    const redis = ioredisFor([{ host: "127.0.0.1", port }], { password: "p" });
    await use(redis).finally(() => redis.disconnect());
    child.kill("SIGINT");
    assert.deepEqual(await once(child, "exit"), [0, null]);
    for (const pid of pids) assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
  };
  const settings = ["--", "--requirepass", "p"];
  await session(["--shards", 2, "--port", port, ...settings], (redis) =>
    Promise.all(KEYS.map((key) => redis.set(key, key))),
  );
  await session(settings, async (redis) =>
    assert.deepEqual(await Promise.all(KEYS.map((key) => redis.get(key))), KEYS),
  );

  const refusal = (...args) => spawnSync(process.execPath, command(args), { encoding: "utf8" }).stderr;
  assert.match(refusal("--shards", 3), /was made with --shards 2/);
  assert.match(refusal("--replicas", "x"), /whole number/);
  assert.match(refusal("--", "--bind", "127.0.0.2"), /does not take the setting 'bind'/);
  assert.match(refusal("--", "--no-such", "1"), /did not start: .*unknown setting/);
});
