import { servesKey } from "../../../cluster/shards.ts";
import { Neighbors } from "../../vectors/neighbors.ts";
import { type Search, scan } from "../../vectors/scan.ts";
import { PROBE } from "../../vectors/vectors.ts";
import { DocIterator, END } from "../iterators/iterator.ts";
import type { Planner } from "../query/planner.ts";
import type { VectorNode } from "../query/tree.ts";
import type { Scorer } from "../results/scorers.ts";
import type { ReportMap } from "../values.ts";
import { VectorOptions } from "./options.ts";
import { NO_NODE, nextOf, type VectorStore } from "./store.ts";

/** A step of a walk takes about as long as measuring this many vectors in a scan. */
const MEASURES_PER_STEP = 16;
/** Measuring this many bytes takes about as long as passing over a document. */
const BYTES_PER_DEADLINE_STEP = 256;
const FIRST_RANGE_COUNT = 32;

const scanned = new Neighbors();

/** The documents that were found, each with the distance of its nearest vector. */
type Distances = Map<number, number>;

class Found extends DocIterator {
  private readonly docs: Int32Array;
  private at = 0;

  /** `filter` follows along, so that its words count in the score and can be highlighted. */
  constructor(
    type: string,
    private readonly mode: string,
    distances: Distances,
    private readonly filter: DocIterator | undefined,
  ) {
    super(type, distances.size, filter && [filter]);
    this.docs = Int32Array.from([...distances.keys()]).sort();
  }

  seek(target: number): number {
    const { docs } = this;
    while (this.at < docs.length && docs[this.at] < target) this.at++;
    this.doc = this.at < docs.length ? docs[this.at] : END;
    if (this.doc !== END) this.filter?.seek(this.doc);
    return this.doc;
  }

  override score(scorer: Scorer): number {
    return this.filter ? this.filter.score(scorer) : super.score(scorer);
  }

  override matchingChildren(): readonly DocIterator[] | undefined {
    return this.filter && this.children;
  }

  override describe(): ReportMap {
    return { "Vector search mode": this.mode };
  }
}

/** One KNN or range query. It finds all its documents at once, since queries share the kernels' working memory. */
export class VectorQuery {
  private readonly options: VectorOptions;
  private mode: string;

  constructor(
    private readonly store: VectorStore,
    private readonly node: VectorNode,
    private readonly planner: Planner,
  ) {
    this.options = new VectorOptions(node, store.settings);
    this.mode = node.search === "KNN" ? "STANDARD_KNN" : "RANGE_QUERY";
  }

  open(openFilter: (() => DocIterator) | undefined): DocIterator | undefined {
    const { store, node, planner } = this;
    let distances: Distances = new Map();
    const name = node.distanceName;
    if (name !== undefined) planner.addMetric({ name, valueOf: (doc) => distances.get(doc) });
    // The filter comes first: it may hold a range query, which takes the probe.
    const filter = openFilter?.();
    const docs = filter && this.documentsOf(filter);
    if (store.vectors.count === 0 || (node.search === "KNN" && node.limit === 0)) return undefined;
    const follower = openFilter && this.reopen(openFilter);
    store.shape.write(store.vectors, PROBE, node.vector);
    distances = node.search === "RANGE" ? this.within(node.limit) : this.nearest(node.limit, docs);
    return new Found(node.search === "KNN" ? "VECTOR" : "METRIC - VECTOR DISTANCE", this.mode, distances, follower);
  }

  /** The distances that the filter yields are known from its first opening. */
  private reopen(openFilter: () => DocIterator): DocIterator {
    const { metrics } = this.planner;
    const known = metrics.splice(0);
    const filter = openFilter();
    metrics.splice(0, Infinity, ...known);
    return filter;
  }

  /** Those that match and have a vector. */
  private documentsOf(filter: DocIterator): number[] {
    const { store, planner } = this;
    const docs: number[] = [];
    for (let doc = filter.seek(1); doc !== END; doc = filter.seek(doc + 1)) {
      planner.deadline.step();
      if (store.firstOf(doc) !== NO_NODE) docs.push(doc);
    }
    return docs;
  }

