import type { Argument } from "../../../support/resp.ts";
import { type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { deadline, timeLeft } from "../normalisers.ts";

const conditions = (g: Generator): Argument[] => g.many(0, g.pick([1, 1, 2]), () => g.pick(["NX", "XX", "GT", "LT"]));

export default {
  forms: [
    weighted(2, (g) => ["SET", g.key(), g.value(), ...g.maybe("KEEPTTL")]),
    (g) => ["APPEND", g.key(), g.value()],
    (g) => ["EXPIRE", g.key(), g.ttlSeconds(), ...conditions(g)],
    (g) => ["PEXPIRE", g.key(), g.ttlMs(), ...conditions(g)],
    (g) => ["EXPIREAT", g.key(), g.deadlineSeconds(), ...conditions(g)],
    (g) => ["PEXPIREAT", g.key(), g.deadlineMs(), ...conditions(g)],
    weighted(0.3, (g) => [g.pick(["EXPIRE", "PEXPIRE"]), g.key(), g.int(-5, 0), ...conditions(g)]),
    weighted(4, (g) => [g.pick(["TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"]), g.key()]),
    (g) => ["PERSIST", g.key()],
  ],
  normalise: { TTL: timeLeft(1000), PTTL: timeLeft(1), EXPIRETIME: deadline(1000), PEXPIRETIME: deadline(1) },
} satisfies Family;
