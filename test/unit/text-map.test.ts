import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { TextMap } from "../../src/text-map.ts";

test("it agrees with a Map, for keys that end on and around the edges of pieces", () => {
  const texts = [1, 16_382, 16_383, 32_765, 32_766].flatMap((length) =>
    ["", "a", "b"].flatMap((end) => ["p".repeat(length) + end, end + "p".repeat(length)]),
  );
  const keys = [...texts, 1, undefined];
  const steps = fc.array(fc.tuple(fc.boolean(), fc.nat(keys.length - 1)), { maxLength: 60, size: "max" });
  const property = fc.property(steps, (actions) => {
    const [map, model] = [new TextMap(), new Map()];
    for (const [value, [isSet, index]] of actions.entries()) {
      const key = keys[index];
      assert.deepEqual([map.has(key), map.get(key)], [model.has(key), model.get(key)]);
      if (isSet) for (const each of [map, model]) each.set(key, value);
      else assert.equal(map.delete(key), model.delete(key));
    }
    assert.deepEqual([map.size, [...map], [...map.values()]], [model.size, [...model], [...model.values()]]);
    for (const key of map.keys()) map.delete(key);
    assert.equal(map.root?.next.size ?? 0, 0);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
