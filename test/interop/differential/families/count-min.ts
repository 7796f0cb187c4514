import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const key = (g: Generator): string => (g.chance(0.9) ? g.pick(["cms:a", "cms:b", "cms:c"]) : g.key());
const item = (g: Generator): string =>
  g.chance(0.3) ? g.value().repeat(g.pick([1, 1, 64, 101])) : `item ${g.int(0, 300)}`;
const amount = (g: Generator): number => g.int(0, g.chance(0.01) ? 2 ** 32 : 100);

export default {
  module: "bf",
  forms: [
    weighted(2, (g) => ["CMS.INITBYDIM", key(g), g.pick([20, 20, 20, 20, 7000]), 3]),
    weighted(0.3, (g) => [
      "CMS.INITBYPROB",
      key(g),
      g.pick([0.1, 0.003]),
      g.pick([0.125, 0.01, 2 ** -g.int(1, 30), 0.999999999, g.float()]),
    ]),
    weighted(4, (g) => ["CMS.INCRBY", key(g), ...g.many(1, 4, () => [item(g), amount(g)]).flat()]),
    weighted(3, (g) => ["CMS.QUERY", key(g), ...g.many(1, 9, () => item(g))]),
    weighted(2, (g) => {
      const sources = g.many(1, 3, () => key(g));
      const weights = sources.map(() => g.pick([1, 2, 0, -1, 3_000_000, -3_000_000, "9223372036854775807"]));
      return ["CMS.MERGE", key(g), sources.length, ...sources, ...g.maybe("WEIGHTS", ...weights)];
    }),
    (g) => ["CMS.INFO", key(g)],
    weighted(0.3, (g) => exact("DEL", key(g))),
  ],
} satisfies Family;
