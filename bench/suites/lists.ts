import { bytesEach } from "../memory.ts";
import type { Fill, Suite } from "../suite.ts";
import { between, random, sequence, shuffled } from "../template.ts";

const LIST_COUNT = 200_000;
const LARGE_LENGTH = 1_000_000;
const ELEMENT = `element${random(1e9)}`;
const SMALL = `list:${random(LIST_COUNT)}`;
const POSITION = between(100_000, 999_999);

const fillSmall = (prefix: string, length: number): Fill => ({
  send: ["RPUSH", `${prefix}:${sequence(LIST_COUNT)}`, ...Array(length).fill(ELEMENT)],
  count: LIST_COUNT,
});
const fillLarge = (key: string): Fill => ({ send: ["RPUSH", key, ELEMENT], count: LARGE_LENGTH });

const small = [fillSmall("list", 10)];
const large = [fillLarge("large")];

export default {
  title: "Lists at pipeline 16",
  target: "2x in the geometric mean, none below 1x",
  workloads: [
    { name: "LINDEX, small", send: ["LINDEX", SMALL, between(0, 9)], preload: small, mustHit: true },
    { name: "LRANGE of 10, small", send: ["LRANGE", SMALL, 0, -1], preload: small },
    { name: "LSET, small", send: ["LSET", SMALL, between(0, 9), ELEMENT], preload: small },
    {
      name: "LPUSH and LTRIM, small",
      send: [
        ["LPUSH", `list:${shuffled(LIST_COUNT)}`, ELEMENT],
        ["LTRIM", SMALL, 0, 9],
      ],
      preload: small,
    },
    { name: "RPUSH, small", send: ["RPUSH", SMALL, ELEMENT], preload: small },
    {
      name: "LPOP, small",
      send: ["LPOP", `list:${shuffled(LIST_COUNT)}`],
      preload: small,
      refill: fillSmall("list", 1),
    },
    { name: "LINDEX, large", send: ["LINDEX", "large", POSITION], preload: large, mustHit: true },
    { name: "LRANGE of 100, large", send: ["LRANGE", "large", 0, 99], preload: large },
    { name: "LSET, large", send: ["LSET", "large", POSITION, ELEMENT], preload: large },
    { name: "LMOVE, large", send: ["LMOVE", "large", "large", "RIGHT", "LEFT"], preload: large, mustHit: true },
    { name: "RPOP, large", send: ["RPOP", "large"], preload: large, refill: fillLarge("large"), mustHit: true },
    { name: "BLPOP, large", send: ["BLPOP", "large", 1], preload: large, refill: fillLarge("large") },
    { name: "LPUSH, large", send: ["LPUSH", "large", ELEMENT], preload: large },
  ],
  measurements: [
    bytesEach("one large list", 5_000_000, () => ["RPUSH", "large", ELEMENT]),
    bytesEach("lists of 10", 500_000, (count) => ["RPUSH", `list:${sequence(count)}`, ...Array(10).fill(ELEMENT)]),
  ],
} satisfies Suite;
