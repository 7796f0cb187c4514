import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { Server } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { createClient, WatchError } from "redis";
import { open } from "../../../src/index.ts";
import { Lock, OptimisticUpdater } from "../../../src/recipes/index.ts";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { folderWith } from "../../support/files.ts";

const UNKNOWN = { code: "MERZDB_OUTCOME_UNKNOWN" };

/** The first is the owner. `cleanUps` run before they close. */
async function openMany(t, count, { config = {}, under = ".", log } = {}) {
  const openers = [];
  const cleanUps: (() => unknown)[] = [];
  t.after(async () => {
    for (const cleanUp of cleanUps) await cleanUp();
    for (const db of openers.reverse()) await db.close();
  });
  const dir = join(folderWith()(), under);
  while (openers.length < count) openers.push(await open({ dir, shared: true, config, log }));
  const ioredis = (db, options = {}) => {
    const redis = new Redis({ ...db.ioredisOptions(), ...options });
    cleanUps.push(() => redis.disconnect());
    return redis;
  };
  return { dir, openers, cleanUps, ioredis };
}

const isBlocked = (db, count) => async () => (await db.call("INFO", "clients")).includes(`blocked_clients:${count}\r`);

test("of openers that start together one owns the folder, and all see the same data", async () => {
  const dir = join(folderWith()(), "new");
  const openers = await Promise.all(Array.from({ length: 6 }, () => open({ dir, shared: true })));
  assert.equal(openers.filter((db) => db.isOwner).length, 1);
  const counts = await Promise.all(openers.map((db) => db.call("INCR", "n")));
  assert.deepEqual(counts.sort(), [1, 2, 3, 4, 5, 6]);
  const sockets = () => readdirSync(dir).filter((name) => statSync(join(dir, name)).isSocket());
  for (const name of sockets()) assert.equal(statSync(join(dir, name)).mode & 0o777, 0o600);
  assert.ok(readdirSync(dir).includes(".gitignore"));
  await Promise.all(openers.map((db) => db.close()));
  assert.deepEqual(sockets(), []);
  await assert.rejects(openers[0].call("PING"), /closed/);
});

test("an attached opener converts arguments and replies as the owner does", async (t) => {
  const { openers } = await openMany(t, 2);
  const large = Buffer.alloc(3 << 20, "\r\n\xff", "latin1");
  for (const db of openers) {
    await db.call("FLUSHALL");
    await db.call("MSET", "text", "é😀", "large", large, "n", 2n ** 60n);
    assert.deepEqual(await db.call("MGET", "text", "none"), ["é😀", null]);
    assert.ok(large.equals(await db.callBuffer("GET", "large")));
    assert.equal(await db.call("INCR", "n"), 2n ** 60n + 1n);
    await assert.rejects(db.call("INCR", "text"), { name: "CommandError" });
    await assert.rejects(db.call("SET", "a", undefined), TypeError);
    await assert.rejects(db.call("SUBSCRIBE", "news"), /client library/);
    const counts = await Promise.all(Array.from({ length: 5000 }, () => db.call("INCR", "count")));
    assert.ok(counts.every((count, index) => count === index + 1));
  }
});

test("a mistake in the options fails at once, also for an opener that would only attach", async (t) => {
  const { dir } = await openMany(t, 1);
  await assert.rejects(open({ shared: true }), /needs a 'dir'/);
  await assert.rejects(open({ dir, shared: "yes" }), /true or false/);
  await assert.rejects(open({ dir, shared: true, config: { maxmemory: "lots" } }), /maxmemory/);
});

test("folders with a long path are shared, and another dbfilename is other data", async (t) => {
  const { dir, openers } = await openMany(t, 2, { under: "long".repeat(40) });
  await openers[1].call("SET", "a", 1);
  const other = await open({ dir, shared: true, config: { dbfilename: "other.rdb" } });
  assert.deepEqual([other.isOwner, await other.call("GET", "a")], [true, null]);
  await other.close();
  await openers[0].close();
  assert.equal(await openers[1].call("GET", "a"), "1");
});

test("calls that are made while the owner closes run once, in order, and none rejects", async (t) => {
  const { openers, ioredis } = await openMany(t, 3);
  const [first, , last] = openers;
  const redis = ioredis(last);
  await Promise.all([redis.ping(), last.call("PING")]);
  let isClosed = false;
  const closing = first.close().then(() => (isClosed = true));
  const [own, viaRedis] = [[], []] as Promise<number>[][];
  while (!isClosed || own.length < 100) {
    own.push(last.call("INCR", "own"));
    viaRedis.push(redis.incr("ioredis"));
    await new Promise(setImmediate);
  }
  await closing;
  const expected = own.map((_, index) => index + 1);
  assert.deepEqual([await Promise.all(own), await Promise.all(viaRedis)], [expected, expected]);
});

