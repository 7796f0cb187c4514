import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { BIN, Q8, QuantizedVectors } from "../../../../src/modules/vector-sets/quantization.ts";
import { ELEMENT_TYPES, PlainShape } from "../../../../src/modules/vectors/elements.ts";
import { PROBE, Vectors } from "../../../../src/modules/vectors/vectors.ts";
import { newMemory } from "../../../support/manual-engine.ts";

const sum = (a, b, term) => a.reduce((total, x, at) => total + term(x, b[at]), 0);
const dot = (a, b) => sum(a, b, (x, y) => x * y);
const DISTANCES = {
  L2: (a, b) => sum(a, b, (x, y) => (x - y) ** 2),
  IP: (a, b) => 1 - dot(a, b),
  COSINE: (a, b) => 1 - (dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)) || 0),
};

/** A query and up to nine vectors, so that every remainder of a batch and of a register comes up. */
const listsOf = (component) =>
  fc.integer({ min: 1, max: 70 }).chain((length) => {
    return fc.array(fc.array(component, { minLength: length, maxLength: length }), { minLength: 2, maxLength: 10 });
  });

function measureAll(vectors: Vectors, write: (id: number, list: number[]) => void, [query, ...lists]: number[][]) {
  for (const list of lists) write(vectors.slots.push(), list);
  write(PROBE, query);
  vectors.batch.ids.set([...lists.keys()]);
  vectors.measure(PROBE, lists.length);
  const distances = [...vectors.batch.distances.subarray(0, lists.length)];
  vectors.slots.release();
  return distances;
}

const memory = newMemory();
// Keeps the shared arena, so that later vectors lie where earlier ones did.
Vectors.create(memory, Q8.shapeOf(1)).slots.push();

for (const type of ELEMENT_TYPES) {
  for (const [metric, distance] of Object.entries(DISTANCES)) {
    test(`${metric} of ${type.name} agrees with plain arithmetic`, () => {
      const byte = fc.integer(type.name === "UINT8" ? { min: 0, max: 255 } : { min: -128, max: 127 });
      const property = fc.property(listsOf(type.sizeBytes === 1 ? byte : byte.map((x) => x / 16)), (lists) => {
        const shape = new PlainShape(type, lists[0].length, metric);
        const vectors = Vectors.create(memory, shape);
        const write = (id, list) => {
          const blob = Bytes.from(Buffer.alloc(shape.sizeBytes));
          for (const [at, value] of list.entries()) type.write(blob.block.view, at * type.sizeBytes, value);
          shape.write(vectors, id, blob);
        };
        for (const [at, found] of measureAll(vectors, write, lists).entries()) {
          const expected = distance(lists[0], lists[at + 1]);
          assert.ok(Math.abs(found - expected) <= 1e-6 * (1 + Math.abs(expected)), `${found} is not ${expected}`);
        }
      });
      fc.assert(property, { seed: 1, numRuns: 25 });
    });
  }
}

for (const [quantization, distance, tolerance] of [
  [Q8, DISTANCES.COSINE, 0.02],
  [BIN, (a, b) => (2 * sum(a, b, (x, y) => +(x > 0 !== y > 0))) / a.length, 1e-6],
] as const) {
  test(`${quantization.name} vectors keep their distances`, () => {
    const property = fc.property(listsOf(fc.integer({ min: -1000, max: 1000 })), (lists) => {
      const vectors = Vectors.create(memory, quantization.shapeOf(lists[0].length));
      const quantized = new QuantizedVectors(vectors, quantization, lists[0].length);
      const found = measureAll(vectors, (id, list) => quantized.write(id, Float32Array.from(list)), lists);
      for (const [at, each] of found.entries())
        assert.ok(Math.abs(each - distance(lists[0], lists[at + 1])) < tolerance);
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });
}

test("16-bit floats round to the nearest, and to even on a tie", () => {
  const view = new DataView(new ArrayBuffer(2));
  const bitsOf = (name, value) => {
    ELEMENT_TYPES.find((type) => type.name === name).write(view, 0, value);
    return view.getUint16(0, true);
  };
  const halves = [1, -2, 65504, 1e6, 2 ** -24, 1 / 3, 2049, 2051].map((value) => bitsOf("FLOAT16", value));
  assert.deepEqual(halves, [0x3c00, 0xc000, 0x7bff, 0x7c00, 0x0001, 0x3555, 0x6800, 0x6802]);
  const brains = [1, Math.PI, 257, 259].map((value) => bitsOf("BFLOAT16", value));
  assert.deepEqual(brains, [0x3f80, 0x4049, 0x4380, 0x4382]);
});
