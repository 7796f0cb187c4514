import { family } from "../../engine/command.ts";

export const time = family("server")({
  name: "time",
  summary: "Returns the server's time, as Unix seconds and microseconds.",
  since: "2.6.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  tips: ["nondeterministic_output"],
  run({ engine, reply }) {
    const nowMs = engine.host.nowMs();
    reply.array(2);
    reply.decimal(Math.floor(nowMs / 1000));
    reply.decimal((nowMs % 1000) * 1000);
  },
});
