import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { Hash, NEVER } from "../../../src/types/hash.ts";
import { SetType } from "../../../src/types/set.ts";
import { ZSet } from "../../../src/types/zset/zset.ts";
import { ManualEngine } from "../../support/manual-engine.ts";
import { Random } from "../../support/random.ts";

const open = (type, server = new ManualEngine()) => server.engine.keyspace.databases[0].write(Bytes.from("k"), type);
const formOf = ({ cell, isPacked }) => (isPacked ? "packed" : cell.large ? "large" : "small");
const range = (count, item) => Array.from({ length: count }, (_, index) => item(index));

test("a hash agrees with a Map in each of its forms", () => {
  const forms = new Set();
  const property = (seed, fieldCount, maxValueBytes, deadlineChance) => {
    const random = new Random(seed);
    const hash = open(Hash);
    const model = new Map();
    for (let step = 0; step < fieldCount * 4; step++) {
      const number = random.int(0, fieldCount);
      const name = number === 0 ? "" : String(number).padStart(number % 97 === 96 ? 300 : 1, "n");
      const field = Bytes.from(name);
      const deadlineMs = random.chance(deadlineChance) ? 2e12 + step : NEVER;
      if (random.chance(step < fieldCount * 2 ? 0.9 : 0.2)) {
        const value = String(step).padEnd(random.int(0, maxValueBytes), "v");
        assert.equal(hash.set(field, Bytes.from(value), deadlineMs), !model.has(name));
        model.set(name, [value, deadlineMs]);
      } else if (random.chance(0.2) && model.has(name)) {
        hash.setDeadlineAt(hash.placeOf(field), field, deadlineMs);
        model.get(name)[1] = deadlineMs;
      } else assert.equal(hash.delete(field), model.delete(name));
      assert.equal(hash.size, model.size);
      assert.equal(hash.get(field)?.toString(), model.get(name)?.[0]);
      forms.add(formOf(hash));
    }
    const found = new Map();
    hash.walk((field, value, deadlineMs) => void found.set(String(field), [String(value), deadlineMs]));
    assert.deepEqual(found, model);
    assert.ok(hash.earliestDeadlineMs <= Math.min(...[...model.values()].map(([, deadlineMs]) => deadlineMs)));
    hash.removeAll(hash.list().filter((place) => hash.nameAt(place).length % 2 === 0));
    assert.deepEqual(
      hash
        .list()
        .map((place) => String(hash.nameAt(place)))
        .sort(),
      [...model.keys()].filter((name) => name.length % 2).sort(),
    );
  };
  const sizes = [fc.constantFrom(8, 90, 700, 2500), fc.constantFrom(4, 30, 600), fc.constantFrom(0, 0, 0.001, 0.3)];
  fc.assert(fc.property(fc.nat(), ...sizes, property), { seed: 1, numRuns: 50 });
  assert.equal(forms.size, 3);
});

for (const [type, add] of [
  [SetType, (set, name) => set.add(name)],
  [Hash, (hash, name) => hash.set(name, name)],
  [ZSet, (zset, name) => zset.set(name, name.hash)],
]) {
  test(`a scan of a ${type.name} gives each member once, though it outgrows its entry meanwhile`, () => {
    const view = open(type);
    const first = range(1000, (index) => `first:${index}`);
    for (const name of first) add(view, Bytes.from(name));
    assert.equal(formOf(view), "small");
    const seen = [];
    let [cursor, added] = [0, 0];
    do {
      const found = [];
      cursor = view.scan(cursor, 20, found);
      seen.push(...found.map((handle) => String(view.nameAt(handle))));
      for (let left = 200; left > 0 && added < 6000; left--) add(view, Bytes.from(`later:${added++}`));
    } while (cursor !== 0);
    assert.equal(formOf(view), "large");
    assert.deepEqual(seen.filter((name) => name.startsWith("first")).sort(), first.sort());
  });
}

test("a small table gives its memory back as it empties", () => {
  const set = open(SetType);
  const names = range(2000, (index) => Bytes.from(`member:${index}`));
  for (const name of names) set.add(name);
  const fullBytes = set.cell.packed.length;
  for (const name of names.slice(100)) assert.ok(set.delete(name));
  assert.ok(set.cell.packed.length < fullBytes / 10);
  assert.ok(names.slice(0, 100).every((name) => set.has(name)));
});

for (const [add, remove, words] of [
  ["SADD", "SREM", (name) => [name]],
  ["HSET", "HDEL", (name) => [name, "v"]],
  ["ZADD", "ZREM", (name) => [1, name]],
]) {
  test(`${remove} and ${add} in turn keep a value's size, and ${remove} alone gives memory back`, () => {
    const server = new ManualEngine();
    const usage = (key) => Number(server.raw("MEMORY", "USAGE", key).slice(1));
    const nameOf = (index) => `member:${10_000 + index}`;
    for (const count of [20, 600]) {
      server.raw("FLUSHALL");
      server.raw(add, "k", ...range(count, nameOf).flatMap(words));
      const fullBytes = usage("k");
      for (let index = 0; index < count; index++) {
        assert.equal(server.raw(remove, "k", nameOf(index)), ":1\r\n");
        assert.equal(server.raw(add, "k", ...words(nameOf(count + index))), ":1\r\n");
        assert.equal(usage("k"), fullBytes);
      }
      for (let index = count; index < 2 * count - 2; index++) server.raw(remove, "k", nameOf(index));
      assert.ok(usage("k") < 150, `${usage("k")} bytes`);
      assert.equal(server.raw(remove, "k", nameOf(2 * count - 2), nameOf(2 * count - 1)), ":2\r\n");
    }
  });
}

test("hashes share their field names, whether they were made before or after a name got its code", () => {
  const server = new ManualEngine();
  const usage = (key) => Number(server.raw("MEMORY", "USAGE", key).slice(1));
  // More names than there are codes of one byte.
  const fields = range(300, (index) => `a-long-field-name-${index}`);
  for (let key = 0; key < 100; key++) server.raw("HSET", key, ...fields.flatMap((field) => [field, "v"]));
  assert.ok(usage(99) < usage(0) / 3, `${usage(99)} and ${usage(0)} bytes`);
  const dump = server.raw("DUMP", 0);
  assert.equal(server.raw("RESTORE", "restored", 0, dump.slice(dump.indexOf("\n") + 1, -2)), "+OK\r\n");
  assert.ok(usage("restored") < usage(0) / 3);
  for (const key of [99, "restored"]) {
    assert.equal(server.raw("HGETALL", key), server.raw("HGETALL", 0));
    assert.equal(server.raw("HDEL", key, ...fields.slice(1), "absent"), ":299\r\n");
    assert.equal(server.raw("HSET", key, fields[0], "x".repeat(20_000)), ":0\r\n");
    assert.equal(server.raw("HKEYS", key), `*1\r\n$${fields[0].length}\r\n${fields[0]}\r\n`);
  }
});
