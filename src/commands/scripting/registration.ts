// What a library declares: its first line, and its calls of `redis.register_function`.
import { type LuaFunction, LuaTable, type LuaValue, toText } from "../../lua/index.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { raiseError } from "./errors.ts";
import { findScriptFlag, type ScriptFlag, type ScriptFlags, splitShebang } from "./flags.ts";

export interface LibraryFunction {
  readonly name: string;
  readonly description?: string;
  readonly flags: ScriptFlags;
  readonly callback: LuaFunction;
}

const NAME = /^\w+$/;
const BAD_NAME =
  "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long";
const BAD_METADATA = "ERR Invalid library metadata";

export function readLibraryHeader(source: string): { name: string; code: string } {
  if (!source.startsWith("#!")) throw new ReplyError("ERR Missing library metadata");
  const [[shebang, ...options], code] = splitShebang(source, BAD_METADATA, BAD_METADATA);
  let name: string | undefined;
  for (const option of options) {
    if (!/^name=/i.test(option)) throw new ReplyError(`ERR Invalid metadata value given: ${option}`);
    if (name !== undefined) throw new ReplyError("ERR Invalid metadata value, name argument was given multiple times");
    name = option.slice("name=".length);
  }
  if (name === undefined) throw new ReplyError("ERR Library name was not given");
  if (!NAME.test(name)) throw new ReplyError(`ERR ${BAD_NAME}`);
  if (shebang.toLowerCase() !== "#!lua") throw new ReplyError(`ERR Engine '${shebang.slice(2)}' not found`);
  return { name, code };
}

export function readRegistration(values: LuaValue[]): LibraryFunction {
  if (values.length < 1 || values.length > 2) raiseError("wrong number of arguments to redis.register_function");
  const registered = values.length === 1 ? readNamed(values[0]) : readPositional(values[0], values[1]);
  return NAME.test(registered.name) ? registered : raiseError(BAD_NAME);
}

function readPositional(first: LuaValue, callback: LuaValue): LibraryFunction {
  const name = toText(first) ?? raiseError("first argument to redis.register_function must be a string");
  if (typeof callback !== "function") raiseError("second argument to redis.register_function must be a function");
  return { name, callback, flags: {} };
}

function readNamed(table: LuaValue): LibraryFunction {
  if (!(table instanceof LuaTable)) {
    raiseError(
      "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).",
    );
  }
  let name: string | undefined;
  let description: string | undefined;
  let callback: LuaFunction | undefined;
  let flags: ScriptFlags = {};
  for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor)) {
    const key = toText(table.keyAt(cursor))?.toLowerCase();
    const value = table.valueAt(cursor);
    const refuse = (type: string): never =>
      raiseError(`${key} argument given to redis.register_function must be a ${type}`);
    if (key === undefined) raiseError("named argument key given to redis.register_function is not a string");
    else if (key === "function_name") name = toText(value) ?? refuse("string");
    else if (key === "description") description = toText(value) ?? refuse("string");
    else if (key === "callback") callback = typeof value === "function" ? value : refuse("function");
    else if (key === "flags") flags = readFlags(value);
    else raiseError("unknown argument given to redis.register_function");
  }
  if (name === undefined) raiseError("redis.register_function must get a function name argument");
  if (callback === undefined) raiseError("redis.register_function must get a callback argument");
  return { name, description, callback, flags };
}

function readFlags(list: LuaValue): ScriptFlags {
  if (!(list instanceof LuaTable)) {
    raiseError("flags argument to redis.register_function must be a table representing function flags");
  }
  const flags: Partial<Record<ScriptFlag, true>> = {};
  for (let index = 1; list.at(index) !== undefined; index++) {
    flags[findScriptFlag(toText(list.at(index))?.toLowerCase() ?? "") ?? raiseError("unknown flag given")] = true;
  }
  return flags;
}
