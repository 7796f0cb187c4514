import type { Argument } from "../../../support/resp.ts";
import { type Family, since, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const bitOffset = (g: Generator): number => (g.chance(0.02) ? 2 ** 32 : g.int(0, g.pick([20, 100, 2000])));
const range = (g: Generator): Argument[] => [g.index(), g.index(), ...g.maybeOneOf("BYTE", "BIT")];

function field(g: Generator): Argument[] {
  const width = g.chance(0.5) ? g.int(1, 64) : g.pick([1, 8, 31, 32, 33, 52, 53, 54, 63, 64]);
  return [`${g.pick(["i", "u"])}${width}`, g.chance(0.3) ? `#${g.int(0, 5)}` : g.int(0, 100)];
}

function fieldOperation(g: Generator): Argument[] {
  if (g.chance(0.25)) return ["OVERFLOW", g.pick(["WRAP", "SAT", "FAIL"])];
  if (g.chance(0.3)) return ["GET", ...field(g)];
  return [g.pick(["SET", "INCRBY"]), ...field(g), g.integer()];
}

const isInt64 = (word: string): boolean =>
  /^(0|-?[1-9]\d*)$/.test(word) && BigInt.asIntN(64, BigInt(word)) === BigInt(word);

function isValidRange([start, end, unit, ...rest]: string[], needsEnd: boolean): boolean {
  if (start === undefined) return true;
  if (end === undefined) return !needsEnd && isInt64(start);
  return isInt64(start) && isInt64(end) && /^(bit|byte)$/i.test(unit ?? "byte") && rest.length === 0;
}

export default {
  plant: (key, g) => ["SETBIT", key, g.int(0, 100), 1],
  forms: [
    weighted(3, (g) => ["SETBIT", g.key(), bitOffset(g), g.int(0, 1)]),
    (g) => ["SET", g.key(), g.chance(0.5) ? g.value() : g.pick(["\0", "\xff"]).repeat(g.int(1, 40))],
    (g) => ["GET", g.key()],
    (g) => ["GETBIT", g.key(), bitOffset(g)],
    weighted(2, (g) => ["BITCOUNT", g.key(), ...(g.chance(0.8) ? range(g) : [])]),
    weighted(3, (g) => ["BITPOS", g.key(), g.int(0, 1), ...range(g).slice(0, g.int(0, 4))]),
    (g) => ["BITOP", g.pick(["AND", "OR", "XOR"]), g.key(), ...g.someKeys(4)],
    (g) => ["BITOP", "NOT", g.key(), g.key()],
    weighted(5, (g) => ["BITFIELD", g.key(), ...g.many(0, 5, () => fieldOperation(g)).flat()]),
    (g) => ["BITFIELD_RO", g.key(), "GET", ...field(g), ...g.maybe(...fieldOperation(g))],
    since("8.2", (g) => ["BITOP", g.pick(["DIFF", "DIFF1", "ANDOR", "ONE"]), g.key(), ...g.someKeys(4)]),
  ],
  // Before 7.4, Redis looks for the key first, so a bad range is not always an error.
  avoid: {
    BITCOUNT: (command, g) => !g.has("7.4") && !isValidRange(command.slice(2), true),
    BITPOS: (command, g) => !g.has("7.4") && !isValidRange(command.slice(3), false),
    // Redis's own arithmetic overflows near the lowest integer, and saturates such a value upwards.
    BITFIELD: (command) => command.some((word) => /^sat$/i.test(word)) && command.some((word) => /^-\d{19}/.test(word)),
  },
} satisfies Family;
