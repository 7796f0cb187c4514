import type { Command } from "../../../support/resp.ts";
import { exact, type Family } from "../family.ts";
import type { Generator } from "../generator.ts";

/** Each sends its arguments as a command, and passes the reply through Lua in its own way. */
const RELAYS = [
  "return redis.pcall(unpack(ARGV))",
  "return redis.call(unpack(ARGV))",
  "redis.setresp(3) return redis.pcall(unpack(ARGV))",
  "return {pcall(redis.call, unpack(ARGV))}",
  "#!lua flags=no-writes\nreturn redis.pcall(unpack(ARGV))",
];

const inner = (g: Generator): Command =>
  g.pick<Command>([
    ["GET", g.key()],
    ["MGET", g.key(), g.key()],
    ["SET", g.key(), g.value(), "GET"],
    ["INCRBY", g.key(), g.int(-99, 99)],
    ["TYPE", g.key()],
    ["DEL", g.key()],
    ["RPUSH", g.key(), g.value(), g.value()],
    ["LRANGE", g.key(), 0, 5],
    ["HMGET", g.key(), g.value()],
    ["GET"],
  ]);

export default {
  forms: [
    (g) => {
      const command = inner(g);
      // A 64-bit integer does not survive Lua's doubles alike on every processor.
      const relay = command[0] === "INCRBY" ? "return type(redis.pcall(unpack(ARGV)))" : g.pick(RELAYS);
      return exact("EVAL", relay, 0, ...command);
    },
    (g) => exact("EVAL_RO", "return {KEYS, ARGV}", g.int(-1, 4), ...g.many(0, 3, () => g.value())),
  ],
} satisfies Family;
