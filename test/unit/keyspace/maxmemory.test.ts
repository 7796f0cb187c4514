import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { EvictionPool } from "../../../src/keyspace/eviction-pool.ts";
import { ExpiryMode } from "../../../src/keyspace/keyspace.ts";
import { Random } from "../../../src/memory/random.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

const VALUE = "v".repeat(100);
const OOM = "-OOM command not allowed when used memory > 'maxmemory'.\r\n";
const range = (count) => Array.from({ length: count }, (_, index) => index);

function serverWith(policy) {
  const server = new ManualEngine();
  assert.equal(server.raw("CONFIG", "SET", "maxmemory-policy", policy), "+OK\r\n");
  return server;
}

const sendEach = (server, count, words) => server.send(range(count).map(words).map(encode).join(""));
const fill = (server, prefix, count, ...options) =>
  sendEach(server, count, (index) => ["SET", prefix + index, VALUE, ...options]);
const integer = (raw) => Number(raw.slice(1));
const countOf = (server, prefix, count) => integer(server.raw("EXISTS", ...range(count).map((i) => prefix + i)));
const field = (server, name) => Number(new RegExp(`\n${name}:(\\d+)`).exec(server.raw("INFO"))[1]);
const limitTo = (server, share) =>
  server.raw("CONFIG", "SET", "maxmemory", Math.floor(server.engine.memory.usedBytes * share));

test("by default nothing is evicted, and only commands that add data are refused", () => {
  const server = new ManualEngine();
  fill(server, "k", 100);
  limitTo(server, 0.995);
  assert.equal(server.raw("SET", "a", "b"), OOM);
  assert.equal(server.raw("STRLEN", "k1"), ":100\r\n");
  server.advance(300);
  assert.equal(field(server, "current_eviction_exceeded_time"), 300);
  assert.equal(server.raw("DEL", "k1", "k2"), ":2\r\n");
  assert.equal(server.raw("SET", "a", "b"), "+OK\r\n");
  assert.equal(field(server, "current_eviction_exceeded_time"), 0);
  assert.equal(field(server, "total_eviction_exceeded_time"), 300);
});

for (const policy of ["lru", "lfu", "random"].flatMap((order) => [`allkeys-${order}`, `volatile-${order}`])) {
  test(`${policy} holds the limit across databases, and accounts for every key`, () => {
    const server = serverWith(policy);
    server.raw("CONFIG", "SET", "maxmemory", "400kb");
    fill(server, "kept", 500);
    for (const db of [0, 3]) {
      server.raw("SELECT", db);
      assert.equal(fill(server, "k", 5000, "EX", 1000), "+OK\r\n".repeat(5000));
    }
    assert.ok(field(server, "used_memory") <= 400 * 1024);
    assert.ok(field(server, "used_memory") > 380 * 1024);
    const sizes = server.engine.keyspace.databases.map((db) => db.store.size);
    assert.equal(sizes[0] + sizes[3] + field(server, "evicted_keys"), 10_500);
    server.raw("SELECT", 0);
    assert.equal(countOf(server, "kept", 500) === 500, policy.startsWith("volatile"));
  });
}

for (const policy of ["allkeys-lru", "allkeys-lfu", "volatile-lru", "volatile-lfu", "volatile-ttl"]) {
  test(`${policy} keeps the keys that it should prefer`, () => {
    const server = serverWith(policy);
    fill(server, "hot", 2000, "EX", 9000);
    fill(server, "cold", 2000, "EX", 1000);
    server.advance(2000);
    sendEach(server, 2000, (index) => ["STRLEN", `hot${index}`]);
    limitTo(server, 0.7);
    assert.ok(countOf(server, "hot", 2000) > 1980);
    assert.ok(countOf(server, "cold", 2000) < 900);
  });
}

test("volatile policies evict the last rare key with a deadline without a walk, and then refuse", () => {
  const server = serverWith("volatile-lru");
  fill(server, "kept", 50_000);
  fill(server, "rare", 20, "EX", 1000);
  server.raw("PERSIST", "rare0");
  const [db] = server.engine.keyspace.databases;
  let visits = 0;
  const { visit } = db;
  db.visit = (...args) => ++visits && visit.apply(db, args);
  limitTo(server, 0.5);
  assert.equal(server.raw("DBSIZE"), ":50001\r\n");
  assert.ok(visits < 10_000, `${visits} keys were looked at`);
  assert.equal(server.raw("SET", "a", "b"), OOM);
});

test("keys that eviction has looked at still expire", () => {
  const server = serverWith("volatile-ttl");
  fill(server, "early", 50, "EX", 5);
  fill(server, "kept", 10_000);
  fill(server, "late", 50, "EX", 8);
  limitTo(server, 0.998);
  assert.ok(field(server, "evicted_keys") > 5);
  server.advance(9000);
  assert.equal(server.raw("DBSIZE"), ":10000\r\n");
});

