import type { Call } from "../../engine/call.ts";
import { type Command, type CommandDeclaration, family, type Task } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { countedKeys } from "../../engine/key-spec.ts";
import { createGlobals, type LuaTable } from "../../lua/index.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { commandFlagsFor } from "./flags.ts";
import { EVAL_MEMBERS, redisGlobals } from "./redis-api.ts";
import { checkKeyCount, Runner } from "./runner.ts";
import { type Script, ScriptCache, SHA_LENGTH } from "./script-cache.ts";

export const command = family("scripting", "scripting");

const NO_SCRIPT = new ReplyError("NOSCRIPT No matching script. Please use EVAL.");
/** KEYS and ARGV come first among the globals. */
const [KEYS_SLOT, ARGV_SLOT] = [0, 1];

class Evaluator {
  readonly cache: ScriptCache;
  private readonly runner: Runner;
  readonly globals: LuaTable;

  constructor(engine: Engine) {
    this.cache = engine.service(ScriptCache);
    this.runner = engine.service(Runner);
    const members = redisGlobals(engine, this.runner.session, EVAL_MEMBERS);
    this.globals = createGlobals({ KEYS: undefined, ARGV: undefined, ...members });
  }

  run(call: Call, script: Script, keyCount: number): Task | undefined {
    const { runner, globals } = this;
    const main = this.cache.use(script, globals);
    runner.prepare(call, script, keyCount);
    globals.hashValues[KEYS_SLOT] = runner.session.given.keys;
    globals.hashValues[ARGV_SLOT] = runner.session.given.values;
    const task = runner.run(call, script, "SCRIPT", main, globals);
    // Large arguments must not stay until the next script.
    if (task === undefined) globals.hashValues[KEYS_SLOT] = globals.hashValues[ARGV_SLOT] = undefined;
    return task;
  }
}

type RunDeclaration = Pick<CommandDeclaration, "name" | "summary" | "since" | "complexity" | "run" | "flagsFor">;

/** Declares a command that runs a script or a function, and its read-only twin. `subject` names the first argument. */
export function withReadonlyTwin(subject: string, declaration: RunDeclaration): Command[] {
  const shared = { ...declaration, arguments: `${subject} numkeys [key [key ...]] [arg [arg ...]]`, arity: -3 };
  const flags = ["noscript", "stale", "skip_monitor", "no_mandatory_keys", "script_runner"] as const;
  return [
    command({ ...shared, flags: [...flags, "may_replicate"], keys: [countedKeys(2, "RW access update")] }),
    command({
      ...shared,
      name: `${declaration.name}_ro`,
      summary: `${declaration.summary} It may not write.`,
      since: "7.0.0",
      flags: [...flags, "readonly"],
      keys: [countedKeys(2, "RO access")],
    }),
  ];
}

export const evalCommands = [
  ...withReadonlyTwin("script", {
    name: "eval",
    summary: "Runs a Lua script.",
    since: "2.6.0",
    complexity: "Depends on the script",
    flagsFor: ({ engine, args, command }) => commandFlagsFor(command, engine.service(ScriptCache).flagsOf(args.at(1))),
    run(call) {
      const keyCount = checkKeyCount(call);
      const evaluator = call.engine.service(Evaluator);
      return evaluator.run(call, evaluator.cache.findOrAdd(call.args.at(1), evaluator.globals), keyCount);
    },
  }),
  ...withReadonlyTwin("sha1", {
    name: "evalsha",
    summary: "Runs a cached Lua script, given its SHA1.",
    since: "2.6.0",
    complexity: "Depends on the script",
    flagsFor: ({ engine, args, command }) =>
      commandFlagsFor(command, engine.service(ScriptCache).findBySha(args.at(1))?.flags),
    run(call) {
      const evaluator = call.engine.service(Evaluator);
      const script = evaluator.cache.findBySha(call.args.at(1));
      if (call.args.at(1).length !== SHA_LENGTH) throw NO_SCRIPT;
      const keyCount = checkKeyCount(call);
      if (script === undefined) throw NO_SCRIPT;
      return evaluator.run(call, script, keyCount);
    },
  }),
];
