import assert from "node:assert/strict";
import { test } from "node:test";
import { Reach } from "../../../src/engine/look-ahead.ts";
import { catalog } from "../../../src/features.ts";

test("the places of members follow from a command's declared arguments", () => {
  const expected = {
    get: [0, 0],
    lpush: [0, 0],
    hget: [2, 0],
    hset: [2, 2],
    sadd: [2, 1],
    smove: [3, 0],
    zincrby: [3, 0],
    zrank: [2, 0],
    geopos: [2, 1],
    httl: [4, 1],
    zadd: [-1, -2],
    geoadd: [-1, -3],
    hexpire: [-1, -1],
    hsetex: [-2, -2],
  };
  for (const [name, places] of Object.entries(expected)) {
    const { memberIndex, memberStep } = new Reach(catalog.commands.byName.get(name));
    assert.deepEqual([memberIndex, memberStep], places, name);
  }
});