test("after the limit drops, one command does a bounded share and the background does the rest", () => {
  const server = serverWith("allkeys-lru");
  fill(server, "k", 20_000);
  let elapsedMs = 0;
  server.engine.host.elapsedMs = () => (elapsedMs += 0.1);
  const requests = [["CONFIG", "SET", "maxmemory", "100kb"], ["SET", "a", "b"], ["DBSIZE"]];
  const [, written, size] = server.send(requests.map(encode).join("")).split("\r\n");
  assert.equal(written, "+OK");
  assert.ok(integer(size) > 19_500 && integer(size) < 20_000);
  assert.ok(server.engine.memory.usedBytes <= 100 * 1024);
});

test("an eviction reaches propagation as DEL, and breaks a WATCH", () => {
  const server = serverWith("volatile-random");
  server.raw("SET", "k", VALUE, "EX", 100);
  let propagated = "";
  server.engine.keyspace.propagation.subscribe({
    write: (block, n) => (propagated += block.bytes.toString("latin1", 0, n)),
  });
  server.raw("WATCH", "k");
  limitTo(server, 0.99);
  server.raw("MULTI");
  assert.equal(server.raw("EXEC"), "*-1\r\n");
  assert.equal(propagated, encode(["SELECT", 0]) + encode(["DEL", "k"]));
});

test("a replica and a paused server neither evict nor refuse", () => {
  for (const state of [{ expiryMode: ExpiryMode.hide }, { isPaused: true }]) {
    const server = serverWith("allkeys-random");
    fill(server, "k", 100);
    Object.assign(server.engine.keyspace, state);
    limitTo(server, 0.5);
    assert.equal(server.raw("SET", "a", "b"), "+OK\r\n");
    assert.equal(server.raw("DBSIZE"), ":101\r\n");
  }
});

test("a transaction or a script that began under the limit finishes whole", () => {
  const server = serverWith("allkeys-lru");
  server.raw("CONFIG", "SET", "maxmemory", "20kb");
  server.raw("MULTI");
  fill(server, "k", 1000);
  server.raw("DBSIZE");
  assert.match(server.raw("EXEC"), /^\*1001\r\n(\+OK\r\n){1000}:1000\r\n$/);
  server.raw("FLUSHALL");
  const script = "for i = 1, 1000 do redis.call('SET', i, ARGV[1]) end return redis.call('DBSIZE')";
  assert.equal(server.raw("EVAL", script, 0, VALUE), ":1000\r\n");
  assert.ok(integer(server.raw("DBSIZE")) < 200);
});

test("LFU counts rise slowly and decay, and RESTORE sets them", () => {
  const server = serverWith("allkeys-lfu");
  const frequency = (key = "k") => integer(server.raw("OBJECT", "FREQ", key));
  server.raw("SET", "k", "v");
  assert.equal(frequency(), 5);
  sendEach(server, 1000, () => ["GET", "k"]);
  const count = frequency();
  // Redis's documented table gives 18 for a thousand uses.
  assert.ok(count >= 13 && count <= 25, String(count));
  server.nowMs += 3 * 60_000;
  assert.equal(frequency(), count - 3);
  server.raw("CONFIG", "SET", "lfu-log-factor", 0, "lfu-decay-time", 0);
  sendEach(server, 300, () => ["GET", "k"]);
  server.nowMs += 3 * 60_000;
  assert.equal(frequency(), 255);
  server.raw("RESTORE", "copy", 0, server.raw("DUMP", "k").replace(/^.*\r\n|\r\n$/g, ""), "FREQ", 100);
  assert.equal(frequency("copy"), 100);
  assert.match(server.raw("OBJECT", "IDLETIME", "k"), /^-ERR An LFU maxmemory policy is selected/);
});

test("on a Zipf workload, sampled LRU comes within a point of exact LRU", () => {
  const server = serverWith("allkeys-lru");
  server.raw("CONFIG", "SET", "maxmemory", "150kb");
  const random = new Random(1, 2);
  const keys = range(40_000).map(() => `k${Math.floor(20_000 ** random.fraction())}`);
  let hits = 0;
  for (let at = 0; at < keys.length; at += 50) {
    hits += sendEach(server, 50, (index) => ["SET", keys[at + index], VALUE, "NX"]).split("$-1").length - 1;
    server.nowMs += 1000;
  }
  const capacity = integer(server.raw("DBSIZE"));
  const cache = new Set();
  let exactHits = 0;
  for (const key of keys) {
    if (cache.delete(key)) exactHits++;
    if (cache.add(key).size > capacity) cache.delete(cache.values().next().value);
  }
  assert.ok(hits > exactHits - keys.length / 100, `${hits} against ${exactHits}`);
});

test("the pool gives back the best of what it was offered, each once", () => {
  const offers = fc.array(fc.tuple(fc.nat(50), fc.nat(60)), { maxLength: 150, size: "max" });
  const property = fc.property(offers, (pairs) => {
    const pool = new EvictionPool();
    const ranks = new Map(pairs.map(([rank, ref]) => [ref, rank]));
    for (const [, ref] of pairs) if (pool.wants(ranks.get(ref))) pool.add(ranks.get(ref), 0, 0, ref, ref);
    const taken = [];
    for (let best = pool.takeBest(); best; best = pool.takeBest()) taken.push(best.rank);
    assert.deepEqual(taken, [...ranks.values()].sort((a, b) => a - b).slice(0, 32));
  });
  fc.assert(property, { seed: 1 });
});
