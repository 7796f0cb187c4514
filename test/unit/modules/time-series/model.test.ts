// Series, queries, rules and labels against plain models.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { allocateBlock } from "../../../../src/memory/block.ts";
import { writeValue } from "../../../../src/modules/time-series/commands/numbers.ts";
import { Server } from "../../../support/recording-engine.ts";

const check = (property, numRuns) => fc.assert(property, { seed: 20, numRuns });
const numbers = (rows) => rows.map((row) => row.map(Number));
const inOrder = (samples) => [...samples].sort(([a], [b]) => a - b);
const textOf = (value) => (Object.is(value, -0) ? "-0" : String(value));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const spread = (values) => sum(values.map((value) => (value - sum(values) / values.length) ** 2));

const AGGREGATES = {
  min: (values) => Math.min(...values),
  max: (values) => Math.max(...values),
  range: (values) => Math.max(...values) - Math.min(...values),
  sum,
  avg: (values) => sum(values) / values.length,
  count: (values) => values.length,
  first: (values) => values[0],
  last: (values) => values.at(-1),
  "var.p": (values) => spread(values) / values.length,
  "std.s": (values) => Math.sqrt(spread(values) / Math.max(values.length - 1, 1)),
};

function bucketsOf(samples, name, durationMs, alignmentMs) {
  const buckets = new Map();
  for (const [timeMs, value] of inOrder(samples)) {
    const startMs = Math.max(Math.floor((timeMs - alignmentMs) / durationMs) * durationMs + alignmentMs, 0);
    if (!Number.isNaN(value)) buckets.set(startMs, [...(buckets.get(startMs) ?? []), value]);
  }
  return [...buckets].map(([startMs, values]) => [startMs, AGGREGATES[name](values)]);
}

function assertClose(actual, expected) {
  const isClose = (a, b) => Object.is(a, b) || Math.abs(a - b) < 1e-6;
  const rounded = actual.map((row, at) =>
    row.map((cell, column) => (isClose(cell, expected[at]?.[column]) ? expected[at][column] : cell)),
  );
  assert.deepEqual(rounded, expected);
}

const server = new Server();
const call = (...words) => server.call(...words);

function fresh(...options) {
  server.propagated = "";
  server.events = [];
  call("FLUSHALL");
  call("TS.CREATE", "s", "CHUNK_SIZE", 48, "DUPLICATE_POLICY", "LAST", ...options);
}

const near = fc.nat(300);
const small = fc.integer({ min: -80, max: 80 }).map((eighths) => eighths / 8);
const aggregator = fc.constantFrom(...Object.keys(AGGREGATES));
const duration = fc.constantFrom(1, 7, 50, 1000);
const edits = (times, values) =>
  fc.array(
    fc.oneof(
      { weight: 15, arbitrary: fc.record({ timeMs: times, value: values }) },
      fc.record({ fromMs: times, toMs: times }),
    ),
    { maxLength: 120, size: "max" },
  );

function apply(model, { timeMs, value, fromMs, toMs }) {
  if (timeMs !== undefined) {
    assert.equal(Number(call("TS.ADD", "s", timeMs, textOf(value))), timeMs);
    if (!Number.isNaN(value) || !model.has(timeMs)) model.set(timeMs, value);
    return;
  }
  const deleted = [...model.keys()].filter((each) => each >= fromMs && each <= toMs);
  assert.equal(call("TS.DEL", "s", fromMs, toMs), deleted.length);
  for (const each of deleted) model.delete(each);
}

test("any samples in any order read back exactly, also from a dump, and leave no memory behind", () => {
  const times = fc.oneof(near, fc.nat(100_000), fc.maxSafeNat());
  const values = fc.oneof(small, fc.constant(7), fc.double({ noDefaultInfinity: true }));
  check(
    fc.property(fc.constantFrom("COMPRESSED", "UNCOMPRESSED"), edits(times, values), (encoding, steps) => {
      fresh("ENCODING", encoding);
      call("DEL", "s");
      const { usedBytes } = server.engine.memory;
      call("TS.CREATE", "s", "CHUNK_SIZE", 48, "DUPLICATE_POLICY", "LAST", "ENCODING", encoding);
      const model = new Map();
      for (const step of steps) apply(model, step);
      assert.equal(call("RESTORE", "copy", 0, call("DUMP", "s")), "OK");
      assert.deepEqual(numbers(call("TS.RANGE", "s", "-", "+")), inOrder(model));
      assert.deepEqual(numbers(call("TS.REVRANGE", "copy", "-", "+")), inOrder(model).reverse());
      assert.deepEqual(call("TS.GET", "s").map(Number), inOrder(model).at(-1) ?? []);
      assert.equal(call("TS.INFO", "s")[1], model.size);
      call("DEL", "s", "copy");
      assert.equal(server.engine.memory.usedBytes, usedBytes);
    }),
    120,
  );
});

test("buckets agree with the model in both directions, with filters and a limit", () => {
  const query = fc.tuple(aggregator, duration, fc.nat(60), near, fc.nat(600), small, fc.integer({ min: 1, max: 30 }));
  const values = fc.oneof({ weight: 6, arbitrary: small }, fc.constant(Number.NaN));
  check(
    fc.property(edits(near, values), fc.array(query, { minLength: 8, maxLength: 8 }), (steps, queries) => {
      fresh();
      const model = new Map();
      for (const step of steps) apply(model, step);
      for (const [name, durationMs, alignmentMs, fromMs, toMs, least, limit] of queries) {
        const kept = [...model].filter(([ms, value]) => ms >= fromMs && ms <= toMs && !(least < 0 && value < least));
        const expected = bucketsOf(kept, name, durationMs, alignmentMs);
        const words = ["s", fromMs, toMs, ...(least < 0 ? ["FILTER_BY_VALUE", least, "inf"] : []), "COUNT", limit];
        words.push("ALIGN", alignmentMs, "AGGREGATION", name, durationMs);
        assertClose(numbers(call("TS.RANGE", ...words)), expected.slice(0, limit));
        assertClose(numbers(call("TS.REVRANGE", ...words)), expected.toReversed().slice(0, limit));
      }
    }),
    60,
  );
});

