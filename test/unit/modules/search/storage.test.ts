import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { Arena } from "../../../../src/modules/search/storage/arena.ts";
import { END } from "../../../../src/modules/search/storage/posting-cursor.ts";
import { Postings } from "../../../../src/modules/search/storage/postings.ts";
import { AFTER_EQUALS, BEFORE_EQUALS, SortedList } from "../../../../src/modules/search/storage/sorted-list.ts";
import { Vocabulary } from "../../../../src/modules/search/storage/vocabulary.ts";
import { newMemory } from "../../../support/manual-engine.ts";

const RUNS = { numRuns: 40, seed: 1 };
const many = (arbitrary, maxLength) => fc.array(arbitrary, { minLength: 1, maxLength, size: "max" });
const running = (gaps) =>
  gaps.map(
    (
      (sum) => (gap) =>
        (sum += gap)
    )(0),
  );

test("a list of postings skips to any document, also after a renumbering", () => {
  const gap = fc.oneof({ weight: 20, arbitrary: fc.constant(1) }, fc.integer({ min: 1, max: 300 }));
  const check = fc.property(many(gap, 900), many(fc.integer({ min: 1, max: 3000 }), 30), (gaps, strides) => {
    const postings = new Postings(new Arena(newMemory()), false);
    const id = postings.terms.add(Bytes.from("term"));
    const compare = (docs) => {
      assert.equal(postings.countOf(id), docs.length);
      for (const steps of [strides, docs.map(() => 1).concat(1)]) {
        const cursor = postings.open(id);
        for (const step of steps) {
          const target = cursor.doc + step;
          if (target < END) assert.equal(cursor.seek(target), docs.find((doc) => doc >= target) ?? END);
        }
      }
    };
    const docs = running(gaps);
    for (const doc of docs) postings.add(id, doc);
    compare(docs);

    const newDocs = new Int32Array(docs.at(-1) + 1);
    for (let doc = 1, count = 0; doc < newDocs.length; doc++)
      if (doc % 3 !== 0 || doc === docs[0]) newDocs[doc] = ++count;
    postings.renumber(newDocs);
    compare(docs.map((doc) => newDocs[doc]).filter(Boolean));
  });
  fc.assert(check, RUNS);
});

test("a sorted list gives the pairs of any range", () => {
  const key = fc.oneof(fc.integer({ min: -50, max: 50 }), fc.double({ noNaN: true }));
  const check = fc.property(many(key, 3000), key, key, (keys, min, max) => {
    const list = new SortedList(new Arena(newMemory()));
    for (const [at, each] of keys.entries()) list.insert(each, at + 1);
    list.renumber(Int32Array.from({ length: keys.length + 1 }, (_, id) => (id % 4 === 0 ? 0 : id)));
    const found: number[] = [];
    list.walk(list.seek(min, BEFORE_EQUALS), list.seek(max, AFTER_EQUALS), ({ ids }, from, to) =>
      found.push(...ids.subarray(from, to)),
    );
    const ids = keys.map((_, at) => at + 1).filter((id) => id % 4 !== 0 && keys[id - 1] >= min && keys[id - 1] <= max);
    assert.deepEqual(
      found,
      ids.sort((a, b) => Number(keys[a - 1] > keys[b - 1]) - Number(keys[a - 1] < keys[b - 1])),
    );
  });
  fc.assert(check, RUNS);
});

test("a vocabulary walks the names with a prefix in order, after removals and compaction", () => {
  const name = fc.string({ unit: fc.constantFrom("\0", "a", "b", "\xff"), maxLength: 9 });
  const check = fc.property(many(name, 2000), many(name, 10), (given, prefixes) => {
    const memory = newMemory();
    const arena = new Arena(memory);
    const names = new Vocabulary(arena);
    const unique = [...new Set(given)];
    const ids = unique.map((each) => names.add(Bytes.from(each)));
    for (const [at, id] of ids.entries()) if (at % 3 !== 0) names.remove(id);
    while (arena.heap.compactStep());
    const kept = unique.filter((_, at) => at % 3 === 0).sort();
    for (const prefix of ["", ...prefixes]) {
      const found: string[] = [];
      names.walk(Bytes.from(prefix), (id) => found.push(names.nameOf(id).toString()) > 0);
      assert.deepEqual(
        found,
        kept.filter((each) => each.startsWith(prefix)),
      );
    }
  });
  fc.assert(check, RUNS);
});

test("a large array keeps its items, gains only zeros and is counted exactly, as it grows and shrinks", () => {
  const arena = new Arena(newMemory());
  let items = arena.numbers(Int32Array, 1000).fill(7);
  for (const length of [300_000, 400_000, 350_000, 500_000, 9_000_000, 10]) {
    const keptCount = Math.min(items.length, length);
    items = arena.resized(items, length);
    assert.deepEqual([items.length, arena.usedBytes], [length, length * 4]);
    assert.deepEqual([items.lastIndexOf(7), items.indexOf(0)], [keptCount - 1, length > keptCount ? keptCount : -1]);
    items.fill(7);
  }
});
