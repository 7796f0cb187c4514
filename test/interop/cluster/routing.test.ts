// One scenario runs on a cluster of Redis and on one of merzdb, and must get the same replies.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "../../support/client.ts";
import { ctsCases, runCtsCase } from "../../support/cts.ts";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { agreed, type Node, startNode, synced } from "../../support/peers.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

/** The tag {b} is slot 3300, on node A. The tag {a} is slot 15495, on node B. R replicates A. */
const SCENARIO = `
A SET {b}1 v | GET {a}1 | MGET {b}1 {b}2 | MGET {b}1 c | MGET {a}1 d | DEL {b}9 {a}9 | PING | DBSIZE
A SELECT 1 | SELECT 0 | MOVE {b}1 1 | SWAPDB 0 1 | REPLICAOF NO ONE | FAILOVER
A OBJECT REFCOUNT {a}1 | ZUNIONSTORE {b}z 1 {a}z | XREAD STREAMS {a}s 0 | SORT {b}l STORE {a}l | WATCH {a}1
A MULTI | SET {b}1 w | GET {a}1 | EXEC | EXEC | MULTI | GET {b}1 | GET c | EXEC | EXEC | MULTI | GET {b}1 | EXEC
A EVAL return(1) 1 {a}1 | EVAL return(1) 2 {b}1 c | EVAL return(redis.call('GET','{b}1')) 0
A EVAL return(redis.pcall('GET','{a}1').err:sub(1,46)) 0
A SPUBLISH {a}c m | SPUBLISH {b}c m | SSUBSCRIBE {a}c | SSUBSCRIBE {b}c c | WAIT 1 0
R GET {b}1 | READONLY | GET {b}1 | SET {b}1 x | GET {a}1 | MULTI | GET {b}1 | EXEC | READWRITE | GET {b}1
R READONLY | RESET | GET {b}1 | CLUSTER SETSLOT 1 STABLE | CLUSTER FORGET <A> | CLUSTER FAILOVER x | FLUSHALL
A CLUSTER KEYSLOT {b} | CLUSTER COUNTKEYSINSLOT 3300 | CLUSTER GETKEYSINSLOT 3300 9 | CLUSTER GETKEYSINSLOT 3300 0
A CLUSTER COUNTKEYSINSLOT 16384 | CLUSTER COUNTKEYSINSLOT x | CLUSTER GETKEYSINSLOT 1 -1 | CLUSTER | CLUSTER NOPE
A CLUSTER ADDSLOTS 1 | CLUSTER ADDSLOTS x | CLUSTER DELSLOTS 1 1 | CLUSTER DELSLOTS 1 16384 | CLUSTER ADDSLOTSRANGE 1 2 3
A CLUSTER DELSLOTSRANGE 5 4 | CLUSTER DELSLOTSRANGE 1 5 5 6 | CLUSTER FLUSHSLOTS | CLUSTER RESET | CLUSTER RESET x
A CLUSTER FORGET x | CLUSTER FORGET <A> | CLUSTER REPLICATE <A> | CLUSTER REPLICATE <R> | CLUSTER REPLICATE <B>
A CLUSTER FAILOVER | CLUSTER SET-CONFIG-EPOCH 5 | CLUSTER SET-CONFIG-EPOCH -1 | CLUSTER SAVECONFIG | CLUSTER MYID
A CLUSTER MEET nowhere 1 | CLUSTER MEET 127.0.0.1 0 | CLUSTER MEET 127.0.0.1 1 2 3 | CLUSTER REPLICAS <R> | CLUSTER SLAVES <B>
A CLUSTER COUNT-FAILURE-REPORTS <B> | CLUSTER COUNT-FAILURE-REPORTS x | CLUSTER SETSLOT 1 x | CLUSTER SETSLOT 1 NODE x
A CLUSTER SETSLOT 1 IMPORTING <B> | CLUSTER SETSLOT 9000 MIGRATING <B> | CLUSTER SETSLOT 1 MIGRATING <R> | CLUSTER SETSLOT 1 MIGRATING x
A MSET {b}2 v {b}3 v | CLUSTER SETSLOT 3300 MIGRATING <B> | CLUSTER SETSLOT 3300 NODE <B>
B CLUSTER SETSLOT 3300 IMPORTING <A>
A MIGRATE 127.0.0.1 <portB> {b}2 0 5000 | MIGRATE 127.0.0.1 <portB> {b}9 0 5000 | GET {b}1 | GET {b}2 | SET {b}9 v
A MGET {b}1 {b}3 | MGET {b}1 {b}2 | MGET {b}2 {b}9 | MULTI | GET {b}1 | DEL {b}3 | GET {b}3 | EXEC | SET {b}3 v
B GET {b}2 | ASKING | GET {b}2 | GET {b}2 | ASKING | PING | GET {b}2 | ASKING | MGET {b}2 {b}1 | ASKING | MGET {b}9 {b}9
B ASKING | MULTI | GET {b}2 | GET {b}2 | EXEC | GET {b}2 | ASKING | MULTI | GET {b}2 | GET {b}1 | EXEC
B ASKING | EVAL return(redis.call('GET',KEYS[1])) 1 {b}2
A MIGRATE 127.0.0.1 <portB> {b}1 0 5000
`;

async function build(t, kind): Promise<Node[]> {
  const nodes = await Promise.all([0, 1, 2].map(() => startNode(t, kind, ["--cluster-node-timeout", 5000])));
  const [a, b, r] = nodes;
  for (const [index, { client }] of nodes.entries()) await client.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
  await a.client.call("CLUSTER", "ADDSLOTSRANGE", 0, 8191);
  await b.client.call("CLUSTER", "ADDSLOTSRANGE", 8192, 16383);
  for (const [from, to] of [
    [a, b],
    [a, r],
    [b, r],
  ])
    await from.client.call("CLUSTER", "MEET", "127.0.0.1", to.server.port);
  await agreed(nodes);
  await r.client.call("CLUSTER", "REPLICATE", a.id);
  await synced(r);
  await agreed(nodes);
  return nodes;
}

