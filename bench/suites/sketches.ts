// The peer must be a Redis with RedisBloom.
import type { Command } from "../../test/support/resp.ts";
import { bytesEach } from "../memory.ts";
import type { Fill, Suite, Workload } from "../suite.ts";
import { again, between, random, sequence } from "../template.ts";

const ITEM_COUNT = 1_000_000;
const KEY_COUNT = 10_000;
const KNOWN = `user:${random(ITEM_COUNT)}`;
const FRESH = `user:${random(1e9)}`;
/** Few enough that each is frequent. */
const POPULAR = `page:${random(50)}`;
const LATENCY = `${between(10, 99)}.${between(100, 999)}`;

const times = (count: number, ...words: (string | number)[]) => Array.from({ length: count }, () => words).flat();
const once = (send: Command): Fill => ({ send, count: 1, connections: 1, pipeline: 1 });
const inFamily = (family: string, preload: Fill[], workloads: Workload[]): Workload[] =>
  workloads.map((workload) => ({ family, preload, ...workload }));

const bloom: Fill[] = [
  once(["BF.RESERVE", "bloom", 0.01, 10 * ITEM_COUNT]),
  { send: ["BF.ADD", "bloom", `user:${sequence(ITEM_COUNT)}`], count: ITEM_COUNT },
];
const cuckoo: Fill[] = [
  once(["CF.RESERVE", "cuckoo", 16 * ITEM_COUNT]),
  { send: ["CF.ADD", "cuckoo", `user:${sequence(ITEM_COUNT)}`], count: ITEM_COUNT },
];
const countMin: Fill[] = ["counts", "other", "both"].flatMap((key) => [
  once(["CMS.INITBYPROB", key, 0.001, 0.01]),
  { send: ["CMS.INCRBY", key, ...times(10, KNOWN, 1)], count: 10_000 },
]);
const topK: Fill[] = [
  once(["TOPK.RESERVE", "top", 50, 2000, 7, 0.925]),
  { send: ["TOPK.ADD", "top", ...times(5, POPULAR, KNOWN)], count: 10_000 },
];
const tDigest: Fill[] = ["latency", "earlier"].flatMap((key) => [
  once(["TDIGEST.CREATE", key]),
  { send: ["TDIGEST.ADD", key, ...times(10, LATENCY)], count: 10_000 },
]);

const fresh = (count: number) => `sketch:${sequence(count)}`;
const SAME = `sketch:${again()}`;

export default {
  title: "Sketches at pipeline 16",
  target: "1.5x in each family's geometric mean, none below 1x, and no more memory",
  workloads: [
    ...inFamily("Bloom", bloom, [
      { name: "BF.EXISTS", send: ["BF.EXISTS", "bloom", KNOWN], mustHit: true },
      { name: "BF.MEXISTS of 10", send: ["BF.MEXISTS", "bloom", ...times(10, FRESH)] },
      { name: "BF.ADD", send: ["BF.ADD", "bloom", FRESH] },
    ]),
    ...inFamily("cuckoo", cuckoo, [
      { name: "CF.EXISTS", send: ["CF.EXISTS", "cuckoo", KNOWN], mustHit: true },
      { name: "CF.MEXISTS of 10", send: ["CF.MEXISTS", "cuckoo", ...times(10, FRESH)] },
      { name: "CF.ADDNX", send: ["CF.ADDNX", "cuckoo", `user:${random(2 * ITEM_COUNT)}`] },
      {
        name: "CF.ADD and CF.DEL",
        send: [
          ["CF.ADD", "cuckoo", FRESH],
          ["CF.DEL", "cuckoo", `user:${again()}`],
        ],
        pipeline: 8,
      },
    ]),
    ...inFamily("Count-Min", countMin, [
      { name: "CMS.QUERY", send: ["CMS.QUERY", "counts", KNOWN] },
      { name: "CMS.INCRBY", send: ["CMS.INCRBY", "counts", KNOWN, 1] },
      { name: "CMS.INCRBY of 10", send: ["CMS.INCRBY", "counts", ...times(10, KNOWN, 1)] },
      { name: "CMS.MERGE of two", send: ["CMS.MERGE", "both", 2, "counts", "other"] },
    ]),
    ...inFamily("Top-K", topK, [
      { name: "TOPK.QUERY", send: ["TOPK.QUERY", "top", POPULAR] },
      { name: "TOPK.LIST of 50", send: ["TOPK.LIST", "top", "WITHCOUNT"] },
      { name: "TOPK.ADD", mix: [POPULAR, KNOWN].map((item) => [1, ["TOPK.ADD", "top", item]]) },
      { name: "TOPK.INCRBY by 10", send: ["TOPK.INCRBY", "top", KNOWN, 10] },
    ]),
    ...inFamily("t-digest", tDigest, [
      { name: "TDIGEST.QUANTILE of 3", send: ["TDIGEST.QUANTILE", "latency", 0.5, 0.9, 0.99] },
      { name: "TDIGEST.CDF", send: ["TDIGEST.CDF", "latency", LATENCY] },
      { name: "TDIGEST.ADD", send: ["TDIGEST.ADD", "latency", LATENCY] },
      { name: "TDIGEST.ADD of 10", send: ["TDIGEST.ADD", "latency", ...times(10, LATENCY)] },
      {
        name: "TDIGEST.ADD and QUANTILE",
        send: [
          ["TDIGEST.ADD", "latency", LATENCY],
          ["TDIGEST.QUANTILE", "latency", 0.99],
        ],
        pipeline: 8,
      },
      { name: "TDIGEST.MERGE of two", send: ["TDIGEST.MERGE", "all", 2, "latency", "earlier", "OVERRIDE"] },
    ]),
  ],
  measurements: [
    bytesEach("Bloom filters for 100 items", 100 * KEY_COUNT, (count) => ["BF.ADD", fresh(count), FRESH]),
    bytesEach("cuckoo filters of 1,024 slots", 40 * KEY_COUNT, (count) => ["CF.ADD", fresh(count), FRESH]),
    bytesEach("Count-Min sketches of 200 by 5", 10 * KEY_COUNT, (count) => [
      ["CMS.INITBYDIM", fresh(count), 200, 5],
      ["CMS.INCRBY", SAME, ...times(20, FRESH, 1)],
    ]),
    bytesEach("Top-K sketches of 10", 5 * KEY_COUNT, (count) => [
      ["TOPK.RESERVE", fresh(count), 10],
      ["TOPK.ADD", SAME, ...times(30, POPULAR)],
    ]),
    bytesEach("t-digests of 700 values", KEY_COUNT, (count) => [
      ["TDIGEST.CREATE", fresh(count)],
      ["TDIGEST.ADD", SAME, ...times(700, LATENCY)],
    ]),
  ],
} satisfies Suite;
