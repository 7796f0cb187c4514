import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster } from "ioredis";
import {
  agreed,
  manage,
  NODE_ARGUMENTS,
  type Node,
  promoted,
  restartNode,
  startNode,
  synced,
} from "../../support/cluster.ts";
import { eventually } from "../../support/eventually.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const KEYS = Array.from({ length: 1500 }, (_, index) => `key:${index}`);

/** Counters that a cluster client keeps raising, so that a lost, doubled or unreadable key shows. */
class Counters {
  private readonly counts = KEYS.map(() => 0);
  private readonly client: Cluster;

  constructor(t, nodes: Node[]) {
    const seeds = nodes.map(({ server }) => ({ host: "127.0.0.1", port: server.port }));
    this.client = new Cluster(seeds, { slotsRefreshTimeout: 10_000, maxRedirections: 100 }).on("error", () => {});
    t.after(() => this.client.disconnect());
  }

  async raise(from = 0, count = KEYS.length) {
    const raiseOne = async (key, offset) =>
      assert.equal(await this.client.incr(key), ++this.counts[from + offset], key);
    await Promise.all(KEYS.slice(from, from + count).map(raiseOne));
  }

  async during(action: () => Promise<unknown>) {
    let isDone = false;
    const load = async () => {
      for (let from = 0; !isDone; from = (from + 50) % KEYS.length)
        await Promise.all([this.raise(from, 50), sleep(10)]);
    };
    await Promise.all([load(), action().finally(() => (isDone = true))]);
    await this.raise();
  }
}

const reshard = (from: Node, to: Node, count: number) =>
  manage("reshard", from.address, "--cluster-from", from.id, "--cluster-to", to.id, "--cluster-slots", count);

const countOf = async ({ admin }: Node, name: string) =>
  Number(new RegExp(`messages_${name}:(\\d+)`).exec(await admin.raw("CLUSTER", "INFO"))?.[1] ?? 0);

async function addNode(nodes: Node[], node: Node, primary?: Node) {
  await manage(
    "add-node",
    node.address,
    nodes[0].address,
    ...(primary ? ["--cluster-slave", "--cluster-master-id", primary.id] : []),
  );
  nodes.push(node);
  await agreed(nodes);
  if (primary) await synced(node);
}

async function killAndElect(nodes: Node[], primary: Node, replica: Node) {
  await eventually(async () => (await primary.admin.call("DBSIZE")) === (await replica.admin.call("DBSIZE")));
  // Redis waits only for what this connection has written.
  await primary.admin.call("FUNCTION", "FLUSH");
  assert.equal(await primary.admin.call("WAIT", 1, 20_000), 1);
  await primary.server.kill();
  await promoted(replica);
  await agreed(nodes.filter((node) => node !== primary));
}

describe("redis-cli --cluster", { concurrency: true }, () => {
  test("merzdb joins a Redis cluster, takes slots, fails over both ways, and leaves", async (t) => {
    const starts = [startRedis, startRedis, startRedis, startMerzdb, startMerzdb, startRedis];
    const [a, b, c, primary, replica, redisReplica] = await Promise.all(starts.map((start) => startNode(t, start)));
    const nodes = [a, b, c];
    await manage("create", ...nodes.map(({ address }) => address));
    await agreed(nodes);
    const counters = new Counters(t, nodes);
    await counters.raise();

    await addNode(nodes, primary);
    await counters.during(() => reshard(a, primary, 200));
    assert.ok(Number(await primary.admin.call("DBSIZE")) > 0);
    await addNode(nodes, replica, primary);
    await addNode(nodes, redisReplica, c);

    const subscribers = await Promise.all(nodes.map(({ server }) => server.connect()));
    for (const subscriber of subscribers) await subscriber.call("SUBSCRIBE", "news");
    for (const [node, text] of [
      [a, "from Redis"],
      [primary, "x".repeat(300_000)],
    ] as const) {
      await node.admin.call("PUBLISH", "news", text);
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

    await Promise.all([primary, c].map(restartNode));
    await agreed(nodes);
    await synced(primary);
    await counters.during(() => reshard(replica, b, 200));
    await agreed(nodes);
    for (const node of [primary, replica]) await manage("del-node", a.address, node.id);
    await agreed([a, b, c, redisReplica]);
    assert.match(await manage("check", a.address), new RegExp(`${KEYS.length} keys in 3 masters`));
  });

  test("a shard passes from Redis to merzdb and back by manual failover, losing no write", async (t) => {
    const starts = [startRedis, startRedis, startMerzdb, startMerzdb];
    const [redis, b, c, merzdb] = await Promise.all(
      starts.map((start) => startNode(t, start, ["--cluster-announce-hostname", "a.example"])),
    );
    const nodes = [redis, b, c];
    await manage("create", ...nodes.map(({ address }) => address));
    await agreed(nodes);
    const counters = new Counters(t, nodes);
    await addNode(nodes, merzdb, redis);
    for (const successor of [merzdb, redis]) {
      await synced(successor);
      await counters.during(async () => {
        assert.equal(await successor.admin.call("CLUSTER", "FAILOVER"), "OK");
        await promoted(successor);
        await agreed(nodes);
      });
    }
    for (const { admin } of nodes)
      assert.equal(String(await admin.call("CLUSTER", "NODES")).match(/,a\.example/g)?.length, 4);

    // merzdb takes a Redis node's place, from its nodes.conf and its dump.
    await b.admin.call("SAVE");
    await b.server.kill("SIGTERM");
    const server = await startMerzdb([...NODE_ARGUMENTS, "--port", b.server.port, "--dir", b.server.dir]);
    t.after(() => server.stop("SIGKILL"));
    b.admin = await server.connect();
    assert.equal(await b.admin.call("CLUSTER", "MYID"), b.id);
    await agreed(nodes);
    await counters.raise();
  });

  test("a cluster of merzdb alone is created, rebalanced, fixed and checked", async (t) => {
    const nodes = await Promise.all(Array.from({ length: 6 }, () => startNode(t, startMerzdb)));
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
    const slot = await a.admin.call("CLUSTER", "KEYSLOT", "key:0");
    await b.admin.call("CLUSTER", "SETSLOT", slot as number, "IMPORTING", a.id);
    await a.admin.call("CLUSTER", "SETSLOT", slot as number, "MIGRATING", b.id);
    await assert.rejects(manage("check", a.address), /slots are open/);
    await counters.during(() => manage("fix", a.address));
    await agreed(nodes);
    await eventually(async () => {
      await Promise.all(nodes.map(({ admin }) => admin.raw("CLUSTER", "DELSLOTS", 0)));
      await assert.rejects(manage("check", a.address), /Not all 16384 slots are covered/);
    });
    await manage("fix", a.address);
    await agreed(nodes);
    assert.match(await manage("check", a.address), new RegExp(`${KEYS.length} keys in 3 masters`));
  });
});
