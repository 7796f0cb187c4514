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
