import { connect } from "../../test/support/client.ts";
import { type Command, toValue } from "../../test/support/resp.ts";
import { blobOf, clusteredVectors, rankByCosine, recallOf } from "../../test/support/vectors.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { cpuSeconds } from "../usage.ts";

const VECTOR_COUNT = 10_000;
const QUERY_COUNT = 2000;
const WARM_UP_COUNT = 3000;
const JUDGED_COUNT = 100;
const PIPELINE = 16;

async function measureSet(dimension: number, options: string[], context: Context): Promise<Record<string, number>> {
  const next = clusteredVectors(dimension);
  const vectors = Array.from({ length: context.scaled(VECTOR_COUNT) }, next);
  const queries = Array.from({ length: QUERY_COUNT }, next);
  const server = await context.start();
  const client = await connect(server.port);

  async function run(commands: Command[]) {
    const before = cpuSeconds(server.pid);
    const replies = [];
    for (let at = 0; at < commands.length; at += PIPELINE) {
      replies.push(...(await client.pipeline(commands.slice(at, at + PIPELINE))).map(toValue));
    }
    return { replies, rate: commands.length / (cpuSeconds(server.pid) - before) };
  }

  const truthsAmong = (live: Float32Array[]) =>
    queries.slice(0, JUDGED_COUNT).map((query) => rankByCosine(live, query).slice(0, 10).map(String));

  async function search(truths: string[][], ...more: string[]) {
    const { replies, rate } = await run(queries.map((query) => ["VSIM", "v", "FP32", blobOf(query), ...more]));
    return { rate, recall: 100 * recallOf(replies as string[][], truths) };
  }

  const additions = vectors.map((vector, id) => ["VADD", "v", "FP32", blobOf(vector), id, ...options]);
  const warmUp = additions.slice(0, WARM_UP_COUNT);
  const cold = await run(warmUp);
  await run(queries.map((query) => ["VSIM", "v", "FP32", blobOf(query), "NOTHREAD"]));
  await run(warmUp.map((_, id) => ["VREM", "v", id]));
  const added = await run(additions);
  const bytesEach = Number(await client.call("MEMORY", "USAGE", "v")) / vectors.length;
  const truths = truthsAmong(vectors);
  const full = await search(truths);
  const inline = await search(truths, "NOTHREAD");
  const kept = vectors.slice(0, vectors.length >> 1);
  const removed = await run(vectors.slice(kept.length).map((_, index) => ["VREM", "v", kept.length + index]));
  const halved = await search(truthsAmong(kept), "NOTHREAD");
  client.close();
  return {
    "VADD per CPU second, in a new process": cold.rate,
    "VADD per CPU second": added.rate,
    "VSIM per CPU second": full.rate,
    "VSIM NOTHREAD per CPU second": inline.rate,
    "VREM per CPU second": removed.rate,
    "% recall": full.recall,
    "% recall after deleting half": halved.recall,
    "bytes each by MEMORY USAGE": bytesEach,
  };
}

const set = (dimension: number, ...options: string[]): Measurement => ({
  name: [`${dimension} dimensions`, ...options].join(", "),
  measure: (context) => measureSet(dimension, options, context),
});

export default {
  title: "Vector sets of 10,000 clustered vectors; recall is of the 10 nearest by exact search",
  target: "2x Redis 8.6 in VADD and VSIM, at its recall or better",
  measurements: [set(128), set(384), set(1536), set(384, "NOQUANT")],
} satisfies Suite;