test("a connection keeps its login, database and name under the next owner", async (t) => {
  const { openers } = await openMany(t, 3, { config: { requirepass: "secret" } });
  for (const db of openers.slice(1)) {
    await assert.rejects(db.call("GET", "a"), /NOAUTH/);
    await db.call("HELLO", 3, "AUTH", "default", "secret", "SETNAME", "mine");
    await Promise.all([db.call("MULTI"), db.call("PING"), db.call("SELECT", 3), db.call("EXEC")]);
    await assert.rejects(db.call("SELECT", 99));
  }
  await openers[0].close();
  for (const db of openers.slice(1)) assert.match(await db.call("CLIENT", "INFO"), /name=mine .* db=3 .* resp=3/);
});

test("no call runs as another user when the next owner refuses the login", async (t) => {
  const [owner, db] = (await openMany(t, 2)).openers;
  await db.call("ACL", "SETUSER", "reader", "on", ">secret", "~*", "+get");
  await db.call("AUTH", "reader", "secret");
  await owner.close();
  await assert.rejects(db.call("SET", "a", 1), /WRONGPASS/);
  await db.call("AUTH", "default", "any");
  assert.equal(await db.call("GET", "a"), null);
});

test("a transaction or a watch does not outlast its owner, and nothing of it runs", async (t) => {
  const [owner, db] = (await openMany(t, 2)).openers;
  const [queuing, watching] = [db.connect(), db.connect()];
  await Promise.all([queuing.call("MULTI"), queuing.call("SET", "a", 1), watching.call("WATCH", "b")]);
  await owner.close();
  await eventually(() => db.isOwner);
  assert.equal(await queuing.call("SET", "b", 1), "QUEUED");
  await assert.rejects(queuing.call("EXEC"), /EXECABORT/);
  const update = () => Promise.all([watching.call("MULTI"), watching.call("INCR", "c"), watching.call("EXEC")]);
  assert.equal((await update())[2], null);
  assert.equal(await db.call("DBSIZE"), 0);
  assert.deepEqual((await update())[2], [1]);
});

for (const protocol of [2, 3]) {
  test(`a command without a reply rejects and is not sent again, and subscriptions return, in RESP${protocol}`, async (t) => {
    const { openers, ioredis, cleanUps } = await openMany(t, 2);
    const [owner, db] = openers;
    const [redis, subscriber] = [ioredis(db, { protocol }), ioredis(db, { protocol })];
    const client = createClient({ ...(await db.nodeRedisOptions()), RESP: protocol }).on("error", () => {});
    cleanUps.push(() => client.destroy());
    await client.connect();
    await Promise.all([redis.ping(), subscriber.ping()]);
    await subscriber.subscribe("a", "b");
    await redis.subscribe("a", "b");
    await Promise.all([once(redis, "message"), db.call("PUBLISH", "a", "first")]);
    await redis.unsubscribe();
    const lost = Promise.all([
      assert.rejects(db.connect().call("BLPOP", "list", 0), UNKNOWN),
      assert.rejects(redis.blpop("list", 0), /MERZDB_OUTCOME_UNKNOWN/),
      assert.rejects(redis.incr("n"), /MERZDB_OUTCOME_UNKNOWN/),
      assert.rejects(client.blPop("list", 0)),
    ]);
    await eventually(isBlocked(owner, 3));
    await owner.close();
    await lost;
    assert.deepEqual([await redis.incr("n"), await client.incr("n")], [1, 2]);
    await eventually(async () => (await db.call("PUBSUB", "NUMSUB", "b"))[1] === 1);
    const [heard] = await Promise.all([once(subscriber, "message"), db.call("PUBLISH", "b", "second")]);
    assert.deepEqual(heard, ["b", "second"]);
  });
}

test("BullMQ and the recipes go on under the next owner", async (t) => {
  const { openers, ioredis, cleanUps } = await openMany(t, 3);
  const [owner, a, b] = openers;
  const done: string[] = [];
  const connection = new Redis({ ...a.ioredisOptions(), maxRetriesPerRequest: null });
  const worker = new Worker("jobs", async ({ name }) => done.push(name), { connection }).on("error", () => {});
  cleanUps.push(() => worker.close().then(() => connection.disconnect()));
  const queue = new Queue("jobs", { connection: ioredis(b) });
  const add = (db) =>
    new OptimisticUpdater(db).update(["n"], async (tx) => tx.write("SET", "n", Number(await tx.read("GET", "n")) + 1));
  const work = async (name) => {
    await queue.add(name, {});
    await Promise.all([a, b].map((db) => new Lock(db, "lock").run(() => add(db))));
    await eventually(async () => (await queue.getJobs("completed")).some((job) => job.name === name), 60_000);
  };
  await work("before");
  await owner.close();
  await work("after");
  assert.deepEqual([done, await a.call("GET", "n")], [["before", "after"], "4"]);
});

