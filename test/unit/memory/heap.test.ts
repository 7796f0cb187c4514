import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { capacityOf, Heap, offsetOf } from "../../../src/memory/heap.ts";
import { Marks } from "../../../src/memory/marks.ts";
import { newMemory } from "../../support/manual-engine.ts";

/** Allocations filled with a mark each, so that an overlap or a bad move shows. */
class Model {
  memory = newMemory();
  heap = new Heap(this.memory, this);
  chunks = [];
  marks = 0;

  bytesOf({ ref, size }, heap = this.heap) {
    return heap.blockOf(ref).bytes.subarray(offsetOf(ref), offsetOf(ref) + size);
  }

  allocate(size) {
    const chunk = { ref: this.heap.allocate(size), size, mark: ++this.marks & 0xff };
    this.bytesOf(chunk).fill(chunk.mark);
    this.chunks.push(chunk);
  }

  free(chunk) {
    this.heap.free(chunk.ref, chunk.size);
    chunk.ref = 0;
  }

  relocateFrom(cursor) {
    for (const chunk of this.chunks.slice(cursor, cursor + 8))
      if (chunk.ref) chunk.ref = this.heap.relocate(chunk.ref, chunk.size);
    return cursor + 8 < this.chunks.length ? cursor + 8 : 0;
  }

  check(heap = this.heap) {
    const live = this.chunks.filter((chunk) => chunk.ref);
    for (const chunk of live) assert.ok(this.bytesOf(chunk, heap).equals(Buffer.alloc(chunk.size, chunk.mark)));
    assert.equal(
      heap.usedBytes,
      live.reduce((sum, { size }) => sum + capacityOf(size), 0),
    );
  }
}

const size = fc.oneof(
  fc.integer({ min: 1, max: 80 }),
  fc.integer({ min: 1, max: 5000 }),
  fc.integer({ min: 1, max: 300_000 }),
);

test("a size class wastes at most a sixteenth, or seven bytes", () => {
  fc.assert(
    fc.property(fc.oneof(size, fc.integer({ min: 1, max: 2 ** 30 })), (bytes) => {
      const capacity = capacityOf(bytes);
      return (
        capacity % 8 === 0 &&
        capacity >= bytes &&
        capacity - bytes <= Math.max(7, bytes / 16) &&
        capacityOf(capacity) === capacity
      );
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test("allocations keep their bytes through frees, resizes, compaction and cloning", () => {
  const step = fc.tuple(fc.constantFrom("allocate", "allocate", "free", "free", "resize", "compact"), size, fc.nat());
  fc.assert(
    fc.property(fc.array(step, { minLength: 100, maxLength: 400 }), (steps) => {
      const model = new Model();
      for (const [action, bytes, pick] of steps) {
        const live = model.chunks.filter((each) => each.ref);
        const chunk = live[pick % live.length];
        if (action === "compact") model.memory.compactStep();
        else if (action === "allocate" || !chunk) model.allocate(bytes);
        else if (action === "free") model.free(chunk);
        else {
          chunk.ref = model.heap.resize(chunk.ref, chunk.size, bytes);
          const kept = Math.min(chunk.size, bytes);
          chunk.size = bytes;
          model.bytesOf(chunk).fill(chunk.mark, kept);
        }
      }
      model.check();
      model.check(model.heap.clone(model.memory, model));
      assert.equal(model.memory.usedBytes, 2 * model.heap.usedBytes);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("marks follow their allocations, and each is given once", () => {
  const step = fc.tuple(
    fc.constantFrom("mark", "mark", "allocate", "free", "free", "compact", "visit"),
    size,
    fc.nat(),
  );
  fc.assert(
    fc.property(fc.array(step, { minLength: 100, maxLength: 400 }), (steps) => {
      const model = new Model();
      const marks = new Marks();
      const marked = new Set();
      const visit = () => {
        const ref = marks.peek();
        if (ref === undefined) return;
        assert.ok(marked.delete(model.chunks.find((chunk) => chunk.ref === ref)));
        assert.ok(marks.delete(ref));
      };
      model.heap.marks = marks;
      for (const [action, bytes, pick] of steps) {
        const live = model.chunks.filter((each) => each.ref);
        const chunk = live[pick % live.length];
        if (action === "allocate" || !chunk) for (const each of [bytes, 8, 2000]) model.allocate(each);
        else if (action === "compact") model.heap.compactStep();
        else if (action === "free") {
          model.free(chunk);
          marked.delete(chunk);
        } else if (action === "mark") {
          marks.add(chunk.ref);
          marked.add(chunk);
        } else if (marked.size > 0) visit();
        assert.equal(marks.count, marked.size);
      }
      while (marks.count > 0) visit();
      assert.equal(marked.size, 0);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("compaction gives back what scattered frees leave, and releasing gives back all", () => {
  const model = new Model();
  for (let index = 0; index < 200_000; index++) model.allocate(40 + (index % 3) * 30);
  const before = model.memory.reservedBytes;
  for (const [index, chunk] of model.chunks.entries()) if (index % 10) model.free(chunk);
  while (model.memory.compactStep());
  model.check();
  assert.ok(model.memory.reservedBytes < before * 0.25, `${model.memory.reservedBytes} of ${before}`);
  model.heap.release();
  model.memory.settle();
  model.memory.pool.trim();
  assert.deepEqual([model.memory.usedBytes, model.memory.reservedBytes], [0, 0]);
});

test("a snapshot's clone keeps its bytes through any change, and copies only the pages that were reached", () => {
  const step = fc.tuple(fc.constantFrom("allocate", "free", "overwrite", "move"), size, fc.nat());
  fc.assert(
    fc.property(fc.array(size, { minLength: 50, maxLength: 200 }), fc.array(step), (sizes, steps) => {
      const model = new Model();
      const { memory } = model;
      for (const bytes of sizes) model.allocate(bytes);
      const frozen = Object.assign(new Model(), { chunks: structuredClone(model.chunks) });
      frozen.heap = model.heap.clone(memory.forSnapshot(), frozen);
      model.check();
      assert.equal(memory.pool.copiedBytes, 0);
      for (const [action, bytes, pick] of steps) {
        const live = model.chunks.filter((each) => each.ref);
        const chunk = live[pick % live.length];
        const { copiedBytes } = memory.pool;
        memory.isChanging = true;
        if (action === "move") memory.pool.compactStep(0);
        else if (action === "allocate" || !chunk) model.allocate(bytes);
        else if (action === "free") model.free(chunk);
        else model.bytesOf(chunk).fill(++chunk.mark);
        assert.ok(memory.pool.copiedBytes - copiedBytes <= 2 ** 20);
        memory.settle();
      }
      model.check();
      if (steps.length % 2) model.heap.release();
      memory.settle();
      frozen.check();
      frozen.heap.release();
      if (steps.length % 2 === 0) model.heap.release();
      memory.settle();
      assert.deepEqual([memory.usedBytes, memory.pool.pageBytes, memory.pool.snapshotBytes], [0, 0, 0]);
    }),
    { seed: 1, numRuns: 60 },
  );
});
