// What the operators do beyond their common case, which compiled code handles itself. Any may return SUSPENDED.
import { chargeString } from "./budget.ts";
import { andThen, callAt, fail, positionOf, vm } from "./machine.ts";
import { power, toNumber, toText } from "./numbers.ts";
import { LuaTable } from "./table.ts";
import {
  firstOf,
  isTruthy,
  LuaError,
  type LuaFunction,
  type LuaValue,
  type Result,
  type Site,
  typeName,
  Userdata,
} from "./values.ts";

const MAX_METATABLE_CHAIN = 100;
export const READONLY_MESSAGE = "Attempt to modify a readonly table";

/** The string library fills it in. */
export const stringMethods = LuaTable.readonlyOf({});
const stringMetatable = LuaTable.readonlyOf({ __index: stringMethods });

export function metatableOf(value: LuaValue): LuaTable | undefined {
  if (value instanceof LuaTable || value instanceof Userdata) return value.metatable;
  return typeof value === "string" ? stringMetatable : undefined;
}

export function metamethod(value: LuaValue, event: string): LuaValue {
  return metatableOf(value)?.field(event);
}

/** `operand` counts from 0 among the site's operands; -1 is a value that has no name. */
function failOnType(action: string, value: LuaValue, site: Site, operand: number): never {
  const origin = site.origins[operand];
  const kind = `a ${typeName(value)} value`;
  fail(`attempt to ${action} ${origin === undefined ? kind : `${origin.kind} '${origin.name}' (${kind})`}`, site);
}

/** The function that calling `value` runs. */
export function callable(value: LuaValue, site: Site, operand = 0): LuaFunction {
  if (typeof value === "function") return value;
  const handler = metamethod(value, "__call");
  if (typeof handler !== "function") failOnType("call", value, site, operand);
  return (...values) => {
    const count = site.argumentCount;
    const result = callAt(site, handler, [value, ...values]);
    site.argumentCount = count;
    return result;
  };
}

function callMetamethod(handler: LuaValue, values: LuaValue[], site: Site, convert = firstOf): Result {
  return andThen(callAt(site, callable(handler, site, -1), values), convert);
}

export function index(target: LuaValue, key: LuaValue, site: Site): Result {
  let object = target;
  for (let hops = 0; hops < MAX_METATABLE_CHAIN; hops++) {
    let handler: LuaValue;
    if (object instanceof LuaTable) {
      const value = typeof key === "string" ? cachedField(object, key, site) : object.get(key);
      if (value !== undefined || object.metatable === undefined) return value;
      handler = object.metatable.field("__index");
      if (handler === undefined) return undefined;
    } else {
      handler = metamethod(object, "__index");
      if (handler === undefined) failOnType("index", object, site, hops === 0 ? 0 : -1);
    }
    if (typeof handler === "function") return callMetamethod(handler, [object, key], site);
    object = handler;
  }
  fail("loop in gettable", site);
}

function cachedField(table: LuaTable, key: string, site: Site): LuaValue {
  if (site.slot < table.hashKeys.length && table.hashKeys[site.slot] === key) return table.hashValues[site.slot];
  const slot = table.slotOf(key);
  if (slot < 0) return undefined;
  site.slot = slot;
  return table.hashValues[slot];
}

export function assign(target: LuaValue, key: LuaValue, value: LuaValue, site: Site): Result {
  if (target instanceof LuaTable && target.metatable === undefined && !target.isReadonly) {
    setChecked(target, key, value, site);
    return undefined;
  }
  let object = target;
  for (let hops = 0; hops < MAX_METATABLE_CHAIN; hops++) {
    const handler = metamethod(object, "__newindex");
    if (object instanceof LuaTable) {
      if (object.isReadonly) fail(READONLY_MESSAGE, site);
      checkKey(key, site);
      if (handler === undefined || object.get(key) !== undefined) return void object.set(key, value);
    } else if (handler === undefined) failOnType("index", object, site, hops === 0 ? 0 : -1);
    if (typeof handler === "function") return callMetamethod(handler, [object, key, value], site);
    object = handler;
  }
  fail("loop in settable", site);
}

/** An assignment to a constant key, which tells the site where the key is. */
export function assignField(target: LuaValue, key: string, value: LuaValue, site: Site): Result {
  if (!(target instanceof LuaTable) || target.isReadonly || cachedField(target, key, site) === undefined) {
    return assign(target, key, value, site);
  }
  target.hashValues[site.slot] = value;
  return undefined;
}

