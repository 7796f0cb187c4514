import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Redis } from "ioredis";
import { createClient } from "redis";
import manifest from "../../../package.json" with { type: "json" };
import { CommandError, open } from "../../../src/index.ts";

test("call converts arguments and replies", async () => {
  await using db = await open();
  const long = "é".repeat(100);
  assert.equal(await db.call("MSET", "é", long, "n", 2n ** 63n - 2n, "b", new Uint8Array([0, 255])), "OK");
  assert.deepEqual(await db.call("MGET", "é", "missing"), [long, null]);
  assert.equal(await db.call("INCR", "n"), 2n ** 63n - 1n);
  assert.equal(await db.call("STRLEN", "é"), 200);
  assert.deepEqual(await db.callBuffer("GET", "b"), Buffer.from([0, 255]));
  assert.match(await db.call("INFO", "server"), new RegExp(`merzdb_version:${manifest.version}\r\n`));
});

test("errors reject, and leave the connection usable", async () => {
  await using db = await open();
  await assert.rejects(db.call("GET"), new CommandError("ERR wrong number of arguments for 'get' command"));
  await assert.rejects(db.call("SET", "k", undefined), /not undefined/);
  await assert.rejects(db.call(), /needs a command/);
  await assert.rejects(db.call("subscribe", "news"), /needs a client library/);
  await assert.rejects(db.call("CLIENT", "REPLY", "OFF"), /needs a client library/);
  const replies = await Promise.all([
    db.call("MULTI"),
    db.call("SET", "k", "v"),
    db.call("INCR", "k"),
    db.call("EXEC"),
  ]);
  assert.deepEqual(replies[3], ["OK", new CommandError("ERR value is not an integer or out of range")]);
});

test("a reply that cannot become a string rejects only its own call", async (t) => {
  await using db = await open();
  await db.call("MSET", "long", "x".repeat(1000), "short", "y");
  // Stands in for a value of 512 MB, which is past V8's longest string.
  const toText = Buffer.prototype.toString;
  t.mock.method(Buffer.prototype, "toString", function (encoding, start, end) {
    if (end - start === 1000) throw new Error("Cannot create a string");
    return toText.call(this, encoding, start, end);
  });
  const [failed, next] = [db.call("MGET", "long", "short"), db.call("STRLEN", "long")];
  await assert.rejects(failed, /Cannot create a string/);
  assert.equal(await next, 1000);
});

test("node-redis's private socket counts as a local connection", async () => {
  await using db = await open({ config: { "enable-debug-command": "local" } });
  const client = await createClient(await db.nodeRedisOptions()).connect();
  const reply = await client.sendCommand(["DEBUG", "SET-ACTIVE-EXPIRE", "1"]).catch((error) => error);
  client.destroy();
  assert.equal(reply, "OK");
});

test("the log's listener may call the instance", async () => {
  const log = (_level, message) => message === "hello" && void db.call("RPUSH", "order", "listener");
  await using db = await open({ log });
  const script = "redis.log(redis.LOG_NOTICE, 'hello') return redis.call('RPUSH', 'order', ARGV[1])";
  assert.equal(await db.call("EVAL", script, 0, "script"), 1);
  assert.deepEqual(await db.call("LRANGE", "order", 0, -1), ["script", "listener"]);
});

test("a mistaken option is refused", async () => {
  await assert.rejects(open({ directory: "data" }), /no option 'directory'/);
  await assert.rejects(open("data"), /takes options/);
  await assert.rejects(open({ config: { databases: "many" } }), /'databases'/);
});

test("closing rejects waiting and later calls", async () => {
  const db = await open();
  const waiting = assert.rejects(db.connect().call("BLPOP", "list", 0), /closed/);
  const answered = db.call("PING");
  await db.close();
  await waiting;
  assert.equal(await answered, "PONG");
  await assert.rejects(db.call("PING"), /closed/);
  await assert.rejects(db.listen(), /closed/);
});

