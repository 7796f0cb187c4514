import { get, KEY_COUNT, preload, RANDOM_KEY, set, strings, VALUE } from "../strings.ts";
import type { Suite } from "../suite.ts";
import { between, random, shuffled } from "../template.ts";

export default {
  title: "Strings at pipeline 16",
  target: "1.4x in the geometric mean, none below 1x",
  hasFloor: true,
  // In this order, so that the reads come before the keys have deadlines.
  workloads: [
    get,
    set,
    { name: "MGET of 10", send: ["MGET", ...Array(10).fill(RANDOM_KEY)], preload, mustHit: true },
    { name: "SETBIT", send: ["SETBIT", RANDOM_KEY, between(10, 99), between(0, 1)], preload },
    {
      name: "DEL",
      send: ["DEL", `del:${shuffled(KEY_COUNT)}`],
      preload,
      refill: strings(KEY_COUNT, "del:"),
      mustHit: true,
    },
    { name: "INCR", send: ["INCR", `num:${random(KEY_COUNT)}`], preload: [strings(KEY_COUNT, "num:", "100000")] },
    { name: "SET EX", send: ["SET", RANDOM_KEY, VALUE, "EX", 3600], preload },
  ],
} satisfies Suite;
