import { exact, type Family, since, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { SCAN_ALL, scanned, shapeOnly, unordered } from "../normalisers.ts";

const member = (g: Generator): string => (g.chance(0.5) ? g.value() : String(g.int(-50, 700)));
const members = (g: Generator): string[] => g.many(1, 4, () => member(g));
/** Enough to pass the limits of the packed forms. */
const crowd = (g: Generator): string[] => g.many(100, 700, () => String(g.int(-50, 700)));
const COPY = "popped";
const INTEGERS = "integers";

export default {
  plant: (key, g) => ["SADD", key, ...members(g)],
  forms: [
    weighted(4, (g) => ["SADD", g.key(), ...members(g)]),
    weighted(0.3, (g) => [g.pick(["SADD", "SADD", "SREM"]), g.key(), ...crowd(g)]),
    weighted(2, (g) => ["SREM", g.key(), ...members(g)]),
    weighted(0.3, (g) => ["DEL", g.key()]),
    weighted(2, (g) => ["SISMEMBER", g.key(), member(g)]),
    (g) => ["SMISMEMBER", g.key(), ...members(g)],
    (g) => [g.pick(["SCARD", "SMEMBERS"]), g.key()],
    weighted(2, (g) => ["SMOVE", g.key(), g.key(), member(g)]),
    (g) => [g.pick(["SINTER", "SUNION", "SDIFF"]), ...g.someKeys()],
    (g) => [g.pick(["SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE"]), g.key(), ...g.someKeys()],
    since("7.0", (g) => {
      const keys = g.someKeys();
      return ["SINTERCARD", keys.length, ...keys, ...g.maybe("LIMIT", g.int(-1, 4))];
    }),
    (g) => ["SRANDMEMBER", g.key(), ...g.maybe(g.index())],
    (g) => [
      exact("SUNIONSTORE", COPY, g.key()),
      exact("SPOP", COPY, ...g.maybe(g.index())),
      exact("SCARD", COPY),
      exact("DEL", COPY),
    ],
    (g) => ["SSCAN", g.key(), 0, "COUNT", SCAN_ALL, ...g.maybe("MATCH", g.glob())],
    (g) => [
      exact(g.pick(["SADD", "SREM"]), INTEGERS, g.integer(), g.integer()),
      exact("SISMEMBER", INTEGERS, g.value()),
    ],
  ],
  avoid: {
    // Redis would build the huge reply that merzdb refuses.
    SRANDMEMBER: ([, , count]) => Number(count) < -1000,
    // Redis 7.0 reads a malformed cursor differently.
    SSCAN: ([, , cursor = "0"], g) => !g.has("7.4") && !/^\d+$/.test(cursor),
  },
  normalise: {
    SMEMBERS: unordered,
    SINTER: unordered,
    SUNION: unordered,
    SDIFF: unordered,
    SRANDMEMBER: shapeOnly,
    SPOP: shapeOnly,
    SSCAN: scanned(2, unordered),
  },
} satisfies Family;
