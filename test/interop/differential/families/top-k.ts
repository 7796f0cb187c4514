import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const key = (g: Generator): string => (g.chance(0.9) ? g.pick(["topk:a", "topk:b"]) : g.key());
const item = (g: Generator): string => "i".repeat(g.int(0, 5)) + g.int(0, g.pick([5, 60]));
const items = (g: Generator): string[] => g.many(1, 9, () => item(g));

// With these decays, a count always falls or never does, so that the random numbers do not matter. RedisBloom cuts an
// item short at a NUL, and its reply at a bad increment, so neither is mutated.
export default {
  module: "bf",
  forms: [
    (g) =>
      exact(
        "TOPK.RESERVE",
        key(g),
        g.pick([1, 4, 9, 50, 0]),
        g.pick([3, 40, 3000, "x"]),
        g.int(0, 4),
        g.pick([1, 1e-300, 2]),
      ),
    weighted(5, (g) => exact("TOPK.ADD", key(g), ...items(g))),
    weighted(2, (g) => exact("TOPK.INCRBY", key(g), ...items(g).flatMap((each) => [each, g.int(0, 20)]))),
    weighted(0.2, (g) => exact("TOPK.INCRBY", key(g), item(g), 1, item(g), g.pick([-1, 100_001, "x"]))),
    weighted(3, (g) => [g.pick(["TOPK.QUERY", "TOPK.COUNT"]), key(g), ...items(g)]),
    weighted(2, (g) => exact("TOPK.LIST", key(g), ...g.maybeOneOf("WITHCOUNT", "WITHCOUNT", "NOSUCH"))),
    weighted(0.5, (g) => ["TOPK.INFO", key(g)]),
    weighted(0.1, (g) => ["DEL", key(g)]),
  ],
} satisfies Family;
