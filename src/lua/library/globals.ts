import { fail, vm } from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { type LuaValue, untilZeroByte } from "../runtime/values.ts";
import { baseFunctions } from "./base.ts";
import { bitLibrary } from "./bit.ts";
import { cjsonLibrary } from "./cjson.ts";
import { cmsgpackLibrary } from "./cmsgpack.ts";
import { coroutineLibrary } from "./coroutine.ts";
import { errorFunctions } from "./errors.ts";
import { loadingFunctions } from "./loading.ts";
import { mathLibrary } from "./math.ts";
import { stringLibrary } from "./string.ts";
import { structLibrary } from "./struct.ts";
import { tableLibrary } from "./table.ts";

/** Nothing in it can change, so all sets of globals share it. */
let shared: Record<string, LuaValue> | undefined;

function standardLibrary(): Record<string, LuaValue> {
  shared ??= {
    ...baseFunctions(),
    ...errorFunctions(),
    ...loadingFunctions(),
    bit: bitLibrary(),
    cjson: cjsonLibrary(),
    cmsgpack: cmsgpackLibrary(),
    coroutine: coroutineLibrary(),
    math: mathLibrary(),
    os: LuaTable.readonlyOf({ clock: () => vm.execution.host.processorSeconds() }),
    string: stringLibrary(),
    struct: structLibrary(),
    table: tableLibrary(),
  };
  return shared;
}

/** A read-only table in which reading a missing name is an error. */
export function strictTable(members: Record<string, LuaValue>): LuaTable {
  const table = LuaTable.readonlyOf(members);
  table.metatable = LuaTable.readonlyOf({
    __index(_, key) {
      const name = toText(key) ?? fail("Second argument to luaProtectedTableError must be a string or number");
      fail(`Script attempted to access nonexistent global variable '${untilZeroByte(name)}'`);
    },
  });
  return table;
}

/** The standard library with `extras` added. */
export function createGlobals(extras: Record<string, LuaValue>): LuaTable {
  const globals = strictTable({ ...extras, ...standardLibrary(), ...extras, _G: undefined });
  globals.set("_G", globals);
  return globals;
}
