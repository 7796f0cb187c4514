// V8 slows down once a call site has seen many shapes, so this runs every type in one process at once.
import { createHash } from "node:crypto";
import { preload, RANDOM_KEY, VALUE } from "../strings.ts";
import type { Suite, Workload } from "../suite.ts";
import { random, sequence } from "../template.ts";

const COUNT = 200_000;
const SCRIPT =
  "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('PEXPIRE', KEYS[1], 600000) end return 0";
const SHA = createHash("sha1").update(SCRIPT).digest("hex");
const any = (prefix: string): string => prefix + random(COUNT);
const each = (prefix: string): string => prefix + sequence(COUNT);

export const mixed: Workload = {
  name: "mixed",
  setUp: [["SCRIPT", "LOAD", SCRIPT]],
  preload: [
    ...preload,
    { send: ["HSET", each("user:"), "name", VALUE, "plan", "free", "visits", 0], count: COUNT },
    { send: ["SADD", each("tags:"), "red", "green", "blue"], count: COUNT },
    { send: ["ZADD", "board", 1, each("player:")], count: COUNT },
  ],
  mix: [
    [6, ["GET", RANDOM_KEY]],
    [2, ["SET", RANDOM_KEY, VALUE, "EX", 600]],
    [1, ["INCR", any("hits:")]],
    [2, ["HGETALL", any("user:")]],
    [1, ["HINCRBY", any("user:"), "visits", 1]],
    [1, ["SISMEMBER", any("tags:"), "green"]],
    [1, ["ZINCRBY", "board", 1, any("player:")]],
    [1, ["ZREVRANK", "board", any("player:")]],
    [1, ["LPUSH", `queue:${random(100)}`, VALUE]],
    [1, ["RPOP", `queue:${random(100)}`]],
    [1, ["XADD", "events", "MAXLEN", "~", 10_000, "*", "kind", VALUE]],
    [1, ["PFADD", "visitors", any("user:")]],
    [1, ["EVALSHA", SHA, 1, RANDOM_KEY, VALUE]],
  ],
};

export default { title: "Every type at once, at pipeline 16", target: "2x", workloads: [mixed] } satisfies Suite;
