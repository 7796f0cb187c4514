import type { Argument } from "../../../support/resp.ts";
import { exact, type Family, type Form, type Maker } from "../family.ts";
import type { Generator } from "../generator.ts";
import type { Normaliser } from "../normalisers.ts";

const FAR_INDEXES = [
  "4294967295",
  "4294967296",
  "9007199254740991",
  "9007199254740992",
  "9223372036854775808",
  "18446744073709551613",
  "18446744073709551614",
  "18446744073709551615",
];
const EXPRESSIONS = [
  "^a",
  "b$",
  "l+o",
  "^-?[0-9]+$",
  "a|hello",
  "[[:upper:]]",
  "\\d\\d",
  "\\<W",
  "a.*b",
  "[^a-z]",
  "(ab)?c",
  "(",
  "[a",
  "(a)\\1",
  "",
];

const COMMANDS = "ARSET ARMSET ARSEEK ARDEL ARDELRANGE ARGET ARMGET ARGETRANGE ARSCAN ARGREP AROP".split(" ");

const index = (g: Generator): Argument =>
  g.chance(0.05) ? g.pick(FAR_INDEXES) : g.int(0, g.pick([10, 10, 100, 30_000]));
const value = (g: Generator): string =>
  g.chance(0.02) ? "v".repeat(g.int(990, 1010)) : g.chance(0.1) ? g.exactFloat() : g.value();
const values = (g: Generator): string[] => g.many(1, g.chance(0.1) ? 200 : 4, () => value(g));
const key = (g: Generator): string => (g.chance(0.8) ? g.pick(["array:a", "array:b", "array:ring"]) : g.key());
const bound = (g: Generator): Argument => (g.chance(0.6) ? g.pick(["-", "+"]) : index(g));

function predicate(g: Generator): Argument[] {
  return g.pick([
    ["EXACT", g.value()],
    ["MATCH", g.pick(["a", "L", "1", ""])],
    ["GLOB", g.pick(["*b*", "h?llo*", "[0-9]", "A*"])],
    ["RE", g.pick(EXPRESSIONS)],
  ]);
}

function grepOptions(g: Generator): Argument[] {
  const options = [g.maybeOneOf("AND", "OR"), g.maybe("LIMIT", g.int(0, 5)), g.maybe("WITHVALUES"), g.maybe("NOCASE")];
  return g.shuffled([...g.many(1, 3, () => predicate(g)), ...options]).flat();
}

const weighted = (weight: number, make: Maker): Form => ({ make, weight, since: "8.8" });

/** Only the count, the length and the cursor are the same for both layouts. */
const firstThreeFields: Normaliser = (reply) => ({
  ...reply,
  items: reply.items?.map((item, at) => (at < 6 || at % 2 === 0 ? item : { type: item.type, raw: "" })),
});

// Redis adds in C's long double. So sums use a key of their own and small, exact numbers.
const NUMBERS_KEY = "array:numbers";

export default {
  forms: [
    weighted(4, (g) => ["ARSET", key(g), index(g), ...values(g)]),
    weighted(2, (g) => ["ARMSET", key(g), ...values(g).flatMap((each) => [index(g), each])]),
    weighted(2, (g) => ["ARINSERT", key(g), ...values(g)]),
    weighted(2, (g) => [
      "ARRING",
      g.pick(["array:ring", "array:ring", g.key()]),
      g.pick([3, 40, 40, 40, 700, 0]),
      ...values(g),
    ]),
    weighted(1, (g) => ["ARSEEK", key(g), index(g)]),
    weighted(2, (g) => ["ARDEL", key(g), ...g.many(1, 5, () => index(g))]),
    weighted(1, (g) => ["ARDELRANGE", key(g), ...g.many(1, 2, () => [index(g), index(g)]).flat()]),
    weighted(0.1, (g) => ["DEL", key(g)]),
    weighted(0.2, (g) => ["COPY", key(g), key(g), "REPLACE"]),
    weighted(2, (g) => ["ARGET", key(g), index(g)]),
    weighted(1, (g) => ["ARMGET", key(g), ...g.many(1, 5, () => index(g))]),
    weighted(1, (g) => ["ARGETRANGE", key(g), g.int(0, 99), g.chance(0.9) ? g.int(0, 99) : g.pick(FAR_INDEXES)]),
    weighted(2, (g) => ["ARSCAN", key(g), index(g), index(g), ...g.maybe("LIMIT", g.int(0, 9))]),
    weighted(2, (g) => ["ARLASTITEMS", key(g), g.int(-1, 50), ...g.maybe("REV")]),
    weighted(2, (g) => [g.pick(["ARLEN", "ARCOUNT", "ARNEXT"]), key(g)]),
    weighted(1, (g) => ["ARINFO", key(g), ...g.maybe("FULL")]),
    weighted(3, (g) => ["ARGREP", key(g), bound(g), bound(g), ...grepOptions(g)]),
    weighted(3, (g) => [
      "AROP",
      key(g),
      index(g),
      index(g),
      ...g.pick([["MIN"], ["MAX"], ["AND"], ["OR"], ["XOR"], ["USED"], ["MATCH", g.value()]]),
    ]),
    weighted(1, (g) => [
      exact("ARSET", NUMBERS_KEY, g.int(0, 20), g.exactFloat(), g.pick(["x", "1e3", "0.5", "-0", "7"])),
      exact("AROP", NUMBERS_KEY, g.int(0, 20), g.int(0, 20), "SUM"),
    ]),
  ],
  // Redis reads an index below the lowest 64-bit integer as a large one.
  avoid: Object.fromEntries(
    COMMANDS.map((name) => [name, (command: string[]) => command.includes("-9223372036854775809")]),
  ),
  normalise: { ARINFO: firstThreeFields },
} satisfies Family;
