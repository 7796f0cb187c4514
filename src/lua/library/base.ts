import { charge, heapGrowthBytes } from "../runtime/budget.ts";
import { andThen, callBack, fail, NATIVE_SITE, spendFuel } from "../runtime/machine.ts";
import { toNumber, toText } from "../runtime/numbers.ts";
import { callable, metamethod, metatableOf, setChecked } from "../runtime/operators.ts";
import { LuaTable } from "../runtime/table.ts";
import { firstOf, isTruthy, type LuaValue, type Result, typeName, Userdata } from "../runtime/values.ts";
import {
  argumentCount,
  checkInt32,
  checkOption,
  checkPresent,
  checkString,
  checkTable,
  checkWritable,
  failOnArgument,
  MAX_RESULTS,
  optionalInt32,
} from "./arguments.ts";
import { ipairs, nextEntry, pairs } from "./iterators.ts";

/** The light userdata that stands for JSON's null. */
export const NULL = new Userdata();

const COLLECTOR_OPTIONS = ["stop", "restart", "collect", "count", "step", "setpause", "setstepmul"];
const DEFAULT_COLLECTOR_PACE = 200;
const MAX_UINT64 = 2n ** 64n - 1n;

/** Made-up addresses, which tell objects apart and nothing else. */
const addresses = new WeakMap<object, string>();
let addressCount = 0;
const proxyMetatables = new WeakSet<LuaTable>();

function addressOf(object: object): string {
  if (object === NULL) return "(nil)";
  const address = addresses.get(object) ?? `0x${(++addressCount * 16).toString(16).padStart(12, "0")}`;
  addresses.set(object, address);
  return address;
}

function tostring(value: LuaValue): Result {
  const text = toText(value);
  if (text !== undefined) return text;
  checkPresent(value, 1);
  const handler = metamethod(value, "__tostring");
  if (handler !== undefined) return andThen(callBack(callable(handler, NATIVE_SITE), [value]), firstOf);
  if (typeof value === "object" || typeof value === "function") return `${typeName(value)}: ${addressOf(value)}`;
  return `${value ?? "nil"}`;
}

function tonumber(value: LuaValue, radix: LuaValue): Result {
  const base = optionalInt32(radix, 2, 10);
  if (base === 10) {
    checkPresent(value, 1);
    return toNumber(value);
  }
  const text = checkString(value, 1);
  if (base < 2 || base > 36) failOnArgument(2, "base out of range");
  spendFuel(text.length);
  return parseUnsigned(text, base);
}

/** C's `strtoul`: it saturates, and a minus sign wraps around. */
function parseUnsigned(text: string, base: number): number | undefined {
  const match = /^[ \t-\r]*([+-]?)([\da-z]+)[ \t-\r]*(?:\0|$)/i.exec(text);
  if (match === null) return undefined;
  let value = 0n;
  for (const character of base === 16 ? match[2].replace(/^0x(?=.)/i, "") : match[2]) {
    const digit = Number.parseInt(character, base);
    if (Number.isNaN(digit)) return undefined;
    if (value <= MAX_UINT64) value = value * BigInt(base) + BigInt(digit);
  }
  return Number(value > MAX_UINT64 ? MAX_UINT64 : BigInt.asUintN(64, match[1] === "-" ? -value : value));
}

function select(selector: LuaValue, ...values: LuaValue[]): Result {
  if (typeof selector === "string" && selector.startsWith("#")) return values.length;
  const position = checkInt32(selector, 1);
  if (position === 0 || position < -values.length) failOnArgument(1, "index out of range");
  return values.slice(position < 0 ? position : position - 1);
}

function unpack(target: LuaValue, from: LuaValue, to: LuaValue): Result {
  const table = checkTable(target, 1);
  const first = optionalInt32(from, 2, 1);
  const last = optionalInt32(to, 3, table.length());
  if (last - first + 1 + argumentCount() > MAX_RESULTS) fail("too many results to unpack");
  charge(Math.max(last - first, 0) * 8);
  const values: LuaValue[] = [];
  for (let index = first; index <= last; index++) values.push(table.at(index));
  return values;
}

function setmetatable(target: LuaValue, metatable: LuaValue): Result {
  const table = checkTable(target, 1);
  if (!(metatable instanceof LuaTable || (metatable === undefined && argumentCount() >= 2))) {
    failOnArgument(2, "nil or table expected");
  }
  if (metamethod(table, "__metatable") !== undefined) fail("cannot change a protected metatable");
  checkWritable(table).metatable = metatable;
  return table;
}

function newproxy(model: LuaValue): Result {
  const proxy = new Userdata();
  if (!isTruthy(model)) return proxy;
  proxy.metatable = model === true ? new LuaTable() : metatableOf(model);
  if (model === true) proxyMetatables.add(proxy.metatable as LuaTable);
  return proxyMetatables.has(proxy.metatable as LuaTable) ? proxy : failOnArgument(1, "boolean or proxy expected");
}

/** V8 decides when to collect, so only "count" does anything. */
function collectgarbage(option: LuaValue): Result {
  const action = checkOption(option ?? "collect", 1, COLLECTOR_OPTIONS);
  if (action === "count") return heapGrowthBytes() / 1024;
  if (action === "step") return true;
  return action.startsWith("set") ? DEFAULT_COLLECTOR_PACE : 0;
}

export function baseFunctions(): Record<string, LuaValue> {
  return {
    _VERSION: "Lua 5.1",
    collectgarbage,
    gcinfo: () => Math.floor(heapGrowthBytes() / 1024),
    getmetatable(value) {
      checkPresent(value, 1);
      return metamethod(value, "__metatable") ?? metatableOf(value);
    },
    ipairs,
    newproxy,
    next: nextEntry,
    pairs,
    rawequal(left, right) {
      checkPresent(left, 1);
      checkPresent(right, 2);
      return left === right;
    },
    rawget(target, key) {
      const table = checkTable(target, 1);
      checkPresent(key, 2);
      return table.get(key);
    },
    rawset(target, key, value) {
      const table = checkTable(target, 1);
      checkPresent(key, 2);
      checkPresent(value, 3);
      setChecked(checkWritable(table), key, value);
      return table;
    },
    select,
    setmetatable,
    tonumber,
    tostring,
    type(value) {
      checkPresent(value, 1);
      return typeName(value);
    },
    unpack,
  };
}
