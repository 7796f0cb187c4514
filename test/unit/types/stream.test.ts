import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parseId } from "../../../src/commands/streams/ids.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { Args } from "../../../src/protocol/args.ts";
import type { Group } from "../../../src/types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../../src/types/stream/id.ts";
import type { IdList } from "../../../src/types/stream/id-list.ts";
import { StreamLog } from "../../../src/types/stream/log.ts";
import { newMemory } from "../../support/manual-engine.ts";
import { Random } from "../../support/random.ts";

const idOf = (value: bigint) => new StreamId().set(value >> 64n, BigInt.asUintN(64, value));
const numberOf = (id: StreamId) => (BigInt(id.ms) << 64n) | BigInt(id.sequence);

function entriesOf(log: StreamLog, from = MIN_ID, direction: 1 | -1 = 1) {
  const entries: [bigint, string[]][] = [];
  for (const cursor = log.cursor.seek(from, direction); cursor.next(); ) {
    const items = Array.from({ length: cursor.openFields() }, () => [`${cursor.nextName()}`, `${cursor.nextValue()}`]);
    entries.push([numberOf(cursor.id), items.flat()]);
  }
  return entries;
}

function idsOf(list: IdList) {
  const ids: number[] = [];
  for (let hasMore = list.seek(MIN_ID); hasMore; hasMore = list.next())
    ids.push(Number(list.readId(new StreamId()).ms));
  return ids;
}

