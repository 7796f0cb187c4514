import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { open } from "../../../src/index.ts";
import { eventually } from "../../support/eventually.ts";

const ignore = () => {};

async function ioredis(t, ...options) {
  const redis = new Redis(...options).on("error", ignore);
  t.after(() => redis.disconnect());
  await redis.ping();
  return (...words) => redis.call(...words);
}

async function nodeRedis(t, options) {
  const client = await createClient({ ...options, disableOfflineQueue: true })
    .on("error", ignore)
    .connect();
  t.after(() => client.isOpen && client.destroy());
  return (...words) => client.sendCommand(words.map(String));
}

/** None of them sends a command a second time. */
const IMPATIENT = { maxRetriesPerRequest: 0 };
const KINDS = {
  call: async (_t, db) => db.call,
  connect: async (_t, db) => db.connect().call,
  "ioredis without a socket": async (t, db) => ioredis(t, { ...db.ioredisOptions(), ...IMPATIENT }),
  "ioredis over TCP": async (t, db) => ioredis(t, await db.listen(), IMPATIENT),
  "node-redis over its socket": async (t, db) => nodeRedis(t, await db.nodeRedisOptions()),
  "node-redis over TCP": async (t, db) => nodeRedis(t, { url: await db.listen() }),
};

async function opened(t, options?) {
  const db = await open(options);
  t.after(() => db.close());
  return db;
}

const recovered = (call) => eventually(async () => (await call("PING").catch(ignore)) === "PONG");

for (const [kind, connect] of Object.entries(KINDS)) {
  describe(kind, () => {
    test("recovers from an outage", async (t) => {
      const db = await opened(t);
      const call = await connect(t, db);
      await call("SET", "k", "kept");
      const blocked = assert.rejects(call("BLPOP", "list", 0));
      const outage = db.faults.outage();
      await blocked;
      await assert.rejects(call("SET", "k", "lost"));
      await assert.rejects(call("SET", "k", "lost"));
      outage.end();
      await recovered(call);
      assert.equal(await call("GET", "k"), "kept");
    });

    test("waits for its replies, in order", async (t) => {
      const db = await opened(t);
      const call = await connect(t, db);
      const latency = db.faults.latency(3_600_000);
      const replies = [];
      const first = call("INCR", "n").then((n) => replies.push(n));
      await eventually(async () => (await db.dump()).n === "1");
      latency.end();
      assert.deepEqual(replies, []);
      await Promise.all([first, db.advance(3_600_000), call("INCR", "n").then((n) => replies.push(n))]);
      assert.deepEqual(replies, [1, 2]);
    });

    test("gets the chosen error once", async (t) => {
      const db = await opened(t);
      const call = await connect(t, db);
      const fault = db.faults.failNext("set session:*", "OOM no room für it");
      assert.equal(await call("SET", "other", "v"), "OK");
      assert.ok(fault.isActive);
      await assert.rejects(call("SET", "session:1", "v"), { message: "OOM no room für it" });
      assert.deepEqual([fault.isActive, await call("GET", "session:1")], [false, null]);
      assert.equal(await call("SET", "session:1", "v"), "OK");
    });

    test("loses the reply of a write that is applied", async (t) => {
      const db = await opened(t);
      const call = await connect(t, db);
      db.faults.loseNextReply("INCRBY");
      const [before, lost] = await Promise.allSettled([call("SET", "n", 1), call("INCRBY", "n", 10)]);
      assert.deepEqual([before.value, lost.status], ["OK", "rejected"]);
      await recovered(call);
      assert.equal(await call("GET", "n"), "11");
    });
  });
}

test("ioredis, as it comes, repeats a write whose reply was lost", async (t) => {
  const db = await opened(t);
  const call = await ioredis(t, db.ioredisOptions());
  db.faults.loseNextReply("INCR");
  assert.equal(await call("INCR", "n"), 2);
});