test("a loop of calls lets timers run, also once Date is frozen", async (t) => {
  await using db = await open();
  const redis = new Redis(db.ioredisOptions());
  const pings = [() => db.call("PING"), () => redis.ping()];
  for (const [round, ping] of [...pings, ...pings].entries()) {
    if (round === pings.length) t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
    let hasFired = false;
    setTimeout(() => {
      hasFired = true;
    }, 2);
    for (let calls = 0; calls < 500_000 && !hasFired; calls++) await ping();
    assert.ok(hasFired);
  }
});

test("ioredis, its duplicates, node-redis and TCP clients share the data", async () => {
  const db = await open();
  const redis = new Redis(db.ioredisOptions());
  const options = await db.nodeRedisOptions();
  const client = await createClient(options).connect();
  const remote = new Redis(await db.listen({ port: 0 }));
  const popped = redis.duplicate().blpop("list", 0);
  await client.rPush("list", ["a", "b"]);
  assert.deepEqual(await popped, ["list", "a"]);
  assert.deepEqual(await remote.lrange("list", 0, -1), ["b"]);
  await Promise.all([client.close(), remote.quit()]);
  const ended = once(redis, "end");
  await db.close();
  await ended;
  assert.equal(existsSync(options.socket.path), false);
});

test("advance expires keys, fires notifications and times waits out", async () => {
  await using db = await open({ config: { "notify-keyspace-events": "Ex" } });
  const subscriber = new Redis(db.ioredisOptions());
  const expired = [];
  await subscriber.on("message", (_, key) => expired.push(key)).subscribe("__keyevent@0__:expired");
  await db.call("SET", "short", 1, "EX", 600);
  await db.call("SET", "long", 1, "EX", 6000);
  const waiting = db.connect().call("BLPOP", "list", 600);
  await db.advance(600_000);
  assert.deepEqual([expired, await db.call("DBSIZE"), await waiting], [["short"], 1, null]);
  await assert.rejects(db.advance(-1), RangeError);
});

test("a jump of a faked Date times waits out", async (t) => {
  await using db = await open();
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  const waiting = db.connect().call("BLPOP", "list", 3600);
  t.mock.timers.tick(3_600_001);
  assert.equal(await waiting, null);
});

test("a seed repeats random commands", async () => {
  async function draws(seed) {
    await using db = await open({ seed });
    await db.call("SADD", "s", ...Array.from({ length: 500 }, (_, index) => `m${index}`));
    return [await db.call("SPOP", "s", 5), await db.call("SMEMBERS", "s")];
  }
  assert.deepEqual(await draws(1), await draws(1));
  assert.notDeepEqual(await draws(1), await draws(2));
});

test("a clone is whole and independent, also of a durable instance that is saving", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "merzdb-clone-"));
  t.after(() => rmSync(dir, { recursive: true }));
  // A save rule would fire as the clock advances, and get ahead of BGSAVE.
  await using db = await open({ dir, config: { save: "" } });
  const members = Array.from({ length: 2000 }, (_, index) => [index, `m${index}`]).flat();
  await db.call("ZADD", "large", ...members);
  await db.call("SET", "brief", "x".repeat(100_000), "EX", 1000);
  await db.call("CONFIG", "SET", "proto-max-bulk-len", "2mb");
  await db.call("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('seven', function() return 7 end)");
  const sha = await db.call("SCRIPT", "LOAD", "#!lua flags=no-writes\nreturn 8");
  await db.advance(500_000);
  await db.call("BGSAVE");

  await using copy = await db.clone();
  await db.call("ZREMRANGEBYRANK", "large", 0, 999);
  assert.deepEqual(
    await Promise.all([
      copy.call("ZRANK", "large", "m1500"),
      copy.call("FCALL", "seven", 0),
      copy.call("EVALSHA", sha, 0),
    ]),
    [1500, 7, 8],
  );
  assert.deepEqual(await copy.call("CONFIG", "GET", "proto-max-bulk-len"), ["proto-max-bulk-len", "2097152"]);
  await copy.advance(500_000);
  assert.deepEqual([await copy.call("DBSIZE"), await db.call("DBSIZE")], [1, 2]);
});
