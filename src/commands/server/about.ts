import { type Command, family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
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

export const moduleList = command({
  name: "module|list",
  summary: "Returns an empty list, since no modules can be loaded.",
  since: "4.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: ["admin", "noscript"],
  tips: ["nondeterministic_output_order"],
  run({ reply }) {
    reply.array(0);
  },
});

/** Declared so that ACL rules may name it, and so that the refusal says why. */
function refusedModuleCommand(verb: string, since: string, syntax: string, arity: number): Command {
  return command({
    name: `module|${verb}`,
    summary: "Is refused, since no modules can be loaded.",
    since,
    complexity: "O(1)",
    arguments: syntax,
    arity,
    flags: ["admin", "noscript", "no_async_loading"],
    run() {
      throw new ReplyError(`ERR MODULE ${verb.toUpperCase()} is not supported: Redis modules cannot be loaded`);
    },
  });
}

export const moduleLoad = refusedModuleCommand("load", "4.0.0", "path [arg [arg ...]]", -3);
export const moduleLoadex = refusedModuleCommand(
  "loadex",
  "7.0.0",
  "path [CONFIG name value [CONFIG name value ...]] [ARGS arg [arg ...]]",
  -3,
);
export const moduleUnload = refusedModuleCommand("unload", "4.0.0", "name", 3);
