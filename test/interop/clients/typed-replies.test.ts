// node-redis promises these fields in its types, so a program reads them without checking.
import assert from "node:assert/strict";
import { it } from "node:test";
import { createClient } from "redis";
import { addressOf, onBothServers } from "./servers.ts";

onBothServers("node-redis's typed replies", (servers) => {
  async function connect(t) {
    const client = await createClient({ socket: addressOf(servers[0]), RESP: 3 }).connect();
    t.after(() => client.destroy());
    return client;
  }

  it("MEMORY STATS accounts for the resident memory", async (t) => {
    const stats = await (await connect(t)).memoryStats();
    assert.equal(stats["cluster.links"], 0);
    assert.equal(stats["allocator-rss.bytes"], stats["allocator.resident"] - stats["allocator.active"]);
    assert.ok(stats["allocator.resident"] + stats["rss-overhead.bytes"] > 1e6);
    for (const name of ["allocator-rss.ratio", "rss-overhead.ratio"]) assert.ok(Number.isFinite(stats[name]), name);
  });

  it("XINFO STREAM counts the root of the index", async (t) => {
    const client = await connect(t);
    await client.xGroupCreate("stream", "group", "$", { MKSTREAM: true });
    assert.equal((await client.xInfoStream("stream"))["radix-tree-nodes"], 1);
    await client.xAdd("stream", "*", { field: "value" });
    assert.equal((await client.xInfoStream("stream"))["radix-tree-nodes"], 2);
  });
});
