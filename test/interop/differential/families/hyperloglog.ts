import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const DAMAGED = "damaged";

const elements = (g: Generator, max: number): string[] =>
  g.many(0, max, () => (g.chance(0.2) ? g.value() : `e${g.int(0, 50_000)}`));

export default {
  plant: (key, g) => ["PFADD", key, g.value()],
  forms: [
    weighted(5, (g) => ["PFADD", g.key(), ...elements(g, g.pick([3, 3, 40, 600]))]),
    weighted(3, (g) => ["PFCOUNT", g.key()]),
    (g) => ["PFCOUNT", ...g.someKeys()],
    (g) => ["PFMERGE", ...g.someKeys()],
    weighted(2, (g) => ["GET", g.key()]),
    (g) => ["DEL", g.key()],
    (g) => ["PFDEBUG", g.pick(["DECODE", "ENCODING"]), g.key()],
    weighted(0.1, (g) => ["PFDEBUG", g.pick(["GETREG", "TODENSE"]), g.key()]),
    // Damage to the header, and runs that no longer add up. Some Redis versions overlook an extra run of values.
    weighted(0.1, (g) => exact("SETRANGE", g.key(), g.int(0, 7), g.pick(["\0", "\x02", "x"]))),
    // The runs are damaged in a key of their own, since Redis keeps half of a long PFADD that fails.
    weighted(0.2, (g) => exact("COPY", g.key(), DAMAGED, "REPLACE")),
    weighted(0.2, (g) => exact("APPEND", DAMAGED, g.pick(["\0", "\x3f", "hello!"]))),
    weighted(0.4, (g) => (g.chance(0.5) ? exact("PFADD", DAMAGED, g.value()) : exact("PFCOUNT", DAMAGED))),
  ],
} satisfies Family;
