// Lua functions are plain JavaScript functions, yet any of them can be suspended. The innermost call returns
// SUSPENDED; each caller then saves its variables in a Frame and returns SUSPENDED too. The frames are later resumed
// one at a time from the heap. That one mechanism gives pauses, coroutines, deep recursion and tail calls (which save
// no frame), and it costs a script that is never suspended one comparison for each call.
import type { Execution } from "./execution.ts";
import {
  type Coroutine,
  type Frame,
  LuaError,
  type LuaFunction,
  type LuaValue,
  type Result,
  Site,
  untilZeroByte,
} from "./values.ts";

/** No Lua value is null, and V8 tests for it in one instruction. Compiled code spells it out. */
export const SUSPENDED = null as unknown as LuaValue[];

/** In units of about 250 bytes of JavaScript stack. Deeper calls move the stack to the heap. */
export const MAX_DEPTH = 600;
/** Library functions that call each other never reach a Lua function's check. */
const MAX_NATIVE_DEPTH = MAX_DEPTH + 800;
const NATIVE_CALL_DEPTH = 4;
const ARGUMENTS_PER_DEPTH_UNIT = 32;
const MAX_ARGUMENTS = 16_000;
const MAX_FRAMES = 20_000;
const CHUNK_ID_BYTES = 60;

/** The caller of a function that the library calls. */
export const NATIVE_SITE = new Site("=[C]", -1, []);

/** Why the stack is being suspended. After "restack" and "inspect" the script goes on at once. */
type Suspension = "pause" | "restack" | "inspect" | "yield";

/** The registers of whichever script is running. Only the two allowances last from one run to the next. */
class Registers {
  fuel = 0;
  /** How much more may be charged before the heap is measured. */
  bytesUntilSample = 0;
  depth = 0;
  /** The call in progress. */
  site = NATIVE_SITE;
  suspension: Suspension = "pause";
  /** Where the function that is being saved will resume. */
  point = 0;
  /** The frames saved so far by the suspension in progress, innermost first. */
  readonly saved: Frame[] = [];
  coroutine: Coroutine | undefined = undefined;
  execution!: Execution;
}

export const vm = new Registers();

/** How messages name a chunk. */
export function chunkId(chunkName: string, sizeBytes = CHUNK_ID_BYTES): string {
  const name = untilZeroByte(chunkName);
  if (name.startsWith("=")) return name.slice(1, sizeBytes);
  if (name.startsWith("@")) return name.length - 1 > sizeBytes - 8 ? `...${name.slice(8 - sizeBytes)}` : name.slice(1);
  const shown = name.slice(0, sizeBytes - 17).replace(/[\r\n].*/s, "");
  return `[string "${shown}${shown.length < name.length ? "..." : ""}"]`;
}

export function positionOf(site: Site | undefined): string {
  return site === undefined || site.line < 0 ? "" : `${chunkId(site.chunkName)}:${site.line}: `;
}

/** Raises a message that starts with the position of `site`. */
export function fail(message: string, site = vm.site): never {
  throw new LuaError(positionOf(site) + message, site);
}

/** Raises a value as it is. */
export function raise(value: LuaValue): never {
  throw new LuaError(value, vm.site);
}

/** V8's own limits become Lua errors. Anything else that is no Lua error is thrown on. */
export function toLuaError(thrown: unknown): LuaError {
  if (thrown instanceof LuaError) return thrown;
  if (!(thrown instanceof RangeError)) throw thrown;
  vm.saved.length = 0;
  return thrown.message.includes("call stack")
    ? new LuaError(`${positionOf(vm.site)}stack overflow`, vm.site)
    : new LuaError("not enough memory", vm.site, true);
}

/** For a catch block that acts for the script. */
export function toCatchable(thrown: unknown): LuaError {
  const error = toLuaError(thrown);
  if (error.isFatal) throw error;
  return error;
}

/** Where the running library function was called. */
export function callSite(): Site {
  return vm.site;
}

/** Counts a library function's work as that many operations. */
export function spendFuel(amount: number): void {
  vm.fuel -= amount;
}

