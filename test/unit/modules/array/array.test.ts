import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { open } from "../../../../src/index.ts";
import { range, Server } from "../../../support/recording-engine.ts";

const LAST = 2n ** 64n - 2n;
const BASES = [0n, 0n, 2n ** 32n - 40n, 2n ** 53n - 40n, LAST - 20_200n];

const index = fc
  .tuple(fc.constantFrom(...BASES), fc.oneof(fc.nat(80), fc.nat(20_000)))
  .map(([base, offset]) => base + BigInt(offset));
const value = fc.oneof(
  { weight: 9, arbitrary: fc.string() },
  fc.integer({ min: 995, max: 1005 }).map((length) => "v".repeat(length)),
);
const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ start: index, values: fc.array(value, { minLength: 1, maxLength: 70 }) }) },
  fc.record({ start: index, end: index }),
  fc.record({ start: index, length: fc.nat(40) }).map(({ start, length }) => ({ start, end: start + BigInt(length) })),
);

const contentsOf = (server, key) => server.call("ARSCAN", key, 0, String(LAST)).map(([at, text]) => [BigInt(at), text]);
const sorted = (model) => [...model].sort(([a], [b]) => (a < b ? -1 : 1));

test("an array holds what a map does, in either form, and so do its copy and its dump", () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
      const server = new Server();
      const model = new Map();
      for (const { start, end, values } of steps) {
        const sizeBefore = model.size;
        if (values) for (const [offset, text] of values.entries()) model.set(start + BigInt(offset), text);
        else
          for (const at of model.keys()) if ((at >= start && at <= end) || (at >= end && at <= start)) model.delete(at);
        const words = values
          ? ["ARSET", "a", String(start), ...values]
          : ["ARDELRANGE", "a", String(start), String(end)];
        assert.equal(server.call(...words), Math.abs(model.size - sizeBefore));
        assert.equal(server.call("ARGET", "a", String(start)), model.get(start) ?? null);
      }
      const expected = sorted(model);
      assert.deepEqual(contentsOf(server, "a"), expected);
      assert.deepEqual(
        server.call("ARSCAN", "a", String(LAST), 0).map(([at]) => BigInt(at)),
        expected.map(([at]) => at).reverse(),
      );
      assert.equal(server.call("ARCOUNT", "a"), model.size);
      if (model.size === 0) return assert.equal(server.call("EXISTS", "a"), 0);
      server.call("COPY", "a", "copy");
      server.call("RESTORE", "restored", 0, server.call("DUMP", "a"));
      server.call("ARDELRANGE", "a", 0, String(LAST));
      for (const key of ["copy", "restored"]) assert.deepEqual(contentsOf(server, key), expected);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("thousands of scattered slices keep their order while most are deleted and the rest compacted", () => {
  const server = new Server();
  const textOf = (number) => String(number).padEnd(number % 50 === 0 ? 3000 : 200, ".");
  for (const number of range(8000, (at) => (at * 4999) % 8000)) server.call("ARSET", "a", number * 100, textOf(number));
  const fullBytes = server.call("MEMORY", "USAGE", "a");
  for (const number of range(800, (at) => at * 10))
    server.call("ARDELRANGE", "a", number * 100 + 1, number * 100 + 900);
  for (let second = 0; second < 20; second++) server.advance(1000);
  assert.deepEqual(
    contentsOf(server, "a"),
    range(800, (at) => [BigInt(at * 1000), textOf(at * 10)]),
  );
  assert.ok(server.call("MEMORY", "USAGE", "a") < fullBytes / 3);
});

test("changes are announced in the class of arrays, and replay", () => {
  const server = new Server();
  const { events } = server.observe(() => {
    server.call("ARRING", "r", 2, "a", "b", "c");
    server.call("ARRING", "r", 3, "d");
    server.call("ARDEL", "r", 9);
    server.call("ARSEEK", "r", 7);
    server.call("ARSET", "gone", 0, "x");
    server.call("ARDEL", "gone", 0);
  });
  assert.deepEqual(events, [
    "new r",
    "arring r",
    "arring r",
    "arseek r",
    "new gone",
    "arset gone",
    "ardel gone",
    "del gone",
  ]);
  const replica = server.replica();
  assert.deepEqual([replica.call("ARGETRANGE", "r", 0, 2), replica.call("ARNEXT", "r")], [["b", "c", "d"], 7]);
});

test("an expression that would backtrack for ever is answered", () => {
  const server = new Server();
  server.call("ARSET", "a", 0, `${"a".repeat(5000)}!`, "aaa");
  assert.deepEqual(server.call("ARGREP", "a", "-", "+", "RE", "^(a+)+$"), [1]);
});

test("arrays work embedded and from a script", async (t) => {
  const db = await open();
  t.after(() => db.close());
  assert.equal(await db.call("EVAL", "return redis.call('ARINSERT', KEYS[1], 'x', 'y')", 1, "a"), 1);
  assert.deepEqual(await db.call("ARGETRANGE", "a", 0, 2), ["x", "y", null]);
});