test("IDs parse, print, order and step exactly", () => {
  const half = fc.oneof(
    fc.bigInt(0n, 2n ** 64n - 1n),
    fc.constantFrom(0n, 2n ** 31n, 2n ** 32n - 1n, 2n ** 53n, 2n ** 64n - 1n),
  );
  fc.assert(
    fc.property(half, half, half, half, (ms, sequence, otherMs, otherSequence) => {
      const id = new StreamId();
      const [value, other] = [(ms << 64n) | sequence, (otherMs << 64n) | otherSequence];
      assert.ok(parseId(Bytes.from(`${ms}-${sequence}`), id));
      assert.equal(String(id), `${ms}-${sequence}`);
      assert.equal(id.compare(idOf(other)), Math.sign(Number(value - other)));
      for (const by of [1, -1] as const) {
        const stepped = id.copy();
        const exact = value + BigInt(by);
        assert.deepEqual(
          [stepped.step(by), numberOf(stepped)],
          [exact === BigInt.asUintN(128, exact), BigInt.asUintN(128, exact)],
        );
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("neighbouring IDs print right, across carries", () => {
  const random = new Random(1);
  for (const start of [0, 9_990, 99_990, 2 ** 31, 2 ** 32, 1_800_000_000_000, 2 ** 53 - 20_000]) {
    for (let step = 0; step < 300; step++) {
      const ms = Math.abs(start + random.pick([random.int(-20, 20), random.int(-15_000, 15_000)]));
      assert.equal(String(new StreamId().set(ms, step)), `${ms}-${step}`);
    }
  }
});

test("entries match a model through deletion, trimming, compaction and cloning", () => {
  const steps = [
    1n,
    1n,
    1n,
    254n,
    65_535n,
    2n ** 83n,
    2n ** 91n,
    2n ** 32n - 3n,
    2n ** 64n,
    2n ** 64n,
    2n ** 93n,
    2n ** 96n,
  ];
  fc.assert(
    fc.property(
      fc.nat(),
      fc.constantFrom(0, 1, 7, 100),
      fc.constantFrom(0, 300, 4096),
      (seed, maxEntries, maxBytes) => {
        const random = new Random(seed);
        const memory = newMemory();
        const text = () => "x".repeat(random.chance(0.005) ? 70_000 : random.pick([0, 1, 1, 1, 254, 255]));
        let log = new StreamLog(memory);
        let model: [bigint, string[]][] = [];
        let last = 0n;
        for (let step = 0; step < 400; step++) {
          const some = model.length > 0 ? random.pick(model)[0] + BigInt(random.int(0, 1)) : 1n;
          const lengthBefore = model.length;
          if (random.chance(0.75)) {
            last += random.pick(steps);
            const items = random.many(1, 2, () => [random.chance(0.8) ? "f" : text(), text() + step]).flat();
            log.append(idOf(last), Args.of(...items), 0, { maxEntries, maxBytes });
            model.push([last, items]);
          } else if (random.chance(0.85)) {
            model = model.filter(([id]) => id !== some);
            assert.equal(log.delete(idOf(some)), model.length < lengthBefore);
          } else if (random.chance(0.5)) {
            const minId = random.chance(0.5) ? idOf(some) : undefined;
            const maxLength = random.int(0, 200);
            model = model.filter(([id], index) => (minId ? id >= some : index >= lengthBefore - maxLength));
            assert.equal(log.trim({ maxLength, minId, isApproximate: false, limit: 0 }), lengthBefore - model.length);
          } else {
            while (memory.compactStep());
            assert.deepEqual(entriesOf(log, idOf(some), -1), model.filter(([id]) => id <= some).reverse());
            const source = log;
            log = source.clone(memory);
            source.trim({ maxLength: 0, minId: undefined, isApproximate: false, limit: 0 });
            source.release();
          }
          assert.deepEqual([log.length, numberOf(log.firstId)], [model.length, model[0]?.[0] ?? 0n]);
        }
        assert.deepEqual(entriesOf(log), model);
        assert.deepEqual(entriesOf(log, MAX_ID, -1), model.toReversed());
        log.release();
        assert.equal(memory.usedBytes, 0);
      },
    ),
    { seed: 1, numRuns: 25 },
  );
});

test("pending lists match a model, in a clone too, and give their memory back", () => {
  fc.assert(
    fc.property(fc.nat(), fc.constantFrom(40, 3000), (seed, range) => {
      const random = new Random(seed);
      const memory = newMemory();
      const original = new StreamLog(memory);
      const emptyBytes = original.sizeBytes;
      const group = original.addGroup(Bytes.from("g"), MIN_ID, 0);
      const consumers = ["a", "b", "c"].map((name) => group.addConsumer(Bytes.from(name), 0));
      const owners = new Map<number, string>();
      for (let step = 0; step < 6000; step++) {
        const ms = random.chance(0.3) ? step % range : random.int(0, range);
        const consumer = random.pick(consumers);
        if (random.chance(step % 3000 < 1200 ? 0.9 : 0.05)) {
          group.assign(new StreamId().set(ms, 0), consumer, ms, 1);
          owners.set(ms, String(consumer.name));
        } else assert.equal(group.acknowledge(new StreamId().set(ms, 0)), owners.delete(ms));
        memory.compactStep();
      }
      const copy = original.clone(memory).groups.get(group.name) as Group;
      group.removeConsumer(consumers[0]);
      const ids = [...owners.keys()].sort((a, b) => a - b);
      assert.deepEqual(
        idsOf(group.pending),
        ids.filter((ms) => owners.get(ms) !== "a"),
      );
      original.removeGroup(group);
      assert.equal(original.sizeBytes, emptyBytes);
      for (const { name, pending } of copy.consumers.items)
        assert.deepEqual(
          idsOf(pending),
          ids.filter((ms) => owners.get(ms) === String(name)),
        );
      for (const ms of ids) {
        assert.ok(copy.pending.find(new StreamId().set(ms, 0)));
        assert.deepEqual([String(copy.owner.name), copy.pending.deliveredMs], [owners.get(ms), ms]);
      }
    }),
    { seed: 1, numRuns: 12 },
  );
});

test("a trimmed stream returns its segments", () => {
  const memory = newMemory();
  const log = new StreamLog(memory);
  const items = Args.of("field", "x".repeat(100));
  for (let ms = 1; ms <= 100_000; ms++) log.append(new StreamId().set(ms, 0), items, 0);
  log.trim({ maxLength: 1000, minId: undefined, isApproximate: true, limit: 0 });
  while (memory.compactStep());
  memory.settle();
  assert.ok(memory.pool.pageBytes < 500_000, `${memory.pool.pageBytes} bytes`);
  assert.equal(entriesOf(log).length, log.length);
});

test("a short stream that is trimmed at each append stays right, and stays in its first segment", () => {
  const memory = newMemory();
  const random = new Random(1);
  const logs = [new StreamLog(memory), new StreamLog(memory)];
  const models: [bigint, string[]][][] = [[], []];
  let firstBytes = 0;
  for (let step = 1; step <= 3000; step++) {
    const [log, model] = [logs[step % 2], models[step % 2]];
    const items = [random.pick(["f", "f", "g"]), "x".repeat(random.int(0, 60))];
    log.append(idOf(BigInt(step) << 64n), Args.of(...items), 0);
    model.push([BigInt(step) << 64n, items]);
    model.splice(0, log.trim({ maxLength: 8, minId: undefined, isApproximate: false, limit: 0 }));
    assert.deepEqual([entriesOf(log), entriesOf(log, MAX_ID, -1)], [model, model.toReversed()]);
    // A node ends after 100 entries as in Redis, however many of them it has dropped.
    const addedToNode = ((log.entriesAdded - 1) % 100) + 1;
    assert.equal(log.nodeCount, log.entriesAdded > 100 && addedToNode < 8 ? 2 : 1);
    if (step === 2) firstBytes = memory.pool.pageBytes;
  }
  assert.equal(memory.pool.pageBytes, firstBytes);
});
