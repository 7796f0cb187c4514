// Raising and catching errors.
import {
  callBack,
  fail,
  inspectCaller,
  NATIVE_SITE,
  positionOf,
  raise,
  SUSPENDED,
  suspendThen,
  toCatchable,
  vm,
} from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { callable } from "../runtime/operators.ts";
import {
  firstOf,
  isTruthy,
  joinValues,
  type LuaError,
  type LuaFunction,
  type LuaValue,
  type Result,
  untilZeroByte,
} from "../runtime/values.ts";
import { checkPresent, checkString, optionalInt32 } from "./arguments.ts";

type Recovery = (error: LuaError) => Result;

const succeed = (result: Result): Result => joinValues([true], result);

export function callProtected(
  callee: LuaValue,
  values: LuaValue[],
  finish: (result: Result) => Result,
  recover: Recovery,
): Result {
  const { depth, site } = vm;
  let result: Result;
  try {
    result = callBack(callable(callee, NATIVE_SITE), values);
  } catch (thrown) {
    const error = toCatchable(thrown);
    vm.depth = depth;
    vm.site = site;
    return recover(error);
  }
  return result === SUSPENDED ? suspendThen(finish, recover) : finish(result);
}

/** A `pcall` that passes each error's value through `present`. */
export function createPcall(present: (value: LuaValue) => LuaValue): LuaFunction {
  const recover: Recovery = (error) => [false, present(error.value)];
  return (callee, ...values) => {
    checkPresent(callee, 1);
    return callProtected(callee, values, succeed, recover);
  };
}

function xpcall(callee: LuaValue, handler: LuaValue): Result {
  checkPresent(handler, 2);
  const giveUp = (): Result => [false, "error in error handling"];
  return callProtected(callee, [], succeed, (error) =>
    typeof handler === "function"
      ? callProtected(handler, [error.value], (result) => [false, firstOf(result)], giveUp)
      : giveUp(),
  );
}

function error(value: LuaValue, depth: LuaValue): Result {
  const level = optionalInt32(depth, 2, 1);
  const message = toText(value);
  if (message === undefined || level <= 0) raise(value);
  if (level === 1) fail(message);
  return inspectCaller(level, (frame) => raise(positionOf(frame?.site) + message));
}

function assert(...values: LuaValue[]): Result {
  if (isTruthy(values[0])) return values;
  checkPresent(values[0], 1);
  fail(untilZeroByte(checkString(values[1] ?? "assertion failed!", 2)));
}

export function errorFunctions(): Record<string, LuaValue> {
  return { assert, error, pcall: createPcall((value) => value), xpcall };
}
