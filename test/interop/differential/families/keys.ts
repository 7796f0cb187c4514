import { type Family, weighted } from "../family.ts";
import { shapeOnly, unordered } from "../normalisers.ts";

export default {
  forms: [
    weighted(3, (g) => ["SET", g.key(), g.value(), ...g.maybe("EX", g.ttlSeconds())]),
    (g) => [g.pick(["DEL", "UNLINK"]), ...g.someKeys()],
    (g) => [g.pick(["EXISTS", "TOUCH"]), ...g.someKeys(5)],
    (g) => ["TYPE", g.key()],
    (g) => ["GET", g.key()],
    (g) => ["TTL", g.key()],
    weighted(2, (g) => [g.pick(["RENAME", "RENAMENX"]), g.key(), g.key()]),
    (g) => ["COPY", g.key(), g.key(), ...g.maybe("REPLACE")],
    (g) => ["KEYS", g.glob()],
    () => ["RANDOMKEY"],
  ],
  normalise: { KEYS: unordered, RANDOMKEY: shapeOnly },
} satisfies Family;
