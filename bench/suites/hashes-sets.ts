import { bytesEach } from "../memory.ts";
import type { Fill, Suite } from "../suite.ts";
import { between, random, sequence, shuffled } from "../template.ts";

const KEYS = 200_000;
const WIDE_KEYS = 1000;
const MEMBERS = 1_000_000;
const VALUE = "0123456789abcdef";
const NAMES = Array.from({ length: 10 }, (_, index) => `field${index}`);
const PAIRS = NAMES.flatMap((name) => [name, VALUE]);

const smallHash = `hash:${random(KEYS)}`;
const smallSet = `set:${random(KEYS)}`;
const smallName = `field${between(0, 9)}`;
const largeName = `m:${random(MEMBERS)}`;

const smallHashes: Fill[] = [{ send: ["HSET", `hash:${sequence(KEYS)}`, ...PAIRS, "count", 0], count: KEYS }];
const smallSets: Fill[] = [{ send: ["SADD", `set:${sequence(KEYS)}`, ...NAMES], count: KEYS }];
const ids = Array.from({ length: 500 }, (_, index) => 100 + index);
const wide: Fill[] = [
  { send: ["HSET", `wide:${sequence(WIDE_KEYS)}`, ...ids.flatMap((id) => [`f${id}`, VALUE])], count: WIDE_KEYS },
  { send: ["SADD", `ids:${sequence(WIDE_KEYS)}`, ...ids], count: WIDE_KEYS },
];
const largeHash: Fill = { send: ["HSET", "hash", `m:${sequence(MEMBERS)}`, "1000000000000000"], count: MEMBERS };
const largeSet: Fill = { send: ["SADD", "set", `m:${sequence(MEMBERS)}`], count: MEMBERS };

const onHashes = { preload: smallHashes };
const onSets = { preload: smallSets };
const onHash = { preload: [largeHash] };
const onSet = { preload: [largeSet] };
const mustHit = true;

export default {
  title: "Hashes and sets at pipeline 16",
  target: "2x in the geometric mean, none below 1x; 60% of the memory when large, 75% for small hashes",
  workloads: [
    { name: "HGET small", send: ["HGET", smallHash, smallName], ...onHashes, mustHit },
    { name: "HGETALL small", send: ["HGETALL", smallHash], ...onHashes },
    { name: "HSET small", send: ["HSET", smallHash, smallName, VALUE], ...onHashes },
    { name: "HINCRBY small", send: ["HINCRBY", smallHash, "count", 1], ...onHashes },
    { name: "SISMEMBER small", send: ["SISMEMBER", smallSet, smallName], ...onSets, mustHit },
    { name: "SMEMBERS small", send: ["SMEMBERS", smallSet], ...onSets },
    { name: "SINTER small", send: ["SINTER", smallSet, smallSet], ...onSets },
    { name: "SUNION small", send: ["SUNION", smallSet, smallSet], ...onSets },
    {
      name: "SADD and SREM small",
      mix: [
        [1, ["SADD", smallSet, smallName]],
        [1, ["SREM", smallSet, smallName]],
      ],
      ...onSets,
    },
    {
      name: "HGET of 500 fields",
      send: ["HGET", `wide:${random(WIDE_KEYS)}`, `f${between(100, 599)}`],
      preload: wide,
      mustHit,
    },
    {
      name: "SISMEMBER of 500 integers",
      send: ["SISMEMBER", `ids:${random(WIDE_KEYS)}`, between(100, 599)],
      preload: wide,
      mustHit,
    },
    { name: "HGET large", send: ["HGET", "hash", largeName], ...onHash, mustHit },
    { name: "HSET large", send: ["HSET", "hash", largeName, "1000000000000000"], ...onHash },
    { name: "HDEL large", send: ["HDEL", "hash", `m:${shuffled(MEMBERS)}`], refill: largeHash, mustHit },
    { name: "SISMEMBER large", send: ["SISMEMBER", "set", largeName], ...onSet, mustHit },
    { name: "SRANDMEMBER large", send: ["SRANDMEMBER", "set"], ...onSet, mustHit },
    { name: "SPOP large", send: ["SPOP", "set"], refill: largeSet, mustHit },
    {
      name: "SADD large",
      send: ["SADD", "growing", `m:${shuffled(MEMBERS)}`],
      refill: { send: ["DEL", "growing"], count: MEMBERS },
    },
  ],
  measurements: [
    bytesEach("one large set", 5_000_000, (count) => ["SADD", "set", `m:${sequence(count)}`]),
    bytesEach("one large hash", 5_000_000, (count) => ["HSET", "hash", `m:${sequence(count)}`, VALUE]),
    bytesEach("hashes of 10 fields", 1_000_000, (count) => ["HSET", `hash:${sequence(count)}`, ...PAIRS]),
  ],
} satisfies Suite;
