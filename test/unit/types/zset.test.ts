import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { entryOf } from "../../../src/keyspace/database.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { NO_REF } from "../../../src/memory/heap.ts";
import { Boundary } from "../../../src/structures/scored.ts";
import { ABSENT, ScoredBatch } from "../../../src/structures/scored-batch.ts";
import { LargeZSet } from "../../../src/types/zset/large.ts";
import { Walk } from "../../../src/types/zset/walk.ts";
import { Outcome, ZSet } from "../../../src/types/zset/zset.ts";
import { ManualEngine, newMemory } from "../../support/manual-engine.ts";
import { Random } from "../../support/random.ts";

const sorted = (model) => [...model].sort(([a, x], [b, y]) => (x === y ? (a < b ? -1 : 1) : x < y ? -1 : 1));

function read(walk) {
  const pairs = [];
  while (walk.next()) pairs.push([walk.member.toString(), walk.score]);
  return pairs;
}

/** Ways to give scores that strain the tree differently. */
const SCORES = {
  scattered: (random) => random.float() * 1e6,
  equal: () => 7,
  rising: (_, step) => 1.8e12 + step,
  falling: (_, step) => -step,
  "too close for a hint": (random) => random.pick([0, 1e15]) + random.int(0, 400) / 8,
  extreme: (random) => random.pick([-Infinity, -1.7e308, -1, 5e-324, 1e-300, 1.7e308, Infinity]),
};

test("a sorted set agrees with a sorted Map, packed and large", () => {
  const property = (seed, scoreName, memberCount, padding) => {
    const random = new Random(seed);
    const zset = new ManualEngine().engine.keyspace.databases[0].write(Bytes.from("z"), ZSet);
    const model = new Map();
    for (let step = 0; step < 700; step++) {
      const number = random.int(0, memberCount);
      const name = number === 0 ? "" : `${"\xff".repeat((number % 3) * padding)}${number}`;
      const member = Bytes.from(name);
      const score = SCORES[scoreName](random, step) + 0;
      if (random.chance(0.8)) {
        const outcome = !model.has(name) ? "added" : model.get(name) === score ? "unchanged" : "updated";
        assert.equal(Outcome[zset.set(member, score)], outcome);
        model.set(name, score);
      } else if (random.chance(0.3)) assert.equal(zset.delete(member), model.delete(name));
      else {
        const pairs = sorted(model);
        const rank = random.int(0, pairs.length);
        const run = pairs.slice(rank, rank + random.int(0, 90));
        assert.equal(zset.scoreOf(member), model.get(name));
        assert.equal(zset.rankOf(member) ?? -1, pairs.map(([each]) => each).indexOf(name));
        assert.deepEqual(read(zset.walk(rank, run.length, true)), run.toReversed());
        for (const bound of [score, run[0]?.[1] ?? 0]) {
          const end = random.pick([bound, run.at(-1)?.[1] ?? 0, Infinity]);
          const [startsAfter, endsAfter] = [random.chance(0.5), random.chance(0.5)];
          const countBefore = (at, isAfter) => pairs.filter(([, each]) => (isAfter ? each <= at : each < at)).length;
          const found = { from: -1, to: -1 };
          const lower = new Boundary().place(bound, undefined, startsAfter);
          zset.locate(lower, new Boundary().place(end, undefined, endsAfter), found);
          assert.equal(found.from, countBefore(bound, startsAfter));
          assert.equal(Math.max(found.to, found.from), Math.max(countBefore(end, endsAfter), found.from));
          if (end < bound) continue;
          const inside = pairs.filter(([, each]) => each >= bound && each < end);
          assert.deepEqual(read(zset.walkScores(bound, end)), inside);
        }
        if (random.chance(0.95)) continue;
        zset.deleteRange(rank, run.length);
        for (const [each] of run) model.delete(each);
      }
      assert.equal(zset.size, model.size);
    }
    assert.deepEqual(read(zset.walk()), sorted(model));
    encodings.add(entryOf(zset).type.encoding(zset));
  };
  const encodings = new Set();
  const inputs = [
    fc.nat(),
    fc.constantFrom(...Object.keys(SCORES)),
    fc.constantFrom(5, 120, 900),
    fc.constantFrom(0, 1, 127),
  ];
  fc.assert(fc.property(...inputs, property), { seed: 1, numRuns: 40 });
  assert.equal(encodings.size, 2);
});

function assertHolds(large, model) {
  const pairs = sorted(model);
  assert.equal(large.order.size, pairs.length);
  assert.equal(read(new Walk().overLarge(large, 0, pairs.length, false)).join(), pairs.join());
  for (const [rank, [name, score]] of pairs.entries()) {
    const member = Bytes.from(name);
    assert.equal(large.order.rankOf(large.members.find(member)), rank);
    assert.equal(large.order.countBefore(new Boundary().place(score, member, true)), rank + 1);
  }
}

