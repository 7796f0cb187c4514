import type { Fill, Suite } from "../suite.ts";
import { random, sequence } from "../template.ts";

const SPARSE_COUNT = 20_000;
const SPARSE = `sparse:${random(SPARSE_COUNT)}`;
/** So few distinct elements keep a value sparse. */
const RECURRING = `user:${random(200)}`;
const FRESH = `user:${random(1e9)}`;

const sparse: Fill[] = [
  { send: ["PFADD", `sparse:${sequence(SPARSE_COUNT)}`, ...Array(50).fill(RECURRING)], count: SPARSE_COUNT },
];
const dense: Fill[] = ["a", "b"].map((key) => ({ send: ["PFADD", key, ...Array(10).fill(FRESH)], count: 100_000 }));

export default {
  title: "HyperLogLog at pipeline 16",
  target: "2x in the geometric mean, none below 1x",
  workloads: [
    { name: "PFCOUNT, sparse", send: ["PFCOUNT", SPARSE], preload: sparse, mustHit: true },
    { name: "PFADD, sparse", send: ["PFADD", SPARSE, RECURRING], preload: sparse },
    { name: "PFCOUNT, dense", send: ["PFCOUNT", "a"], preload: dense, mustHit: true },
    { name: "PFCOUNT of two, dense", send: ["PFCOUNT", "a", "b"], preload: dense, mustHit: true },
    { name: "PFMERGE of two, dense", send: ["PFMERGE", "both", "a", "b"], preload: dense },
    { name: "PFADD, dense", send: ["PFADD", "a", FRESH], preload: dense },
  ],
} satisfies Suite;
