import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { LuaTable, type LuaValue } from "../../../src/lua/index.ts";

const keys = fc.oneof(fc.integer({ min: -1, max: 40 }), fc.constantFrom<LuaValue>(..."abcdefghijklmnop1", 1.5, true));
const writes = fc.array(fc.tuple(keys, fc.option(fc.nat(), { nil: undefined, freq: 3 })), { size: "large" });

test("a table holds what a Map holds, its length is a border, and it can be cleared while traversed", () => {
  fc.assert(
    fc.property(writes, (steps) => {
      const table = new LuaTable();
      const model = new Map<LuaValue, LuaValue>();
      for (const [key, value] of steps) {
        table.set(key, value);
        if (value === undefined) model.delete(key);
        else model.set(key, value);
        const length = table.length();
        assert.ok((length === 0 || model.has(length)) && !model.has(length + 1));
      }
      for (const [key] of steps) assert.equal(table.get(key), model.get(key));
      for (let cursor = table.advance(0); cursor !== 0; ) {
        const key = table.keyAt(cursor);
        assert.equal(table.valueAt(cursor), model.get(key));
        assert.ok(model.delete(key));
        table.set(key, undefined);
        cursor = table.advance(table.cursorOf(key) as number);
      }
      assert.equal(model.size, 0);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("long keys with one prefix are told apart, at any length around V8's limit for hashing", () => {
  const table = new LuaTable();
  const keys = [16_382, 16_383, 16_384, 32_766, 32_767, 50_000].flatMap((length) =>
    ["a", "b", "c"].flatMap((letter) => [letter.padStart(length, "x"), letter.padEnd(length, "x")]),
  );
  for (const [index, key] of keys.entries()) table.set(key, index);
  assert.deepEqual(
    keys.map((key) => table.get(key)),
    [...keys.keys()],
  );
  assert.equal(table.get("x".repeat(32_766)), undefined);
});
