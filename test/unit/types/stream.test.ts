import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parseId } from "../../../src/commands/streams/ids.ts";
import { entryOf } from "../../../src/keyspace/database.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { Args } from "../../../src/protocol/args.ts";
import type { Group } from "../../../src/types/stream/group.ts";
import { MAX_ID, MIN_ID, StreamId } from "../../../src/types/stream/id.ts";
import type { IdList } from "../../../src/types/stream/id-list.ts";
import { Stream } from "../../../src/types/stream/index.ts";
import type { StreamLog } from "../../../src/types/stream/log.ts";
import { ManualEngine } from "../../support/manual-engine.ts";
import { Random } from "../../support/random.ts";

const idOf = (value: bigint) => new StreamId().set(value >> 64n, BigInt.asUintN(64, value));
const numberOf = (id: StreamId) => (BigInt(id.ms) << 64n) | BigInt(id.sequence);

/** A stream under a key. Opening it again ends the "command", so that it may move. */
class Holder {
  readonly keyspace = new ManualEngine().engine.keyspace;
  readonly memory = this.keyspace.memory;
  private readonly db = this.keyspace.databases[0];

  constructor() {
    this.open().cell.changed();
  }

  open(key = "s") {
    this.keyspace.entries.settle(0, undefined);
    const stream = this.db.write(Bytes.from(key), Stream);
    stream.log;
    return stream;
  }

  compact(steps = Infinity) {
    this.keyspace.entries.settle(0, undefined);
    for (let left = steps; left > 0 && this.memory.compactStep(true); left--);
    this.memory.settle();
  }

  copy(from: string, to: string) {
    this.db.copyIn(Bytes.from(to), entryOf(this.open(from)), -1);
  }

  /** What stays allocated once these keys are gone. */
  leakedBytes(...keys: string[]) {
    for (const key of keys) this.db.delete(Bytes.from(key));
    return this.memory.usedBytes - new ManualEngine().engine.memory.usedBytes;
  }
}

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
        const holder = new Holder();
        const text = () => "x".repeat(random.chance(0.002) ? 70_000 : random.pick([0, 1, 1, 1, 254, 255]));
        let { log } = holder.open();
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
            holder.compact();
            log = holder.open().log;
            assert.deepEqual(entriesOf(log, idOf(some), -1), model.filter(([id]) => id <= some).reverse());
            holder.copy("s", "copy");
            holder.open().log.trim({ maxLength: 0, minId: undefined, isApproximate: false, limit: 0 });
            holder.copy("copy", "s");
          }
          log = holder.open().log;
          assert.deepEqual([log.length, numberOf(log.firstId)], [model.length, model[0]?.[0] ?? 0n]);
        }
        assert.deepEqual(entriesOf(log), model);
        assert.deepEqual(entriesOf(log, MAX_ID, -1), model.toReversed());
        assert.equal(holder.leakedBytes("s", "copy"), 0);
      },
    ),
    { seed: 1, numRuns: 25 },
  );
});

test("pending lists match a model, in a clone too, and give their memory back", () => {
  fc.assert(
    fc.property(fc.nat(), fc.constantFrom(40, 3000, 20_000), (seed, range) => {
      const random = new Random(seed);
      const holder = new Holder();
      const emptyBytes = entryOf(holder.open()).sizeBytes;
      const open = (key?: string) => holder.open(key).log.groups.get(Bytes.from("g")) as Group;
      const names = ["a", "b", "c"].map((name) => Bytes.from(name));
      holder.open().log.addGroup(Bytes.from("g"), MIN_ID, 0);
      for (const name of names) open().addConsumer(name, 0);
      const owners = new Map<number, string>();
      for (let step = 0; step < 6000; step++) {
        const ms = random.chance(0.3) ? step % range : random.int(0, range);
        const group = open();
        const consumer = group.consumers.get(random.pick(names));
        if (random.chance(step % 3000 < 1200 ? 0.9 : 0.05)) {
          group.assign(new StreamId().set(ms, 0), consumer, ms, 1);
          owners.set(ms, String(consumer.name));
        } else assert.equal(group.acknowledge(new StreamId().set(ms, 0)), owners.delete(ms));
        holder.compact(1);
      }
      holder.copy("s", "copy");
      const group = open();
      group.removeConsumer(group.consumers.get(names[0]));
      const ids = [...owners.keys()].sort((a, b) => a - b);
      assert.deepEqual(
        idsOf(group.pending),
        ids.filter((ms) => owners.get(ms) !== "a"),
      );
      holder.open().log.removeGroup(open());
      assert.ok(entryOf(holder.open()).sizeBytes < emptyBytes + 32);
      const copy = open("copy");
      for (const { name, pending } of copy.consumers.items)
        assert.deepEqual(
          idsOf(pending),
          ids.filter((ms) => owners.get(ms) === String(name)),
        );
      for (const ms of ids) {
        assert.ok(copy.pending.find(new StreamId().set(ms, 0)));
        assert.deepEqual([String(copy.owner.name), copy.pending.deliveredMs], [owners.get(ms), ms]);
      }
      assert.equal(holder.leakedBytes("s", "copy"), 0);
    }),
    { seed: 1, numRuns: 12 },
  );
});

