import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { open, openCluster } from "../../../../src/index.ts";
import { Weights } from "../../../../src/server/hotkeys/session.ts";
import { eventually } from "../../../support/eventually.ts";
import { ManualEngine } from "../../../support/manual-engine.ts";

const fieldsOf = (pairs) => Object.fromEntries(pairs.flatMap((name, at) => (at % 2 ? [] : [[name, pairs[at + 1]]])));

test("COMMANDLOG sees large requests and replies of a command whose calls are sampled", async () => {
  await using db = await open();
  for (let round = 0; round < 1500; round++) await Promise.all([db.call("SET", "k", "v"), db.call("GET", "k")]);
  await db.call("SET", "k", "x".repeat(2 ** 20));
  await db.call("GET", "k");
  const logged = async (type) =>
    (await db.call("COMMANDLOG", "GET", -1, type)).map(([, , size, words]) => [size, words[0]]);
  assert.deepEqual(await logged("large-request"), [[2 ** 20 + 32, "SET"]]);
  assert.deepEqual(await logged("large-reply"), [[2 ** 20 + 12, "GET"]]);

  await db.call("CONFIG", "SET", "commandlog-reply-larger-than", 100, "commandlog-large-reply-max-len", 2);
  await db.call("SET", "k", "x".repeat(100));
  for (let count = 0; count < 3; count++) await db.call("GET", "k");
  assert.deepEqual(await logged("large-reply"), [
    [108, "GET"],
    [108, "GET"],
  ]);
});

test("the slow log sees each walk of a large collection, though walks of small ones are sampled", (t) => {
  const server = new ManualEngine();
  const numbers = Array.from({ length: 3000 }, (_, index) => index);
  for (const [add, ...words] of [
    ["RPUSH", "LPOS", "k", "none"],
    ["RPUSH", "LREM", "k", 0, "none"],
    ["RPUSH", "SORT", "k", "LIMIT", 0, 1],
    ["RPUSH", "DUMP", "k"],
    ["SADD", "SINTERCARD", 2, "k", "k"],
    ["SADD", "SSCAN", "k", 0, "COUNT", 1000],
    ["SADD", "ZINTERCARD", 1, "k"],
  ]) {
    server.raw("DEL", "k");
    server.raw(add, "k", 1);
    for (let round = 0; round < 1100; round++) server.raw(...words);
    server.raw(add, "k", ...numbers);
    server.raw("SLOWLOG", "RESET");
    let elapsedMs = 0;
    const slowClock = t.mock.method(server.engine.host, "elapsedMs", () => (elapsedMs += 20));
    for (let round = 0; round < 3; round++) server.raw(...words);
    slowClock.mock.restore();
    assert.equal(server.raw("SLOWLOG", "LEN"), ":3\r\n", words[0]);
  }
});

test("the slow log sees the removal of a few long members by range", (t) => {
  const server = new ManualEngine();
  for (let round = 0; round < 1100; round++) server.raw("ZREMRANGEBYRANK", "k", 0, 0);
  for (const letter of "abc") server.raw("ZADD", "k", 1, letter.repeat(100_000));
  let elapsedMs = 0;
  t.mock.method(server.engine.host, "elapsedMs", () => (elapsedMs += 20));
  for (let round = 0; round < 3; round++) server.raw("ZREMRANGEBYRANK", "k", 0, 0);
  assert.equal(server.raw("SLOWLOG", "LEN"), ":3\r\n");
});

test("the slow log cuts commands as its settings say, and INFO counts its entries", async () => {
  await using db = await open({ config: { "slowlog-entry-max-argc": 3, "slowlog-entry-max-string-len": 4 } });
  await db.call("CONFIG", "SET", "commandlog-execution-slower-than", 0);
  await db.call("SADD", "colours", "red", "green");
  const [[, , , words]] = await db.call("SLOWLOG", "GET", 1);
  assert.deepEqual(words, ["SADD", "colo... (3 more bytes)", "... (2 more arguments)"]);
  assert.match(await db.call("INFO", "commandstats"), /cmdstat_sadd:.*,slowlog_count=1,/);
});

