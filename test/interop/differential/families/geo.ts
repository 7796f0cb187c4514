import type { Argument, Command } from "../../../support/resp.ts";
import { exact, type Family, hasWord, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { scalars } from "../normalisers.ts";

const MAX_LATITUDE = 85.05112878;
/** A city, the origin, the date line, and both ends of the map. */
const SPOTS = [
  [13.4, 38.1],
  [0, 0],
  [180, -17],
  [-70, 85],
  [179.9, -84.9],
];
/**
 * Searches that match keep to these keys, which no other family sees. Any score is a place, so the small
 * scores of a plain sorted set all lie at one distance, and Redis orders such ties as its sort leaves them.
 */
const PLACES_KEY = "places";
const RESULT_KEY = "places:found";
const UNITS = ["m", "km", "KM", "ft", "mi"];

function place(g: Generator, [x, y] = g.pick(SPOTS)): number[] {
  const spread = g.pick([0.01, 1, 30, 180]);
  const longitude = ((x + (g.float() * 2 - 1) * spread + 540) % 360) - 180;
  const latitude = y + (g.float() * 2 - 1) * spread;
  return Math.abs(latitude) > MAX_LATITUDE ? place(g, [x, y]) : [longitude, latitude];
}

const edge = (g: Generator) => [g.pick([180, -180, 0, 180.5]), g.pick([MAX_LATITUDE, -MAX_LATITUDE, 0, 86])];
const member = (g: Generator) => `p${g.int(0, 12)}`;
const size = (g: Generator) => (10 ** (g.float() * 5 - 0.5)).toFixed(3);
const details = (g: Generator) => [...g.maybe("WITHDIST"), ...g.maybe("WITHHASH"), ...g.maybe("WITHCOORD")];
const order = (g: Generator) => [...g.maybeOneOf("ASC", "DESC"), ...g.maybe("COUNT", g.int(1, 9), ...g.maybe("ANY"))];

function area(g: Generator): Argument[] {
  const centre = g.chance(0.3) ? ["FROMMEMBER", member(g)] : ["FROMLONLAT", ...(g.chance(0.1) ? edge(g) : place(g))];
  const shape = g.chance(0.5) ? ["BYRADIUS", size(g)] : ["BYBOX", size(g), size(g)];
  return g.shuffled([centre, [...shape, g.pick(UNITS)], order(g)]).flat();
}

function radius(g: Generator, key: string, suffix: string): Argument[] {
  const centre = g.chance(0.5)
    ? [`GEORADIUS${suffix}`, key, ...place(g)]
    : [`GEORADIUSBYMEMBER${suffix}`, key, member(g)];
  return [...centre, size(g), g.pick(UNITS), ...order(g)];
}

function searchIn(g: Generator, key: string): Command {
  return g.pick([
    () => ["GEOSEARCH", key, ...area(g), ...details(g)],
    () => ["GEOSEARCH", key, ...area(g), ...details(g)],
    () => [...radius(g, key, g.pick(["", "_RO"])), ...details(g)],
    () => ["GEOSEARCHSTORE", RESULT_KEY, key, ...area(g), ...g.maybe("STOREDIST")],
    () => [...radius(g, key, ""), g.pick(["STORE", "STOREDIST"]), RESULT_KEY],
  ])();
}

/** The last digits of a coordinate depend on the processor that Redis runs on. */
const nearly = scalars((reply) => (/\.\d{5}|e-/.test(reply.text ?? "") ? { ...reply, tolerance: 1e-13 } : reply));
const SEARCHES = "GEOSEARCH GEOSEARCHSTORE GEORADIUS GEORADIUS_RO GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO".split(" ");

export default {
  forms: [
    weighted(2, (g) => {
      const places = g.many(1, 4, () => [...(g.chance(0.1) ? edge(g) : place(g)), member(g)]);
      return ["GEOADD", g.key(), ...g.maybeOneOf("NX", "XX"), ...g.maybe("CH"), ...places.flat()];
    }),
    (g) => [g.pick(["GEOPOS", "GEOHASH"]), g.key(), ...g.many(0, 4, () => member(g))],
    (g) => ["GEODIST", g.key(), member(g), member(g), ...g.maybeOneOf(...UNITS)],
    (g) => ["GEOSEARCH", g.key(), "FROMLONLAT", ...place(g, SPOTS[0]), "BYRADIUS", 2000, "km", ...details(g)],
    (g) => {
      const places = g.many(13, g.pick([30, 400]), () => place(g)).flatMap((where, index) => [...where, `p${index}`]);
      return [
        exact("GEOADD", PLACES_KEY, ...places),
        ...g.many(8, 8, () => searchIn(g, g.chance(0.95) ? PLACES_KEY : "places:none")),
        exact("ZRANGE", RESULT_KEY, 0, -1),
        exact("DEL", PLACES_KEY, RESULT_KEY),
      ];
    },
  ],
  avoid: Object.fromEntries(
    SEARCHES.map((name) => [
      name,
      // A mutated destination would outlive its form. On Arm, Redis finds a member a hair's breadth from itself.
      (command: string[]) =>
        command.some((word) => /^-?0$/.test(word)) ||
        (hasWord(command, "STOREDIST") && command[name === "GEOSEARCHSTORE" ? 1 : command.length - 1] !== RESULT_KEY),
    ]),
  ),
  normalise: Object.fromEntries([...SEARCHES, "GEOPOS"].map((name) => [name, nearly])),
} satisfies Family;
