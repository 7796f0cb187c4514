import { raise } from "../runtime/machine.ts";
import { type LuaValue, NO_VALUES, type Result } from "../runtime/values.ts";
import { checkInt32, checkTable } from "./arguments.ts";

export function nextEntry(target: LuaValue, key: LuaValue): Result {
  const table = checkTable(target, 1);
  const cursor = table.advance(table.cursorOf(key) ?? raise("invalid key to 'next'"));
  return cursor === 0 ? undefined : [table.keyAt(cursor), table.valueAt(cursor)];
}

export function nextItem(target: LuaValue, previous: LuaValue): Result {
  const index = checkInt32(previous, 2) + 1;
  const value = checkTable(target, 1).at(index);
  return value === undefined ? NO_VALUES : [index, value];
}

export function pairs(target: LuaValue): Result {
  return [nextEntry, checkTable(target, 1), undefined];
}

export function ipairs(target: LuaValue): Result {
  return [nextItem, checkTable(target, 1), 0];
}
