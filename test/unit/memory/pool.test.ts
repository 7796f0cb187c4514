import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Pool } from "../../../src/memory/pool.ts";

const MB = 2 ** 20;
const size = fc.oneof(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 200_000 }));
const isFilledWith = ({ bytes }, mark) => bytes.equals(Buffer.alloc(bytes.length, mark));

test("pages keep their bytes through the reuse of holes and through moves", () => {
  const step = fc.tuple(fc.constantFrom("take", "take", "zeroed", "give", "give", "compact", "trim"), size, fc.nat());
  fc.assert(
    fc.property(fc.array(step, { minLength: 100, maxLength: 300 }), (steps) => {
      const pool = new Pool();
      const held = [];
      for (const [mark, [action, bytes, pick]] of steps.entries()) {
        if (action === "compact") pool.compactStep(0);
        else if (action === "trim") pool.trim();
        else if (action !== "give") {
          const block = action === "take" ? pool.take(bytes) : pool.takeZeroed(bytes);
          assert.equal(block.bytes.length, bytes);
          assert.ok(action === "take" || isFilledWith(block, 0));
          block.bytes.fill(mark);
          held.push({ block, mark });
        } else if (held.length > 0) {
          pool.give(held.splice(pick % held.length, 1)[0].block);
          pool.reclaim();
        }
      }
      while (pool.compactStep(0));
      assert.equal(pool.holeBytes, 0);
      for (const { block, mark } of held) assert.ok(isFilledWith(block, mark));
      assert.equal(
        pool.residentBytes,
        held.reduce((sum, { block }) => sum + Math.ceil(block.bytes.length / 64) * 64, 0),
      );
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("a page that is given back stays readable until it is reclaimed", () => {
  const pool = new Pool();
  const block = pool.take(1000);
  block.bytes.fill(7);
  pool.give(block);
  pool.take(1000).bytes.fill(8);
  assert.ok(isFilledWith(block, 7));
  pool.reclaim();
  assert.equal(block.bytes.length, 0);
});

test("a few pages in each slab do not keep the slabs", () => {
  const dropped = [];
  const pool = new Pool((buffer) => dropped.push(buffer));
  const blocks = Array.from({ length: 200 }, () => pool.take(MB));
  for (const [index, block] of blocks.entries()) if (index % 20) pool.give(block);
  while (pool.compactStep(2 * MB));
  assert.ok(pool.residentBytes <= 12 * MB, `${pool.residentBytes / MB} MB`);
  const kept = new Set(blocks.filter((_, index) => index % 20 === 0).map((block) => block.buffer));
  assert.ok(dropped.length >= 5 && kept.size <= 3);
});
