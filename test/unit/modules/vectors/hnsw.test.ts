import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { FLOAT32, PlainShape } from "../../../../src/modules/vectors/elements.ts";
import { Hnsw } from "../../../../src/modules/vectors/hnsw.ts";
import { Neighbors } from "../../../../src/modules/vectors/neighbors.ts";
import { scan } from "../../../../src/modules/vectors/scan.ts";
import { PROBE } from "../../../../src/modules/vectors/vectors.ts";
import { newMemory } from "../../../support/manual-engine.ts";
import { Random } from "../../../support/random.ts";
import { range } from "../../../support/recording-engine.ts";
import { blobOf, clusteredVectors, recallOf } from "../../../support/vectors.ts";

/** So small that a few hundred vectors fill several arenas. */
const TINY_ARENA_BYTES = 2 ** 16;

function graphOf(dimension: number, m: number, arenaBytes?: number) {
  const memory = newMemory();
  const shape = new PlainShape(FLOAT32, dimension, "L2");
  const graph = Hnsw.create(memory, shape, m, arenaBytes);
  const write = (into, id, vector) => shape.write(into.vectors, id, Bytes.from(blobOf(Float32Array.from(vector))));
  let labels = 0;
  const add = (vector, into = graph) => {
    const node = into.allocate();
    write(into, node, vector);
    into.vectors.setLabel(node, labels++);
    into.insert(node, 64);
  };
  const recall = (queries, of = graph) => {
    const ask = (search) =>
      queries.map((query) => {
        write(of, PROBE, query);
        const found = search();
        return [...found.ids.subarray(0, found.count)];
      });
    const exact = ask(() => scan(of.vectors, { count: 10 }, new Neighbors()));
    return recallOf(
      ask(() => of.search({ count: 10, breadth: 40 })),
      exact,
    );
  };
  return { memory, graph, add, recall };
}

function contentsOf({ vectors, links }: Hnsw) {
  return range(vectors.count, (node) => ({
    label: vectors.labelOf(node),
    vector: vectors.bytesOf(node).toString(),
    layers: range(links.levelOf(node) + 1, (layer) => links.list(node, layer)),
  }));
}

/** Checks what Redis demands of a saved graph, and returns how many nodes can be reached from the first. */
function checkLinks(graph: Hnsw): number {
  const nodes = contentsOf(graph);
  for (const [node, { layers }] of nodes.entries()) {
    for (const [layer, list] of layers.entries()) {
      assert.equal(new Set([node, ...list]).size, list.length + 1, "a link repeats, or leads to its own node");
      for (const other of list) assert.ok(nodes[other].layers[layer].includes(node), "a link goes one way");
    }
  }
  const reached = new Set(nodes.length > 0 ? [0] : []);
  for (const node of reached) for (const other of nodes[node].layers[0]) reached.add(other);
  return reached.size;
}

test("links go both ways and join every node, through any additions and removals", () => {
  // Few distinct points, so that equal vectors are common.
  const point = fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 2, maxLength: 2 });
  const changes = fc.array(fc.oneof({ arbitrary: point, weight: 2 }, fc.nat()), { maxLength: 300, size: "max" });
  const property = fc.property(changes, (list) => {
    const { memory, graph, add } = graphOf(2, 4);
    for (const change of list) {
      if (Array.isArray(change)) add(change);
      else if (graph.vectors.count > 0) graph.remove(change % graph.vectors.count);
    }
    assert.equal(checkLinks(graph), graph.vectors.count);
    graph.release();
    assert.deepEqual([memory.usedBytes, memory.reservedBytes], [0, 0]);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

for (const [name, arenaBytes] of [
  ["one arena", undefined],
  ["several arenas", TINY_ARENA_BYTES],
] as const) {
  test(`in ${name}, recall holds while the vectors are halved and replaced`, () => {
    const { graph, add, recall } = graphOf(32, 16, arenaBytes);
    const next = clusteredVectors(32, 20);
    const [queries, random] = [range(50, next), new Random(1)];
    for (let round = 0; round < 2; round++) {
      while (graph.vectors.count < 2000) add(next());
      assert.ok(recall(queries) > 0.98);
      while (graph.vectors.count > 1000) graph.remove(random.int(0, graph.vectors.count - 1));
      assert.ok(recall(queries) > 0.98);
    }
    assert.equal(checkLinks(graph), 1000);
    assert.equal(graph.vectors.slots.regions.length > 1, arenaBytes !== undefined);
    const fullBytes = graph.sizeBytes;
    while (graph.vectors.count > 50) graph.remove(0);
    assert.ok(graph.sizeBytes < fullBytes / 5);
  });
}

test("a clone keeps its contents while the original changes and goes, and can then change too", () => {
  const { memory, graph, add, recall } = graphOf(32, 8, TINY_ARENA_BYTES);
  const next = clusteredVectors(32, 5);
  for (let count = 0; count < 700; count++) add(next());
  const [before, clone] = [contentsOf(graph), graph.clone(memory)];
  for (let count = 0; count < 100; count++) {
    graph.remove(count * 3);
    if (count % 2) add(next());
  }
  checkLinks(graph);
  assert.deepEqual(contentsOf(clone), before);
  graph.release();
  assert.deepEqual(contentsOf(clone), before);
  add(next(), clone);
  assert.equal(checkLinks(clone), 701);
  assert.ok(recall(range(20, next), clone) > 0.95);
  clone.release();
  assert.equal(memory.usedBytes, 0);
});

test("small graphs share one WebAssembly memory, and growing it detaches nothing", () => {
  const memory = newMemory();
  const graphs = range(500, () => Hnsw.create(memory, new PlainShape(FLOAT32, 1536, "L2"), 16));
  graphs[0].allocate();
  const { buffer } = graphs[0].vectors.blockOf(0);
  for (const graph of graphs) graph.allocate();
  assert.equal(new Set(graphs.map(({ vectors }) => vectors.slots.arenaOf(0))).size, 1);
  assert.notEqual(graphs[0].vectors.blockOf(0).buffer, buffer);
  assert.ok(buffer.byteLength > 0);
});
