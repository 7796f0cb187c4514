import { type Family, weighted } from "../family.ts";
import { SCAN_ALL, scanned, unordered } from "../normalisers.ts";

const TYPES = ["string", "STRING", "list", "hash", "set", "zset", "stream"];

export default {
  forms: [
    (g) => ["SET", g.key(), g.value()],
    (g) => ["DEL", g.key()],
    weighted(2, (g) => {
      const options = [["COUNT", SCAN_ALL], g.maybe("MATCH", g.glob()), g.maybe("TYPE", g.pick(TYPES))];
      return ["SCAN", 0, ...g.shuffled(options).flat()];
    }),
    weighted(0.5, (g) => ["SCAN", g.pick([0, 7, "18446744073709551615"]), ...g.maybe("COUNT", g.int(-1, 5))]),
  ],
  // Redis 7.0 reads a malformed cursor differently.
  avoid: { SCAN: ([, cursor = "0"], g) => !g.has("7.4") && !/^\d+$/.test(cursor) },
  normalise: { SCAN: scanned(1, unordered) },
} satisfies Family;
