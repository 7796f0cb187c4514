// Only some commands are mutated: Redis's module keeps timestamps beyond 2^53, and EMPTY over those would exhaust it.
import { AGGREGATORS, DUPLICATE_POLICIES } from "../../../../src/modules/time-series/names.ts";
import type { Argument, Command } from "../../../support/resp.ts";
import { exact, type Family, hasWord, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import type { Normaliser } from "../normalisers.ts";

const KEYS = ["ts:0", "ts:1", "ts:2", "ts:3"];
/** This one has NaN, around which Redis's `last` depends on the direction of reading. */
const GAPPED = "ts:gaps";
const SOURCE = "ts:source";
const RULES = ["avg", "max", "count", "first", "last", "var.s", "sum"];
const LAST_MS = 600;
const PLAIN_AGGREGATORS = AGGREGATORS.filter((name) => name !== "last" && name !== "twa");
/** Redis halves a full chunk even for a sample that it refuses, so small chunks never refuse. */
const POLICIES = DUPLICATE_POLICIES.filter((name) => name !== "block");
const REDUCERS = ["min", "max", "sum", "avg", "range", "count", "var.p", "countall", "last"];
const MATCHERS = ["a=1", "a=2", "a=(1,2)", "b=x", "b!=x", "b=", "b!=", "c!=(x,y)", "a=()", "a", "b=(x"];

const key = (g: Generator): string => (g.chance(0.03) ? "k0" : g.pick(KEYS));
const time = (g: Generator): number => g.int(0, LAST_MS);
const value = (g: Generator): string => (g.chance(0.4) ? String(g.int(0, 3)) : g.exactFloat());
const sometimes = (g: Generator, ...words: Argument[]): Argument[] => (g.chance(0.25) ? words : []);
const labels = (g: Generator): Argument[] => [
  "LABELS",
  "a",
  g.int(1, 2),
  ...g.maybe(g.pick(["b", "c"]), g.pick(["x", "y"])),
];
const matchers = (g: Generator): string[] =>
  [...g.maybe("a=(1,2)"), ...g.many(1, 2, () => g.pick(MATCHERS))].map(String);
const shown = (g: Generator): Argument[] => g.pick([[], ["WITHLABELS"], ["SELECTED_LABELS", "b", "a"]]);

const options = (g: Generator): Argument[] => [
  ...sometimes(g, "RETENTION", g.pick([0, 200, 500])),
  ...sometimes(g, "ENCODING", g.pick(["COMPRESSED", "UNCOMPRESSED"])),
  ...g.maybe("DUPLICATE_POLICY", g.pick(POLICIES)),
  ...sometimes(g, "IGNORE", g.int(0, 20), g.int(0, 2)),
  ...labels(g),
];

function range(g: Generator, lists: () => string[]): Argument[] {
  const [from, to] = [time(g), time(g)].sort((a, b) => a - b);
  const bounds = [g.chance(0.3) ? "-" : from, g.chance(0.3) ? "+" : to];
  const aggregators = lists();
  // With EMPTY, Redis mistakes a bucket that starts before 0, and `last` in one that starts before the range.
  const mayBeEmpty = bounds[0] === "-" || !aggregators.join().includes("last");
  const [alignment, empty] = g.pick([
    [["ALIGN", g.pick(["start", "+", g.int(0, 50)])], []],
    [[], mayBeEmpty ? ["EMPTY"] : []],
    [[], []],
  ]);
  const buckets = [
    ...alignment,
    ...["AGGREGATION", ...aggregators, g.pick([1, 7, 16, 50, 1000])],
    ...sometimes(g, "BUCKETTIMESTAMP", g.pick(["-", "mid", "+"])),
    ...empty,
  ];
  return [
    ...bounds,
    ...sometimes(g, "FILTER_BY_VALUE", g.int(-30, 2), g.int(0, 30)),
    ...(g.chance(0.1) ? ["FILTER_BY_TS", ...g.many(1, 100, () => time(g))] : []),
    ...sometimes(g, "COUNT", g.int(1, 9)),
    ...(g.chance(0.7) ? buckets : []),
  ];
}

const some = (g: Generator, names: readonly string[]): string =>
  g.many(1, g.pick([1, 1, 3]), () => g.pick(names)).join();
const direction = (g: Generator, name: string): string => `TS.${name}${g.pick(["", "REV"])}RANGE`;

const rebuiltRules = (g: Generator): Command[] => [
  exact("DEL", SOURCE, ...RULES.map((name) => `ts:${name}`)),
  exact("TS.CREATE", SOURCE, "CHUNK_SIZE", 64, "DUPLICATE_POLICY", "LAST"),
  ...RULES.flatMap((name) => [
    exact("TS.CREATE", `ts:${name}`),
    exact("TS.CREATERULE", SOURCE, `ts:${name}`, "AGGREGATION", name, g.pick([10, 64]), g.int(0, 9)),
  ]),
  exact("TS.ADD", SOURCE, g.int(0, 50), 1),
];

/** Sums are taken in another order here and there. */
const closeNumbers: Normaliser = (reply, context) => {
  if (reply.items) return { ...reply, items: reply.items.map((item) => closeNumbers(item, context)) };
  return "+,".includes(reply.type) ? { ...reply, tolerance: 1e-9 } : reply;
};

const withoutMemory: Normaliser = (reply) => ({ ...reply, items: reply.items?.toSpliced(2, 2) });

/** Redis takes a key with the name of an option for that option. */
const isOdd = (command: string[]): boolean =>
  /^[A-Z_]+$/i.test(command[1] ?? "") || command.some((word) => /^-?\d{16}|^inf$|\0/.test(word));

export default {
  module: "timeseries",
  setUp: [["TS.CREATE", SOURCE, "DUPLICATE_POLICY", "LAST"]],
  forms: [
    weighted(2, (g) =>
      exact(
        "TS.CREATE",
        key(g),
        "CHUNK_SIZE",
        g.pick([48, 64, 128]),
        "DUPLICATE_POLICY",
        g.pick(POLICIES),
        ...options(g),
      ),
    ),
    (g) => ["TS.CREATE", key(g), ...options(g)],
    // Redis can lose samples after CHUNK_SIZE is made smaller.
    (g) => ["TS.ALTER", key(g), ...options(g)],
    weighted(0.2, (g) => exact("DEL", key(g))),
    weighted(0.2, (g) => {
      // Redis's index keeps the labels of a series that RENAME replaces.
      const [from, to] = g.shuffled(KEYS);
      return [exact("DEL", to), exact(g.pick(["RENAME", "COPY"]), from, to)];
    }),
    weighted(20, (g) => exact("TS.ADD", key(g), time(g), value(g), ...sometimes(g, "ON_DUPLICATE", g.pick(POLICIES)))),
    weighted(3, (g) => exact("TS.MADD", ...g.many(1, 6, () => [key(g), time(g), value(g)]).flat())),
    (g) => exact(g.pick(["TS.INCRBY", "TS.DECRBY"]), key(g), value(g), "TIMESTAMP", g.int(LAST_MS - 50, LAST_MS)),
    weighted(3, (g) => [
      "TS.ADD",
      GAPPED,
      time(g),
      g.pick(["nan", value(g)]),
      "ON_DUPLICATE",
      g.pick(DUPLICATE_POLICIES),
    ]),
    (g) => ["TS.DEL", key(g), ...[time(g), time(g)].map((ms) => g.pick([ms, ms, ms >> 1]))],
    (g) => ["TS.GET", key(g)],
    (g) => ["TS.INFO", key(g), ...g.maybe("DEBUG")],
    (g) => ["TS.READ", key(g), g.pick(["-", "+", "$", time(g)]), ...g.maybe("MAX_COUNT", g.int(1, 5))],
    weighted(8, (g) => [direction(g, ""), key(g), ...range(g, () => [some(g, AGGREGATORS)])]),
    weighted(2, (g) => exact(direction(g, ""), GAPPED, ...range(g, () => [some(g, PLAIN_AGGREGATORS)]))),
    weighted(2, (g) => {
      const keys = g.many(1, 3, () => key(g));
      return exact(direction(g, "N"), keys.length, ...keys, ...range(g, () => keys.map(() => some(g, AGGREGATORS))));
    }),
    weighted(3, (g) =>
      exact(
        direction(g, "M"),
        ...range(g, () => [g.pick(["min", "sum", "count", "last"])]),
        ...sometimes(g, "EXCLUDEEMPTY"),
        ...[...shown(g), "FILTER", ...matchers(g)],
        ...g.maybe("GROUPBY", g.pick(["a", "b"]), "REDUCE", g.pick(REDUCERS)),
      ),
    ),
    (g) => exact("TS.MGET", ...shown(g), "FILTER", ...matchers(g)),
    (g) => ["TS.QUERYINDEX", ...matchers(g)],
    (g) => ["TS.QUERYLABELS", ...g.pick([["LABELS"], ["VALUES", "b"]]), ...g.maybe("FILTER", ...matchers(g))],
    weighted(0.1, rebuiltRules),
    weighted(6, (g) => exact("TS.ADD", SOURCE, time(g), value(g))),
    weighted(3, (g) => exact(direction(g, ""), `ts:${g.pick(RULES)}`, "-", "+", ...g.maybe("LATEST"))),
    (g) => exact("TS.GET", `ts:${g.pick(RULES)}`, "LATEST"),
    weighted(0.3, () => exact("TS.INFO", SOURCE)),
  ],
  normalise: {
    "TS.INFO": withoutMemory,
    ...Object.fromEntries(
      ["", "N", "M"].flatMap((name) => ["", "REV"].map((way) => [`TS.${name}${way}RANGE`, closeNumbers])),
    ),
  },
  avoid: {
    ...Object.fromEntries(["CREATE", "ALTER", "ADD", "RANGE", "REVRANGE", "READ"].map((name) => [`TS.${name}`, isOdd])),
    "TS.INFO": (command) => command.length === 3 && !hasWord(command.slice(2), "DEBUG"),
  },
} satisfies Family;
