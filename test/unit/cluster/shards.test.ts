import assert from "node:assert/strict";
import { test } from "node:test";
import { askShards, spansShards } from "../../../src/cluster/shards.ts";
import { Access } from "../../../src/engine/acl/access.ts";
import { silentTransport } from "../../../src/engine/transport.ts";
import { clusterOf, startCluster } from "./support.ts";

async function startWithCaller(settings = {}, userName = "default") {
  const group = await startCluster(3, 1, settings);
  const { engine } = group.nodes[3];
  const client = engine.connect(silentTransport());
  const ask = (...request: [string, ...string[]]) => {
    client.user = engine.service(Access).find(userName);
    return group.clock.settle(askShards(client.call, request));
  };
  return { ...group, client, ask };
}

test("every shard's primary answers once, from a replica too", async () => {
  const { nodes, ask, call, client } = await startWithCaller();
  for (const key of ["a", "b", "c", "d"]) await call("SET", key, 1);
  assert.deepEqual((await ask("KEYS", "*")).flat().sort(), ["a", "b", "c", "d"]);
  assert.deepEqual((await ask("DBSIZE")).sort(), [1, 1, 2]);
  const asked = [...nodes[0].engine.clients.values()].filter((each) => each.lastCommand?.name === "dbsize");
  assert.deepEqual([spansShards(client.call), asked.map((each) => spansShards(each.call))], [true, [false]]);
});

test("a primary asks itself without a socket", async () => {
  const { nodes, clock } = await startCluster(1, 0);
  await nodes[0].call("SET", "k", "v".repeat(600_000));
  const { call } = nodes[0].engine.connect(silentTransport());
  assert.deepEqual(await clock.settle(askShards(call, ["GET", "k"])), ["v".repeat(600_000)]);
});

test("the caller's user is judged by each shard, and needs no password there", async () => {
  const { nodes, ask } = await startWithCaller({}, "reader");
  for (const node of nodes.slice(1)) await node.call("ACL", "SETUSER", "reader", "on", ">pw", "+dbsize");
  await assert.rejects(ask("DBSIZE"), { message: /^NOPERM User reader is missing/ });
  await nodes[0].call("ACL", "SETUSER", "reader", "on", ">other", "+dbsize");
  assert.deepEqual(await ask("DBSIZE"), [0, 0, 0]);
  await assert.rejects(ask("KEYS", "*"), { message: /^NOPERM User reader has no permissions/ });
});

test("a renamed command is asked under its new name", async () => {
  const { ask } = await startWithCaller({ "rename-command": "DBSIZE count" });
  assert.deepEqual(await ask("DBSIZE"), [0, 0, 0]);
});

test("one shard that is silent or gone fails the whole", async () => {
  const { nodes, network, ask } = await startWithCaller();
  network.block(nodes[1].host, nodes[3].host);
  await assert.rejects(ask("DBSIZE"), { message: /^CLUSTERDOWN Node \w+ did not answer: it timed out/ });
  network.heal();
  nodes[1].kill();
  await assert.rejects(ask("DBSIZE"), { message: /^CLUSTERDOWN/ });
});

test("a shard is asked again while the secret is on its way", async () => {
  const { nodes, clock, ask } = await startWithCaller();
  clusterOf(nodes[0]).secret = "0".repeat(40);
  clock.after(150, () => clusterOf(nodes[0]).gossip.announce());
  assert.deepEqual(await ask("DBSIZE"), [0, 0, 0]);
});

test("a wrong secret logs nobody in", async () => {
  const { nodes, simulation } = await startCluster(1, 0);
  for (const name of ["internal connection", "internal connection default"]) {
    await assert.rejects(nodes[0].call("AUTH", name, "0".repeat(40)), /WRONGPASS invalid internal password/);
  }
  await assert.rejects((await simulation.start()).call("AUTH", "internal connection", ""), /non-cluster instances/);
});