for (const [scoreName, scoreFor] of Object.entries(SCORES)) {
  test(`a tree of ${scoreName} scores grows, is copied, shrinks and is compacted while in use`, () => {
    const random = new Random(3);
    const memory = newMemory();
    const large = new LargeZSet(memory, 0);
    const model = new Map();
    let step = 0;
    const put = (name) => {
      const member = Bytes.from(name);
      const item = large.members.find(member);
      model.set(name, scoreFor(random, ++step));
      if (item === NO_REF) large.add(member, model.get(name));
      else large.rescore(item, model.get(name));
    };
    const remove = (name) => assert.equal(large.delete(Bytes.from(name)), model.delete(name));

    for (let count = 0; count < 9000; count++) put(`m${random.int(0, 20_000)}`);
    assertHolds(large, model);
    const copy = large.clone(memory);
    const copied = new Map(model);
    const fullBytes = memory.pool.pageBytes - copy.sizeBytes;

    for (const [name] of sorted(model).slice(500, 4000)) model.delete(name);
    large.deleteRange(500, 3500);
    for (const name of [...model.keys()]) if (random.chance(0.8)) remove(name);
    assert.ok(memory.fragmented.size > 0);
    while (memory.compactStep()) {
      put(`m${random.int(0, 20_000)}`);
      remove(random.pick([...model.keys()]));
    }
    assertHolds(large, model);
    assertHolds(copy, copied);
    copy.release();
    memory.settle();
    assert.ok(memory.pool.pageBytes < fullBytes / 3, `${memory.pool.pageBytes} of ${fullBytes} bytes are kept`);

    for (const name of [...model.keys()]) remove(name);
    assert.ok(large.sizeBytes < 1024);
    large.release();
    memory.settle();
    assert.deepEqual([memory.usedBytes, memory.pool.pageBytes], [0, 0]);
  });
}

test("ranges of names are found among equal scores, whatever the names share", () => {
  const property = (seed, prefixLength, score, order) => {
    const random = new Random(seed);
    const large = new LargeZSet(newMemory(), 0);
    const anyName = () =>
      "a".repeat(random.chance(0.9) ? prefixLength : random.int(0, prefixLength)) +
      random.many(0, 7, () => random.pick(["\0", "a", "b", "\xff"])).join("");
    const arrivals = [...new Set(random.many(1500, 1500, anyName))];
    if (order !== 0) arrivals.sort((a, b) => (a < b ? -order : order));
    for (const name of arrivals) large.add(Bytes.from(name), score);
    const names = arrivals.filter((name) => random.chance(0.6) || !large.delete(Bytes.from(name))).sort();
    for (let step = 0; step < 200; step++) {
      const [low, high] = [anyName(), anyName()].sort();
      const run = { from: -1, to: -1 };
      const lower = new Boundary().place(Number.NaN, Bytes.from(low), false);
      large.order.locate(lower, new Boundary().place(Number.NaN, Bytes.from(high), true), run);
      assert.equal(run.from, names.filter((name) => name < low).length);
      assert.equal(run.to, names.filter((name) => name <= high).length);
    }
    const model = new Map(names.map((name) => [name, score]));
    for (const name of random.many(30, 30, () => random.pick(names))) {
      model.set(name, random.pick([-5, 5]));
      large.rescore(large.members.find(Bytes.from(name)), model.get(name));
    }
    assertHolds(large, model);
  };
  const inputs = [fc.nat(), fc.constantFrom(0, 5, 300), fc.constantFrom(0, Infinity), fc.constantFrom(-1, 0, 1)];
  fc.assert(fc.property(...inputs, property), { seed: 1, numRuns: 30 });
});

test("a batch finds, withdraws and sorts its items, and fills a tree", () => {
  const batch = new ScoredBatch();
  const property = (seed, scoreName, count) => {
    const random = new Random(seed);
    const memory = newMemory(seed);
    const model = new Map();
    batch.clear();
    for (let step = 0; step < count; step++) {
      const member = Bytes.from(`m${random.int(0, count)}`);
      const score = SCORES[scoreName](random, step);
      const item = batch.find(member, memory.hasher);
      if (item === ABSENT) batch.addIndexed(member, score, memory.hasher);
      else batch.rescore(item, score);
      model.set(member.toString(), score);
    }
    for (const name of random.many(0, 20, () => `m${random.int(0, count)}`)) {
      const item = batch.find(Bytes.from(name), memory.hasher);
      if (item !== ABSENT) batch.withdraw(item);
      model.delete(name);
    }
    const sizeBytes = [...model.keys()].reduce((sum, name) => sum + 9 + name.length, 0);
    assert.equal(batch.sizeBytes, sizeBytes);
    assertHolds(LargeZSet.from(memory, batch.sort(), batch.count, sizeBytes), model);
  };
  const counts = fc.oneof(fc.nat(100), fc.nat(6000));
  fc.assert(fc.property(fc.nat(), fc.constantFrom(...Object.keys(SCORES)), counts, property), { seed: 1, numRuns: 40 });
});

test("a tree of four levels keeps its ranks while it is drained from both ends", () => {
  const count = 200_000;
  const large = new LargeZSet(newMemory(), count);
  const member = Bytes.from(Buffer.alloc(4));
  const memberFor = (score) => {
    member.block.view.setInt32(0, score);
    return member.point(member.block, 0, 4);
  };
  for (let step = 0; step < count; step++) large.add(memberFor((step * 7919) % count), (step * 7919) % count);
  assert.ok(large.sizeBytes / count < 50);
  for (let low = 0, high = count; low < high; low += 1000, high -= 1500) {
    for (let score = low; score < high; score += 997) {
      assert.equal(large.order.rankOf(large.members.find(memberFor(score))), score - low);
    }
    large.deleteRange(0, 1000);
    large.deleteRange(large.order.size - 1500, 1500);
  }
  assert.equal(large.members.size, 0);
});
