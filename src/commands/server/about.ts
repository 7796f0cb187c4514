import { family } from "../../engine/command.ts";
import { MERZDB_VERSION, REDIS_VERSION } from "../../version.ts";

const command = family("server");

export const lolwut = command({
  name: "lolwut",
  summary: "Returns the server's version. It draws nothing.",
  since: "5.0.0",
  complexity: "O(1)",
  arguments: "[VERSION version]",
  arity: -1,
  flags: ["readonly", "fast"],
  run({ args, reply }) {
    if (args.count > 2 && args.is(1, "version")) args.integer(2);
    reply.verbatim(`merzdb ${MERZDB_VERSION}, Redis ver. ${REDIS_VERSION}\n`);
  },
});

export const time = command({
  name: "time",
  summary: "Returns the server's time, as Unix seconds and microseconds.",
  since: "2.6.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  tips: ["nondeterministic_output"],
  run({ nowMs, reply }) {
    reply.array(2);
    reply.decimal(Math.floor(nowMs / 1000));
    reply.decimal((nowMs % 1000) * 1000);
  },
});
