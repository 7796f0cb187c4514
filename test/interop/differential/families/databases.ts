import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { SCAN_ALL } from "../normalisers.ts";

// Mostly database 0, so that in a mixed run values still build up somewhere.
const database = (g: Generator): number => g.pick([0, 0, 0, 0, 0, 1, 1, 15, 16]);

export default {
  forms: [
    weighted(3, (g) => ["SET", g.key(), g.value(), ...g.maybe("EX", g.ttlSeconds())]),
    weighted(2, (g) => [g.pick(["GET", "TTL"]), g.key()]),
    // Redis counts a key that was set with a past deadline until something looks at it.
    () => [exact("SCAN", 0, "COUNT", SCAN_ALL), ["DBSIZE"]],
    weighted(0.5, (g) => ["SELECT", database(g)]),
    (g) => ["MOVE", g.key(), database(g)],
    (g) => ["COPY", g.key(), g.key(), "DB", database(g), ...g.maybe("REPLACE")],
    weighted(0.3, (g) => ["SWAPDB", database(g), database(g)]),
    weighted(0.08, (g) => [g.pick(["FLUSHDB", "FLUSHALL"]), ...g.maybeOneOf("SYNC", "ASYNC")]),
  ],
} satisfies Family;
