import type { Links } from "./links.ts";
import { Neighbors } from "./neighbors.ts";
import type { Vectors } from "./vectors.ts";

const LAST_EPOCH = 255;
/** Late in a walk a node has few unseen links. Those of several are measured together, so that their loads overlap. */
const MIN_BATCH = 12;

/** The best-first search of one layer of a graph. One walker serves all of an engine's graphs. */
export class Walker {
  /** The result of the last walk, as a heap. */
  readonly found = new Neighbors();
  /** Whether the last walk ran out of steps. */
  wasCutShort = false;
  /** Nodes whose links are yet to be followed. Their distances are negated, which puts the nearest on top. */
  private readonly frontier = new Neighbors();
  /** A node has been seen in this walk if its mark is the epoch. */
  private marks = new Uint8Array(0);
  private epoch = 0;

  /** Finds about the `breadth` nodes that are nearest to `from`, among those that are accepted. */
  walk(
    vectors: Vectors,
    links: Links,
    from: number,
    start: number,
    layer: number,
    breadth: number,
    accepts?: (id: number) => boolean,
    maxSteps = vectors.count,
  ): Neighbors {
    const found = this.found.clear();
    const frontier = this.frontier.clear();
    const { ids, distances } = vectors.batch;
    this.beginEpoch(vectors.count);
    this.marks[start] = this.epoch;
    if (from >= 0) this.marks[from] = this.epoch;
    ids[0] = start;
    let bound = Infinity;
    this.wasCutShort = false;
    for (let count = 1, steps = 0; count > 0; ) {
      vectors.measure(from, count);
      for (let at = 0; at < count; at++) {
        const distance = distances[at];
        if (distance >= bound && found.count === breadth) continue;
        frontier.push(ids[at], -distance);
        if (accepts !== undefined && !accepts(ids[at])) continue;
        found.offer(ids[at], distance, breadth);
        if (found.count === breadth) bound = found.distances[0];
      }
      for (count = 0; count < MIN_BATCH && frontier.count > 0 && -frontier.distances[0] <= bound; steps++) {
        this.wasCutShort = steps >= maxSteps;
        if (this.wasCutShort) break;
        const list = links.open(frontier.ids[0], layer);
        count = this.gatherUnseen(links.words, list, ids, count);
        frontier.pop();
      }
    }
    return found;
  }

  /** Has `isMarked` tell a node's links from other nodes, until the next walk. */
  markLinks(vectors: Vectors, links: Links, node: number, layer: number): void {
    this.beginEpoch(vectors.count);
    const list = links.open(node, layer);
    const { words } = links;
    for (let at = list + words[list]; at > list; at--) this.marks[words[at]] = this.epoch;
  }

  isMarked(node: number): boolean {
    return this.marks[node] === this.epoch;
  }

  private gatherUnseen(words: Int32Array, list: number, ids: Int32Array, gathered: number): number {
    const { marks, epoch } = this;
    const last = list + words[list];
    let count = gathered;
    for (let at = list + 1; at <= last; at++) {
      const id = words[at];
      ids[count] = id;
      // Counts an unseen node without a branch, which could not be predicted.
      count += ((marks[id] ^ epoch) + LAST_EPOCH) >> 8;
      marks[id] = epoch;
    }
    return count;
  }

  private beginEpoch(nodeCount: number): void {
    if (nodeCount > this.marks.length) this.marks = new Uint8Array(nodeCount * 2);
    if (++this.epoch <= LAST_EPOCH) return;
    this.marks.fill(0);
    this.epoch = 1;
  }
}
