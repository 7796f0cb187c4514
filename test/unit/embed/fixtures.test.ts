import assert from "node:assert/strict";
import { test } from "node:test";
import { Queue, Worker } from "bullmq";
import fc from "fast-check";
import { Redis } from "ioredis";
import { open } from "../../../src/index.ts";
import { folderWith } from "../../support/files.ts";

const HOUR_MS = 3_600_000;

async function opened(t, options?) {
  const db = await open(options);
  t.after(() => db.close());
  return db;
}

test("fixtures become the types that they look like, and a dump reads like them", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 5000 });
  const db = await opened(t, {
    data: {
      visits: 3,
      logo: Buffer.from([0xff, 0]),
      user: { name: "Adé", age: 36 },
      price: { $hash: { $usd: 1 } },
      queue: ["b", "a"],
      tags: new Set(["y", "x"]),
      none: [],
      scores: { $zset: { ada: 2.5, bob: -Infinity } },
      events: { $stream: [{ kind: "login" }] },
      document: { $json: { a: [1, null] } },
      points: { $vectorset: { p: { vector: [1, 0], attributes: '{"a":1}' } } },
      session: { $string: "ada", $ttl: 60 },
      warmth: { $timeseries: { 1000: 0.25 } },
    },
  });
  assert.deepEqual(await db.call("ZRANGE", "scores", 0, -1, "WITHSCORES"), ["bob", "-inf", "ada", "2.5"]);
  assert.deepEqual([await db.call("SISMEMBER", "tags", "x"), await db.call("TTL", "session")], [1, 60]);
  const expected = {
    document: { $json: { a: [1, null] } },
    events: { $stream: [{ kind: "login" }] },
    logo: Buffer.from([0xff, 0]),
    points: { $vectorset: { p: { attributes: '{"a":1}', vector: [1, 0] } } },
    price: { $hash: { $usd: "1" } },
    queue: ["b", "a"],
    scores: { $zset: { bob: -Infinity, ada: 2.5 } },
    session: "ada",
    tags: { $set: ["x", "y"] },
    user: { age: "36", name: "Adé" },
    visits: "3",
    warmth: { $timeseries: { 1000: 0.25 } },
  };
  assert.deepEqual(await db.dump(), expected);
  assert.equal(JSON.stringify(await db.dump()), JSON.stringify(expected));
  assert.deepEqual(await db.dump({ match: "[es][ve]*", times: true }), {
    events: { $stream: { "5000-0": { kind: "login" } } },
    session: { $string: "ada", $ttl: 60 },
  });
  assert.deepEqual(await db.dump({ db: 1 }), {});
});

test("a type with no readable form, and an empty stream, survive a dump", async (t) => {
  const db = await opened(t);
  await db.call("BF.ADD", "seen", "a");
  await db.call("XGROUP", "CREATE", "events", "group", "$", "MKSTREAM");
  const copy = await opened(t, { data: await db.dump() });
  assert.deepEqual([await copy.call("BF.EXISTS", "seen", "a"), await copy.call("TYPE", "events")], [1, "stream"]);
  assert.deepEqual(await copy.dump(), await db.dump());
});

test("any dump opens as the same data, and reads the same under another hash key", async (t) => {
  const [first, second] = [await opened(t, { seed: 1 }), await opened(t, { seed: 2 })];
  const name = fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("__proto__", "$ttl", "1"));
  const scalar = fc.oneof(name, fc.integer(), fc.uint8Array());
  const value = fc.oneof(
    scalar,
    fc.array(scalar),
    fc.record({ $set: fc.array(scalar) }),
    fc.record({ $hash: fc.dictionary(name, scalar) }),
    fc.record({ $zset: fc.dictionary(name, fc.double({ noNaN: true })) }),
  );
  const roundTrip = fc.asyncProperty(fc.dictionary(name, value), async (data) => {
    await first.reset({ data });
    await second.reset({ data: await first.dump() });
    assert.equal(JSON.stringify(await second.dump()), JSON.stringify(await first.dump()));
    assert.equal(Object.keys(await second.dump()).length, await first.call("DBSIZE"));
  });
  await fc.assert(roundTrip, { seed: 1, numRuns: 100 });
});

test("reset goes back to the fixtures, with the clients still connected", async (t) => {
  const db = await opened(t, { data: { n: 1 }, config: { requirepass: "secret" } });
  const redis = new Redis({ ...db.ioredisOptions(), password: "secret", db: 2 });
  const [id, sha] = [await redis.client("ID"), await redis.script("LOAD", "return 7"), await redis.set("k", "v")];
  await db.advance(HOUR_MS);
  const [fault, recording] = [db.faults.failNext("*"), db.record()];
  await db.reset();
  assert.deepEqual([await db.dump(), await redis.get("k"), fault.isActive], [{ n: "1" }, null, false]);
  assert.deepEqual([await redis.client("ID"), await redis.evalsha(sha, 0), recording.commands], [id, 7, []]);
  assert.ok(Number((await redis.time())[0]) * 1000 <= Date.now());
  await db.reset({ data: { other: 2 } });
  assert.deepEqual(await db.dump(), { other: "2" });
});

test("bad fixtures name their key, and stored data is never replaced", async (t) => {
  const db = await opened(t, { data: { kept: 1 } });
  for (const [value, message] of [
    [null, /not null/],
    [{ address: { city: "x" } }, /not object/],
    [new Map(), /not map/],
    [{ $zste: {} }, /exactly one of/],
    [{ $string: "v", $ttl: 0 }, /above 0/],
  ]) {
    await assert.rejects(
      db.reset({ data: { bad: value } }),
      ({ message: text }) => /^data\["bad"\]: /.test(text) && message.test(text),
    );
  }
  await assert.rejects(db.reset({ kept: 2 }), /no option 'kept'/);
  await assert.rejects(db.dump({ ttl: true }), /no option 'ttl'/);
  assert.deepEqual(await db.dump(), { kept: "1" });
  await assert.rejects(open({ data: { z: { $zset: { a: "x" } } } }), /data\["z"\]: ERR value is not a valid float/);

  const dir = folderWith()();
  await assert.rejects(open({ dir, data: {} }), /only without 'dir'/);
  const stored = await open({ dir });
  await assert.rejects(stored.reset(), /does not wipe/);
  await stored.close();
});

test("advancing the date runs a BullMQ job that was delayed by an hour", async (t) => {
  const RealDate = Date;
  const db = await open();
  const connection = new Redis(await db.listen(), { maxRetriesPerRequest: null });
  const queue = new Queue("mail", { connection });
  const worker = new Worker("mail", async () => "sent", { connection });
  t.after(async () => {
    await Promise.all([worker.close(), queue.close()]);
    connection.disconnect();
    await db.close();
    assert.equal(Date, RealDate);
  });
  const completed = new Promise((resolve) => worker.once("completed", resolve));
  const job = await queue.add("reminder", {}, { delay: HOUR_MS });
  await db.advance(HOUR_MS / 2, { date: true });
  assert.equal(await job.getState(), "delayed");
  await db.advance(HOUR_MS / 2, { date: true });
  assert.equal((await completed).returnvalue, "sent");
  assert.ok(new Date() instanceof RealDate && new Date() > new RealDate(RealDate.now() + HOUR_MS / 2));
  assert.deepEqual([new Date(0), Date.UTC(1970)], [new RealDate(0), 0]);
});
