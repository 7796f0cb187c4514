import type { DebugCommand } from "../../engine/feature.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { textOfBytes } from "../../settings/text.ts";
import { command } from "./eval.ts";
import { Runner } from "./runner.ts";
import { ScriptCache } from "./script-cache.ts";

export function hasValidFlushMode(args: Args): boolean {
  return args.count === 2 || (args.count === 3 && (args.is(2, "sync") || args.is(2, "async")));
}

export const scriptCommands = [
  command({
    name: "script|load",
    summary: "Caches a Lua script without running it, and gives its SHA1.",
    since: "2.6.0",
    complexity: "O(N) for a script of N bytes",
    arguments: "script",
    arity: 3,
    flags: ["noscript", "stale"],
    tips: ["request_policy:all_nodes", "response_policy:all_succeeded"],
    run({ engine, args, reply }) {
      reply.text(engine.service(ScriptCache).load(args.text(2)).name);
    },
  }),
  command({
    name: "script|exists",
    summary: "Tells for each SHA1 whether its script is cached.",
    since: "2.6.0",
    complexity: "O(N) for N arguments",
    arguments: "sha1 [sha1 ...]",
    arity: -3,
    flags: ["noscript"],
    tips: ["request_policy:all_shards", "response_policy:agg_logical_and"],
    run({ engine, args, reply }) {
      const cache = engine.service(ScriptCache);
      reply.array(args.count - 2);
      for (let index = 2; index < args.count; index++) reply.flag(cache.findBySha(args.at(index)) !== undefined);
    },
  }),
  command({
    name: "script|show",
    summary: "Gives the source of a cached script.",
    arguments: "sha1",
    arity: 3,
    flags: ["noscript", "stale"],
    run({ engine, args, reply }) {
      const script = engine.service(ScriptCache).findBySha(args.at(2));
      if (script === undefined) throw new ReplyError("NOSCRIPT No matching script.");
      reply.text(script.source);
    },
  }),
  command({
    name: "script|flush",
    summary: "Empties the script cache.",
    since: "2.6.0",
    complexity: "O(N) for N scripts",
    arguments: "[ASYNC | SYNC]",
    arity: -2,
    flags: ["noscript"],
    tips: ["request_policy:all_nodes", "response_policy:all_succeeded"],
    run({ engine, args, reply }) {
      if (!hasValidFlushMode(args)) throw new ReplyError("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
      engine.service(ScriptCache).flush();
      reply.ok();
    },
  }),
  command({
    name: "script|kill",
    summary: "Stops the running script, unless it has written.",
    since: "2.6.0",
    complexity: "O(1)",
    arity: 2,
    flags: ["noscript", "allow_busy"],
    tips: ["request_policy:all_shards", "response_policy:one_succeeded"],
    run({ engine, reply }) {
      engine.service(Runner).kill("SCRIPT");
      reply.ok();
    },
  }),
  command({
    name: "script|debug",
    summary: "Accepts only NO: there is no Lua debugger.",
    since: "3.2.0",
    complexity: "O(1)",
    arguments: "YES | SYNC | NO",
    arity: 3,
    flags: ["noscript"],
    run({ args, reply }) {
      const mode = args.option(2, ["yes", "sync", "no"], new ReplyError("ERR Use SCRIPT DEBUG YES/SYNC/NO"));
      if (mode !== "no") throw new ReplyError("ERR SCRIPT DEBUG is not supported: there is no Lua debugger");
      reply.ok();
    },
  }),
];

export const debugScript: DebugCommand = {
  name: "script",
  summary: "Writes the source of one cached script, or of all, to the server's log.",
  arguments: "<LIST | sha1>",
  arity: 3,
  run({ engine, args, reply }) {
    const cache = engine.service(ScriptCache);
    const named = cache.findBySha(args.at(2));
    if (!named && !args.is(2, "list")) throw new ReplyError("NOSCRIPT No matching script. Please use EVAL.");
    for (const { name, source } of named ? [named] : cache.bySha.values()) {
      engine.host.log("warning", `SCRIPT SHA: ${name} ${textOfBytes(source)}`);
    }
    reply.ok();
  },
};
