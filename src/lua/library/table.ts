import { charge } from "../runtime/budget.ts";
import { callBack, fail, runSteps, type Steps, SUSPENDED, spendFuel } from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { firstOf, type LuaFunction, type LuaValue, NO_VALUES, type Result, typeName } from "../runtime/values.ts";
import {
  argumentCount,
  checkFunction,
  checkInt32,
  checkString,
  checkTable,
  checkWritable,
  optionalInt32,
} from "./arguments.ts";
import { sort } from "./sort.ts";
import { TextBuilder } from "./text-builder.ts";

const VALUE_BYTES = 8;
/** Inserting far below 1 would shift billions of empty places. */
const MIN_INSERT_POSITION = -(2 ** 20);

function insert(target: LuaValue, second: LuaValue, third: LuaValue): Result {
  const table = checkTable(target, 1);
  const end = table.length() + 1;
  const count = argumentCount();
  if (count === 2) checkWritable(table).setAt(end, second);
  else if (count === 3) insertAt(table, checkInt32(second, 2), third, end);
  else fail("wrong number of arguments to 'insert'");
  return NO_VALUES;
}

function insertAt(table: LuaTable, position: number, value: LuaValue, end: number): void {
  checkWritable(table);
  if (position < MIN_INSERT_POSITION) fail("position out of bounds");
  charge(Math.max(end - position, 0) * VALUE_BYTES);
  if (position >= 1 && position < end && end === table.items.length + 1) {
    table.setAt(end, table.items[end - 2]);
    const { items } = table;
    for (let at = end - 2; at >= position; at--) items[at] = items[at - 1];
  } else for (let index = end; index > position; index--) table.setAt(index, table.at(index - 1));
  table.setAt(position, value);
}

function remove(target: LuaValue, at: LuaValue): Result {
  const table = checkTable(target, 1);
  const length = table.length();
  const position = optionalInt32(at, 2, length);
  if (position < 1 || position > length) return NO_VALUES;
  const { items } = table;
  const removed = items[position - 1];
  charge((length - position) * VALUE_BYTES);
  if (length === items.length && position === 1) return items.shift();
  for (let index = position; index < length; index++) items[index - 1] = items[index];
  table.setAt(length, undefined);
  return removed;
}

function concat(target: LuaValue, between: LuaValue, from: LuaValue, to: LuaValue): Result {
  const separator = checkString(between ?? "", 2);
  const table = checkTable(target, 1);
  const first = optionalInt32(from, 3, 1);
  const last = optionalInt32(to, 4, table.length());
  const out = new TextBuilder();
  spendFuel(Math.min(Math.max(last - first, 0), table.items.length + table.hashKeys.length));
  for (let index = first; index <= last; index++) {
    const value = table.at(index);
    const text = toText(value) ?? fail(`invalid value (${typeName(value)}) at index ${index} in table for 'concat'`);
    out.add(index < last ? text + separator : text);
  }
  return out.finish();
}

function maxn(target: LuaValue): Result {
  const table = checkTable(target, 1);
  let largest = 0;
  spendFuel(table.items.length + table.hashKeys.length);
  for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor)) {
    const key = table.keyAt(cursor);
    if (typeof key === "number" && key > largest) largest = key;
  }
  return largest;
}

function* entriesOf(table: LuaTable): Iterable<LuaValue[]> {
  for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor)) {
    yield [table.keyAt(cursor), table.valueAt(cursor)];
  }
}

function* itemsOf(table: LuaTable): Iterable<LuaValue[]> {
  for (let index = 1, length = table.length(); index <= length; index++) yield [index, table.at(index)];
}

function* visitEach(entries: Iterable<LuaValue[]>, visit: LuaFunction): Steps {
  for (const entry of entries) {
    const result = callBack(visit, entry);
    const verdict = firstOf(result === SUSPENDED ? yield : result);
    if (verdict !== undefined) return verdict;
  }
  return NO_VALUES;
}

export function tableLibrary(): LuaTable {
  return LuaTable.readonlyOf({
    insert,
    remove,
    concat,
    sort,
    maxn,
    getn: (table) => checkTable(table, 1).length(),
    setn: (table) => checkTable(table, 1) && fail("'setn' is obsolete"),
    foreach: (table, visit) => runSteps(visitEach(entriesOf(checkTable(table, 1)), checkFunction(visit, 2))),
    foreachi: (table, visit) => runSteps(visitEach(itemsOf(checkTable(table, 1)), checkFunction(visit, 2))),
  });
}