/** Called when the fuel is spent. True means that the caller must suspend. */
export function poll(site = vm.site): boolean {
  const { execution } = vm;
  execution.fuelUntilHeapCheck -= execution.fuelPerPoll - vm.fuel;
  vm.fuel = execution.fuelPerPoll;
  if (execution.fuelUntilHeapCheck < 0) {
    execution.fuelUntilHeapCheck = execution.host.fuelPerPoll;
    vm.execution.checkHeapAt(site);
  }
  vm.suspension = "pause";
  return execution.host.shouldPause();
}

/** Called by a function that starts too deep or without fuel. True means that it must suspend. */
export function interrupt(site: Site): boolean {
  if (vm.fuel < 0 && poll(site)) return true;
  vm.suspension = "restack";
  return vm.depth > MAX_DEPTH;
}

/** Saves the rest of a library function whose callee is suspended. */
export function suspendThen(resume: (result: Result) => Result, recover?: (error: LuaError) => Result): Result {
  const site = vm.site;
  vm.saved.push({
    kind: "native",
    resume(result) {
      vm.site = site;
      return resume(result);
    },
    recover,
  });
  return SUSPENDED;
}

/** Goes on with `next` once `result` is there. */
export function andThen(result: Result, next: (result: Result) => Result): Result {
  return result === SUSPENDED ? suspendThen(next) : next(result);
}

/** A library function that yields whenever its callee is suspended, and is sent the callee's result. */
export type Steps<T = Result> = Generator<undefined, T, Result>;

export function runSteps(steps: Steps, sent?: Result): Result {
  const step = steps.next(sent);
  return step.done ? step.value : suspendThen((result) => runSteps(steps, result));
}

/** Shows `inspect` the call at `level` of the stack, where 1 is the caller of the running library function. */
export function inspectCaller(level: number, inspect: (frame: Frame | undefined) => Result): Result {
  vm.suspension = "inspect";
  return suspendThen(() => inspect((vm.coroutine?.frames ?? vm.execution.frames).at(-level)));
}

/** Calls with a list of arguments of any length. */
export function callAt(site: Site, callee: LuaFunction, values: LuaValue[]): Result {
  if (values.length > MAX_ARGUMENTS) fail("stack overflow", site);
  const depth = vm.depth;
  if (depth > MAX_NATIVE_DEPTH) raise("C stack overflow");
  const weight = (values.length / ARGUMENTS_PER_DEPTH_UNIT) | 0;
  vm.depth = depth + NATIVE_CALL_DEPTH + weight;
  vm.fuel -= weight;
  site.argumentCount = values.length;
  vm.site = site;
  const result = callee(...values);
  vm.depth = depth;
  return result;
}

/** Calls on behalf of a library function. */
export function callBack(callee: LuaFunction, values: LuaValue[]): Result {
  const site = vm.site;
  const result = callAt(NATIVE_SITE, callee, values);
  vm.site = site;
  return result;
}

/** Resumes `frames` until none is left, or until they are suspended again. */
export function runFrames(frames: Frame[], sent: Result): Result {
  const depth = vm.depth;
  let result = sent;
  let failure: LuaError | undefined;
  for (let frame = frames.pop(); frame !== undefined; frame = frames.pop()) {
    vm.depth = depth;
    try {
      if (failure === undefined) result = frame.resume(result);
      else if (frame.recover === undefined) continue;
      else result = frame.recover(failure);
      failure = undefined;
      if (result !== SUSPENDED) continue;
      keepSavedFrames(frames);
      return SUSPENDED;
    } catch (thrown) {
      failure = toCatchable(thrown);
    }
  }
  if (failure !== undefined) throw failure;
  return result;
}

export function keepSavedFrames(frames: Frame[]): void {
  for (let frame = vm.saved.pop(); frame !== undefined; frame = vm.saved.pop()) frames.push(frame);
  if (frames.length > MAX_FRAMES) fail("stack overflow", frames.at(-2)?.site);
  if (vm.suspension === "yield" && frames.some((frame) => frame.kind === "native")) failToYield();
}

export function failToYield(): never {
  raise("attempt to yield across metamethod/C-call boundary");
}
