// What the recipes do when connections, servers and slots change under them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, it } from "node:test";
import { RESP_TYPES } from "redis";
import { DelayQueue, Lock, LockLostError, OptimisticUpdater } from "../../../src/recipes/index.ts";
import { CLUSTER_CLIENTS, STANDALONE_CLIENTS, startCluster } from "../../recipes/targets.ts";
import { eventually } from "../../support/eventually.ts";
import { startRedis } from "../../support/servers.ts";

async function setUp(context, connect, servers) {
  const peer = await connect(servers[0].port);
  context.after(async () => {
    peer.die();
    await Promise.all(servers.map((server) => server.stop("SIGKILL")));
  });
  return { peer, server: servers[0], admins: await Promise.all(servers.map((server) => server.connect())) };
}

const infoShows = (admin, pattern) => eventually(async () => assert.match(await admin.raw("INFO", "clients"), pattern));

describe("recipes under faults", { concurrency: 4, timeout: 120_000 }, () => {
  for (const label of ["ioredis, RESP2", "node-redis, RESP2"]) {
    const standalone = async (context) => setUp(context, STANDALONE_CLIENTS[label], [await startRedis()]);

    it(`${label}: a dropped WATCH never commits`, async (context) => {
      const { peer, admins } = await standalone(context);
      const updater = new OptimisticUpdater(peer.client);
      const updating = updater.update(["stock"], async (tx) => {
        await admins[0].call("CLIENT", "KILL", "TYPE", "normal");
        await eventually(() => peer.call("SET", "stock", "theirs"));
        tx.write("SET", "stock", "mine");
      });
      await assert.rejects(updating);
      assert.equal(await updater.update(["stock"], (tx) => tx.read("GET", "stock")), "theirs");
    });

    it(`${label}: a consumer outlasts a restart, and leaves no connection`, async (context) => {
      const { peer, server, admins } = await standalone(context);
      const queue = new DelayQueue(peer.client, "jobs");
      const receiving = queue.receive();
      await infoShows(admins[0], /blocked_clients:1\r/);
      await server.restart();
      const admin = await server.connect();
      await infoShows(admin, /blocked_clients:1\r/);
      await queue.send("after");
      assert.equal((await receiving).message, "after");
      await infoShows(admin, /connected_clients:2\r/);
    });

    it(`${label}: a holder that hears nothing gives its lock up, and tokens grow after data loss`, async (context) => {
      const { peer, server } = await standalone(context);
      const lock = new Lock(peer.client, "a", { leaseMs: 200 });
      const { signal, token } = await lock.acquire();
      process.kill(server.pid, "SIGSTOP");
      if (!signal.aborted) await once(signal, "abort");
      assert.ok(signal.reason instanceof LockLostError);
      await server.kill();
      await server.restart();
      assert.ok((await eventually(() => lock.acquire())).token > token);
    });
  }

  it("node-redis: a type mapping does not reach the recipes", async (context) => {
    const { peer } = await setUp(context, STANDALONE_CLIENTS["node-redis, RESP3, keyPrefix"], [await startRedis()]);
    const client = peer.client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
    await peer.call("SET", "a", "text");
    assert.equal(await new OptimisticUpdater(client).update(["a"], (tx) => tx.read("GET", "a")), "text");
  });

  for (const [label, connect] of Object.entries(CLUSTER_CLIENTS)) {
    it(`${label}: an update follows a moved slot`, async (context) => {
      const { peer, admins } = await setUp(context, connect, await startCluster(startRedis));
      const updater = new OptimisticUpdater(peer.client);
      // The tag {a} is in slot 15495, which starts on the second server.
      await updater.update(["{a}"], (tx) => tx.read("GET", "{a}"));
      const newOwner = await admins[0].call("CLUSTER", "MYID");
      await admins[0].call("CLUSTER", "BUMPEPOCH");
      for (const admin of admins) await admin.call("CLUSTER", "SETSLOT", 15495, "NODE", newOwner);
      await updater.update(["{a}"], (tx) => tx.write("SET", "{a}", "moved"));
      assert.equal(await admins[0].call("DBSIZE"), 1);
    });
  }
});
