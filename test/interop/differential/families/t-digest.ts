import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { scalars } from "../normalisers.ts";

const NAMES = ["digest:a", "digest:b", "digest:c"];

const key = (g: Generator): string => (g.chance(0.95) ? g.pick(NAMES) : g.key());
const value = (g: Generator): string => String((g.float() - 0.3) ** 3 * 1000);
const share = (g: Generator): number => g.pick([0, 1, 0.5, 0.999, g.float(), g.float(), g.float()]);
const compression = (g: Generator) => g.maybe("COMPRESSION", g.pick([1, 10, 50, 500, 0, "x"]));

/** RedisBloom on Arm rounds a product and a sum as one. */
const nearly = scalars((reply) => ({ ...reply, tolerance: 1e-9 }));

// Values never repeat, as RedisBloom's sort leaves the order of equal centroids to chance. So a merge's sources are
// deleted. Nor is a digest left with one value, for which RedisBloom gives no estimates.
export default {
  module: "bf",
  forms: [
    weighted(2, (g) => exact("TDIGEST.CREATE", key(g), ...compression(g))),
    weighted(6, (g) => exact("TDIGEST.ADD", key(g), ...g.many(2, g.pick([3, 3, 30, 900]), () => value(g)))),
    weighted(0.2, (g) => exact("TDIGEST.ADD", key(g), 1, g.pick(["nan", "inf", "1e999", "x", ""]))),
    weighted(0.3, (g) => {
      const [target, ...others] = g.shuffled(NAMES);
      const sources = others.slice(g.int(0, 1));
      const options = [...compression(g), ...g.maybe("OVERRIDE")];
      return [exact("TDIGEST.MERGE", target, sources.length, ...sources, ...options), exact("DEL", ...sources)];
    }),
    weighted(2, (g) => ["TDIGEST.QUANTILE", key(g), ...g.many(1, 5, () => share(g))]),
    weighted(3, (g) => [`TDIGEST.${g.pick(["CDF", "RANK", "REVRANK"])}`, key(g), ...g.many(1, 5, () => value(g))]),
    weighted(2, (g) => [`TDIGEST.${g.pick(["BYRANK", "BYREVRANK"])}`, key(g), ...g.many(1, 5, () => g.int(0, 500))]),
    (g) => ["TDIGEST.TRIMMED_MEAN", key(g), share(g), share(g)],
    weighted(2, (g) => [`TDIGEST.${g.pick(["MIN", "MAX", "INFO", "INFO"])}`, key(g)]),
    weighted(0.1, (g) => ["TDIGEST.RESET", key(g)]),
  ],
  normalise: Object.fromEntries(
    ["QUANTILE", "CDF", "BYRANK", "BYREVRANK", "TRIMMED_MEAN"].map((name) => [`TDIGEST.${name}`, nearly]),
  ),
} satisfies Family;
