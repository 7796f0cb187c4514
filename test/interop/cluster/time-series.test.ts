import assert from "node:assert/strict";
import { test } from "node:test";
import { Cluster } from "ioredis";
import { eventually } from "../../support/eventually.ts";
import { agreed, caughtUp, promoted, startNode } from "../../support/peers.ts";
import { range, Server } from "../../support/recording-engine.ts";

const QUERIES = [
  "TS.QUERYINDEX all=yes group!=1",
  "TS.QUERYLABELS VALUES group",
  "TS.MGET LATEST WITHLABELS FILTER all=yes",
  "TS.MREVRANGE - + LATEST COUNT 3 AGGREGATION min,avg 50 FILTER group=(0,2)",
  "TS.MRANGE - + AGGREGATION sum 40 FILTER all=yes GROUPBY group REDUCE max",
].map((line) => line.split(" "));

const samplesFrom = (fromMs) => range(60, (at) => `TS.ADD {${at % 6}}raw ${fromMs + at * 3} ${at / 4}`);

test("label queries, rules and trackers work across processes, as a slot moves and after a failover", async (t) => {
  const nodes = await Promise.all(range(3, () => startNode(t, "merzdb", ["--cluster-node-timeout", 15_000])));
  const [a, b, replica] = nodes;
  await a.client.call("CLUSTER", "ADDSLOTSRANGE", 0, 8191);
  await b.client.call("CLUSTER", "ADDSLOTSRANGE", 8192, 16383);
  for (const { port } of [b, replica]) await a.client.call("CLUSTER", "MEET", "127.0.0.1", port);
  await eventually(() => replica.client.call("CLUSTER", "REPLICATE", b.id));
  await agreed(nodes);

  const cluster = new Cluster([{ host: "127.0.0.1", port: a.port }], { slotsRefreshTimeout: 10_000 });
  t.after(() => cluster.disconnect());
  cluster.on("error", () => {});
  const alone = new Server();
  const run = async (lines) => {
    for (const [name, ...words] of lines.map((line) => line.split(" "))) {
      assert.equal(await cluster.call(name, ...words), alone.call(name, ...words));
    }
  };
  const assertAnswers = async (...asked) => {
    for (const { client } of asked) {
      for (const words of QUERIES) assert.equal(await client.raw(...words), alone.raw(...words));
    }
  };
  for (let tag = 0; tag < 6; tag++) {
    await run(["raw", "sum"].map((name) => `TS.CREATE {${tag}}${name} LABELS all yes group ${tag % 3}`));
    await run([`TS.CREATERULE {${tag}}raw {${tag}}sum AGGREGATION sum 100`]);
  }
  await run(samplesFrom(0));
  await caughtUp(b, replica);
  await assertAnswers(...nodes);

  // The tag {2} is slot 5649, on node A.
  const tracker = await a.server.connect();
  await tracker.call("HELLO", 3);
  await tracker.call("CLIENT", "TRACKING", "ON");
  for (const [key, change] of [
    ["{2}raw", "TS.MADD {2}raw 171 1"],
    ["{2}sum", "TS.ADD {2}raw 250 1"],
    ["{2}sum", "TS.ADD {2}raw 1 1"],
    ["{2}sum", "TS.DEL {2}raw 1 1"],
  ]) {
    await tracker.call("TS.RANGE", key, "-", "+");
    assert.equal(await a.client.raw(...change.split(" ")), alone.raw(...change.split(" ")));
    assert.equal(await tracker.readRaw(), `>2\r\n$10\r\ninvalidate\r\n*1\r\n$6\r\n${key}\r\n`);
  }

  await b.client.call("CLUSTER", "SETSLOT", 5649, "IMPORTING", a.id);
  await a.client.call("CLUSTER", "SETSLOT", 5649, "MIGRATING", b.id);
  for (const key of ["{2}sum", "{2}raw"]) {
    assert.equal(await a.client.call("MIGRATE", "127.0.0.1", b.port, key, 0, 30_000), "OK");
    for (const { client } of [a, b]) assert.equal(await client.raw(...QUERIES[0]), alone.raw(...QUERIES[0]));
  }
  for (const { client } of [b, a]) await client.call("CLUSTER", "SETSLOT", 5649, "NODE", b.id);
  await run(samplesFrom(300));
  await caughtUp(b, replica);
  await agreed(nodes);

  await b.server.kill();
  assert.match(await a.client.raw(...QUERIES[0]), /^-CLUSTERDOWN/);
  await replica.client.call("CLUSTER", "FAILOVER", "TAKEOVER");
  await promoted(replica);
  await eventually(() => assertAnswers(a, replica));
});
