import { get, set, strings } from "../strings.ts";
import type { Suite, Workload } from "../suite.ts";
import { random } from "../template.ts";

// A million of these would need 20 GB. This many is still far more than any processor's cache holds.
const LARGE_COUNT = 25_000;
const LARGE_VALUE = "v".repeat(20_000);
const LARGE_KEY = `big:${random(LARGE_COUNT)}`;
const preload = [strings(LARGE_COUNT, "big:", LARGE_VALUE)];

const workloads: Workload[] = [
  get,
  set,
  ...[get, set].map((workload) => ({ ...workload, name: `${workload.name}, 900 connections`, connections: 900 })),
  { name: "GET, 20 KB", send: ["GET", LARGE_KEY], preload, mustHit: true },
  { name: "SET, 20 KB", send: ["SET", LARGE_KEY, LARGE_VALUE], preload },
];

export default {
  title: "Strings without a pipeline",
  target: "0.85x",
  hasFloor: true,
  workloads: workloads.map((workload) => ({ ...workload, pipeline: 1 })),
} satisfies Suite;
