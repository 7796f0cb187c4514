import type { Hnsw } from "./hnsw.ts";

const STEP_NODES = 256;

/**
 * Makes a sound graph of nodes whose links were read from a file. `nodeOf` turns a saved link into a node, or into -1.
 * Links that lead nowhere, repeat or go only one way are dropped, and a node that is left with none is linked anew.
 */
export function* relink(graph: Hnsw, nodeOf: (saved: number) => number, breadth: number): Generator<void, void> {
  const { links, vectors } = graph;

  function* eachList(edit: (node: number, layer: number) => void): Generator<void, void> {
    for (let node = 0; node < vectors.count; node++) {
      for (let layer = links.levelOf(node); layer >= 0; layer--) edit(node, layer);
      if (node % STEP_NODES === STEP_NODES - 1) yield;
    }
  }

  const listedIn = new Int32Array(vectors.count);
  let listCount = 0;
  yield* eachList((node, layer) => {
    listedIn[node] = ++listCount;
    links.rewrite(node, layer, (saved) => {
      const other = nodeOf(saved);
      if (other < 0 || listedIn[other] === listCount || (layer > 0 && links.levelOf(other) < layer)) return -1;
      listedIn[other] = listCount;
      return other;
    });
  });
  const loners: number[] = [];
  yield* eachList((node, layer) => {
    links.rewrite(node, layer, (other) => (links.has(other, node, layer) ? other : -1));
    if (layer > 0) return;
    if (links.countOf(node, 0) > 0) graph.admit(node);
    else loners.push(node);
  });
  for (const node of loners) {
    graph.unlink(node);
    graph.insert(node, breadth);
    yield;
  }
}
