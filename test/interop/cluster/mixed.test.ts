import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import {
  addNode,
  agreed,
  Counters,
  KEYS,
  manage,
  NODE_ARGUMENTS,
  type Node,
  promoted,
  reshard,
  restart,
  startNode,
  synced,
} from "../../support/peers.ts";
import { startMerzdb } from "../../support/servers.ts";

const countOf = async ({ client }: Node, name: string) =>
  Number(new RegExp(`messages_${name}:(\\d+)`).exec(await client.raw("CLUSTER", "INFO"))?.[1] ?? 0);

async function killAndElect(nodes: Node[], primary: Node, replica: Node) {
  await eventually(async () => (await primary.client.call("DBSIZE")) === (await replica.client.call("DBSIZE")));
  // Redis waits only for what this connection has written.
  await primary.client.call("FUNCTION", "FLUSH");
  assert.equal(await primary.client.call("WAIT", 1, 20_000), 1);
  await primary.server.kill();
  await promoted(replica);
  await agreed(nodes.filter((node) => node !== primary));
}

describe("redis-cli --cluster", { concurrency: true }, () => {
  test("merzdb joins a Redis cluster, takes slots, fails over both ways, and leaves", async (t) => {
    const kinds = ["redis", "redis", "redis", "merzdb", "merzdb", "redis"];
    const [a, b, c, primary, replica, redisReplica] = await Promise.all(kinds.map((kind) => startNode(t, kind)));
    const nodes = [a, b, c];
    await manage("create", ...nodes.map(({ address }) => address));
    await agreed(nodes);
    const counters = new Counters(t, nodes);
    await counters.raise();

    await addNode(nodes, primary);
    await counters.during(() => reshard(a, primary, 200));
    assert.ok(Number(await primary.client.call("DBSIZE")) > 0);
    await addNode(nodes, replica, primary);
    await addNode(nodes, redisReplica, c);

    const subscribers = await Promise.all(nodes.map(({ server }) => server.connect()));
    for (const subscriber of subscribers) await subscriber.call("SUBSCRIBE", "news");
    for (const [node, text] of [
      [a, "from Redis"],
      [primary, "x".repeat(300_000)],
    ] as const) {
      await node.client.call("PUBLISH", "news", text);
      for (const subscriber of subscribers) assert.deepEqual(await subscriber.read(), ["message", "news", text]);
    }

    // Redis's primaries elect merzdb's replica.
    await killAndElect(nodes, primary, replica);
    await counters.raise();
    // Of four primaries three must vote, so Redis's replica needs merzdb's vote.
    await killAndElect(
      nodes.filter((node) => node !== primary),
      c,
      redisReplica,
    );
    assert.ok((await countOf(replica, "auth-ack_sent")) > 0);
    await counters.raise();

    await Promise.all([primary, c].map((node) => restart(node)));
    await agreed(nodes);
    await synced(primary);
    await counters.during(() => reshard(replica, b, 200));
    await agreed(nodes);
    for (const node of [primary, replica]) await manage("del-node", a.address, node.id);
    await agreed([a, b, c, redisReplica]);
    assert.match(await manage("check", a.address), new RegExp(`${KEYS.length} keys in 3 masters`));
  });

  test("a shard passes from Redis to merzdb and back by manual failover, losing no write", async (t) => {
    const kinds = ["redis", "redis", "merzdb", "merzdb"];
    const [redis, b, c, merzdb] = await Promise.all(
      kinds.map((kind) => startNode(t, kind, ["--cluster-announce-hostname", "a.example"])),
    );
    const nodes = [redis, b, c];
    await manage("create", ...nodes.map(({ address }) => address));
    await agreed(nodes);
    const counters = new Counters(t, nodes);
    await addNode(nodes, merzdb, redis);
    for (const successor of [merzdb, redis]) {
      await synced(successor);
      await counters.during(async () => {
        assert.equal(await successor.client.call("CLUSTER", "FAILOVER"), "OK");
        await promoted(successor);
        await agreed(nodes);
      });
    }
    for (const { client } of nodes)
      assert.equal(String(await client.call("CLUSTER", "NODES")).match(/,a\.example/g)?.length, 4);

    // merzdb takes a Redis node's place, from its nodes.conf and its dump.
    await b.client.call("SAVE");
    await b.server.kill("SIGTERM");
    const server = await startMerzdb([...NODE_ARGUMENTS, "--port", b.server.port, "--dir", b.server.dir]);
    t.after(() => server.stop("SIGKILL"));
    b.client = await server.connect();
    assert.equal(await b.client.call("CLUSTER", "MYID"), b.id);
    await agreed(nodes);
    await counters.raise();
  });

  test("a cluster of merzdb alone is created, rebalanced, fixed and checked", async (t) => {
    const nodes = await Promise.all(Array.from({ length: 6 }, () => startNode(t, "merzdb")));
    await manage("create", ...nodes.map(({ address }) => address), "--cluster-replicas", 1);
    await agreed(nodes);
    const [a, b] = nodes;
    const counters = new Counters(t, nodes);
    await counters.during(() =>
      manage("rebalance", a.address, "--cluster-weight", `${a.id}=1.03`, "--cluster-threshold", 0.1),
    );
    await agreed(nodes);
    assert.match(await manage("info", a.address), new RegExp(`${a.address} .* 55\\d\\d slots`));

    // A move that was left half done, and a slot that nobody serves.
    const slot = await a.client.call("CLUSTER", "KEYSLOT", "key:0");
    await b.client.call("CLUSTER", "SETSLOT", slot as number, "IMPORTING", a.id);
    await a.client.call("CLUSTER", "SETSLOT", slot as number, "MIGRATING", b.id);
    await assert.rejects(manage("check", a.address), /slots are open/);
    await counters.during(() => manage("fix", a.address));
    await agreed(nodes);
    await eventually(async () => {
      await Promise.all(nodes.map(({ client }) => client.raw("CLUSTER", "DELSLOTS", 0)));
      await assert.rejects(manage("check", a.address), /Not all 16384 slots are covered/);
    });
    await manage("fix", a.address);
    await agreed(nodes);
    assert.match(await manage("check", a.address), new RegExp(`${KEYS.length} keys in 3 masters`));
  });
});
