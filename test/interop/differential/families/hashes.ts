import type { Argument } from "../../../support/resp.ts";
import { exact, type Family, hasWord, since, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { deadline, SCAN_ALL, scanned, shapeOnly, timeLeft, unordered, unorderedPairs } from "../normalisers.ts";

const field = (g: Generator): string => (g.chance(0.3) ? g.value() : `f${g.int(0, g.pick([5, 5, 900]))}`);
const fields = (g: Generator): string[] => g.many(1, 4, () => field(g));
const value = (g: Generator): string => (g.chance(0.01) ? "v".repeat(g.int(250, 12_000)) : g.value());
const pairs = (g: Generator): string[] => fields(g).flatMap((name) => [name, value(g)]);
/** Enough to pass the limits of the packed form. */
const crowd = (g: Generator): string[] => g.many(200, 900, () => `f${g.int(0, 900)}`);
const counted = (words: string[], each = 1): Argument[] => ["FIELDS", words.length / each, ...words];
const condition = (g: Generator): Argument[] => g.maybeOneOf("NX", "XX", "GT", "LT");

const anyOrder = (g: Generator, ...parts: Argument[][]): Argument[] => g.shuffled(parts).flat();
/** Redis 8.6 has another error for the other command's option. */
const lifetime = (g: Generator, own: string): Argument[] =>
  g.pick([[], [g.has("8.8") ? g.pick(["PERSIST", "KEEPTTL"]) : own], ["EXAT", g.deadlineSeconds()]]);

function repeatsField(command: string[]): boolean {
  const names = command.slice(command.findIndex((word) => hasWord([word], "FIELDS"))).filter((_, at) => at % 2 === 0);
  return new Set(names).size < names.length;
}

// Redis adds in C's long double, which differs between processors. So real sums use a key of their own.
const FLOAT_KEY = "floats";

export default {
  plant: (key, g) => ["HSET", key, ...pairs(g)],
  forms: [
    weighted(5, (g) => [g.pick(["HSET", "HSET", "HMSET"]), g.key(), ...pairs(g)]),
    weighted(0.2, (g) => ["HSET", g.key(), ...crowd(g).flatMap((name) => [name, g.integer()])]),
    weighted(0.1, (g) => ["HDEL", g.key(), ...crowd(g)]),
    weighted(0.3, (g) => ["DEL", g.key()]),
    (g) => ["HSETNX", g.key(), field(g), value(g)],
    weighted(4, (g) => [g.pick(["HGET", "HGET", "HEXISTS", "HSTRLEN"]), g.key(), field(g)]),
    weighted(3, (g) => [g.pick(["HMGET", "HDEL"]), g.key(), ...fields(g)]),
    weighted(2, (g) => [g.pick(["HLEN", "HGETALL", "HKEYS", "HVALS"]), g.key()]),
    weighted(2, (g) => ["HINCRBY", g.key(), field(g), g.integer()]),
    (g) => exact("HINCRBYFLOAT", FLOAT_KEY, g.pick(["a", "b"]), g.exactFloat()),
    (g) => exact("HINCRBYFLOAT", g.key(), field(g), g.pick(["", "x", "nan", "inf", " 1", "1e"])),
    weighted(0.3, (g) => exact("HSET", FLOAT_KEY, "a", g.pick(["3.0e3", "-0", "10.50", "inf", "1 ", ""]))),
    (g) => ["HRANDFIELD", g.key(), ...g.maybe(g.index(), ...g.maybe("WITHVALUES"))],
    (g) => ["HSCAN", g.key(), 0, "COUNT", SCAN_ALL, ...g.maybe("MATCH", g.glob())],
    since("7.4", (g) => ["HSCAN", g.key(), 0, "COUNT", SCAN_ALL, "NOVALUES"]),
    since("8.4", (g) => ["HEXPIRE", g.key(), g.ttlSeconds(), ...condition(g), ...counted(fields(g))]),
    since("8.4", (g) => ["HPEXPIRE", g.key(), g.ttlMs(), ...condition(g), ...counted(fields(g))]),
    since("8.4", (g) => ["HEXPIREAT", g.key(), g.deadlineSeconds(), ...condition(g), ...counted(fields(g))]),
    since("8.4", (g) => ["HPEXPIREAT", g.key(), g.deadlineMs(), ...condition(g), ...counted(fields(g))]),
    since("7.4", (g) => [g.pick(["HTTL", "HPTTL"]), g.key(), ...counted(fields(g))]),
    since("7.4", (g) => [g.pick(["HEXPIRETIME", "HPEXPIRETIME"]), g.key(), ...counted(fields(g))]),
    since("7.4", (g) => ["HPERSIST", g.key(), ...counted(fields(g))]),
    since("8.0", (g) => ["HGETDEL", g.key(), ...counted(fields(g))]),
    since("8.0", (g) =>
      exact("HGETEX", g.key(), ...g.pick([[], ["PERSIST"], g.expiryOption()]), ...counted(fields(g))),
    ),
    since("8.0", (g) => {
      const options = [...g.maybeOneOf("FNX", "FXX"), ...g.pick([[], ["KEEPTTL"], g.expiryOption()])];
      return exact("HSETEX", g.key(), ...options, ...counted(pairs(g), 2));
    }),
    since("8.4", (g) => [
      "HEXPIREAT",
      g.key(),
      g.deadlineSeconds(),
      ...anyOrder(g, condition(g), condition(g), counted(fields(g))),
    ]),
    since("8.6", (g) => ["HGETEX", g.key(), ...anyOrder(g, lifetime(g, "PERSIST"), counted(fields(g)))]),
    since("8.6", (g) => [
      "HSETEX",
      g.key(),
      ...anyOrder(g, g.maybeOneOf("FNX", "FXX"), lifetime(g, "KEEPTTL"), counted(pairs(g), 2)),
    ]),
  ],
  avoid: {
    // Redis would build the huge reply that merzdb refuses.
    HRANDFIELD: ([, , count]) => Number(count) < -1000,
    // Redis 7.0 reads a malformed cursor differently.
    HSCAN: ([, , cursor = "0"], g) => !g.has("7.4") && !/^\d+$/.test(cursor),
    // Redis 8.6 fails an assertion when it gives one field of a large hash a deadline twice.
    HSETEX: (command) => repeatsField(command) && command.some((word) => /^[ep]x(at)?$/i.test(word)),
    // A short life would end during the run.
    HEXPIRE: ([, , seconds]) => Number(seconds) > 0 && Number(seconds) < 10_000,
    HPEXPIRE: ([, , ms]) => Number(ms) > 0 && Number(ms) < 10_000_000,
  },
  normalise: {
    HGETALL: unorderedPairs,
    HKEYS: unordered,
    HVALS: unordered,
    HRANDFIELD: shapeOnly,
    HSCAN: (reply, context) =>
      scanned(2, hasWord(context.command, "NOVALUES") ? unordered : unorderedPairs)(reply, context),
    HTTL: timeLeft(1000),
    HPTTL: timeLeft(1),
    HEXPIRETIME: deadline(1000),
    HPEXPIRETIME: deadline(1),
  },
} satisfies Family;
