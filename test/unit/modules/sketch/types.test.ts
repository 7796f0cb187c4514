// What every sketch owes as a type of key.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { Random } from "../../../support/random.ts";
import { range, Server } from "../../../support/recording-engine.ts";
import { Simulated } from "../../persistence/support/instances.ts";
import { readRdb } from "../../persistence/support/read-rdb.ts";
import { SimulatedDisk } from "../../persistence/support/simulated-disk.ts";
import { bodyOf, KINDS, payloadOf } from "./support.ts";

const PACKED = 0.05;
const LARGE = 200;
const numbers = (count, first = 0) => range(count, (index) => first + ((index * index) % 1009));
const isError = (raw) => raw.startsWith("-");

for (const [type, { create, change, read }] of Object.entries(KINDS)) {
  test(`${type} moves by COPY, RENAME and DUMP, packed and large, and gives its memory back`, () => {
    for (const size of [PACKED, LARGE]) {
      const server = new Server();
      const { memory } = server.engine;
      const { usedBytes } = memory;
      server.call(...create("first", size));
      server.call(...change("first", numbers(3000)));
      server.call("EXPIRE", "first", 10);
      server.call("COPY", "first", "copy");
      server.call("RESTORE", "restored", 10_000, server.call("DUMP", "first"));
      server.call("RENAME", "first", "renamed");
      const keys = ["renamed", "copy", "restored"];
      const outcomes = keys.map((key) =>
        [change(key, numbers(500, 7)), read(key), ["TYPE", key], ["TTL", key]].map((words) => server.call(...words)),
      );
      for (const outcome of outcomes) assert.deepEqual(outcome, [...outcomes[0].slice(0, 2), type, 10]);
      assert.equal(memory.chargedBytes, 0);
      server.advance(10_001);
      assert.equal(server.call("EXISTS", ...keys), 0);
      server.call("FLUSHALL");
      assert.equal(memory.usedBytes, usedBytes);
    }
  });

  test(`a change to ${type} breaks a WATCH, and a read does not`, () => {
    const server = new Server();
    assert.deepEqual(server.observe(() => server.call(...create("k", 1))).events, ["new k"]);
    for (const [words, result] of [
      [change("k", numbers(9)), null],
      [read("k"), []],
    ]) {
      server.call("WATCH", "k");
      assert.ok(!isError(server.raw("EVAL", "return redis.call(unpack(ARGV))", 1, "k", ...words)));
      server.call("MULTI");
      assert.deepEqual(server.call("EXEC"), result);
    }
  });

  test(`${type} is refused above maxmemory, and evicted below it`, () => {
    const server = new Server();
    server.call(
      "CONFIG",
      "SET",
      "maxmemory",
      "1mb",
      "maxmemory-policy",
      "allkeys-lru",
      "maxmemory-eviction-tenacity",
      100,
    );
    assert.match(server.raw(...create("huge", 5000)), /Insufficient memory|allocation failed/);
    assert.ok(server.engine.memory.pool.residentBytes < 100_000);
    for (let index = 0; index < 60; index++) {
      server.call(...create(`k${index}`, 40));
      server.call(...change(`k${index}`, numbers(type === "TDIS-TYPE" ? 3000 : 1)));
    }
    assert.ok(server.call("DBSIZE") > 5 && server.call("DBSIZE") < 50);
  });

  test(`a damaged dump of ${type} is refused whole, or makes a key that works`, () => {
    const server = new Server();
    server.call("CONFIG", "SET", "rdbcompression", "no");
    server.call(...create("k", 0.03));
    server.call(...change("k", numbers(25)));
    const body = bodyOf(server.call("DUMP", "k"));
    server.call("DEL", "k");
    const { usedBytes } = server.engine.memory;
    for (let length = 1; length < body.length; length += 3) {
      assert.match(server.raw("RESTORE", "k", 0, payloadOf(body.slice(0, length))), /^-ERR Bad data format/);
    }
    const property = fc.property(fc.nat(body.length - 1), fc.nat(255), (at, byte) => {
      const payload = payloadOf(body.slice(0, at) + String.fromCharCode(byte) + body.slice(at + 1));
      const reply = server.raw("RESTORE", "k", 0, payload);
      if (isError(reply)) assert.match(reply, /^-ERR Bad data format/);
      else if (server.call("TYPE", "k") === type) {
        for (const words of [read("k"), change("k", numbers(30)), read("k")])
          assert.doesNotMatch(server.raw(...words), /internal error|nan/);
        assert.equal(server.raw("RESTORE", "k", 0, server.call("DUMP", "k"), "REPLACE"), "+OK\r\n");
      }
      assert.equal(server.call("DEL", "k"), isError(reply) ? 0 : 1);
      assert.equal(server.engine.memory.usedBytes, usedBytes);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
}

test("a cuckoo filter moves by chunks, and a damaged header is refused or makes a filter that works", () => {
  const server = new Server();
  server.call("CONFIG", "SET", "maxmemory", "10mb");
  server.call("CF.RESERVE", "f", 4096, "EXPANSION", 4);
  server.call("CF.INSERT", "f", "ITEMS", ...range(20_000, String));
  const chunks = [server.call("CF.SCANDUMP", "f", 0)];
  while (chunks.at(-1)[0] !== 0) chunks.push(server.call("CF.SCANDUMP", "f", chunks.at(-1)[0]));
  for (const chunk of chunks.slice(0, -1)) assert.equal(server.call("CF.LOADCHUNK", "copy", ...chunk), "OK");
  const [[, header], [end, slots]] = chunks;
  assert.equal(server.raw("CF.LOADCHUNK", "copy", end + 1, `${slots}x`), "-Couldn't load chunk!\r\n");
  assert.ok(server.call("DUMP", "copy") === server.call("DUMP", "f"));
  const property = fc.property(fc.nat(header.length - 1), fc.nat(255), (at, byte) => {
    const reply = server.raw(
      "CF.LOADCHUNK",
      "k",
      1,
      header.slice(0, at) + String.fromCharCode(byte) + header.slice(at + 1),
    );
    if (isError(reply)) assert.equal(reply, "-Couldn't create filter!\r\n");
    else assert.deepEqual([server.call("CF.ADD", "k", "a"), server.call("CF.DEL", "k", "a")], [1, 1]);
    assert.equal(server.call("DEL", "k"), isError(reply) ? 0 : 1);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("sizes that no part can hold are refused before anything is allocated", () => {
  const server = new Server();
  for (const words of [
    ["BF.RESERVE", "k", 1e-9, 2 ** 30],
    ["CMS.INITBYDIM", "k", 2 ** 29, 1],
    ["CMS.INITBYPROB", "k", 1e-12, 0.5],
    ["TOPK.RESERVE", "k", 100_000_000],
    ["TOPK.RESERVE", "k", 1, 2 ** 32 - 1, 2 ** 32 - 1, 1],
    ["TDIGEST.CREATE", "k", "COMPRESSION", 23_000_000],
  ]) {
    assert.match(server.raw(...words), /Insufficient memory|allocation failed/);
  }
  assert.equal(server.call("DBSIZE"), 0);
  assert.ok(server.engine.memory.pool.residentBytes < 100_000);
});

test("filters that the settings shaped or limited replay the same under other settings", () => {
  const server = new Server();
  server.call("CONFIG", "SET", "bf-error-rate", 0.002, "bf-initial-size", 7, "bf-expansion-factor", 5);
  server.call(
    "CONFIG",
    "SET",
    "cf-bucket-size",
    1,
    "cf-initial-size",
    16,
    "cf-max-iterations",
    3,
    "cf-max-expansions",
    99,
  );
  server.call("BF.MADD", "a", ...numbers(50));
  server.call("BF.RESERVE", "b", 0.1, 10, "NONSCALING");
  server.call("CF.RESERVE", "c", 100);
  server.call("CF.INSERT", "d", "CAPACITY", 2, "ITEMS", 1);
  for (let count = 0; count < 70; count++) server.call("CF.ADD", "e", "again");
  assert.match(
    server.call("CF.DEBUG", "e"),
    /^bktsize:1 buckets:16 items:70 deletes:0 filters:(35|70) max_iterations:3 /,
  );
  assert.match(server.call("BF.DEBUG", "a")[2], / capacity:35 .* ratio:0.0005$/);
  server.call("CF.RESERVE", "f", 2, "BUCKETSIZE", 1);
  const additions = server.call("CF.INSERT", "f", "ITEMS", ...range(3000, () => "again"));
  assert.match(additions.join(""), /^1{1024,2047}(-1)+$/);
  const replica = new Server();
  replica.engine.clients.values().next().value.isInternal = true;
  replica.send(server.propagated);
  for (const key of "abcdef") assert.equal(replica.call("DUMP", key), server.call("DUMP", key));
});

test("a filter does not grow past maxmemory, and a replica holds just what it took", () => {
  const server = new Server();
  server.call("CONFIG", "SET", "maxmemory", "1mb", "maxmemory-policy", "allkeys-lru");
  server.call("SET", "other", "stays");
  const replies = server.call("BF.INSERT", "b", "CAPACITY", 100, "EXPANSION", 32768, "ITEMS", ...range(120, String));
  assert.deepEqual([replies[0], replies[119].message], [1, "ERR problem inserting into filter"]);
  assert.match(server.raw("EVAL", "return redis.call('BF.ADD', 'b', '119')", 0), /^-ERR problem inserting/);
  server.call("CF.RESERVE", "c", 64, "EXPANSION", 32768);
  const additions = server.call("CF.INSERT", "c", "ITEMS", ...range(6, () => "again"), "another");
  assert.deepEqual(additions, [1, 1, 1, 1, -1, -1, 1]);
  assert.equal(server.raw("CF.ADD", "c", "again"), "-ERR Insufficient memory\r\n");
  assert.equal(server.call("DBSIZE"), 3);
  const replica = server.replica();
  for (const key of "bc") assert.equal(replica.call("DUMP", key), server.call("DUMP", key));
});

test("a t-digest whose weight is past 2^53 still keeps within its capacity, so that its dump loads", () => {
  const server = new Server();
  server.call("TDIGEST.CREATE", "k", "COMPRESSION", 10);
  server.call("TDIGEST.ADD", "k", 1, 2);
  for (let count = 0; count < 60; count++) server.call("TDIGEST.MERGE", "k", 1, "k");
  server.call("TDIGEST.ADD", "k", ...range(3000, (index) => index + 3));
  assert.equal(server.call("RESTORE", "copy", 0, server.call("DUMP", "k")), "OK");
  assert.equal(server.call("TDIGEST.MAX", "copy"), "3002");
});

test("a snapshot holds large sketches as they were, while they change", async () => {
  const random = new Random(1);
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
  const kinds = Object.entries(KINDS);
  for (const [key, { create, change }] of kinds) {
    await server.call(...create(key, 1500));
    await server.call(...change(key, numbers(5000)));
  }
  const snapshot = async (atInstant = () => ({})) => {
    const chunks = [];
    const { signal } = new AbortController();
    for await (const chunk of server.persistence.streamSnapshot({ atInstant, signal })) chunks.push(Buffer.from(chunk));
    const { keys } = readRdb(Buffer.concat(chunks));
    return kinds.map(([name]) => keys.find(({ key }) => key === name).items[0]);
  };
  const expected = await snapshot();
  let [hasBegun, isDone] = [false, false];
  const during = snapshot(() => {
    hasBegun = true;
    return {};
  }).finally(() => (isDone = true));
  while (!hasBegun) await nextTurn();
  for (let round = 0; round < 30 && !isDone; round++) {
    for (const [key, { change, read }] of kinds) {
      await server.call(...read(key));
      await server.call(...change(key, numbers(20, random.int(0, 1e6))));
    }
    await nextTurn();
  }
  assert.deepEqual(
    (await during).map((dump, index) => dump === expected[index]),
    kinds.map(() => true),
  );
});

test("BF.DEBUG rounds a rate that is a tie to even, as Redis does", () => {
  const server = new Server();
  server.call("BF.RESERVE", "k", 2 ** -10, 1, "NONSCALING");
  assert.match(server.call("BF.DEBUG", "k")[1], / ratio:0.000976562$/);
});