  private nearest(count: number, docs: readonly number[] | undefined): Distances {
    // A document may have several of the nearest vectors.
    for (let wanted = Math.min(count, this.store.vectors.count); ; wanted *= 4) {
      const found = docs === undefined ? this.find({ count: wanted }) : this.findAmong(wanted, docs);
      const distances = this.distancesOf(found, count, Infinity);
      if (distances.size >= count || found.count < wanted || wanted >= this.store.vectors.count) return distances;
    }
  }

  private within(radius: number): Distances {
    const { vectors, graph } = this.store;
    // Distances of all but FLOAT64 vectors have single precision, so one that equals the radius must be let in.
    const edge = this.store.settings.type.sizeBytes === 8 ? radius : Math.fround(radius);
    const reach = edge * (1 + this.options.epsilon);
    for (let count = graph ? FIRST_RANGE_COUNT : vectors.count; ; count *= 4) {
      const found = this.find({ count: Math.min(count, vectors.count), radius: graph ? reach : edge });
      // The last of a walk's finds are the least sure, so half of them must lie beyond the radius.
      if (2 * found.count <= count || count >= vectors.count) return this.distancesOf(found, Infinity, edge);
    }
  }

  private find(search: Search, maxSteps?: number): Neighbors {
    const { graph } = this.store;
    const accepts = this.served(search.accepts);
    if (graph === undefined) return this.scan({ ...search, accepts });
    const { count, radius } = search;
    return graph.search({ count, radius, accepts, breadth: this.options.ef, maxSteps });
  }

  /** A walk passes over what the filter refuses, so it is tried only while it should be quicker than measuring all. */
  private findAmong(count: number, docs: readonly number[]): Neighbors {
    const { store, options } = this;
    const { vectors, graph } = store;
    const affordableSteps = Math.ceil(docs.length / MEASURES_PER_STEP);
    const expectedSteps = (Math.max(count, options.ef) * vectors.count) / docs.length;
    const walks = options.policy === undefined ? expectedSteps < affordableSteps : options.policy === "batches";
    this.mode = walks ? "HYBRID_BATCHES" : "HYBRID_ADHOC_BF";
    if (graph !== undefined && walks) {
      const isAllowed = new Uint8Array((this.planner.index.documents.lastDoc >> 3) + 1);
      for (const doc of docs) isAllowed[doc >> 3] |= 1 << (doc & 7);
      const accepts = (node: number): boolean => {
        const doc = vectors.labelOf(node);
        return (isAllowed[doc >> 3] & (1 << (doc & 7))) !== 0;
      };
      const found = this.find({ count, accepts }, options.policy ? undefined : affordableSteps);
      if (!graph.wasCutShort) return found;
      this.mode = "HYBRID_BATCHES_TO_ADHOC_BF";
    }
    const nodes: number[] = [];
    for (const doc of docs)
      for (let node = store.firstOf(doc); node !== NO_NODE; node = nextOf(vectors, node)) nodes.push(node);
    return this.scan({ count, accepts: this.served(undefined) }, nodes);
  }

  private scan(search: Search, among?: readonly number[]): Neighbors {
    const { vectors, shape } = this.store;
    const stepsEach = 1 + shape.sizeBytes / BYTES_PER_DEADLINE_STEP;
    const pace = (measured: number): void => this.planner.deadline.step(Math.ceil(measured * stepsEach));
    return scan(vectors, { ...search, pace }, scanned, among);
  }

  /** In a cluster, a key whose slot is being moved must not take the place of one that is given. */
  private served(accepts: Search["accepts"]): Search["accepts"] {
    const { engine, documents } = this.planner.index;
    if (!engine.keyspace.isSharded) return accepts;
    return (node) => accepts?.(node) !== false && servesKey(engine, documents.keyOf(this.store.vectors.labelOf(node)));
  }

  private distancesOf({ count, ids, distances }: Neighbors, limit: number, radius: number): Distances {
    const byDoc: Distances = new Map();
    for (let at = 0; at < count && byDoc.size < limit && distances[at] <= radius; at++) {
      const doc = this.store.vectors.labelOf(ids[at]);
      if (!byDoc.has(doc)) byDoc.set(doc, distances[at]);
    }
    return byDoc;
  }
}
