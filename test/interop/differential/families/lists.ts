import type { Command } from "../../../support/resp.ts";
import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const INT64_MIN = "-9223372036854775808";

/** At times long enough to take a list from packed to large. */
const element = (g: Generator): string => (g.chance(0.04) ? "x".repeat(g.pick([254, 255, 3000, 9000])) : g.value());
const elements = (g: Generator): string[] => g.many(1, g.chance(0.1) ? 300 : 4, () => element(g));
const end = (g: Generator): string => g.pick(["LEFT", "RIGHT"]);
const timeout = (g: Generator): string => g.pick(["0", "0.01", "1", "1e2", "-1", "x"]);

function multiPop(g: Generator): Command {
  const keys = g.someKeys();
  return [keys.length, ...keys, end(g), ...g.maybe("COUNT", g.int(0, 6))];
}

/** Blocking commands answer at once inside a transaction. */
const withoutWaiting = (...command: Command): Command[] => [exact("MULTI"), exact(...command), exact("EXEC")];

export default {
  plant: (key, g) => ["RPUSH", key, g.value(), g.value()],
  forms: [
    weighted(5, (g) => [g.pick(["LPUSH", "RPUSH"]), g.key(), ...elements(g)]),
    (g) => [g.pick(["LPUSHX", "RPUSHX"]), g.key(), ...elements(g)],
    weighted(3, (g) => [g.pick(["LPOP", "RPOP"]), g.key(), ...g.maybe(g.index())]),
    (g) => ["LLEN", g.key()],
    weighted(2, (g) => ["LINDEX", g.key(), g.index()]),
    weighted(2, (g) => ["LRANGE", g.key(), g.index(), g.index()]),
    weighted(2, (g) => ["LSET", g.key(), g.index(), element(g)]),
    weighted(2, (g) => ["LINSERT", g.key(), g.pick(["BEFORE", "AFTER"]), g.value(), element(g)]),
    weighted(2, (g) => ["LREM", g.key(), g.int(-3, 3), element(g)]),
    weighted(0.3, (g) => ["LTRIM", g.key(), g.index(), g.index()]),
    (g) => ["LTRIM", g.key(), g.int(0, 9), g.int(-9, -1)],
    weighted(3, (g) => {
      const options = [g.maybe("RANK", g.int(-3, 3)), g.maybe("COUNT", g.int(-1, 3)), g.maybe("MAXLEN", g.index())];
      return ["LPOS", g.key(), g.value(), ...g.shuffled(options).flat()];
    }),
    weighted(2, (g) => ["LMOVE", g.key(), g.key(), end(g), end(g)]),
    (g) => ["RPOPLPUSH", g.key(), g.key()],
    weighted(2, (g) => ["LMPOP", ...multiPop(g)]),
    (g) => withoutWaiting(g.pick(["BLPOP", "BRPOP"]), ...g.someKeys(), timeout(g)),
    (g) => withoutWaiting("BLMOVE", g.key(), g.key(), end(g), end(g), timeout(g)),
    (g) => withoutWaiting("BRPOPLPUSH", g.key(), g.key(), timeout(g)),
    (g) => withoutWaiting("BLMPOP", timeout(g), ...multiPop(g)),
    weighted(0.3, (g) => ["CLIENT", "UNBLOCK", g.int(-5, 0), ...g.maybeOneOf("TIMEOUT", "ERROR")]),
  ],
  avoid: {
    // Redis 7.0 negates the lowest integer, and adds to the highest, without a check.
    LREM: (command, g) => !g.has("7.2") && command.includes(INT64_MIN),
    LPOS: (command, g) => !g.has("7.2") && command.includes(INT64_MIN),
    // Before 8.10, Redis cuts the index of a small list's LSET to 32 bits, and so changes another element.
    LSET: (command) => Math.abs(Number(command[2])) >= 2 ** 31,
    LMPOP: (command) => Number(command[1]) > 2 ** 62,
  },
} satisfies Family;
