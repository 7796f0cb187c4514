import type { Fill, Suite } from "../suite.ts";
import { between, random, sequence } from "../template.ts";

const KEY_COUNT = 100_000;

const preload: Fill[] = [
  { send: ["RPUSH", "ten", random(KEY_COUNT)], count: 10 },
  { send: ["RPUSH", "ids", random(KEY_COUNT)], count: 1000 },
  { send: ["SET", `weight:${sequence(KEY_COUNT)}`, between(1000, 9999)], count: KEY_COUNT },
];

export default {
  title: "SORT",
  target: "none below 1x",
  workloads: [
    { name: "SORT of 10", send: ["SORT", "ten"], preload },
    { name: "SORT of 1,000", send: ["SORT", "ids"], preload, connections: 4 },
    { name: "SORT ALPHA of 1,000", send: ["SORT", "ids", "ALPHA"], preload, connections: 4 },
    {
      name: "SORT BY, top 10 of 1,000",
      send: ["SORT", "ids", "BY", "weight:*", "LIMIT", 0, 10, "GET", "weight:*"],
      preload,
      connections: 4,
    },
  ],
} satisfies Suite;
