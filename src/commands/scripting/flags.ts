import { type Command, Flag } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { splitWords } from "../../protocol/words.ts";

/** In the order that FUNCTION LIST gives them. */
export const SCRIPT_FLAGS = [
  "no-writes",
  "allow-oom",
  "allow-stale",
  "no-cluster",
  "allow-cross-slot-keys",
  // Upstash's: the script needs only its own keys to itself. Here it has them all.
  "allow-key-locking",
] as const;
export type ScriptFlag = (typeof SCRIPT_FLAGS)[number];
export type ScriptFlags = Readonly<Partial<Record<ScriptFlag, true>>>;

export function findScriptFlag(name: string): ScriptFlag | undefined {
  return SCRIPT_FLAGS.find((flag) => flag === name);
}

/** Splits off a first line that starts with "#!". The code keeps the line break, so its lines keep their numbers. */
export function splitShebang(source: string, unendedError: string, malformedError: string): [string[], code: string] {
  const end = source.indexOf("\n");
  if (end < 0) throw new ReplyError(unendedError);
  const words = splitWords(source.slice(0, end));
  if (words === undefined) throw new ReplyError(malformedError);
  return [words, source.slice(end)];
}

/** A script without a shebang has no flags at all, and is judged by each command that it calls. */
export function readScriptHeader(source: string): { flags: ScriptFlags | undefined; code: string } {
  if (!source.startsWith("#!")) return { flags: undefined, code: source };
  const [[engine, ...options], code] = splitShebang(
    source,
    "ERR Invalid script shebang",
    "ERR Invalid engine in script shebang",
  );
  if (engine !== "#!lua") throw new ReplyError(`ERR Unexpected engine in script shebang: ${engine}`);
  const flags: Partial<Record<ScriptFlag, true>> = {};
  for (const option of options) {
    if (!option.startsWith("flags=")) throw new ReplyError(`ERR Unknown lua shebang option: ${option}`);
    for (const name of option === "flags=" ? [] : option.slice("flags=".length).split(",")) {
      const flag = findScriptFlag(name);
      if (flag === undefined) throw new ReplyError(`ERR Unexpected flag in script shebang: ${name}`);
      flags[flag] = true;
    }
  }
  return { flags, code };
}

/** The flags by which the gates judge a command that runs a script with these `flags`. */
export function commandFlagsFor(command: Command, flags: ScriptFlags | undefined): number {
  if (flags === undefined) return command.flags & ~Flag.stale;
  let bits = command.flags & ~(Flag.stale | Flag.denyoom | Flag.write | Flag.may_replicate);
  if (!flags["no-writes"]) bits |= flags["allow-oom"] ? Flag.write : Flag.write | Flag.denyoom;
  return flags["allow-stale"] ? bits | Flag.stale : bits;
}
