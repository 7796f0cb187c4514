import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { pairsOf, range, Server } from "../../../support/recording-engine.ts";

const OPTIONS = { seed: 1, numRuns: 60, endOnFailure: true };
const server = new Server();
const text = (maxLength) => fc.uint8Array({ maxLength }).map((bytes) => Buffer.from(bytes).toString("latin1"));

function check(...parts) {
  const run = parts.pop();
  const property = fc.property(...parts, (...values) => {
    server.call("FLUSHALL");
    server.propagated = "";
    run(...values);
  });
  fc.assert(property, OPTIONS);
}

test("a cuckoo filter keeps every item that was added and not deleted, as it grows and is compacted", () => {
  const step = fc.tuple(fc.constantFrom("add", "add", "add", "delete", "delete", "compact"), fc.nat(60));
  const steps = fc.array(step, { maxLength: 200, size: "max" });
  check(fc.integer({ min: 1, max: 4 }), fc.nat(1), steps, (bucketSize, expansion, steps) => {
    server.call("CF.RESERVE", "f", 8, "BUCKETSIZE", bucketSize, "EXPANSION", expansion);
    const members = [];
    for (const [action, number] of steps) {
      if (action === "compact") server.call("CF.COMPACT", "f");
      else if (action === "add" && server.raw("CF.ADD", "f", number) === ":1\r\n") members.push(number);
      else if (action === "delete" && members.length > 0) {
        assert.equal(server.call("CF.DEL", "f", members.splice(number % members.length, 1)[0]), 1);
      }
    }
    for (const item of members) {
      assert.ok(server.call("CF.COUNT", "f", item) >= members.filter((each) => each === item).length);
    }
    assert.equal(new Map(pairsOf(server.call("CF.INFO", "f"))).get("Number of items inserted"), members.length);
  });
});

test("merged Count-Min sketches are the sketch of all their weighted increments", () => {
  const increments = fc.array(fc.tuple(text(9), fc.nat(50)), { minLength: 1 });
  const sources = fc.array(fc.tuple(increments, fc.constantFrom(0, 1, 3, 2_200_000)), { minLength: 1, maxLength: 3 });
  check(fc.constantFrom(1, 7, 50), sources, (width, sources) => {
    const keys = sources.map((_, index) => `source:${index}`);
    for (const key of [...keys, "direct"]) server.call("CMS.INITBYDIM", key, width, 3);
    for (const [index, [pairs, weight]] of sources.entries()) {
      server.call("CMS.INCRBY", keys[index], ...pairs.flat());
      server.call("CMS.INCRBY", "direct", ...pairs.flatMap(([item, amount]) => [item, amount * weight]));
    }
    const weights = sources.map(([, weight]) => weight);
    assert.equal(server.call("CMS.MERGE", keys[0], keys.length, ...keys, "WEIGHTS", ...weights), "OK");
    assert.equal(server.call("DUMP", keys[0]), server.call("DUMP", "direct"));
  });
});

test("a Count-Min merge of large sketches that overflows changes none", () => {
  server.call("FLUSHALL");
  for (const key of ["a", "b"]) server.call("CMS.INITBYDIM", key, 100_000, 1);
  server.call("CMS.INCRBY", "a", ...range(200, (index) => [index, 1]).flat());
  server.call("CMS.MERGE", "b", 2, "a", "a");
  assert.deepEqual(
    server.call("CMS.QUERY", "b", ...range(200, String)),
    server.call("CMS.INCRBY", "a", ...range(200, (index) => [index, 1]).flat()),
  );
  for (const item of range(8, String)) {
    server.call("COPY", "a", "full", "REPLACE");
    server.call("CMS.INCRBY", "full", item, 2 ** 31);
    const before = server.call("DUMP", "b");
    assert.equal(server.raw("CMS.MERGE", "b", 2, "full", "full"), "-CMS: MERGE overflow\r\n");
    assert.ok(server.call("DUMP", "b") === before);
  }
});

test("a Top-K sketch with no collisions lists the highest counts, and keeps any bytes as its items", () => {
  const names = fc.uniqueArray(fc.oneof(text(3), text(3000)), { minLength: 1, maxLength: 12, size: "max" });
  const picks = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 9 })), { maxLength: 100, size: "max" });
  check(fc.integer({ min: 1, max: 8 }), fc.constantFrom(300, 3000), names, picks, (k, width, names, picks) => {
    server.call("TOPK.RESERVE", "s", k, width, 5, 0.9);
    const counts = new Map();
    for (const [pick, amount] of picks) {
      const item = names[pick % names.length];
      counts.set(item, (counts.get(item) ?? 0) + amount);
      const before = server.call("TOPK.LIST", "s");
      const [expelled] = server.call("TOPK.INCRBY", "s", item, amount);
      const after = server.call("TOPK.LIST", "s");
      assert.equal(expelled, before.find((each) => !after.includes(each)) ?? null);
    }
    server.call("RESTORE", "s", 0, server.call("DUMP", "s"), "REPLACE");
    const listed = pairsOf(server.call("TOPK.LIST", "s", "WITHCOUNT"));
    for (const [item, count] of listed) assert.equal(count, counts.get(item));
    assert.deepEqual(
      listed.map(([, count]) => count),
      [...counts.values()].sort((a, b) => b - a).slice(0, k),
    );
  });
});

const anyValue = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.nat(3));
const values = fc.array(anyValue, { minLength: 1, maxLength: 150, size: "max" });
const ascends = (numbers) => numbers.every((number, index) => index === 0 || number >= numbers[index - 1]);

test("a t-digest of any finite values has rising quantiles between its exact extremes, and a rising CDF", () => {
  check(fc.constantFrom(1, 10, 100), values, (compression, values) => {
    server.call("TDIGEST.CREATE", "d", "COMPRESSION", compression);
    server.call("TDIGEST.ADD", "d", ...values);
    const sorted = values.toSorted((a, b) => a - b);
    const quantiles = server.call("TDIGEST.QUANTILE", "d", ...range(21, (index) => index / 20)).map(Number);
    assert.ok(ascends(quantiles) && quantiles[0] === sorted[0] && quantiles[20] === sorted.at(-1), `${quantiles}`);
    assert.ok(ascends([0, ...server.call("TDIGEST.CDF", "d", ...sorted).map(Number), 1]));
    const mean = Number(server.call("TDIGEST.TRIMMED_MEAN", "d", 0, 1));
    const rounding = Math.abs(mean) * 1e-12;
    assert.ok(mean + rounding >= sorted[0] && mean - rounding <= sorted.at(-1), `${mean}`);
  });
});

test("a t-digest that is dumped at any point goes on as the live one does", () => {
  const steps = fc.array(fc.oneof(values, fc.constantFrom("read", "dump", "merge")), { maxLength: 12, size: "max" });
  check(fc.constantFrom(1, 10, 100), steps, (compression, steps) => {
    for (const key of ["live", "restored"]) server.call("TDIGEST.CREATE", key, "COMPRESSION", compression);
    for (const step of [...steps, "read"]) {
      if (step === "dump") server.call("RESTORE", "restored", 0, server.call("DUMP", "restored"), "REPLACE");
      const [live, restored] = ["live", "restored"].map((key) => {
        if (step === "read") return server.raw("TDIGEST.QUANTILE", key, 0.1, 0.33, 0.5, 0.9);
        if (step === "merge") return server.raw("TDIGEST.MERGE", key, 1, key);
        return step === "dump" ? "" : server.raw("TDIGEST.ADD", key, ...step);
      });
      assert.equal(restored, live);
    }
  });
});