/** Without a site, the message has no position, as when a library function is at fault. */
function checkKey(key: LuaValue, site: Site | undefined): void {
  if (key !== undefined && !Number.isNaN(key)) return;
  throw new LuaError(`${positionOf(site)}table index is ${key === undefined ? "nil" : "NaN"}`, site ?? vm.site);
}

export function setChecked(table: LuaTable, key: LuaValue, value: LuaValue, site?: Site): void {
  checkKey(key, site);
  table.set(key, value);
}

const ARITHMETIC = {
  __add: (left: number, right: number): number => left + right,
  __sub: (left: number, right: number): number => left - right,
  __mul: (left: number, right: number): number => left * right,
  __div: (left: number, right: number): number => left / right,
  __mod: (left: number, right: number): number => left - Math.floor(left / right) * right,
  __pow: power,
  __unm: (operand: number): number => -operand,
};

export function arithmetic(event: keyof typeof ARITHMETIC, left: LuaValue, right: LuaValue, site: Site): Result {
  const leftNumber = toNumber(left);
  const rightNumber = toNumber(right);
  if (leftNumber !== undefined && rightNumber !== undefined) return ARITHMETIC[event](leftNumber, rightNumber);
  const handler = metamethod(left, event) ?? metamethod(right, event);
  if (handler !== undefined) return callMetamethod(handler, [left, right], site);
  const culprit = leftNumber === undefined ? 0 : 1;
  failOnType("perform arithmetic on", culprit === 0 ? left : right, site, culprit);
}

/** Joins from the right, and uses up `values`. */
export function concatenate(values: LuaValue[], site: Site): Result {
  let right = values.pop();
  while (values.length > 0) {
    const left = values.pop();
    const leftText = toText(left);
    const rightText = toText(right);
    if (leftText !== undefined && rightText !== undefined) {
      right = chargeString(leftText + rightText);
      continue;
    }
    const handler = metamethod(left, "__concat") ?? metamethod(right, "__concat");
    if (handler !== undefined) {
      return andThen(callMetamethod(handler, [left, right], site), (joined) =>
        concatenate([...values, firstOf(joined)], site),
      );
    }
    if (leftText === undefined) failOnType("concatenate", left, site, values.length);
    failOnType("concatenate", right, site, values.length + 1);
  }
  return right;
}

/** For what is neither a string nor a table. */
export function lengthOf(value: LuaValue, site: Site): Result {
  const handler = metamethod(value, "__len");
  if (handler === undefined) failOnType("get length of", value, site, 0);
  return callMetamethod(handler, [value, undefined], site);
}

const toBoolean = (result: Result): LuaValue => isTruthy(firstOf(result));
const toOpposite = (result: Result): LuaValue => !isTruthy(firstOf(result));

/** Comparisons use a metamethod only if both sides have the same one. */
function sharedMetamethod(left: LuaValue, right: LuaValue, event: string): LuaValue {
  const handler = metamethod(left, event);
  return handler !== undefined && handler === metamethod(right, event) && typeName(left) === typeName(right)
    ? handler
    : undefined;
}

/** For two values that are not the same one. */
export function equals(left: LuaValue, right: LuaValue, site: Site): Result {
  const handler = sharedMetamethod(left, right, "__eq");
  return handler !== undefined && callMetamethod(handler, [left, right], site, toBoolean);
}

export function lessThan(left: LuaValue, right: LuaValue, site: Site): Result {
  if (typeof left === "string" && typeof right === "string") {
    const { collate } = vm.execution.host;
    return collate ? collate(left, right) < 0 : left < right;
  }
  const handler = sharedMetamethod(left, right, "__lt");
  if (handler === undefined) failToCompare(left, right, site);
  return callMetamethod(handler, [left, right], site, toBoolean);
}

export function lessOrEqual(left: LuaValue, right: LuaValue, site: Site): Result {
  if (typeof left === "string" && typeof right === "string") return !lessThan(right, left, site);
  const handler = sharedMetamethod(left, right, "__le");
  if (handler !== undefined) return callMetamethod(handler, [left, right], site, toBoolean);
  const reversed = sharedMetamethod(right, left, "__lt");
  if (reversed === undefined) failToCompare(left, right, site);
  return callMetamethod(reversed, [right, left], site, toOpposite);
}

function failToCompare(left: LuaValue, right: LuaValue, site: Site): never {
  const [first, second] = [typeName(left), typeName(right)];
  const message = `attempt to compare ${first === second ? `two ${first} values` : `${first} with ${second}`}`;
  throw new LuaError(positionOf(site) + message, site.line < 0 ? vm.site : site);
}
