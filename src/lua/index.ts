// Lua 5.1, compiled to JavaScript. `load` a chunk against a table of globals, then run it in an Execution.
export { type Chunk, checkSyntax, compilingBytes, load } from "./compiler/load.ts";
export { createPcall } from "./library/errors.ts";
export { createGlobals, strictTable } from "./library/globals.ts";
export { charge, latin1Of } from "./runtime/budget.ts";
export { Execution, type HeapUse, type Host } from "./runtime/execution.ts";
export { callSite, raise, spendFuel } from "./runtime/machine.ts";
export { toInt64, toNumber, toText } from "./runtime/numbers.ts";
export { LuaTable } from "./runtime/table.ts";
export {
  LuaError,
  type LuaFunction,
  type LuaValue,
  NO_VALUES,
  type Result,
  type Site,
  typeName,
  untilZeroByte,
} from "./runtime/values.ts";
export { LuaSyntaxError } from "./syntax/lexer.ts";