test("groups and consumers stay in order through removals and compaction, in a small stream and a large one", () => {
  for (const nameCount of [60, 4000]) {
    const random = new Random(nameCount);
    const holder = new Holder();
    const open = (name: string) => holder.open().log.groups.get(Bytes.from(name)) as Group;
    const model = new Map(["g1", "g0", "g2"].map((name) => [name, new Set<string>()]));
    for (const name of model.keys()) holder.open().log.addGroup(Bytes.from(name), MIN_ID, 0);
    for (let step = 0; step < nameCount * 6; step++) {
      const [groupName, names] = random.pick([...model]);
      const number = random.int(1, nameCount);
      const group = open(groupName);
      const known = group.consumers.get(Bytes.from(`c${number}`));
      assert.equal(known !== undefined, names.has(`c${number}`));
      if (known && step > nameCount * 2 && names.delete(`c${number}`)) group.removeConsumer(known);
      else if (!known && step < nameCount * 3 && names.add(`c${number}`)) {
        group.assign(new StreamId().set(number, 0), group.addConsumer(Bytes.from(`c${number}`), 0), 0, 1);
      }
      holder.compact(1);
    }
    holder.compact();
    assert.equal(holder.open().cell.large !== undefined, nameCount > 60);
    for (const [groupName, names] of model) {
      const group = open(groupName);
      assert.deepEqual(
        group.consumers.items.map(({ name }) => String(name)),
        [...names].sort(),
      );
      for (const ms of idsOf(group.pending)) {
        assert.ok(group.pending.find(new StreamId().set(ms, 0)));
        assert.equal(String(group.owner.name), `c${ms}`);
      }
    }
    assert.equal(holder.leakedBytes("s"), 0);
  }
});

test("idempotent IDs match a model through repeats, compaction and a copy, and give their memory back", () => {
  for (const [producerCount, idmpSize] of [
    [3, 5],
    [60, 40],
  ]) {
    const random = new Random(idmpSize);
    const holder = new Holder();
    const open = (key?: string) => holder.open(key).openProducers({ idmpSeconds: 1000, idmpSize });
    const model = new Map<string, [name: string, ms: number][]>();
    for (let ms = 1; ms <= 8000; ms++) {
      const [producer, name] = [`p${random.int(1, producerCount)}`, `m${random.int(1, idmpSize * 2)}`];
      const messages = model.get(producer) ?? [];
      const known = open().find(Bytes.from(producer), Bytes.from(name), ms);
      assert.equal(known?.ms, messages.find(([each]) => each === name)?.[1]);
      open().add(Bytes.from(producer), Bytes.from(name), new StreamId().set(ms, 0), ms);
      model.set(
        producer,
        [...messages.filter(([each]) => each !== name), [name, ms] as [string, number]].slice(-idmpSize),
      );
      holder.compact(1);
    }
    holder.compact();
    assert.equal(holder.open().cell.large !== undefined, producerCount > 3);
    holder.copy("s", "copy");
    open().setLimits(1, 1);
    assert.deepEqual(open().count(0), { producers: 0, ids: 0 });
    for (const [name, messages] of model) {
      const producer = open("copy").byName.get(Bytes.from(name));
      const stored = Array.from({ length: producer.size }, (_, index) => {
        const { name, id } = producer.messageAt(index);
        return [String(name), id.ms];
      });
      assert.deepEqual(stored, messages);
    }
    assert.equal(holder.leakedBytes("s", "copy"), 0);
  }
});

test("a trimmed stream returns its segments", () => {
  const holder = new Holder();
  const items = Args.of("field", "x".repeat(100));
  for (let ms = 1; ms <= 100_000; ms++) holder.open().log.append(new StreamId().set(ms, 0), items, 0);
  holder.open().log.trim({ maxLength: 1000, minId: undefined, isApproximate: true, limit: 0 });
  holder.compact();
  const { pageBytes } = holder.memory.pool;
  assert.ok(pageBytes < 500_000, `${pageBytes} bytes`);
  assert.equal(entriesOf(holder.open().log).length, holder.open().log.length);
});
