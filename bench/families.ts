// One write and one read for each family, on one key, in two sizes. Most of the reads return the whole value.
import type { Command } from "../test/support/resp.ts";

export interface Job {
  name: string;
  setUp: Command[];
  commands: [write: Command, read: Command];
}

const SIZES = { small: 12, large: 1200 };
const TOWNS = ["Lyon", "Osaka", "Porto", "Quito", "Split", "Turku", "Windhoek"];
const DIMENSIONS = 48;

const idOf = (index: number): string => `${(Math.imul(index + 1, 0x9e3779b1) >>> 0).toString(16)}-${index}`;
const townOf = (index: number): string => TOWNS[index % TOWNS.length];
const noteOf = (index: number): string => `parcel ${idOf(index)} left ${townOf(index)}`;
const vectorOf = (index: number): (string | number)[] => [
  "VALUES",
  DIMENSIONS,
  ...Array.from({ length: DIMENSIONS }, (_, at) => Math.sin(index * 1.7 + at * (index + 1)).toFixed(3)),
];

type Family = (key: string, indexes: number[]) => [setUp: Command[], write: Command, read: Command];

const FAMILIES: Record<string, Family> = {
  string: (key, all) => [[], ["SET", key, all.map(noteOf).join()], ["GET", key]],
  bitmap: (key, all) => [[["SET", key, all.map(noteOf).join()]], ["SETBIT", key, 77, 1], ["BITCOUNT", key]],
  hash: (key, all) => [
    [["HSET", key, ...all.flatMap((at) => [idOf(at), noteOf(at)])]],
    ["HSET", key, idOf(5), noteOf(5)],
    ["HGETALL", key],
  ],
  list: (key, all) => [[["RPUSH", key, ...all.map(noteOf)]], ["LSET", key, 5, noteOf(5)], ["LRANGE", key, 0, -1]],
  set: (key, all) => [[["SADD", key, ...all.map(idOf)]], ["SADD", key, idOf(5)], ["SMEMBERS", key]],
  "sorted set": (key, all) => [
    [["ZADD", key, ...all.flatMap((at) => [at * 2.5, idOf(at)])]],
    ["ZINCRBY", key, 0.25, idOf(5)],
    ["ZRANGE", key, 0, -1, "WITHSCORES"],
  ],
  geo: (key, all) => [
    [["GEOADD", key, ...all.flatMap((at) => [4 + Math.sin(at) / 9, 45 + Math.cos(at * 3) / 9, idOf(at)])]],
    ["GEOADD", key, 4.01, 45.02, idOf(5)],
    ["GEOSEARCH", key, "FROMLONLAT", 4, 45, "BYRADIUS", 9, "km", "ASC"],
  ],
  stream: (key, all) => [
    all.map((at) => ["XADD", key, "*", "note", noteOf(at)]),
    ["XADD", key, "MAXLEN", all.length, "*", "note", noteOf(5)],
    ["XRANGE", key, "-", "+"],
  ],
  HyperLogLog: (key, all) => [[["PFADD", key, ...all.map(idOf)]], ["PFADD", key, idOf(5)], ["PFCOUNT", key]],
  array: (key, all) => [
    [["ARSET", key, 0, ...all.map(noteOf)]],
    ["ARSET", key, 5, noteOf(5)],
    ["ARGETRANGE", key, 0, all.length - 1],
  ],
  JSON: (key, all) => [
    [["JSON.SET", key, "$", JSON.stringify(all.map((at) => ({ id: idOf(at), grams: at / 8 })))]],
    ["JSON.NUMINCRBY", key, "$[5].grams", 1],
    ["JSON.GET", key],
  ],
  search: (key, all) => [
    [
      ["FT.CREATE", key, "PREFIX", 1, `${key}:`, "SCHEMA", "note", "TEXT", "grams", "NUMERIC"],
      ...all.map((at) => ["HSET", `${key}:${at}`, "note", noteOf(at), "grams", at]),
    ],
    ["HSET", `${key}:5`, "note", noteOf(5)],
    ["FT.SEARCH", key, "osaka @grams:[0 900]", "LIMIT", 0, 100],
  ],
  "vector set": (key, all) => [
    all.map((at) => ["VADD", key, ...vectorOf(at), idOf(at)]),
    ["VSETATTR", key, idOf(5), '{"grams":2}'],
    ["VSIM", key, ...vectorOf(-3), "NOTHREAD"],
  ],
  "time series": (key, all) => [
    all.map((at) => ["TS.ADD", key, 1_700_000_000_000 + at * 15_000, (at % 40) / 4]),
    ["TS.ADD", key, 1_700_000_000_000 + (all.length - 1) * 15_000, 3.5, "ON_DUPLICATE", "LAST"],
    ["TS.RANGE", key, "-", "+"],
  ],
  "Bloom filter": (key, all) => [
    [
      ["BF.RESERVE", key, 0.01, 5000],
      ["BF.MADD", key, ...all.map(idOf)],
    ],
    ["BF.ADD", key, idOf(5)],
    ["BF.MEXISTS", key, ...all.map((at) => idOf(at * 2))],
  ],
  "t-digest": (key, all) => [
    [["TDIGEST.CREATE", key]],
    ["TDIGEST.ADD", key, ...all.map((at) => Math.abs(Math.sin(at) * 90).toFixed(2))],
    ["TDIGEST.QUANTILE", key, 0.5, 0.99],
  ],
};

export const jobs: Job[] = Object.entries(FAMILIES).flatMap(([family, jobOf]) =>
  Object.entries(SIZES).map(([size, count]): Job => {
    const key = `depot:${size}:${family.replace(/\W/g, "")}`;
    const [setUp, write, read] = jobOf(key, [...Array(count).keys()]);
    return { name: `${family}, ${size}`, setUp, commands: [write, read] };
  }),
);
