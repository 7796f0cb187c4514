// Everything that generated code can name.
import { nextEntry, nextItem } from "../library/iterators.ts";
import { chargeString } from "../runtime/budget.ts";
import { callAt, fail, interrupt, poll, SUSPENDED, vm } from "../runtime/machine.ts";
import { formatNumber, power, toNumber } from "../runtime/numbers.ts";
import {
  arithmetic,
  assign,
  assignField,
  callable,
  concatenate,
  equals,
  index,
  lengthOf,
  lessOrEqual,
  lessThan,
  setChecked,
  stringMethods,
} from "../runtime/operators.ts";
import { LuaTable } from "../runtime/table.ts";
import { type Environment, joinValues, type LuaValue, NO_VALUES, type Result, type Site } from "../runtime/values.ts";

/** How a generic `for` gets its next values. */
export const Traversal = { byCall: 0, items: 1, everything: 2 } as const;

const LOOP_BOUNDS = ["initial value", "limit", "step"];

function traversalOf(iterator: LuaValue, state: LuaValue, control: LuaValue): number {
  if (!(state instanceof LuaTable)) return Traversal.byCall;
  if (iterator === nextItem && control === 0) return Traversal.items;
  return iterator === nextEntry && control === undefined ? Traversal.everything : Traversal.byCall;
}

function toLoopBound(value: LuaValue, position: number, site: Site): number {
  return toNumber(value) ?? fail(`'for' ${LOOP_BOUNDS[position]} must be a number`, site);
}

function packArguments(values: LuaValue[]): LuaTable {
  return new LuaTable([...values], ["n"], [values.length]);
}

function saveTailCall(environment?: Environment): Result {
  if (vm.suspension === "inspect") vm.saved.push({ kind: "tail", environment, resume: (result) => result });
  return SUSPENDED;
}

export const SUPPORT = {
  vm,
  LuaTable,
  NO_VALUES,
  arithmetic,
  assign,
  assignField,
  callable,
  callAt,
  chargeString,
  concatenate,
  equals,
  formatNumber,
  index,
  interrupt,
  joinValues,
  lengthOf,
  lessOrEqual,
  lessThan,
  packArguments,
  poll,
  power,
  saveTailCall,
  setChecked,
  stringMethods,
  toLoopBound,
  traversalOf,
};
