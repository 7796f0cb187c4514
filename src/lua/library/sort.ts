// Scripts can see where an unstable sort leaves equal items, so this makes the comparisons that Lua 5.1 makes:
// quicksort around the median of three, smaller side first.
import { fail, NATIVE_SITE, poll, runSteps, type Steps, SUSPENDED, vm } from "../runtime/machine.ts";
import { lessThan } from "../runtime/operators.ts";
import type { LuaTable } from "../runtime/table.ts";
import { firstOf, isTruthy, type LuaFunction, type LuaValue, NO_VALUES, type Result } from "../runtime/values.ts";
import { checkFunction, checkTable } from "./arguments.ts";

const SORT_DEPTH = 4;

export function sort(target: LuaValue, comparator: LuaValue): Result {
  const table = checkTable(target, 1);
  const isLess = comparator === undefined ? naturalOrder : checkFunction(comparator, 2);
  if (comparator === undefined && sortNumbers(table)) return NO_VALUES;
  return runSteps(quicksort(table, isLess));
}

function naturalOrder(left: LuaValue, right: LuaValue): Result {
  return typeof left === "number" && typeof right === "number" ? left < right : lessThan(left, right, NATIVE_SITE);
}

/** Equal numbers cannot be told apart, so any algorithm will do for a list of ordinary ones. */
function sortNumbers(table: LuaTable): boolean {
  const { items } = table;
  if (!items.every((item) => typeof item === "number" && !Number.isNaN(item) && !Object.is(item, -0))) return false;
  const sorted = new Float64Array(items as number[]).sort();
  for (let at = 0; at < items.length; at++) items[at] = sorted[at];
  vm.fuel -= items.length;
  return true;
}

function swap(table: LuaTable, first: number, second: number): void {
  const value = table.at(first);
  table.setAt(first, table.at(second));
  table.setAt(second, value);
}

function compare(isLess: LuaFunction, left: LuaValue, right: LuaValue): Result {
  const site = vm.site;
  NATIVE_SITE.argumentCount = 2;
  vm.site = isLess === naturalOrder ? site : NATIVE_SITE;
  vm.depth += SORT_DEPTH;
  const result = isLess(left, right);
  vm.depth -= SORT_DEPTH;
  vm.site = site;
  return result;
}

function* quicksort(table: LuaTable, isLess: LuaFunction): Steps {
  const pending = [1, table.length()];
  const holds = (result: Result): boolean => isTruthy(firstOf(result));
  while (pending.length > 0) {
    const high = pending.pop() as number;
    const low = pending.pop() as number;
    if (low >= high) continue;
    vm.fuel -= high - low;
    if (vm.fuel < 0 && poll()) yield;

    let result = compare(isLess, table.at(high), table.at(low));
    if (holds(result === SUSPENDED ? yield : result)) swap(table, low, high);
    if (high - low === 1) continue;
    const middle = (low + high) >>> 1;
    result = compare(isLess, table.at(middle), table.at(low));
    if (holds(result === SUSPENDED ? yield : result)) swap(table, middle, low);
    else {
      result = compare(isLess, table.at(high), table.at(middle));
      if (holds(result === SUSPENDED ? yield : result)) swap(table, middle, high);
    }
    if (high - low === 2) continue;

    const pivot = table.at(middle);
    swap(table, middle, high - 1);
    let left = low;
    let right = high - 1;
    for (;;) {
      for (;;) {
        result = compare(isLess, table.at(++left), pivot);
        if (!holds(result === SUSPENDED ? yield : result)) break;
        if (left > high) fail("invalid order function for sorting");
      }
      for (;;) {
        result = compare(isLess, pivot, table.at(--right));
        if (!holds(result === SUSPENDED ? yield : result)) break;
        if (right < low) fail("invalid order function for sorting");
      }
      if (right < left) break;
      swap(table, left, right);
    }
    swap(table, high - 1, left);
    if (left - low < high - left) pending.push(left + 1, high, low, left - 1);
    else pending.push(low, left - 1, left + 1, high);
  }
  return NO_VALUES;
}
