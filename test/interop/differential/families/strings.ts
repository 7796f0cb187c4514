import type { Argument } from "../../../support/resp.ts";
import { exact, type Family, since, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const pairs = (g: Generator): string[] => g.many(1, 3, () => [g.key(), g.value()]).flat();
const letters = (g: Generator): string => g.many(0, 24, () => g.pick(["a", "b", "c"])).join("");

function setOptions(g: Generator): Argument[] {
  const options = [["NX"], ["XX"], ["GET"], ["KEEPTTL"], g.expiryOption(), g.expiryOption()];
  return g.shuffled(options).slice(0, g.int(1, 3)).flat();
}

/** The digests of "a" and "b". */
const DIGESTS = ["e6c632b61e964e1f", "575A0B1C44D8843F"];

const comparison = (g: Generator): string[] =>
  g.chance(0.5) ? [g.pick(["IFEQ", "IFNE"]), g.value()] : [g.pick(["IFDEQ", "IFDNE"]), g.pick(DIGESTS)];

const lifetime = (g: Generator): Argument[] => g.pick([[], ["KEEPTTL"], g.expiryOption()]);

function increxOptions(g: Generator, bound: () => string): Argument[] {
  const expiry = g.pick([[], ["PERSIST"], [...g.expiryOption(), ...g.maybe("ENX")]]);
  return g.shuffled([g.maybe("LBOUND", bound()), g.maybe("UBOUND", bound()), g.maybe("SATURATE"), expiry]).flat();
}

const lcsOptions = (g: Generator): Argument[] =>
  g.shuffled([g.maybeOneOf("LEN", "IDX", "IDX"), g.maybe("MINMATCHLEN", g.int(-1, 4)), g.maybe("WITHMATCHLEN")]).flat();

// Redis adds in C's long double, which differs between processors. So real sums use a key of their own and small,
// exact numbers.
const FLOAT_KEY = "float";

export default {
  plant: (key, g) => ["SET", key, g.value()],
  forms: [
    weighted(3, (g) => ["GET", g.key()]),
    weighted(2, (g) => ["SET", g.key(), g.value()]),
    weighted(4, (g) => ["SET", g.key(), g.value(), ...setOptions(g)]),
    (g) => ["SET", g.key(), g.integer()],
    (g) => ["SETNX", g.key(), g.value()],
    (g) => ["SETEX", g.key(), g.ttlSeconds(), g.value()],
    (g) => ["PSETEX", g.key(), g.ttlMs(), g.value()],
    (g) => ["GETSET", g.key(), g.value()],
    (g) => ["GETDEL", g.key()],
    (g) => ["GETEX", g.key(), ...g.maybe(...g.expiryOption()), ...(g.chance(0.2) ? ["PERSIST"] : [])],
    (g) => ["MGET", ...g.someKeys(5)],
    (g) => [g.pick(["MSET", "MSETNX"]), ...pairs(g)],
    (g) => ["APPEND", g.key(), g.value()],
    (g) => ["STRLEN", g.key()],
    (g) => ["PTTL", g.key()],
    weighted(2, (g) => [g.pick(["GETRANGE", "SUBSTR"]), g.key(), g.index(), g.index()]),
    (g) => ["SETRANGE", g.key(), g.chance(0.9) ? g.int(0, 20) : g.pick([300, 536870912]), g.value()],
    weighted(2, (g) => [g.pick(["INCR", "DECR"]), g.key()]),
    weighted(3, (g) => [g.pick(["INCRBY", "DECRBY"]), g.key(), g.integer()]),
    (g) => exact("INCRBYFLOAT", FLOAT_KEY, g.chance(0.8) ? g.exactFloat() : g.pick(["1e2", "+.5", "5.", "25E-2"])),
    (g) => exact("INCRBYFLOAT", g.key(), g.pick(["", "x", "nan", "inf", " 1", "1 ", "1e"])),
    weighted(0.3, (g) => exact("SET", FLOAT_KEY, g.pick(["3.0e3", "-0", "10.50", "7", "1 ", ""]))),
    (g) => ["LCS", g.key(), g.key(), ...lcsOptions(g)],
    (g) => {
      const [a, b] = [g.key(), g.key()];
      return [exact("MSET", a, letters(g), b, letters(g)), ["LCS", a, b, ...lcsOptions(g)]];
    },
    since("8.4", (g) => ["SET", g.key(), g.value(), ...g.shuffled([comparison(g), lifetime(g)]).flat()]),
    since("8.4", (g) => exact("SET", g.key(), g.value(), ...comparison(g), "GET")),
    since("8.4", (g) => ["DELEX", g.key(), ...g.maybe(...comparison(g))]),
    since("8.4", (g) => ["DIGEST", g.key()]),
    since("8.4", (g) => [
      exact("SET", "digested", g.bytes(g.int(0, g.pick([20, 300, 3000])))),
      exact("DIGEST", "digested"),
    ]),
    since("8.4", (g) => {
      const words = pairs(g);
      return ["MSETEX", words.length / 2, ...words, ...g.shuffled([g.maybeOneOf("NX", "XX"), lifetime(g)]).flat()];
    }),
    // A random value seldom meets a condition.
    since("8.4", (g) => {
      const key = g.key();
      const condition = g.pick([
        ["IFEQ", "a"],
        ["IFNE", "a"],
        ["IFDEQ", DIGESTS[0]],
        ["IFDNE", DIGESTS[1]],
      ]);
      const change = g.chance(0.5) ? ["DELEX", key] : ["SET", key, g.value(), ...g.maybe("GET"), ...lifetime(g)];
      return [exact("SET", key, g.pick(["a", "b"]), "KEEPTTL"), [...change, ...condition], exact("PTTL", key)];
    }),
    since("8.8", (g) => ["INCREX", g.key(), ...g.maybe("BYINT", g.integer()), ...increxOptions(g, () => g.integer())]),
    since("8.8", (g) =>
      exact("INCREX", FLOAT_KEY, "BYFLOAT", g.exactFloat(), ...increxOptions(g, () => g.exactFloat())),
    ),
  ],
  avoid: {
    // Redis 8.8 takes NX or XX after a comparison, which 8.10 refuses.
    SET: (command) => command.some((word) => /^if/i.test(word)) && command.some((word) => /^[nx]x$/i.test(word)),
  },
} satisfies Family;
