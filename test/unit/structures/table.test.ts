import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { Heap, NO_REF } from "../../../src/memory/heap.ts";
import { prefixedSize } from "../../../src/memory/prefixed.ts";
import { Table } from "../../../src/structures/table.ts";
import { Piece } from "../../../src/structures/table-piece.ts";
import { newMemory } from "../../support/manual-engine.ts";

class TableSet {
  constructor(memory = newMemory()) {
    this.memory = memory;
    this.table = new Table(new Heap(memory, this), 0);
  }
  has = (key) => this.table.find(Bytes.from(key)) !== NO_REF;
  name = (ref) => this.table.keyOf(ref, new Bytes()).toString();
  add(key) {
    if (!this.has(key)) this.table.add(Bytes.from(key), prefixedSize(key.length));
  }
  delete(key) {
    const ref = this.table.find(Bytes.from(key));
    if (ref !== NO_REF) this.table.remove(Bytes.from(key), ref, prefixedSize(key.length));
  }
  relocateFrom(cursor) {
    return this.table.relocateFrom(cursor, (ref) => prefixedSize(this.name(ref).length));
  }
  /** The keys in cursor order. `between` runs after each step. */
  scan(count, between = () => {}) {
    const names = [];
    let cursor = 0;
    do {
      const found = [];
      cursor = this.table.scan(cursor, count, found);
      for (const ref of found) names.push(this.name(ref));
      between();
    } while (cursor !== 0);
    return names;
  }
}

const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => prefix + index);

test("the table agrees with a Set", () => {
  const key = fc.oneof(
    fc.nat(300).map(String),
    fc.nat(600).map((length) => "x".repeat(length)),
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.boolean(), key), { minLength: 200, maxLength: 1200 }), fc.nat(), (steps, seed) => {
      const [actual, expected] = [new TableSet(newMemory(seed)), new Set()];
      for (const [adds, name] of steps) {
        assert.equal(actual.has(name), expected.has(name));
        for (const set of [actual, expected]) adds ? set.add(name) : set.delete(name);
        actual.memory.compactStep();
      }
      assert.equal(actual.table.size, expected.size);
      assert.deepEqual(actual.scan(3).sort(), [...expected].sort());
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a scan returns each lasting key once, across growth and shrinkage", () => {
  const churn = fc.array(fc.integer({ min: -40_000, max: 40_000 }), { minLength: 4, maxLength: 8 });
  fc.assert(
    fc.property(fc.integer({ min: 50, max: 400 }), churn, fc.nat(), (count, changes, seed) => {
      const set = new TableSet(newMemory(seed));
      const lasting = numbered("stay", count);
      for (const key of lasting) set.add(key);
      let extra = 0;
      const seen = set.scan(20, () => {
        const target = Math.max(extra + (changes.pop() ?? 0), 0);
        while (extra < target) set.add(`extra${extra++}`);
        while (extra > target) set.delete(`extra${--extra}`);
      });
      assert.deepEqual(seen.filter((key) => key.startsWith("stay")).sort(), lasting.sort());
    }),
    { seed: 1, numRuns: 10 },
  );
});

test("copying and deleting in cursor order take few probes", (t) => {
  const memory = newMemory();
  const [source, target] = [new TableSet(memory), new TableSet(memory)];
  for (const key of numbered("k", 60_000)) source.add(key);
  const inOrder = source.scan(100);
  const { next } = Piece.prototype;
  let probes = 0;
  Piece.prototype.next = function (slot) {
    probes++;
    return next.call(this, slot);
  };
  t.after(() => Object.assign(Piece.prototype, { next }));
  for (const key of inOrder) target.add(key);
  for (const key of inOrder.slice(0, 59_000)) source.delete(key);
  for (const key of numbered("again", 60_000)) source.add(key);
  assert.ok(probes < 180_000 * 30, `${probes} probes`);
  assert.deepEqual([source.table.size, target.table.size], [61_000, 60_000]);
});

test("an emptied table returns its memory, and a clone is independent", () => {
  const set = new TableSet();
  const keys = numbered("k", 60_000);
  for (const key of keys) set.add(key);
  const copy = new TableSet();
  copy.table = set.table.clone(set.table.heap.clone(copy.memory, copy));
  for (const key of keys) set.delete(key);
  assert.ok(set.memory.usedBytes <= 512, String(set.memory.usedBytes));
  assert.ok(keys.every(copy.has));
});

test("random picks are even", () => {
  const set = new TableSet();
  for (const key of numbered("k", 20)) set.add(key);
  const counts = new Map();
  for (let pick = 0; pick < 40_000; pick++) {
    const ref = set.table.random();
    counts.set(ref, (counts.get(ref) ?? 0) + 1);
  }
  assert.equal(counts.size, 20);
  for (const count of counts.values()) assert.ok(Math.abs(count - 2000) < 200, String(count));
});

test("the hash depends on its key and on every byte", () => {
  const [first, second] = [newMemory(1).hasher, newMemory(2).hasher];
  fc.assert(
    fc.property(fc.uint8Array({ minLength: 1, maxLength: 40 }), fc.nat(), (array, pick) => {
      const [original, changed] = [Bytes.from(Buffer.from(array)), Buffer.from(array)];
      changed[pick % changed.length] ^= 1 << (pick % 8);
      return new Set([first.hash(original), second.hash(original), first.hash(Bytes.from(changed))]).size === 3;
    }),
    { seed: 1, numRuns: 500 },
  );
});
