import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import { Bytes } from "../../memory/bytes.ts";
import { splitWords } from "../../protocol/words.ts";
import { bytesOfText } from "../../settings/text.ts";
import { matchesGlob } from "../../structures/glob.ts";

/**
 * The first words of a command, each a pattern as KEYS takes it. The command's name may be in either case.
 * A regular expression is tested against all the words, joined by spaces.
 *
 * @example
 * "SET"; "GET session:*"; "* user:1"; /^EVAL(SHA)? /
 */
export type CommandPattern = string | RegExp;

/** What clients send by themselves as they connect. Only a pattern that spells out the name matches these. */
const HANDSHAKE = /^(hello|auth|select|info|client)(\||$)/;

/**
 * The name is in capitals, whichever way the client wrote it.
 * @internal
 */
export function wordsOf({ args, command }: Call): string[] {
  const nameWords = command.name.toUpperCase().split("|");
  return [...nameWords, ...args.slice(nameWords.length).map((word) => word.asBuffer().toString())];
}

/** @internal */
export function matcherOf(engine: Engine, pattern: CommandPattern): (call: Call) => boolean {
  if (Object.prototype.toString.call(pattern) === "[object RegExp]") {
    // Unlike `test`, this keeps no position between commands.
    return (call) => wordsOf(call).join(" ").search(pattern) >= 0;
  }
  const words = typeof pattern === "string" ? splitWords(bytesOfText(pattern)) : undefined;
  if (!words?.length) throw new TypeError('Expected a command, such as "SET" or "GET session:*", or a RegExp');
  const names = [...engine.catalog.commands.byName.keys()];
  const lowerWords = words.slice(0, 2).map((word) => word.toLowerCase());
  // For each command that the pattern names, the patterns for its arguments.
  const rests = new Map<string, { from: number; globs: Bytes[] }>();
  for (const name of names) {
    const parts = name.split("|");
    if (HANDSHAKE.test(name) && parts[0] !== lowerWords[0]) continue;
    if (!parts.every((part, at) => matchesGlob(Bytes.from(lowerWords[at] ?? "*"), Bytes.from(part)))) continue;
    rests.set(name, { from: parts.length, globs: words.slice(parts.length).map((word) => Bytes.from(word)) });
  }
  if (rests.size === 0) throw new TypeError(`No command is named like ${JSON.stringify(pattern)}`);
  return ({ command, args }) => {
    const rest = rests.get(command.name);
    if (!rest || rest.from + rest.globs.length > args.count) return false;
    return rest.globs.every((glob, at) => matchesGlob(glob, args.at(rest.from + at)));
  };
}
