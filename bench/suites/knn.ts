import { createRequire } from "node:module";
import { resolve } from "node:path";
import { type Command, toValue } from "../../test/support/resp.ts";
import { blobOf, clusteredVectors, rankByCosine, recallOf } from "../../test/support/vectors.ts";
import type { Context, Suite } from "../suite.ts";
import { cpuSeconds } from "../usage.ts";

/** The folder of an installed hnswlib-node. It is native, so the project does not depend on it. */
const HNSWLIB = process.env.HNSWLIB_NODE;
const VECTOR_COUNT = 10_000;
const QUERY_COUNT = 4000;
const JUDGED_COUNT = 200;
const K = 10;
const RECALL = 0.99;
const PIPELINE = 16;

interface Index {
  cpuSeconds(): number;
  add(vectors: Float32Array[]): unknown;
  remove(ids: number[]): unknown;
  /** Gives the work to be timed, so that converting the queries is not. */
  prepare(queries: Float32Array[], ef: number): () => Promise<number[][]>;
}

/** Undefined for a server without the query engine. */
async function serverIndex(dimension: number, { start }: Context): Promise<Index | undefined> {
  const server = await start();
  const client = await server.connect();
  const field = ["v", "VECTOR", "HNSW", 6, "TYPE", "FLOAT32", "DIM", dimension, "DISTANCE_METRIC", "COSINE"];
  if ((await client.raw("FT.CREATE", "idx", "SCHEMA", ...field)) !== "+OK\r\n") return undefined;
  async function run(commands: Command[]) {
    const replies = [];
    for (let at = 0; at < commands.length; at += PIPELINE) {
      replies.push(...(await client.pipeline(commands.slice(at, at + PIPELINE))).map(toValue));
    }
    return replies as string[][];
  }
  return {
    cpuSeconds: () => cpuSeconds(server.pid),
    add: (vectors) => run(vectors.map((vector, id) => ["HSET", id, "v", blobOf(vector)])),
    remove: (ids) => run(ids.map((id) => ["DEL", id])),
    prepare(queries, ef) {
      const head = ["FT.SEARCH", "idx", `*=>[KNN ${K} @v $q EF_RUNTIME ${ef} AS d]`, "SORTBY", "d", "NOCONTENT"];
      const commands = queries.map((query) => [...head, "PARAMS", 2, "q", blobOf(query), "DIALECT", 2]);
      return async () => (await run(commands)).map((reply) => reply.slice(1).map(Number));
    },
  };
}

function libraryIndex(dimension: number, folder: string): Index {
  const { HierarchicalNSW } = createRequire(import.meta.url)(resolve(folder));
  const index = new HierarchicalNSW("cosine", dimension);
  return {
    cpuSeconds: () => cpuSeconds(process.pid),
    add(vectors) {
      index.initIndex(vectors.length, 16, 200);
      for (const [id, vector] of vectors.entries()) index.addPoint(Array.from(vector), id);
    },
    remove(ids) {
      for (const id of ids) index.markDelete(id);
    },
    prepare(queries, ef) {
      const arrays = queries.map((query) => Array.from(query));
      index.setEf(ef);
      return async () => arrays.map((query) => index.searchKnn(query, K).neighbors);
    },
  };
}

async function measure(dimension: number, context: Context): Promise<Record<string, number>> {
  const served = await serverIndex(dimension, context);
  if (served === undefined) return {};
  const next = clusteredVectors(dimension);
  const vectors = Array.from({ length: context.scaled(VECTOR_COUNT) }, next);
  const queries = Array.from({ length: QUERY_COUNT }, next);
  const judged = queries.slice(0, JUDGED_COUNT);
  const truths = judged.map((query) => rankByCosine(vectors, query).slice(0, K));
  const kept = vectors.slice(0, vectors.length >> 1);
  const keptTruths = judged.map((query) => rankByCosine(kept, query).slice(0, K));
  const figures: Record<string, number> = {};
  const indexes = { "": served, "hnswlib-node, ": HNSWLIB ? libraryIndex(dimension, HNSWLIB) : undefined };
  for (const [name, index] of Object.entries(indexes)) {
    if (index === undefined) continue;
    const rate = async (count: number, work: () => unknown) => {
      const before = index.cpuSeconds();
      await work();
      return count / (index.cpuSeconds() - before);
    };
    figures[`${name}vectors added per CPU second`] = await rate(vectors.length, () => index.add(vectors));
    let ef = K;
    while (recallOf(await index.prepare(judged, ef)(), truths) < RECALL) ef = Math.ceil(ef * 1.1);
    const work = index.prepare(queries, ef);
    figures[`${name}% recall`] = 100 * recallOf(await work(), truths);
    figures[`${name}ef`] = ef;
    figures[`${name}queries per CPU second`] = await rate(queries.length, work);
    await index.remove([...vectors.keys()].slice(kept.length));
    figures[`${name}% recall after deleting half`] = 100 * recallOf(await index.prepare(judged, ef)(), keptTruths);
  }
  return figures;
}

export default {
  title: "KNN on an HNSW field of 10,000 clustered vectors over TCP, at the least ef that finds 99% of the 10 nearest",
  target: "at least hnswlib-node's, called in process; HNSWLIB_NODE names its folder",
  measurements: [128, 384, 1536].map((dimension) => ({
    name: `${dimension} dimensions`,
    measure: (context: Context) => measure(dimension, context),
  })),
} satisfies Suite;
