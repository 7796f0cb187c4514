import {
  callBack,
  fail,
  failToYield,
  raise,
  runFrames,
  SUSPENDED,
  suspendThen,
  toCatchable,
  vm,
} from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { Coroutine, joinValues, type LuaValue, NO_VALUES, type Result } from "../runtime/values.ts";
import { failOnArgument } from "./arguments.ts";

const MAX_NESTED_COROUTINES = 197;
const COROUTINE_DEPTH = 2;

function create(body: LuaValue): Coroutine {
  if (typeof body !== "function") failOnArgument(1, "Lua function expected");
  const coroutine = new Coroutine();
  coroutine.frames.push({ kind: "tail", resume: (values) => callBack(body, values as LuaValue[]) });
  return coroutine;
}

function checkCoroutine(value: LuaValue): Coroutine {
  return value instanceof Coroutine ? value : failOnArgument(1, "coroutine expected");
}

/** `finish` gets true and the values yielded or returned, or false and the error. */
function resume(coroutine: Coroutine, values: LuaValue[], finish: (outcome: LuaValue[]) => Result): Result {
  if (coroutine.status !== "suspended") return finish([false, `cannot resume ${coroutine.status} coroutine`]);
  if (vm.execution.nestedCoroutines >= MAX_NESTED_COROUTINES) return finish([false, "C stack overflow"]);
  return run(coroutine, values, finish);
}

function run(coroutine: Coroutine, sent: Result, finish: (outcome: LuaValue[]) => Result): Result {
  const { coroutine: resumer, depth, site, execution } = vm;
  if (resumer !== undefined) resumer.status = "normal";
  coroutine.status = "running";
  vm.coroutine = coroutine;
  vm.depth += COROUTINE_DEPTH;
  execution.nestedCoroutines++;
  let outcome: LuaValue[] | undefined;
  let status: Coroutine["status"] = "dead";
  try {
    const result = runFrames(coroutine.frames, sent);
    if (result !== SUSPENDED) outcome = joinValues([true], result);
    else if (vm.suspension === "yield") {
      outcome = joinValues([true], coroutine.yielded);
      status = "suspended";
      coroutine.yielded = NO_VALUES;
    }
  } catch (thrown) {
    outcome = [false, toCatchable(thrown).value];
  }
  execution.nestedCoroutines--;
  vm.coroutine = resumer;
  vm.depth = depth;
  vm.site = site;
  // Any suspension but a yield is of the whole script, so the resumer is suspended too.
  if (outcome === undefined) return suspendThen(() => run(coroutine, undefined, finish));
  coroutine.status = status;
  if (resumer !== undefined) resumer.status = "running";
  return finish(outcome);
}

function unwrap(outcome: LuaValue[]): Result {
  if (outcome[0]) return outcome.length === 2 ? outcome[1] : outcome.slice(1);
  const message = toText(outcome[1]);
  return message === undefined ? raise(outcome[1]) : fail(message);
}

export function coroutineLibrary(): LuaTable {
  return LuaTable.readonlyOf({
    create,
    resume: (coroutine, ...values) => resume(checkCoroutine(coroutine), values, (outcome) => outcome),
    running: () => vm.coroutine,
    status: (coroutine) => checkCoroutine(coroutine).status,
    wrap(body) {
      const coroutine = create(body);
      return (...values) => resume(coroutine, values, unwrap);
    },
    yield(...values) {
      if (vm.coroutine === undefined) failToYield();
      vm.coroutine.yielded = values;
      vm.suspension = "yield";
      return SUSPENDED;
    },
  });
}
