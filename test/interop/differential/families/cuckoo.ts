import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const key = (g: Generator): string => (g.chance(0.9) ? g.pick(["cuckoo:a", "cuckoo:b", "cuckoo:c"]) : g.key());
const item = (g: Generator): string => (g.chance(0.1) ? g.value() : `i${g.int(0, 300)}`);
const items = (g: Generator): string[] => g.many(1, g.pick([3, 3, 40]), () => item(g));

// RedisBloom knows an option by its first letter and overlooks unknown ones, so options are not mutated.
export default {
  module: "bf",
  forms: [
    weighted(2, (g) =>
      exact(
        "CF.RESERVE",
        key(g),
        g.pick([2, 8, 50, 100, 20_000, -1, "x"]),
        ...g.maybe("MAXITERATIONS", g.pick([1, 7, 500, 0])),
        ...g.maybe("BUCKETSIZE", g.pick([1, 3, 4, 255, 256])),
        ...g.maybe("EXPANSION", g.pick([0, 1, 1, 2, 40_000])),
      ),
    ),
    weighted(4, (g) => [g.pick(["CF.ADD", "CF.ADDNX"]), key(g), item(g)]),
    weighted(2, (g) => {
      const options = [...g.maybe("CAPACITY", g.int(2, 200)), ...g.maybe("NOCREATE")];
      return exact(g.pick(["CF.INSERT", "CF.INSERTNX"]), key(g), ...options, "ITEMS", ...items(g));
    }),
    weighted(3, (g) => {
      const name = key(g);
      return items(g).map((each) => ["CF.DEL", name, each]);
    }),
    weighted(3, (g) => [g.pick(["CF.EXISTS", "CF.COUNT"]), key(g), item(g)]),
    (g) => ["CF.MEXISTS", key(g), ...items(g)],
    (g) => [g.pick(["CF.INFO", "CF.DEBUG", "CF.COMPACT"]), key(g)],
    (g) => exact("CF.SCANDUMP", key(g), g.int(-1, 1)),
    weighted(0.4, (g) => ["DEL", key(g)]),
  ],
} satisfies Family;
