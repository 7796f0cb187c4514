import type { Call } from "../../engine/call.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { command, withReadonlyTwin } from "./eval.ts";
import { commandFlagsFor, SCRIPT_FLAGS } from "./flags.ts";
import { Libraries, type Library, loadTimeoutMs } from "./libraries.ts";
import { LibraryLoader } from "./library-loader.ts";
import type { LibraryFunction } from "./registration.ts";
import { busyError, checkKeyCount, Runner } from "./runner.ts";
import { hasValidFlushMode } from "./script.ts";
import { toLuaString } from "./strings.ts";

const ENGINE_NAME = "LUA";
const BAD_KEY_COUNT = new ReplyError("ERR Bad number of keys provided");
const ON_ALL_SHARDS = ["request_policy:all_shards", "response_policy:all_succeeded"];

function calledFunction({ engine, args }: Call): LibraryFunction | undefined {
  return engine.service(Libraries).findFunction(toLuaString(args.at(1)));
}

/** Libraries are no keys, so the door does not see them change. */
function noteChange({ engine }: Call): void {
  engine.keyspace.changes++;
}

function readListOptions(args: Args): { withCode: boolean; pattern?: Bytes } {
  let withCode = false;
  let pattern: Bytes | undefined;
  for (let index = 2; index < args.count; index++) {
    if (!withCode && args.is(index, "withcode")) withCode = true;
    else if (pattern || !args.is(index, "libraryname"))
      throw new ReplyError(`ERR Unknown argument ${args.text(index)}`);
    else if (++index === args.count) throw new ReplyError("ERR library name argument was not given");
    else pattern = Bytes.from(args.text(index).toLowerCase());
  }
  return { withCode, pattern };
}

function writeTexts(reply: Reply, ...texts: string[]): void {
  for (const text of texts) reply.text(text);
}

function writeLibrary(reply: Reply, { name, functions, source }: Library, withCode: boolean): void {
  reply.map(withCode ? 4 : 3);
  writeTexts(reply, "library_name", name, "engine", ENGINE_NAME, "functions");
  reply.array(functions.length);
  for (const { name, description, flags } of functions) {
    reply.map(3);
    writeTexts(reply, "name", name, "description");
    if (description === undefined) reply.null();
    else reply.text(description);
    const flagNames = SCRIPT_FLAGS.filter((flag) => flags[flag]);
    reply.text("flags");
    reply.set(flagNames.length);
    for (const flag of flagNames) reply.status(flag);
  }
  if (withCode) writeTexts(reply, "library_code", source);
}

function writeRunningFunction(reply: Reply, { busyRun, durationMs }: Runner): void {
  if (busyRun === undefined) return reply.null();
  reply.map(3);
  writeTexts(reply, "name", busyRun.program.name, "command");
  reply.texts(busyRun.call.args.texts(0));
  reply.text("duration_ms");
  reply.integer(durationMs);
}

export const functionCommands = [
  ...withReadonlyTwin("function", {
    name: "fcall",
    summary: "Calls a function of a library.",
    since: "7.0.0",
    complexity: "Depends on the script",
    flagsFor: (call) => commandFlagsFor(call.command, calledFunction(call)?.flags),
    run(call) {
      const called = calledFunction(call);
      if (called === undefined) throw new ReplyError("ERR Function not found");
      const { runner, globals } = call.engine.service(LibraryLoader);
      runner.prepare(call, called, checkKeyCount(call, BAD_KEY_COUNT));
      return runner.run(call, called, "FUNCTION", called.callback, globals);
    },
  }),
  command({
    name: "function|load",
    summary: "Adds a library of Lua functions, and gives its name.",
    since: "7.0.0",
    complexity: "O(N) for a script of N bytes",
    arguments: "[REPLACE] function-code",
    arity: -3,
    flags: ["write", "denyoom", "noscript"],
    tips: ON_ALL_SHARDS,
    run(call) {
      const { engine, args, reply } = call;
      const last = args.count - 1;
      for (let index = 2; index < last; index++) {
        if (!args.is(index, "replace")) throw new ReplyError(`ERR Unknown option given: ${args.text(index)}`);
      }
      reply.text(engine.service(Libraries).load(args.text(last), last > 2, loadTimeoutMs(call)));
      noteChange(call);
    },
  }),
  command({
    name: "function|delete",
    summary: "Removes a library and its functions.",
    since: "7.0.0",
    complexity: "O(1)",
    arguments: "library-name",
    arity: 3,
    flags: ["write", "noscript"],
    tips: ON_ALL_SHARDS,
    run(call) {
      if (!call.engine.service(Libraries).delete(call.args.text(2))) throw new ReplyError("ERR Library not found");
      noteChange(call);
      call.reply.ok();
    },
  }),
  command({
    name: "function|flush",
    summary: "Removes every library.",
    since: "7.0.0",
    complexity: "O(N) for N functions",
    arguments: "[ASYNC | SYNC]",
    arity: -2,
    flags: ["write", "noscript"],
    tips: ON_ALL_SHARDS,
    run(call) {
      const { engine, args, reply } = call;
      checkArgumentLimit(args, 3);
      if (!hasValidFlushMode(args)) throw new ReplyError("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
      engine.service(Libraries).flush();
      noteChange(call);
      reply.ok();
    },
  }),
  command({
    name: "function|list",
    summary: "Describes the libraries and their functions.",
    since: "7.0.0",
    complexity: "O(N) for N functions",
    arguments: "[LIBRARYNAME library-name-pattern] [WITHCODE]",
    arity: -2,
    flags: ["noscript"],
    tips: ["nondeterministic_output_order"],
    run({ engine, args, reply }) {
      const { withCode, pattern } = readListOptions(args);
      const libraries = [...engine.service(Libraries).byName.values()].filter(
        ({ name }) => pattern === undefined || matchesGlob(pattern, Bytes.from(name.toLowerCase())),
      );
      reply.array(libraries.length);
      for (const library of libraries) writeLibrary(reply, library, withCode);
    },
  }),
  command({
    name: "function|stats",
    summary: "Describes the running function, and counts the libraries and functions.",
    since: "7.0.0",
    complexity: "O(1)",
    arity: 2,
    flags: ["noscript", "allow_busy"],
    tips: ["nondeterministic_output", "request_policy:all_shards", "response_policy:special"],
    run({ engine, reply }) {
      const runner = engine.service(Runner);
      const { byName, functions } = engine.service(Libraries);
      if (runner.busyRun?.manager === "SCRIPT") throw new ReplyError(busyError("SCRIPT"));
      reply.map(2);
      reply.text("running_script");
      writeRunningFunction(reply, runner);
      reply.text("engines");
      reply.map(1);
      reply.text(ENGINE_NAME);
      reply.map(2);
      reply.text("libraries_count");
      reply.integer(byName.size);
      reply.text("functions_count");
      reply.integer(functions.size);
    },
  }),
  command({
    name: "function|kill",
    summary: "Stops the running function, unless it has written.",
    since: "7.0.0",
    complexity: "O(1)",
    arity: 2,
    flags: ["noscript", "allow_busy"],
    tips: ["request_policy:all_shards", "response_policy:one_succeeded"],
    run({ engine, reply }) {
      engine.service(Runner).kill("FUNCTION");
      reply.ok();
    },
  }),
];