test("HOTKEYS ranks keys by their traffic, in transactions and scripts too, until its time is up", async () => {
  await using db = await open();
  assert.equal(await db.call("HOTKEYS", "GET"), null);
  await db.call("HOTKEYS", "START", "METRICS", 1, "NET", "COUNT", 2, "DURATION", 60);
  await Promise.all([db.call("MULTI"), db.call("SET", "a", "x".repeat(1000)), db.call("EXEC")]);
  await db.call("EVAL", "return redis.call('GET', 'a'):sub(1, 100)", 1, "b");
  await db.call("GET", "c");
  await db.advance(60_000);
  await db.call("GET", "a");
  const report = fieldsOf((await db.call("HOTKEYS", "GET"))[0]);
  assert.equal(report["tracking-active"], 0);
  assert.deepEqual(report["by-net-bytes"], ["a", 1034, "b", 184]);
  assert.equal(report["by-cpu-time-us"], undefined);
});

test("HOTKEYS keeps to the slots given, which must be the node's", async () => {
  await using cluster = await openCluster({ shards: 2 });
  const [node] = cluster.nodes;
  const start = (...slots) => node.call("HOTKEYS", "START", "METRICS", 1, "CPU", "SLOTS", slots.length, ...slots);
  await assert.rejects(start(16_000), /slot 16000 not handled by this node/);
  await start(3301, 7, 3300);
  await Promise.all([node.call("GET", "b"), node.call("GET", "c")]);
  const report = fieldsOf((await node.call("HOTKEYS", "GET"))[0]);
  assert.deepEqual(report["selected-slots"], [[7], [3300, 3301]]);
  assert.deepEqual(Object.keys(fieldsOf(report["by-cpu-time-us"])), ["b"]);
});

test("a hot key keeps its weight among any number of cold ones", () => {
  const weights = new Weights(1);
  for (let index = 0; index < 100_000; index++) weights.add(index % 100 === 0 ? "hot" : `cold:${index}`, 1);
  assert.deepEqual(weights.heaviest(), [["hot", 1000]]);
});

test("INFO keysizes bins each key by the power of two below its size", async () => {
  await using db = await open();
  const property = fc.asyncProperty(fc.array(fc.nat(5000), { minLength: 1 }), async (lengths) => {
    await db.call("FLUSHALL");
    await db.call("MSET", ...lengths.flatMap((length, index) => [index, "x".repeat(length)]));
    const labels = ["0", "1", "2", "4", "8", "16", "32", "64", "128", "256", "512", "1K", "2K", "4K"];
    const counts = labels.map((_, bin) => lengths.filter((length) => 32 - Math.clz32(length) === bin).length);
    const expected = labels.flatMap((label, bin) => (counts[bin] ? `${label}=${counts[bin]}` : [])).join();
    assert.equal(await db.call("INFO", "keysizes"), `# Keysizes\r\ndb0_distrib_strings_sizes:${expected}\r\n`);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("INFO keysizes of a large database becomes exact in the background", async () => {
  await using db = await open({ config: { "enable-debug-command": "yes", "key-memory-histograms": "yes" } });
  await db.call("DEBUG", "POPULATE", 30_000, "key", 20);
  await db.call("RPUSH", "list", "a", "b", "c");
  assert.match(await db.call("INFO", "keysizes"), /strings_sizes:16=(29|30)\d{3}\r/);
  const exact = /strings_sizes:16=30000\r\ndb0_distrib_lists_items:2=1\r\ndb0_distrib_lists_sizes:\d+=1\r/;
  await eventually(async () => assert.match(await db.call("INFO", "keysizes"), exact));
});

test("an LRM policy evicts the keys that were changed longest ago, however much they are read", async () => {
  await using db = await open({ seed: 1, config: { "maxmemory-policy": "allkeys-lrm" } });
  const keys = (name) => Array.from({ length: 200 }, (_, index) => `${name}:${index}`);
  for (const key of [...keys("read"), ...keys("changed")]) await db.call("SET", key, "x".repeat(2000));
  await db.advance(10_000);
  for (const key of keys("changed")) await db.call("SETRANGE", key, 0, "y");
  await db.advance(10_000);
  await db.call("MGET", ...keys("read"));
  assert.ok((await db.call("OBJECT", "IDLETIME", "read:0")) >= 20);
  const usedBytes = Number(/used_memory:(\d+)/.exec(await db.call("INFO", "memory"))?.[1]);
  await db.call("CONFIG", "SET", "maxmemory", usedBytes - 100_000);
  await eventually(async () => (await db.call("EXISTS", ...keys("read"))) <= 160);
  assert.ok((await db.call("EXISTS", ...keys("changed"))) >= 190);
});