test("any opener can back up and listen, and the port moves to the next owner", async (t) => {
  const { dir, openers } = await openMany(t, 3);
  const [owner, a, b] = openers;
  await a.call("SET", "a", 1);
  await a.backup(join(dir, "copy", "dump.rdb"));
  const copy = await open({ dir: join(dir, "copy") });
  assert.equal(await copy.call("GET", "a"), "1");
  await copy.close();
  await assert.rejects(a.backup(join(dir, "dump.rdb")), /database's own/);
  const url = await a.listen();
  const port = Number(new URL(url).port);
  assert.equal(await b.listen({ port }), url);
  await owner.close();
  const client = await eventually(() => connect(port));
  assert.equal((await client.pipeline([["GET", "a"]]))[0].raw, "$1\r\n1\r\n");
  client.close();
});

test("a takeover that fails rejects the calls with its reason, and is tried again", async (t) => {
  const warnings: string[] = [];
  const { dir, openers } = await openMany(t, 2, { log: (_, message) => warnings.push(message) });
  const [owner, db] = openers;
  await db.call("SET", "a", 1);
  const foreignDump = join(dir, "dump.rdb");
  writeFileSync(foreignDump, "not a dump");
  await owner.close();
  await assert.rejects(db.call("GET", "a"), /dump\.rdb/);
  await eventually(() => warnings.some((message) => message.startsWith("Cannot take over")));
  rmSync(foreignDump);
  assert.equal(await db.call("GET", "a"), "1");
});

test("an EXEC that a failed takeover rejects still ends its transaction", async (t) => {
  const { dir, openers } = await openMany(t, 2, { log() {} });
  const [owner, db] = openers;
  await db.call("SET", "a", 1);
  await db.call("MULTI");
  await db.call("INCR", "a");
  const foreignDump = join(dir, "dump.rdb");
  writeFileSync(foreignDump, "not a dump");
  await owner.close();
  await eventually(() => assert.rejects(db.call("PING"), /dump\.rdb/));
  await assert.rejects(db.call("EXEC"), /dump\.rdb/);
  rmSync(foreignDump);
  assert.equal(await db.call("INCR", "a"), 2);
});

test("SHUTDOWN closes the owner, and another takes over", async (t) => {
  const [owner, db] = (await openMany(t, 2)).openers;
  await db.call("SET", "a", 1);
  await assert.rejects(db.call("SHUTDOWN"), UNKNOWN);
  assert.equal(await db.call("GET", "a"), "1");
  assert.deepEqual([owner.isOwner, db.isOwner], [false, true]);
});

test("a subscription hears every opener, as its opener's user, under each owner", async (t) => {
  const { openers } = await openMany(t, 3, { config: { requirepass: "secret" } });
  const [owner, a, b] = openers;
  const heard: string[] = [];
  const listener = (name) => (message, channel) => heard.push(`${name} ${channel} ${message}`);
  await assert.rejects(a.subscribe("news", listener("refused")), /NOAUTH/);
  for (const db of openers) await db.call("AUTH", "secret");
  const subscription = await a.subscribe(["other", "news"], listener("a"));
  await b.psubscribe("n*", listener("b"));
  assert.equal(await owner.call("PUBLISH", "news", "é"), 2);
  await eventually(() => assert.deepEqual(heard.sort(), ["a news é", "b news é"]));
  await owner.close();
  await eventually(async () => (await a.call("PUBLISH", "news", "again")) === 2);
  await eventually(() => heard.includes("a news again") && heard.includes("b news again"));
  subscription.close();
  await eventually(async () => (await a.call("PUBLISH", "other", "unheard")) === 0);
});

for (const protocol of [2, 3]) {
  test(`a library's transaction does not run after its WATCH has ended with the owner, in RESP${protocol}`, async (t) => {
    const { openers, ioredis, cleanUps } = await openMany(t, 3);
    const [owner, a, b] = openers;
    const clients = [a, b].map((db) => ioredis(db, { protocol }));
    const client = createClient({ ...(await a.nodeRedisOptions()), RESP: protocol }).on("error", () => {});
    cleanUps.push(() => client.destroy());
    await client.connect();
    await Promise.all([client, ...clients].map((each) => each.watch("n")));
    const reconnected = [client, ...clients].map((each) => new Promise((resolve) => each.once("ready", resolve)));
    await Promise.all([owner.close(), ...reconnected]);
    await assert.rejects(client.multi().incr("n").exec(), WatchError);
    for (const redis of clients) assert.equal(await redis.multi().incr("n").exec(), null);
    assert.deepEqual(await clients[0].multi().incr("n").exec(), [[null, 1]]);
  });
}

test("a folder whose file system has no sockets is shared", async (t) => {
  const { listen } = Server.prototype;
  t.mock.method(Server.prototype, "listen", function (options) {
    if (options.path.includes("/socketless/")) throw Object.assign(new Error("no sockets"), { code: "EOPNOTSUPP" });
    return listen.call(this, options);
  });
  const [owner, db] = (await openMany(t, 2, { under: "socketless" })).openers;
  await db.call("SET", "a", 1);
  await owner.close();
  assert.equal(await db.call("GET", "a"), "1");
});
