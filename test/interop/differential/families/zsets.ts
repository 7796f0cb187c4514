import type { Argument } from "../../../support/resp.ts";
import { exact, type Family, hasWord, since, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { chain, doubles, SCAN_ALL, scanned, shapeOnly, unorderedPairs } from "../normalisers.ts";

const ODD_SCORES = [
  "inf",
  "+inf",
  "-inf",
  "1e300",
  "-1e-300",
  "0.1",
  "9007199254740993",
  "1e17",
  "0x10",
  ".5",
  "1e999",
];
/** Holds one score only, since lexical ranges are unspecified otherwise. Other families never see this key. */
const LEX_KEY = "lexical";

const member = (g: Generator) => (g.chance(0.5) ? `m${g.int(0, 300)}` : g.value());

function score(g: Generator): string {
  if (g.chance(0.1)) return g.pick(ODD_SCORES);
  return g.chance(0.2) ? String(g.int(-1e9, 1e9) / 7) : String(g.int(-20, 20) / 2);
}

const pairs = (g: Generator, max: number) => g.many(1, max, () => [score(g), member(g)]).flat();
const bound = (g: Generator) => (g.chance(0.3) ? "(" : "") + score(g);
const lexBound = (g: Generator) => (g.chance(0.2) ? g.pick(["-", "+"]) : g.pick(["(", "["]) + member(g));
// Redis reads a negative offset differently in each of its encodings.
const limit = (g: Generator) => g.maybe("LIMIT", g.int(0, 5), g.int(-1, 6));
const hasNegativeOffset = (command: string[]) =>
  command.some((word, at) => hasWord([word], "LIMIT") && command[at + 1]?.startsWith("-"));
const hasRefusedBound = (command: string[], g: Generator) =>
  g.hasStrictFloats && command.some((word) => /^\(?(0x| )/.test(word));
const timeout = "0.01";

function counted(g: Generator, max = 3): Argument[] {
  const keys = g.someKeys(max);
  return [keys.length, ...keys];
}

function weighed(g: Generator): Argument[] {
  const keys = g.someKeys();
  const weights = keys.map(() => g.pick([1, 2, 0.5, 3, "inf"]));
  return [
    keys.length,
    ...keys,
    ...g.maybe("WEIGHTS", ...weights),
    ...g.maybe("AGGREGATE", g.pick(["SUM", "MIN", "MAX", ...(g.has("8.8") ? ["COUNT"] : [])])),
  ];
}

function range(g: Generator): Argument[] {
  const ends = g.chance(0.5) ? [g.index(), g.index()] : [bound(g), bound(g), "BYSCORE", ...limit(g)];
  return [...ends, ...g.maybe("REV")];
}

const SCORED =
  "ZADD ZINCRBY ZSCORE ZMSCORE ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE ZPOPMIN ZPOPMAX ZMPOP BZPOPMIN BZPOPMAX BZMPOP ZUNION ZINTER ZDIFF";
const LIMITED = "ZRANGE ZRANGESTORE ZRANGEBYSCORE ZREVRANGEBYSCORE";
const forEach = <T>(names: string, value: T) => Object.fromEntries(names.split(" ").map((name) => [name, value]));

export default {
  plant: (key, g) => ["ZADD", key, g.int(0, 9), g.value()],
  forms: [
    weighted(5, (g) => ["ZADD", g.key(), ...pairs(g, 4)]),
    weighted(1.5, (g) => ["ZADD", g.key(), ...g.many(20, 200, () => [g.int(-30, 30) / 4, member(g)]).flat()]),
    weighted(3, (g) => {
      const options = [g.maybeOneOf("NX", "XX"), g.maybeOneOf("GT", "LT"), g.maybe("CH"), g.maybe("INCR")];
      return ["ZADD", g.key(), ...g.shuffled(options).flat(), ...pairs(g, 2)];
    }),
    weighted(2, (g) => ["ZINCRBY", g.key(), score(g), member(g)]),
    weighted(2, (g) => ["ZREM", g.key(), ...g.many(1, 8, () => member(g))]),
    (g) => ["ZCARD", g.key()],
    (g) => ["ZSCORE", g.key(), member(g)],
    (g) => ["ZMSCORE", g.key(), ...g.many(1, 5, () => member(g))],
    weighted(2, (g) => [g.pick(["ZRANK", "ZREVRANK"]), g.key(), member(g)]),
    since("7.2", (g) => [g.pick(["ZRANK", "ZREVRANK"]), g.key(), member(g), "WITHSCORE"]),
    weighted(3, (g) => ["ZRANGE", g.key(), ...range(g), ...g.maybe("WITHSCORES")]),
    weighted(0.5, (g) => ["ZRANGESTORE", g.key(), g.key(), ...range(g)]),
    (g) => ["ZREVRANGE", g.key(), g.index(), g.index(), ...g.maybe("WITHSCORES")],
    weighted(2, (g) => {
      const name = g.pick(["ZRANGEBYSCORE", "ZREVRANGEBYSCORE"]);
      return [name, g.key(), bound(g), bound(g), ...g.maybe("WITHSCORES"), ...limit(g)];
    }),
    (g) => ["ZCOUNT", g.key(), bound(g), bound(g)],
    weighted(0.5, (g) => ["ZREMRANGEBYRANK", g.key(), g.index(), g.index()]),
    weighted(0.5, (g) => ["ZREMRANGEBYSCORE", g.key(), bound(g), bound(g)]),
    (g) => [g.pick(["ZPOPMIN", "ZPOPMAX"]), g.key(), ...g.maybe(g.int(0, 12))],
    (g) => ["ZMPOP", ...counted(g), g.pick(["MIN", "MAX"]), ...g.maybe("COUNT", g.int(0, 5))],
    // The last key is there, or of another type, so that these never wait.
    (g) => {
      const [other, key] = [g.key(), g.key()];
      const end = g.pick(["MIN", "MAX"]);
      const pop = g.chance(0.5)
        ? exact(`BZPOP${end}`, other, key, timeout)
        : exact("BZMPOP", timeout, 2, other, key, end, ...g.maybe("COUNT", g.int(1, 3)));
      return [exact("ZADD", key, 1, member(g)), pop];
    },
    (g) => ["ZSCAN", g.key(), 0, "COUNT", SCAN_ALL, ...g.maybe("MATCH", g.glob())],
    (g) => ["ZRANDMEMBER", g.key(), ...g.maybe(g.int(-20, 20), ...g.maybe("WITHSCORES"))],
    weighted(2, (g) => [g.pick(["ZUNION", "ZINTER"]), ...weighed(g), ...g.maybe("WITHSCORES")]),
    (g) => [g.pick(["ZUNIONSTORE", "ZINTERSTORE"]), g.key(), ...weighed(g)],
    (g) => ["ZDIFF", ...counted(g, 9), ...g.maybe("WITHSCORES")],
    weighted(0.5, (g) => ["ZDIFFSTORE", g.key(), ...counted(g, 9)]),
    (g) => ["ZINTERCARD", ...counted(g), ...g.maybe("LIMIT", g.int(0, 4))],

    weighted(2, (g) => [
      exact("ZADD", LEX_KEY, ...g.many(1, g.pick([10, 400]), () => [0, member(g)]).flat()),
      exact(g.pick(["ZRANGEBYLEX", "ZREVRANGEBYLEX"]), LEX_KEY, lexBound(g), lexBound(g), ...limit(g)),
      exact("ZRANGE", LEX_KEY, lexBound(g), lexBound(g), "BYLEX", ...g.maybe("REV"), ...limit(g)),
      exact("ZREMRANGEBYLEX", LEX_KEY, lexBound(g), lexBound(g)),
      exact("ZLEXCOUNT", LEX_KEY, lexBound(g), lexBound(g)),
      exact("DEL", LEX_KEY),
    ]),
    (g) => [g.pick(["ZRANGEBYLEX", "ZREVRANGEBYLEX", "ZLEXCOUNT"]), g.key(), ...g.shuffled(["-", "+"])],
  ],
  avoid: {
    // Only a large set keeps the sign of a zero, and the two servers draw that line differently.
    ...forEach("ZADD ZINCRBY", (command: string[]) => command.includes("-0")),
    ...forEach(LIMITED, (command: string[], g: Generator) => hasNegativeOffset(command) || hasRefusedBound(command, g)),
    ...forEach("ZCOUNT ZREMRANGEBYSCORE", hasRefusedBound),
    ...forEach("ZRANK ZREVRANK", (command: string[], g: Generator) => command.length > 3 && !g.has("7.2")),
    // Redis would try to send billions of members.
    ZRANDMEMBER: ([, , count = ""]) => /^-\d{5}/.test(count),
    ...forEach("ZUNIONSTORE ZINTERSTORE", (command: string[]) => command.some((word) => /^(-|0$)/.test(word))),
    ZSCAN: ([, , cursor = "0"], g) => !g.has("7.4") && !/^\d+$/.test(cursor),
  },
  normalise: {
    ...forEach(SCORED, doubles),
    ZRANDMEMBER: shapeOnly,
    // Redis 7.4 prints the scores of a large set with 17 digits here, as 7.0 does everywhere.
    ZSCAN: scanned(
      2,
      chain(unorderedPairs, (reply, context) => doubles(reply, { ...context, oracleVersion: "7.0" })),
    ),
  },
} satisfies Family;
