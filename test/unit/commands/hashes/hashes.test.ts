import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { pairsOf, range, Server } from "../../../support/recording-engine.ts";

const KEYS = ["a", "b"];
const LONG_NAMES = [253, 254, 255].map((length) => "\xff".repeat(length));

const step = fc.record({
  action: fc.constantFrom(..."set set setex keep delete expire persist append crowd thin copy rename wait".split(" ")),
  key: fc.constantFrom(...KEYS),
  field: fc.constantFrom("", "\0", "f1", "f2", "f300", ...LONG_NAMES),
  length: fc.constantFrom(0, 0, 1, 1, 9, 9, 253, 254, 255, 3000, 140_000),
  ms: fc.integer({ min: 1, max: 400 }),
});

/** Gives the command for a step, and applies it to `model`: by key, a Map from field to value and deadline. */
function plan(server, model, { action, key, field, length, ms }) {
  const hash = model.get(key);
  const old = hash.get(field);
  const other = KEYS.find((each) => each !== key);
  const value = "0123456789".repeat(length / 10 + 1).slice(0, length);
  const deadlineMs = server.nowMs + ms;
  const many = range(ms * 2, (index) => `f${index}`);
  switch (action) {
    case "set":
      hash.set(field, { value });
      return ["HSET", key, field, value];
    case "setex":
      hash.set(field, { value, deadlineMs });
      return ["HSETEX", key, "PX", ms, "FIELDS", 1, field, value];
    case "keep":
      hash.set(field, { ...old, value });
      return ["HSETEX", key, "KEEPTTL", "FIELDS", 1, field, value];
    case "append":
      if (!old) hash.set(field, { value });
      return ["HSETNX", key, field, value];
    case "delete":
      hash.delete(field);
      return ["HGETDEL", key, "FIELDS", 1, field];
    case "expire":
      for (const name of [field, ...many]) if (hash.has(name)) hash.set(name, { ...hash.get(name), deadlineMs });
      return ["HPEXPIRE", key, ms, "FIELDS", many.length + 1, field, ...many];
    case "persist":
      if (old) hash.set(field, { value: old.value });
      return ["HGETEX", key, "PERSIST", "FIELDS", 1, field];
    case "crowd":
      for (const name of many) hash.set(name, { value: name.repeat(12) });
      return ["HSET", key, ...many.flatMap((name) => [name, name.repeat(12)])];
    case "thin":
      for (const name of many) hash.delete(name);
      return ["HDEL", key, ...many];
    case "copy":
      if (hash.size > 0) model.set(other, new Map(hash));
      return hash.size > 0 ? ["COPY", key, other, "REPLACE"] : ["PING"];
    case "rename":
      if (hash.size > 0) model.set(other, hash).set(key, new Map());
      return hash.size > 0 ? ["RENAME", key, other] : ["PING"];
    default:
      server.advance(ms);
      return ["PING"];
  }
}

function assertHolds(server, key, hash) {
  const actual = pairsOf(server.call("HGETALL", key));
  const expected = [...hash].map(([field, { value }]) => [field, value]);
  if (server.call("OBJECT", "ENCODING", key) === "hashtable") assert.deepEqual(new Map(actual), new Map(expected));
  else assert.deepEqual(actual, expected);
  assert.deepEqual(server.call("HPEXPIRETIME", key, "FIELDS", hash.size + 1, "absent", ...hash.keys()), [
    -2,
    ...[...hash.values()].map(({ deadlineMs }) => deadlineMs ?? -1),
  ]);
}

test("hashes agree with a Map, and propagation replays to the same data", () => {
  const encodings = new Set();
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
      const server = new Server();
      const emptyBytes = server.engine.memory.usedBytes;
      const model = new Map(KEYS.map((key) => [key, new Map()]));
      for (const each of steps) {
        assert.ok(!(server.call(...plan(server, model, each)) instanceof Error));
        encodings.add(server.call("OBJECT", "ENCODING", each.key));
        for (const hash of model.values()) {
          for (const [field, { deadlineMs }] of hash) if (deadlineMs < server.nowMs) hash.delete(field);
        }
      }
      for (const each of [server, server.replica()]) for (const [key, hash] of model) assertHolds(each, key, hash);
      server.advance(1000);
      for (const [key, hash] of model) {
        assert.equal(server.call("HLEN", key), [...hash.values()].filter(({ deadlineMs }) => !deadlineMs).length);
      }
      server.call("DEL", ...KEYS);
      assert.equal(server.engine.keyspace.databases[0].store.expiringPartsCount, 0);
      assert.equal(server.engine.memory.usedBytes, emptyBytes);
    }),
    { seed: 1, numRuns: 70 },
  );
  assert.deepEqual(encodings, new Set([null, "listpack", "listpackex", "hashtable"]));
});

test("a hash that Redis would pack keeps its order, and one long value does not unpack it", () => {
  const server = new Server();
  const fields = range(500, (index) => String(500 - index).padEnd(64, "."));
  server.call("HSET", "wide", ...fields.flatMap((field) => [field, field]));
  assert.deepEqual(server.call("HKEYS", "wide"), fields);
  server.call("HSET", "long", "body", "x".repeat(5000));
  assert.equal(server.call("OBJECT", "ENCODING", "long"), "listpack");
});

test("a thinned hash gives memory back, and its copy and its deadlines survive that", () => {
  const server = new Server();
  const { memory } = server.engine;
  const fields = range(20_000, (index) => `f${index}`);
  const kept = fields.filter((_, index) => index % 10 === 0);
  server.call("HSET", "h", ...fields.flatMap((field) => [field, field.repeat(20)]));
  server.call("HPEXPIRE", "h", 5000, "FIELDS", 1000, ...kept.slice(0, 1000));
  const fullBytes = memory.reservedBytes;
  server.call("HDEL", "h", ...fields.filter((_, index) => index % 10 !== 0));
  memory.compactStep();
  server.call("COPY", "h", "copy");
  server.advance(1000);
  assert.equal(memory.fragmented.size, 0);
  server.advance(5000);
  const expected = new Map(kept.slice(1000).map((field) => [field, field.repeat(20)]));
  for (const key of ["h", "copy"]) {
    assert.equal(server.call("HLEN", key), 1000);
    assert.deepEqual(new Map(pairsOf(server.call("HGETALL", key))), expected);
  }
  assert.ok(memory.reservedBytes < fullBytes / 2, `${memory.reservedBytes} of ${fullBytes}`);
});

test("HSCAN returns every field that stays, while the hash grows and shrinks", () => {
  const server = new Server();
  const stable = range(1000, (index) => `stable${index}`);
  const passing = range(3000, (index) => `passing${index}`);
  server.call("HSET", "h", ...stable.flatMap((field) => [field, 1]));
  const seen = new Set();
  let [cursor, round] = ["0", 0];
  do {
    const [next, fields] = server.call("HSCAN", "h", cursor, "COUNT", 150, "MATCH", "s*", "NOVALUES");
    for (const field of fields) seen.add(field);
    if (round++ % 2 === 0) server.call("HSET", "h", ...passing.flatMap((field) => [field, 1]));
    else server.call("HDEL", "h", ...passing);
    cursor = next;
  } while (cursor !== "0");
  assert.ok(round > 3);
  assert.deepEqual(seen, new Set(stable));
});
