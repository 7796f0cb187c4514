import { CATEGORY_NAMES } from "../../engine/acl/command-rules.ts";
import { type Command, FLAG_NAMES, Flag } from "../../engine/command.ts";
import type { KeySpec } from "../../engine/key-spec.ts";
import type { Reply, ReplyValue } from "../../protocol/reply.ts";

export function writeStatusSet(reply: Reply, words: readonly string[]): void {
  reply.set(words.length);
  for (const word of words) reply.status(word);
}

/** What clients from before key specifications go by: one range, and whether there are keys outside it. */
function keyRange(specs: readonly KeySpec[]): { first: number; last: number; step: number; isMovable: boolean } {
  const range = { first: 0, last: 0, step: 0, isMovable: false };
  for (const { shape, keyword, index, last, step, flags } of specs) {
    const continues = specs.length === 1 || (step === 1 && (range.first === 0 || range.last === index - 1));
    const fits = shape === "range" && keyword === undefined && continues;
    if (fits) Object.assign(range, { first: range.first || index, last: last < 0 ? last : index + last, step });
    range.isMovable ||= !fits || flags.includes("incomplete");
  }
  return range;
}

function beginSearch({ shape, keyword, index }: KeySpec): ReplyValue {
  if (shape === "unknown") return { type: "unknown", spec: {} };
  if (keyword === undefined) return { type: "index", spec: { index } };
  return { type: "keyword", spec: { keyword: keyword.toUpperCase(), startfrom: index } };
}

function findKeys({ shape, last, step, limit }: KeySpec): ReplyValue {
  if (shape === "unknown") return { type: "unknown", spec: {} };
  if (shape === "counted") return { type: "keynum", spec: { keynumidx: 0, firstkey: 1, keystep: step } };
  return { type: "range", spec: { lastkey: last, keystep: step, limit } };
}

function writeKeySpec(reply: Reply, spec: KeySpec): void {
  reply.map(3);
  reply.text("flags");
  writeStatusSet(reply, spec.flags.split(" "));
  for (const value of ["begin_search", beginSearch(spec), "find_keys", findKeys(spec)]) reply.value(value);
}

function flagNames(command: Command, isMovable: boolean): string[] {
  const names: string[] = FLAG_NAMES.filter((name) => command.has(Flag[name]) && name !== "may_replicate");
  if (isMovable) names.splice(command.has(Flag.allow_busy | Flag.script_runner) ? -1 : names.length, 0, "movablekeys");
  return names;
}

/** One command's entry in the reply of COMMAND INFO. */
export function writeCommandInfo(reply: Reply, command: Command): void {
  const { name, arity, keys, categories, declaration, subcommands = [] } = command;
  const { first, last, step, isMovable } = keyRange(keys);
  reply.array(10);
  reply.text(name);
  reply.integer(arity);
  writeStatusSet(reply, flagNames(command, isMovable));
  for (const position of [first, last, step]) reply.integer(position);
  writeStatusSet(
    reply,
    CATEGORY_NAMES.filter((each) => categories.has(each)).map((each) => `@${each}`),
  );
  reply.value(new Set(declaration.tips));
  reply.set(keys.length);
  for (const spec of keys) writeKeySpec(reply, spec);
  if (subcommands.length === 0) reply.set(0);
  else reply.array(subcommands.length);
  for (const subcommand of subcommands) writeCommandInfo(reply, subcommand);
}