async function play(nodes: Node[]): Promise<string[]> {
  const [a, b, r] = nodes;
  const names = nodes.flatMap(({ id, server }, index) => [
    [`<${"ABR"[index]}>`, id],
    [`<port${"ABR"[index]}>`, String(server.port)],
  ]);
  const transcript: string[] = [];
  const note = (text: string) =>
    transcript.push(names.reduce((all, [name, value]) => all.replaceAll(value, name), text));
  for (const line of SCENARIO.trim().split("\n")) {
    for (const command of line.slice(2).split(" | ")) {
      const words = names.reduce((all, [name, value]) => all.replaceAll(name, value), command).split(" ");
      note(`${line[0]} ${command}: ${await nodes["ABR".indexOf(line[0])].client.raw(...words)}`);
    }
  }

  // Those who wait in a slot are sent after it, and its subscribers are let go.
  const [waiter, subscriber, replicaSubscriber] = await Promise.all([a, a, r].map(({ server }) => server.connect()));
  await a.client.call("CLUSTER", "SETSLOT", 3300, "STABLE");
  waiter.send("BLPOP", "{b}list", 0);
  for (const each of [subscriber, replicaSubscriber]) note(await each.raw("SSUBSCRIBE", "{b}c"));
  await a.client.call("SPUBLISH", "{b}c", "m");
  for (const each of [subscriber, replicaSubscriber]) note(await each.readRaw());
  await eventually(async () => (await info(a.client, "clients")).blocked_clients === "1");
  await a.client.call("SET", "{b}left", "behind");
  await b.client.call("CLUSTER", "SETSLOT", 3300, "NODE", b.id);
  await b.client.call("CLUSTER", "BUMPEPOCH");
  for (const each of [waiter, subscriber]) note(await each.readRaw());
  await agreed(nodes);
  // Redis 7.0 leaves the keys of a lost slot on its replicas.
  const isMerzdb = "merzdb_version" in (await info(a.client, "server"));
  for (const { client } of isMerzdb ? [a, r] : [a]) await eventually(async () => (await client.call("DBSIZE")) === 0);

  await eventually(async () => (await b.client.raw("CLUSTER", "SLOTS")).includes(r.id));
  for (const type of ["ip", "hostname", "unknown-endpoint"]) {
    await b.client.call("CONFIG", "SET", "cluster-preferred-endpoint-type", type);
    note(await b.client.raw("CLUSTER", "SLOTS"));
    note(await b.client.raw("GET", "c"));
  }
  const shards = (await b.client.call("CLUSTER", "SHARDS")) as unknown[];
  const described = shards.map((shard) =>
    JSON.stringify(shard)
      .replace(/offset",\d+/g, "")
      .replace(/"hostname","",/g, ""),
  );
  for (const shard of described.sort()) note(shard);

  await b.client.call("CLUSTER", "DELSLOTS", 16383);
  await eventually(async () => (await b.client.raw("CLUSTER", "INFO")).includes("state:fail"));
  for (const allowsReads of ["no", "yes"]) {
    await b.client.call("CONFIG", "SET", "cluster-allow-reads-when-down", allowsReads);
    for (const command of ["GET {b}1", "SET {b}1 v", "SPUBLISH {b}c m", "GET rosined", "PING"])
      note(await b.client.raw(...command.split(" ")));
  }
  note((await b.client.raw("CLUSTER", "INFO")).replace(/^\$\d+|cluster_current_epoch.*/gs, ""));
  for (const command of ["CLUSTER RESET", "DBSIZE", "CLUSTER SLOTS", "GET a", "CLUSTER MYID"])
    note(await r.client.raw(...command.split(" ")));
  return transcript;
}

test("routing and the CLUSTER commands answer as Redis does", async (t) => {
  const [expected, actual] = await Promise.all(["redis", "merzdb"].map(async (kind) => play(await build(t, kind))));
  assert.deepEqual(actual, expected);
});

test("a standalone server refuses the cluster's commands as Redis does", async (t) => {
  const servers = await Promise.all([startRedis(), startMerzdb()]);
  t.after(() => Promise.all(servers.map((server) => server.stop())));
  const [redis, merzdb] = await Promise.all(servers.map((server) => server.connect()));
  for (const words of [["CLUSTER", "INFO"], ["CLUSTER", "KEYSLOT", "a"], ["ASKING"], ["READONLY"], ["READWRITE"]]) {
    assert.equal(await merzdb.raw(...words), await redis.raw(...words));
  }
});

test("the cluster cases of the compatibility suite pass", async (t) => {
  const [a, b] = await build(t, "merzdb");
  const cases = ctsCases("cluster");
  assert.notEqual(cases.length, 0);
  for (const ctsCase of cases) {
    await t.test(ctsCase.name, async () => {
      const clients = await Promise.all([a, b].map(({ server }) => connect(server.port)));
      const ask = (client, command) => {
        client.send(...command);
        return client.read();
      };
      let current = 0;
      try {
        for (const client of clients) await client.call("FLUSHALL");
        await runCtsCase(ctsCase, async (command) => {
          // As a cluster client does, it sends what concerns scripts to every primary.
          if (/^(script|function)$/i.test(command[0])) await ask(clients[1 - current], command);
          const reply = await ask(clients[current], command);
          if (!(reply instanceof Error && reply.message.startsWith("MOVED"))) return reply;
          current = 1 - current;
          return ask(clients[current], command);
        });
      } finally {
        for (const client of clients) client.close();
      }
    });
  }
});
