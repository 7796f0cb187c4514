import { LuaTable } from "./table.ts";

/** nil is `undefined`. A string holds one byte in each character. */
export type LuaValue = undefined | boolean | number | string | LuaTable | LuaFunction | Coroutine | Userdata;

/** One value stands for itself; any other count travels in an array, which nobody may change. */
export type Result = LuaValue | LuaValue[];

export interface LuaFunction {
  (...values: LuaValue[]): Result;
  /** The function's globals, when `setfenv` may replace them. */
  environment?: Environment;
}

export interface Environment {
  value: LuaTable;
  owner?: LuaFunction;
}

export class Userdata {
  metatable: LuaTable | undefined = undefined;
}

export class Coroutine {
  status: "suspended" | "running" | "normal" | "dead" = "suspended";
  /** The suspended calls, outermost first. */
  readonly frames: Frame[] = [];
  /** What `yield` hands to `resume`, while the stack between them is being saved. */
  yielded = NO_VALUES;
}

/** A call that has been moved from the JavaScript stack to the heap. */
export interface Frame {
  /** A coroutine cannot yield across a native frame. A tail frame only marks a level for `error`. */
  readonly kind: "lua" | "native" | "tail";
  readonly site?: Site;
  readonly environment?: Environment;
  /** Carries on with what the frame's callee returned. */
  resume(result: Result): Result;
  /** Carries on after the callee failed. Frames without it are dropped. */
  recover?(error: LuaError): Result;
}

/** How an error message names an operand, such as local 'x'. */
export interface Origin {
  readonly kind: "local" | "global" | "upvalue" | "field" | "method";
  readonly name: string;
}

/** The place in a chunk where one operation stands. */
export class Site {
  /** Where in a table's hash part this operation last found its key. */
  slot = 0;
  /** For a call, how many arguments it passes. */
  argumentCount = 0;
  /** For a call, the arguments that are constants, with nil in place of the others. */
  constants = NO_VALUES;
  /** For a call, whether its results go unused. */
  isStatement = false;
  /** What the program around the script has worked out from `constants`. */
  memo: unknown = undefined;

  constructor(
    readonly chunkName: string,
    readonly line: number,
    readonly origins: readonly (Origin | undefined)[],
  ) {}
}

/** What a script throws and `pcall` catches. Not an `Error`, as capturing a stack trace is slow and of no use. */
export class LuaError {
  constructor(
    readonly value: LuaValue,
    readonly site: Site,
    /** Nothing in the script can catch a fatal error. */
    readonly isFatal = false,
  ) {}
}

export const NO_VALUES: LuaValue[] = [];

export function typeName(value: LuaValue): string {
  if (typeof value === "string") return "string";
  if (typeof value === "number") return "number";
  if (value === undefined) return "nil";
  if (value instanceof LuaTable) return "table";
  if (typeof value !== "object") return typeof value;
  return value instanceof Coroutine ? "thread" : "userdata";
}

export function isTruthy(value: LuaValue): boolean {
  return value !== undefined && value !== false;
}

export function firstOf(result: Result): LuaValue {
  return Array.isArray(result) ? result[0] : result;
}

/** Appends every value of `result` to `leading`. */
export function joinValues(leading: LuaValue[], result: Result): LuaValue[] {
  if (!Array.isArray(result)) leading.push(result);
  else for (let at = 0; at < result.length; at++) leading.push(result[at]);
  return leading;
}

/** Four times as fast as `text.charCodeAt` in code that meets all of V8's kinds of string. */
export function byteAt(text: string, at: number): number {
  return String.prototype.charCodeAt.call(text, at);
}

const MAX_INTERNED_LENGTH = 1024;

/** The one copy of `text` that V8 compares by address. Very long ones of one length would collide in its table. */
export function intern(text: string): string {
  return text.length > MAX_INTERNED_LENGTH ? text : (Object.keys({ [text]: 0 })[0] as string);
}

/** C functions stop reading at a zero byte, and scripts can see that. */
export function untilZeroByte(text: string): string {
  const end = text.indexOf("\0");
  return end < 0 ? text : text.slice(0, end);
}
