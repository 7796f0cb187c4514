// Checks of a library function's arguments. A position counts from 1.
import { fail, raise, vm } from "../runtime/machine.ts";
import { toNumber, toText } from "../runtime/numbers.ts";
import { READONLY_MESSAGE } from "../runtime/operators.ts";
import { LuaTable } from "../runtime/table.ts";
import { type LuaFunction, type LuaValue, typeName } from "../runtime/values.ts";

/** The most values that a library function may return. */
export const MAX_RESULTS = 8000;

/** How many arguments the running library function got. Only good until it calls something. */
export function argumentCount(): number {
  return vm.site.argumentCount;
}

export function failOnArgument(position: number, problem: string): never {
  const [origin] = vm.site.origins;
  const shown = origin?.kind === "method" ? position - 1 : position;
  const name = origin?.name ?? "?";
  if (shown === 0 && position === 1) fail(`calling '${name}' on bad self (${problem})`);
  fail(`bad argument #${shown} to '${name}' (${problem})`);
}

export function failOnType(value: LuaValue, position: number, expected: string): never {
  failOnArgument(position, `${expected} expected, got ${position > argumentCount() ? "no value" : typeName(value)}`);
}

export function checkPresent(value: LuaValue, position: number): void {
  if (value === undefined && position > argumentCount()) failOnArgument(position, "value expected");
}

export function checkNumber(value: LuaValue, position: number): number {
  return typeof value === "number" ? value : (toNumber(value) ?? failOnType(value, position, "number"));
}

export function checkInteger(value: LuaValue, position: number): number {
  return Math.trunc(checkNumber(value, position)) || 0;
}

/** For where Lua uses a C `int`. */
export function checkInt32(value: LuaValue, position: number): number {
  const number = checkNumber(value, position);
  return number >= 2 ** 63 ? -1 : number | 0;
}

export function optionalInteger(value: LuaValue, position: number, fallback: number): number {
  return value === undefined ? fallback : checkInteger(value, position);
}

export function optionalInt32(value: LuaValue, position: number, fallback: number): number {
  return value === undefined ? fallback : checkInt32(value, position);
}

export function checkString(value: LuaValue, position: number): string {
  return typeof value === "string" ? value : (toText(value) ?? failOnType(value, position, "string"));
}

export function checkOption(value: LuaValue, position: number, options: readonly string[]): string {
  const option = checkString(value, position);
  return options.includes(option) ? option : failOnArgument(position, `invalid option '${option}'`);
}

export function checkTable(value: LuaValue, position: number): LuaTable {
  return value instanceof LuaTable ? value : failOnType(value, position, "table");
}

export function checkFunction(value: LuaValue, position: number): LuaFunction {
  return typeof value === "function" ? value : failOnType(value, position, "function");
}

export function checkWritable(table: LuaTable): LuaTable {
  return table.isReadonly ? raise(READONLY_MESSAGE) : table;
}
