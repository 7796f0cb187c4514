// The string data that several suites share: 13-byte keys and 16-byte values.
import type { Fill, Workload } from "./suite.ts";
import { random, sequence } from "./template.ts";

export const KEY_COUNT = 1_000_000;
export const VALUE = "0123456789abcdef";
export const RANDOM_KEY = `key:${random(KEY_COUNT)}`;

export const strings = (count: number, prefix = "key:", value = VALUE): Fill => ({
  send: ["SET", prefix + sequence(count), value],
  count,
});

export const preload = [strings(KEY_COUNT)];

export const get: Workload = { name: "GET", send: ["GET", RANDOM_KEY], preload, mustHit: true };
export const set: Workload = { name: "SET", send: ["SET", RANDOM_KEY, VALUE], preload };
