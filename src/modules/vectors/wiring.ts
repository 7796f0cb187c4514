/*
 * Which links a graph should have. A link to X is redundant if the node has a link to some Y that is nearer to X than
 * the node is: a search gets to X through Y. Dropping such links first keeps the few long ones that join clusters.
 */
import type { Links } from "./links.ts";
import { Neighbors } from "./neighbors.ts";
import type { Vectors } from "./vectors.ts";
import type { Walker } from "./walker.ts";

/** So many of a full node's longest links are tried for redundancy. */
const MAX_TRIED_LINKS = 4;
/** A redundant link is mostly shown up by one of the first few others, so they are measured in small batches. */
const COVER_STEP = 4;

/** The gap to a node that is linked already. */
const LINKED = -Infinity;

/** A neighbour of a removed node, and the nearest of those that have been dealt with. */
interface Orphan {
  readonly id: number;
  parent: number;
  gap: number;
  isRepaid: boolean;
}

const rivals = new Neighbors();

export class Wiring {
  constructor(
    private readonly vectors: Vectors,
    private readonly links: Links,
    private readonly walker: Walker,
  ) {}

  /** Links a new node to up to M of `candidates`, which are sorted. */
  attach(node: number, layer: number, candidates: Neighbors): void {
    const { links } = this;
    const { ids, distances } = candidates;
    // The chosen gather at the front, in order. The others end up behind them, roughly in order.
    let chosen = 0;
    for (let at = 0; at < candidates.count && chosen < links.m; at++) {
      const id = ids[at];
      const distance = distances[at];
      if (this.isCovered(id, distance, candidates, chosen)) continue;
      ids[at] = ids[chosen];
      distances[at] = distances[chosen];
      ids[chosen] = id;
      distances[chosen++] = distance;
    }
    for (let at = 0; at < chosen; at++) this.join(ids[at], node, distances[at], layer, at === 0);
    const enough = Math.min(candidates.count, links.m);
    for (let at = chosen; at < enough; at++) this.joinIfFree(ids[at], node, layer);
  }

  /**
   * Takes a node out of a layer. Its neighbours are joined by a spanning tree of short links, so that every path that
   * went through it remains, and then each that has not had a new link gets one.
   */
  detach(node: number, layer: number): void {
    const { links } = this;
    const waiting = links.list(node, layer).map((id): Orphan => ({ id, parent: -1, gap: Infinity, isRepaid: false }));
    for (const { id } of waiting) links.disconnect(node, id, layer);
    for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
      const { id, parent, gap } = next;
      const isBridge = parent >= 0 && gap !== LINKED && !links.has(id, parent, layer) && !links.isFull(id, layer);
      if (isBridge) this.join(parent, id, gap, layer, true);
      if (waiting.length === 0) return;
      const partner = this.adopt(id, waiting, layer);
      if (partner !== undefined && !isBridge && !next.isRepaid)
        partner.isRepaid = this.joinIfFree(id, partner.id, layer);
    }
  }

  /**
   * A step of Prim's algorithm: `id` has joined the tree, and the orphan nearest to the tree goes last.
   * Returns the nearest that `id` has no link to and that has not had a new one.
   */
  private adopt(id: number, waiting: Orphan[], layer: number): Orphan | undefined {
    const { vectors, walker } = this;
    const { ids, distances } = vectors.batch;
    const count = waiting.length;
    for (let at = 0; at < count; at++) ids[at] = waiting[at].id;
    vectors.measure(id, count);
    walker.markLinks(vectors, this.links, id, layer);
    let partner = -1;
    let nearest = 0;
    for (let at = 0; at < count; at++) {
      const other = waiting[at];
      const distance = walker.isMarked(other.id) ? LINKED : distances[at];
      if (distance <= other.gap) {
        other.gap = distance;
        other.parent = id;
      }
      if (other.gap < waiting[nearest].gap) nearest = at;
      if (distance !== LINKED && !other.isRepaid && (partner < 0 || distance < distances[partner])) partner = at;
    }
    const found = partner < 0 ? undefined : waiting[partner];
    const last = waiting[nearest];
    waiting[nearest] = waiting[count - 1];
    waiting[count - 1] = last;
    return found;
  }

  private joinIfFree(a: number, b: number, layer: number): boolean {
    const { links } = this;
    if (links.isFull(a, layer) || links.isFull(b, layer) || links.has(b, a, layer)) return false;
    links.connect(a, b, layer);
    return true;
  }

  /** Links `guest` to `host`, which gives up its worst link if it is full. Unless forced, that may be the new one. */
  private join(host: number, guest: number, distance: number, layer: number, isForced: boolean): void {
    const { links, vectors } = this;
    if (this.joinIfFree(host, guest, layer) || links.isFull(guest, layer) || links.has(guest, host, layer)) return;
    const { ids, distances } = vectors.batch;
    const count = links.read(host, layer, ids);
    vectors.measure(host, count);
    rivals.clear().push(guest, distance);
    for (let at = 0; at < count; at++) rivals.push(ids[at], distances[at]);
    rivals.sort();

    const spared = isForced ? guest : -1;
    const redundant = this.findRedundant(spared);
    const loser = redundant >= 0 ? redundant : rivals.ids[rivals.ids[count] === spared ? count - 1 : count];
    if (loser === guest) return;
    links.disconnect(host, loser, layer);
    links.connect(host, guest, layer);
    // A loser that may depend on the lost link stays reachable through the guest.
    const isExposed = redundant < 0 || links.countOf(loser, layer) < links.m >> 1;
    if (isExposed) this.joinIfFree(loser, guest, layer);
  }

  private findRedundant(spared: number): number {
    const { count, ids, distances } = rivals;
    for (let at = count - 1; at > 0 && at >= count - MAX_TRIED_LINKS; at--) {
      if (ids[at] !== spared && this.isCovered(ids[at], distances[at], rivals, at)) return ids[at];
    }
    return -1;
  }

  /** Whether one of the first `count` of `others` makes a link of that length to `id` redundant. */
  private isCovered(id: number, length: number, others: Neighbors, count: number): boolean {
    const { vectors } = this;
    const { ids, distances } = vectors.batch;
    for (let first = 0; first < count; first += COVER_STEP) {
      const size = Math.min(COVER_STEP, count - first);
      for (let at = 0; at < size; at++) ids[at] = others.ids[first + at];
      vectors.measure(id, size);
      for (let at = 0; at < size; at++) {
        // Equal vectors cover each other, or many of them would use up their links among themselves.
        if (distances[at] < length || (distances[at] === length && others.distances[first + at] === length))
          return true;
      }
    }
    return false;
  }
}
