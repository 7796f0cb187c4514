import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { at, type Normaliser, roundedBloomHeader } from "../normalisers.ts";

const key = (g: Generator): string => (g.chance(0.9) ? g.pick(["bloom:a", "bloom:b", "bloom:c"]) : g.key());
const item = (g: Generator): string => (g.chance(0.2) ? g.value() : `i${g.int(0, 5000)}`);
const items = (g: Generator): string[] => g.many(1, g.pick([3, 3, 300]), () => item(g));
const rate = (g: Generator): string => g.pick(["0.01", "0.3", "0.000001", "1e-30", "0", "1", "x"]);

const header: Normaliser = (reply, context) =>
  context.command[2] === "0"
    ? at(1, (item) => ({ type: item.type, raw: roundedBloomHeader(item.text ?? "") }))(reply, context)
    : reply;

// RedisBloom knows an option by its first letter and overlooks unknown ones, so options are not mutated.
export default {
  module: "bf",
  forms: [
    (g) =>
      exact(
        "BF.RESERVE",
        key(g),
        rate(g),
        g.pick([1, 20, 30_000, 0]),
        ...g.pick([[], ["NONSCALING"], ["EXPANSION", 3]]),
      ),
    weighted(3, (g) => ["BF.ADD", key(g), item(g)]),
    weighted(2, (g) => ["BF.MADD", key(g), ...items(g)]),
    (g) => {
      const options = [
        g.maybe("CAPACITY", g.int(0, 50)),
        g.maybe("ERROR", rate(g)),
        g.maybeOneOf("NOCREATE", "NONSCALING"),
      ];
      return exact("BF.INSERT", key(g), ...options.flat(), "ITEMS", ...items(g));
    },
    weighted(2, (g) => ["BF.EXISTS", key(g), item(g)]),
    (g) => ["BF.MEXISTS", key(g), ...items(g)],
    (g) => [g.pick(["BF.CARD", "BF.DEBUG"]), key(g)],
    (g) => ["BF.INFO", key(g), ...g.maybeOneOf("CAPACITY", "SIZE", "FILTERS", "ITEMS", "EXPANSION")],
    (g) => exact("BF.SCANDUMP", key(g), g.int(0, 9)),
    weighted(0.3, (g) => ["DEL", key(g)]),
  ],
  normalise: { "BF.SCANDUMP": header },
  // RedisBloom refuses to copy its keys, which in a mixed run may have any name.
  avoid: { COPY: (_, g) => g.modules.includes("bf") },
} satisfies Family;
