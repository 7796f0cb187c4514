import { bytesEach } from "../memory.ts";
import type { Suite, Workload } from "../suite.ts";
import { again, between, random, sequence, shuffled } from "../template.ts";

const MEMBERS = 1e6;
const SMALL_KEYS = 1e5;
const SMALL_MEMBERS = 10;

const SCORE = between(100_000_000, 999_999_999);
const FRACTION = `0.${between(10_000_000, 99_999_999)}${between(100_000_000, 999_999_999)}`;
const MEMBER = `member:${random(MEMBERS)}`;
const SMALL_KEY = `small:${random(SMALL_KEYS)}`;
const SMALL_MEMBER = `member:${between(0, SMALL_MEMBERS - 1)}`;
/** A square degree, where a million places give about 25 within 300 m. */
const PLACE = [`13.${between(100_000, 999_999)}`, `38.${between(100_000, 999_999)}`];

const filling = (key: string, score = SCORE) => ({
  send: ["ZADD", key, score, `member:${sequence(MEMBERS)}`],
  count: MEMBERS,
});
const smallMembers = Array.from({ length: SMALL_MEMBERS }, (_, index) => [SCORE, `member:${index}`]).flat();
const large = [filling("large")];
const fractions = [filling("fractions", FRACTION)];
const names = [filling("names", "0")];
const small = [{ send: ["ZADD", `small:${sequence(SMALL_KEYS)}`, ...smallMembers], count: SMALL_KEYS }];
const medium = [{ send: ["ZADD", `medium:${between(10, 19)}`, SCORE, `member:${random(2000)}`], count: 14_000 }];
const places = [{ send: ["GEOADD", "places", ...PLACE, `member:${sequence(MEMBERS)}`], count: MEMBERS }];

const onLarge = (name: string, ...rest: (string | number)[]): Workload => ({
  name: `${name}, large`,
  send: [name, "large", ...rest],
  preload: large,
});
const onSmall = (name: string, ...rest: (string | number)[]): Workload => ({
  name: `${name}, small`,
  send: [name, SMALL_KEY, ...rest],
  preload: small,
});
const onPlaces = (name: string, ...rest: (string | number)[]): Workload => ({
  name,
  send: [name, "places", ...rest],
  preload: places,
});
const mediumKeys = [2, `medium:${between(10, 14)}`, `medium:${between(15, 19)}`];

export default {
  title: "Sorted sets and geo at pipeline 16",
  target: "2x in the geometric mean, none below 1x; 2.5x for ZADD and ZRANK on the large key; 50% of the memory",
  workloads: [
    { ...onLarge("ZSCORE", MEMBER), mustHit: true },
    onLarge("ZRANK", MEMBER),
    onLarge("ZRANGEBYSCORE", SCORE, "+inf", "WITHSCORES", "LIMIT", 0, 10),
    onLarge("ZREVRANGE", 0, 9, "WITHSCORES"),
    onLarge("ZCOUNT", SCORE, SCORE),
    onLarge("ZRANDMEMBER"),
    onLarge("ZADD", SCORE, MEMBER),
    onLarge("ZINCRBY", between(1, 9), MEMBER),
    { name: "ZREM, large", send: ["ZREM", "spent", `member:${shuffled(MEMBERS)}`], refill: filling("spent") },
    { name: "ZPOPMIN, large", send: ["ZPOPMIN", "spent"], refill: filling("spent") },
    { name: "ZREVRANGE, fractions", send: ["ZREVRANGE", "fractions", 0, 9, "WITHSCORES"], preload: fractions },
    { name: "ZADD, fractions", send: ["ZADD", "fractions", FRACTION, MEMBER], preload: fractions },
    { name: "ZRANGEBYLEX", send: ["ZRANGEBYLEX", "names", `[${MEMBER}`, "+", "LIMIT", 0, 10], preload: names },
    { ...onSmall("ZSCORE", SMALL_MEMBER), mustHit: true },
    onSmall("ZRANK", SMALL_MEMBER),
    onSmall("ZRANGE", 0, -1, "WITHSCORES"),
    onSmall("ZSCAN", 0),
    { name: "ZUNION, small", send: ["ZUNION", 2, SMALL_KEY, SMALL_KEY], preload: small },
    onSmall("ZADD", SCORE, SMALL_MEMBER),
    onSmall("ZINCRBY", between(1, 9), SMALL_MEMBER),
    {
      name: "ZADD and ZREM, small",
      send: [
        ["ZADD", SMALL_KEY, 5e8, "visitor"],
        ["ZREM", `small:${again()}`, "visitor"],
      ],
      preload: small,
    },
    { name: "ZUNIONSTORE of 1,000", send: ["ZUNIONSTORE", "result", ...mediumKeys], preload: medium, connections: 4 },
    { name: "ZINTERSTORE of 1,000", send: ["ZINTERSTORE", "result", ...mediumKeys], preload: medium, connections: 4 },
    onPlaces("GEOPOS", MEMBER),
    onPlaces("GEODIST", MEMBER, MEMBER),
    onPlaces("GEOSEARCH", "FROMLONLAT", ...PLACE, "BYRADIUS", 300, "m", "ASC", "WITHDIST"),
    onPlaces("GEOADD", ...PLACE, MEMBER),
  ],
  measurements: [
    bytesEach("one large sorted set", 2e6, (count) => ["ZADD", "large", SCORE, `member:${sequence(count)}`]),
  ],
} satisfies Suite;
