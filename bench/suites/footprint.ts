import type { Command } from "../../test/support/resp.ts";
import { bytesEach } from "../memory.ts";
import { VALUE } from "../strings.ts";
import type { Measurement, Suite } from "../suite.ts";
import { again, between, random, sequence } from "../template.ts";

const PROFILE = ["name", "email", "country", "language", "plan", "created_at", "last_login", "referrer"];
const EVENT = ["sensor", `s-${random(1e6)}`, "reading", between(1000, 9999)];

const times = (count: number, words: (index: number) => Command): Command =>
  Array.from({ length: count }, (_, index) => words(index)).flat();

/** Keys of `size` elements each, with `total` elements in all. */
function keysOf(
  kind: string,
  size: number,
  total: number,
  name: string,
  element: (at: number) => Command,
): Measurement {
  return bytesEach(`${kind} of ${size}`, total / size, (count) => [
    name,
    `key:${sequence(count)}`,
    ...times(size, element),
  ]);
}

const member = (): Command => [`m:${random(1e9)}`];
const field = (): Command => [`m:${random(1e9)}`, VALUE];
const scored = (): Command => [between(1e8, 9e8), `m:${random(1e9)}`];

export default {
  title: "Resident bytes for each kind of data",
  target: "0.9x the better peer, and 0.6x for small hashes with the same field names",
  measurements: [
    bytesEach("small strings", 2e6, (count) => ["SET", `key:${sequence(count)}`, VALUE]),
    bytesEach("strings of 1,000 bytes", 2e5, (count) => ["SET", `key:${sequence(count)}`, "v".repeat(1000)]),
    bytesEach("hashes of the same 8 fields", 1e6, (count) => [
      "HSET",
      `key:${sequence(count)}`,
      ...PROFILE.flatMap((name) => [name, `v${random(1e9)}`]),
    ]),
    keysOf("hashes", 1000, 4e6, "HSET", field),
    bytesEach("one large hash", 6e6, (count) => ["HSET", "key", `m:${sequence(count)}`, VALUE]),
    keysOf("sets", 20, 8e6, "SADD", member),
    keysOf("sets", 200, 6e6, "SADD", member),
    bytesEach("one large set", 1e7, (count) => ["SADD", "key", `m:${sequence(count)}`]),
    keysOf("sorted sets", 20, 1.2e7, "ZADD", scored),
    keysOf("sorted sets", 200, 3e6, "ZADD", scored),
    bytesEach("one large sorted set", 2e6, () => ["ZADD", "key", ...scored()]),
    keysOf("lists", 10, 1.6e7, "RPUSH", member),
    keysOf("lists", 1000, 2e7, "RPUSH", member),
    bytesEach("one long list, by tens", 3e6, () => ["RPUSH", "key", ...times(10, member)]),
    bytesEach("one long stream", 8e6, () => ["XADD", "key", "*", ...EVENT]),
    bytesEach("streams with a group and a consumer", 2e5, (count) => [
      ["XGROUP", "CREATE", `key:${sequence(count)}`, "workers", 0, "MKSTREAM"],
      ["XADD", `key:${again()}`, "*", "sensor", "s-1", "reading", 1234],
      ["XREADGROUP", "GROUP", "workers", "worker-1", "STREAMS", `key:${again()}`, ">"],
    ]),
  ],
} satisfies Suite;
