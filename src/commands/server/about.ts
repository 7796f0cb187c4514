import { family } from "../../engine/command.ts";
import { MERZDB_VERSION, REDIS_VERSION } from "../../version.ts";

const command = family("server");

export const lolwut = command({
  name: "lolwut",
  summary: "Returns the server's version. It draws nothing.",
  arguments: "[VERSION version]",
  arity: -1,
  flags: ["readonly", "fast"],
  run({ args, reply }) {
    if (args.count > 2 && args.is(1, "version")) args.integer(2);
    reply.verbatim(`merzdb ${MERZDB_VERSION}, Redis ver. ${REDIS_VERSION}\n`);
  },
});

export const moduleList = command({
  name: "module|list",
  summary: "Returns an empty list, since no modules can be loaded.",
  arity: 2,
  flags: ["admin", "noscript"],
  tips: ["nondeterministic_output_order"],
  run({ reply }) {
    reply.array(0);
  },
});