test("a connection comes back as its user, in its database, unless it was closed", async (t) => {
  const db = await opened(t, { config: { requirepass: "secret" } });
  const [stranger, closed] = [db.connect(), db.connect()];
  await Promise.all([db.call("AUTH", "secret"), db.call("SELECT", 3), db.call("SET", "k", "v")]);
  const outage = db.faults.outage();
  const late = db.connect();
  await assert.rejects(db.call("PING"), { code: "ECONNRESET" });
  closed.close();
  outage.end();
  assert.equal(await db.call("GET", "k"), "v");
  await assert.rejects(stranger.call("GET", "k"), /NOAUTH/);
  await assert.rejects(late.call("GET", "k"), /NOAUTH/);
  await assert.rejects(closed.call("PING"), /is closed/);
});

test("latency passes by itself, and delays messages too", async (t) => {
  const db = await opened(t);
  let hear = (_atMs) => {};
  const heard = new Promise((resolve) => (hear = resolve));
  await db.subscribe("news", () => hear(performance.now()));
  db.faults.latency(30);
  const startMs = performance.now();
  await db.call("PUBLISH", "news", "x");
  assert.ok((await heard) - startMs >= 29);
});

test("faults reach into transactions, scripts and blocked commands", async (t) => {
  const db = await opened(t);
  const transaction = () =>
    Promise.allSettled([db.call("MULTI"), db.call("INCR", "a"), db.call("INCR", "b"), db.call("EXEC")]);
  db.faults.failNext("INCR b");
  assert.match((await transaction())[3].reason.message, /^EXECABORT/);
  db.faults.loseNextReply(/^INCR a$/g);
  assert.equal((await transaction())[3].reason.code, "ECONNRESET");
  assert.deepEqual(await db.dump(), { a: "1", b: "1" });

  const script = () => db.call("EVAL", "redis.call('INCR', 'a') return redis.call('INCR', 'b')", 0);
  db.faults.failNext("* b", "BUSY now");
  await assert.rejects(script(), /BUSY now/);
  db.faults.loseNextReply("INCR a");
  await assert.rejects(script(), { code: "ECONNRESET" });
  assert.deepEqual(await db.dump(), { a: "3", b: "2" });

  const fault = db.faults.loseNextReply("BLPOP");
  await assert.rejects(db.call("BLPOP", "a", 0), /WRONGTYPE/);
  const popped = assert.rejects(db.connect().call("BLPOP", "jobs", 0), { code: "ECONNRESET" });
  assert.ok(fault.isActive);
  await db.call("RPUSH", "jobs", "gone");
  await popped;
  assert.equal(await db.call("LLEN", "jobs"), 0);
});

test("a fault that could never strike is refused", async (t) => {
  const { faults } = await opened(t);
  assert.throws(() => faults.failNext("GTE"), /No command is named like "GTE"/);
  assert.throws(() => faults.loseNextReply(""), /Expected a command/);
  assert.throws(() => faults.failNext("GET", "two\r\nlines"), /one line/);
  assert.throws(() => faults.latency(-1), RangeError);
});

test("a recording has what clients ran, once each, and not their handshakes", async (t) => {
  const db = await opened(t);
  const [all, some] = [db.record(), db.record("client setname")];
  const call = await ioredis(t, { ...db.ioredisOptions(), connectionName: "app" });
  const popped = call("blpop", "jobs", 0);
  await Promise.all([db.call("MULTI"), db.call("RPUSH", "jobs", "é"), db.call("EXEC"), popped]);
  await db.call("EVAL", "return redis.call('GET', 'k')", 0);
  await db.dump();
  all.stop();
  await db.call("PING");
  assert.deepEqual(
    all.commands.map((words) => words.join(" ")),
    ["PING", "BLPOP jobs 0", "MULTI", "RPUSH jobs é", "EXEC", "EVAL return redis.call('GET', 'k') 0"],
  );
  assert.deepEqual(some.commands, [["CLIENT", "SETNAME", "app"]]);
});