test("buckets that cover whole chunks are what their samples add up to", () => {
  const names = [...Object.keys(AGGREGATES), "twa", "countnan", "countall"].join();
  const late = edits(fc.nat(9000), fc.oneof({ weight: 60, arbitrary: small }, fc.constant(Number.NaN)));
  check(
    fc.property(late, fc.integer({ min: 500, max: 9000 }), fc.nat(2000), (steps, durationMs, fromMs) => {
      fresh();
      call("TS.ALTER", "s", "CHUNK_SIZE", 512);
      call("TS.MADD", ...Array.from({ length: 3000 }, (_, at) => ["s", at * 3, (at * at) % 17]).flat());
      for (const { timeMs, value, fromMs } of steps.slice(0, 20)) {
        if (timeMs === undefined) call("TS.DEL", "s", fromMs, fromMs + 40);
        else call("TS.ADD", "s", timeMs, value);
      }
      // A filter has every chunk decoded.
      const everyTime = ["FILTER_BY_TS", ...call("TS.RANGE", "s", "-", "+").map(([timeMs]) => timeMs)];
      for (const name of ["TS.RANGE", "TS.REVRANGE"]) {
        const words = [name, "s", fromMs, 8500, "AGGREGATION", names, durationMs];
        assertClose(numbers(call(...words)), numbers(call(...words, ...everyTime)));
      }
    }),
    12,
  );
});

test("empty buckets and weighted averages are the same in both directions", () => {
  check(
    fc.property(edits(near, small), duration, fc.nat(60), near, (steps, durationMs, alignmentMs, fromMs) => {
      fresh();
      const model = new Map();
      for (const step of steps) apply(model, step);
      const words = [
        "s",
        fromMs,
        fromMs + 90,
        "ALIGN",
        alignmentMs,
        "AGGREGATION",
        "twa,last,count",
        durationMs,
        "EMPTY",
      ];
      assertClose(numbers(call("TS.REVRANGE", ...words)).reverse(), numbers(call("TS.RANGE", ...words)));
    }),
    60,
  );
});

test("a rule's destination holds the buckets of its source, after late samples and deletions too", () => {
  const values = fc.oneof({ weight: 9, arbitrary: small }, fc.constant(Number.NaN));
  check(
    fc.property(aggregator, duration, fc.nat(60), edits(near, values), (name, durationMs, alignmentMs, steps) => {
      fresh();
      call("TS.CREATE", "d", "CHUNK_SIZE", 48);
      call("TS.CREATERULE", "s", "d", "AGGREGATION", name, durationMs, alignmentMs);
      const model = new Map();
      for (const step of steps) apply(model, step);
      const isOpenAndEmpty = ([, value]) => name === "count" && value === 0;
      const actual = numbers(call("TS.RANGE", "d", "-", "+", "LATEST")).filter((row) => !isOpenAndEmpty(row));
      assertClose(actual, bucketsOf(model, name, durationMs, alignmentMs));
      const replica = server.replica();
      for (const key of ["s", "d"]) assert.equal(replica.call("DUMP", key), call("DUMP", key));
    }),
    80,
  );
});

test("the index follows every way in which a key comes, changes or goes", () => {
  const key = fc.constantFrom("a", "b", "c", "d");
  const value = fc.constantFrom("1", "2");
  const step = fc.oneof(
    fc.tuple(fc.constantFrom("TS.CREATE", "TS.ALTER"), key, fc.constant("LABELS"), fc.constantFrom("x", "y"), value),
    fc.tuple(fc.constant("TS.ADD"), key, fc.constant("*"), value, fc.constant("LABELS"), fc.constant("x"), value),
    fc.tuple(fc.constantFrom("RENAME", "SET", "DEL"), key, key),
    fc.tuple(fc.constantFrom("MOVE", "PEXPIRE"), key, value),
    fc.tuple(fc.constant("COPY"), key, key, fc.constant("REPLACE")),
    fc.constantFrom(["SWAPDB", 0, 1], ["TS.ALTER", "a", "LABELS"], ["TS.QUERYLABELS", "LABELS"]),
  );
  const labelOf = (name) => (call("TYPE", name) === "TSDB-TYPE" ? String(call("TS.INFO", name)[19]) : "");
  check(
    fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
      fresh();
      for (const words of steps) {
        call(...words);
        server.advance(1);
        const found = [call("TS.QUERYINDEX", "x=(1,2)", "x!=2"), call("TS.QUERYINDEX", "y=2")];
        assert.deepEqual(
          found,
          ["x,1", "y,2"].map((label) => ["a", "b", "c", "d"].filter((name) => labelOf(name) === label)),
        );
      }
    }),
    60,
  );
});

test("a value's text reads back as that value", () => {
  const block = allocateBlock(32);
  const decimals = fc.tuple(fc.integer(), fc.nat(9)).map(([units, power]) => units / 10 ** power);
  check(
    fc.property(fc.oneof(fc.double(), decimals), (value) => {
      const text = block.bytes.toString("latin1", 0, writeValue(block, 0, value));
      assert.equal(Number(text), value);
      if (value !== 0 && Math.abs(value) < 1) assert.equal(text, value.toExponential().toUpperCase());
    }),
    3000,
  );
});
