import type { Argument, Command } from "../../../support/resp.ts";
import { exact, type Family, hasWord, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

// Redis leaves the order of a set and of equal ALPHA weights open, and without STORE compares text as C strings.
// So most forms sort keys of their own, whose members are digits and whose names all differ.
const LIST = "sort:list";
const SOURCES = [LIST, "sort:set", "sort:zset"];
const MAX_ID = 400;

const id = (g: Generator): number => g.int(0, g.pick([9, MAX_ID]));
const ids = (g: Generator): number[] => g.many(1, g.pick([3, 200]), () => id(g));
const oddWeights = (g: Generator): string[] => [
  ...["1e3", "-inf", "+.5"],
  ...(g.hasStrictFloats ? [] : ["0x10"]),
  ...(g.has("8.8") ? ["", " 1", "2\0x"] : []),
];
const weight = (g: Generator): string => (g.chance(0.9) ? g.exactFloat() : g.pick(oddWeights(g)));
const limit = (g: Generator): Argument[] => g.maybe("LIMIT", g.index(), g.index());

function options(g: Generator, ...given: Argument[][]): Argument[] {
  const gets = g.many(0, 3, () => ["GET", g.pick(["#", "w:*", "h:*->f", "h:*->", "h:*", "w:*->f", "*", "none"])]);
  return g.shuffled([...given, ...gets, g.maybeOneOf("ASC", "DESC")]).flat();
}

// After a number such as 1e999, Redis's SORT reports the range error left in `errno`. Parsing a score clears it.
const CLEAR_ERRNO = exact("ZADD", "sort:none", "XX", "1.5", "m");

const sort = (g: Generator, key: string, ...given: Argument[][]): Command[] => [
  CLEAR_ERRNO,
  g.chance(0.3)
    ? exact("SORT_RO", key, ...options(g, ...given))
    : exact("SORT", key, ...options(g, ...given, g.maybe("STORE", g.key()))),
];

const NAMES = exact(
  "MSET",
  ...Array.from({ length: MAX_ID + 1 }, (_, n) => [`name:${n}`, `name ${(n * 37) % 401}`]).flat(),
);

function isAnsweredOtherwise(command: string[], g: Generator): boolean {
  // Redis 7.0 overflows on a huge LIMIT.
  if (!g.has("7.2") && command.some((word) => /^-?\d{19}$/.test(word))) return true;
  // Before 8.8, Redis takes an empty element, or one that starts with a space, for a number.
  const isNumeric = !["ALPHA", "BY", "STORE"].some((word) => hasWord(command, word));
  return !g.has("8.8") && isNumeric && command.length > 1 && !SOURCES.includes(command[1]);
}

export default {
  setUp: [NAMES],
  forms: [
    (g) => exact("RPUSH", LIST, ...ids(g)),
    (g) => exact("SADD", "sort:set", ...ids(g)),
    (g) => exact("ZADD", "sort:zset", ...ids(g).flatMap((member) => [g.int(0, 9), member])),
    weighted(0.5, (g) => exact("DEL", g.pick(SOURCES))),
    weighted(2, (g) => exact("SET", `w:${id(g)}`, weight(g))),
    weighted(2, (g) => exact("HSET", `h:${id(g)}`, "f", weight(g))),
    weighted(2, (g) => sort(g, g.pick(SOURCES), limit(g), g.maybe("ALPHA"))),
    weighted(3, (g) => sort(g, g.pick(SOURCES), limit(g), ["BY", g.pick(["w:*", "h:*->f", "missing:*", "name:*"])])),
    // Another family may have flushed the names, and they would then all be equal.
    (g) => [NAMES, exact("SORT", g.pick(SOURCES), "BY", "name:*", "ALPHA", ...limit(g), "STORE", g.key())],
    weighted(2, (g) => sort(g, g.pick([LIST, "sort:zset"]), limit(g), ["BY", "nosort"])),
    (g) => exact("SORT", g.key(), ...options(g, g.pick([["ALPHA"], ["BY", "nosort"]]), ["STORE", g.key()])),
    (g) => {
      const key = g.has("8.8") ? g.key() : g.pick(SOURCES);
      return [
        CLEAR_ERRNO,
        [g.pick(["SORT", "SORT_RO"]), key, ...g.maybe("LIMIT", g.int(-2, 3), g.int(-2, 3)), ...g.maybe("DESC")],
      ];
    },
    (g) => ["SORT_RO", g.key(), "STORE", g.key()],
  ],
  avoid: { SORT: isAnsweredOtherwise, SORT_RO: isAnsweredOtherwise },
} satisfies Family;
