// To a script, an error is a table with the message in its `err` field.
import type { Command } from "../../engine/command.ts";
import { type LuaError, LuaTable, type LuaValue, raise, toText, typeName, untilZeroByte } from "../../lua/index.ts";

/** Marks an error that the statistics have counted already. */
const COUNTED_FIELD = "ignore_error_stats_update";
const COUNTED_ERROR_KEYS = ["err", COUNTED_FIELD];

/** A message of one word gets the code ERR. */
function withCode(message: string): string {
  const text = untilZeroByte(message);
  const space = text.indexOf(" ");
  return `${space < 0 ? "ERR" : text.slice(0, space)} ${trimLineBreaks(text.slice(space + 1))}`;
}

export function trimLineBreaks(text: string): string {
  const isBreak = (at: number): boolean => text[at] === "\r" || text[at] === "\n";
  let start = 0;
  let end = text.length;
  while (isBreak(start)) start++;
  while (end > start && isBreak(end - 1)) end--;
  return text.slice(start, end);
}

export function errorTable(message: string): LuaTable {
  return LuaTable.of({ err: withCode(message) });
}

/** For the error reply of a command. */
export function countedErrorTable(message: string): LuaTable {
  return new LuaTable([], COUNTED_ERROR_KEYS, [withCode(message), true]);
}

export function isCounted(error: LuaValue): boolean {
  return error instanceof LuaTable && error.field(COUNTED_FIELD) === true;
}

export function raiseError(message: string): never {
  raise(errorTable(`ERR ${message}`));
}

/** What `pcall` gives for an error: scripts older than error tables expect a string. */
export function unwrapError(error: LuaValue): LuaValue {
  const message = error instanceof LuaTable ? error.field("err") : undefined;
  return toText(message) === undefined ? error : message;
}

/** The text of an error that ended a script, with its code. */
export function messageOf({ value }: LuaError): string {
  if (value instanceof LuaTable) return untilZeroByte(toText(value.field("err")) ?? "ERR unknown error");
  return `ERR ${untilZeroByte(toText(value) ?? (typeof value === "boolean" ? `${value}` : typeName(value)))}`;
}

/** A gate words its refusal for a client, which could follow a redirection or take the error as its own. */
export function rewordForScript(refusal: string, { name }: Command): string {
  const [code] = refusal.split(" ", 1);
  if (code === "NOPERM") return `ERR ACL failure in script:${refusal.slice(code.length)}`;
  if (code === "MASTERDOWN") return "ERR Can not execute the command on a stale replica";
  if (code === "MOVED" || code === "ASK") return "ERR Script attempted to access a non local key in a cluster node";
  if (code === "CLUSTERDOWN") return "ERR Script attempted to execute a command while the cluster is down";
  if (code === "CROSSSLOT")
    return `ERR Command '${name}' in script attempted to access keys that don't hash to the same slot`;
  return refusal;
}
