import {
  callBack,
  fail,
  NATIVE_SITE,
  poll,
  runSteps,
  type Steps,
  SUSPENDED,
  suspendThen,
  vm,
} from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { index } from "../runtime/operators.ts";
import { LuaTable } from "../runtime/table.ts";
import {
  firstOf,
  isTruthy,
  type LuaFunction,
  type LuaValue,
  NO_VALUES,
  type Result,
  typeName,
} from "../runtime/values.ts";
import { checkString, failOnArgument, optionalInt32, optionalInteger } from "./arguments.ts";
import { Matcher } from "./matcher.ts";
import { TextBuilder } from "./text-builder.ts";

/** Lua looks for special characters only up to a zero byte. */
const HAS_SPECIALS = /^[^\0^$*+?.([%-]*[\^$*+?.([%-]/;
/** Beyond this, `indexOf` can take the product of the two lengths. */
const MAX_INDEXED_BYTES = 250;

/** A position from 1, where a negative one counts from the end. */
export function fromEnd(position: number, text: string): number {
  return position < 0 ? Math.max(position + text.length + 1, 0) : position;
}

function startOffset(from: LuaValue, text: string): number {
  return Math.min(Math.max(fromEnd(optionalInteger(from, 3, 1), text) - 1, 0), text.length);
}

function search(matcher: Matcher, report: (matcher: Matcher) => Result, otherwise: Result): Result {
  const isFound = matcher.search();
  if (isFound === undefined) return suspendThen(() => search(matcher, report, otherwise));
  return isFound ? report(matcher) : otherwise;
}

function reportCaptures(matcher: Matcher): Result {
  return matcher.captureCount <= 1 ? matcher.capture(0) : matcher.captures();
}

function reportPlace(matcher: Matcher): Result {
  const place = [matcher.start + 1, matcher.end];
  return matcher.captureCount === 0 ? place : [...place, ...matcher.captures()];
}

function reportAndMoveOn(matcher: Matcher): Result {
  const captures = reportCaptures(matcher);
  matcher.start = Math.max(matcher.end, matcher.start + 1);
  return captures;
}

/** A plain search that can be paused. */
function findLong(text: string, sought: string, start: number): Result {
  const head = sought.slice(0, MAX_INDEXED_BYTES);
  for (let at = text.indexOf(head, start); at >= 0; at = text.indexOf(head, at + 1)) {
    if (text.slice(at, at + sought.length) === sought) return [at + 1, at + sought.length];
    vm.fuel -= sought.length >> 6;
    if (vm.fuel < 0 && poll()) return suspendThen(() => findLong(text, sought, at + 1));
  }
  return undefined;
}

export function find(subject: LuaValue, sought: LuaValue, from: LuaValue, isPlain: LuaValue): Result {
  const text = checkString(subject, 1);
  const pattern = checkString(sought, 2);
  const start = startOffset(from, text);
  if (isTruthy(isPlain) || !HAS_SPECIALS.test(pattern)) {
    if (pattern.length > MAX_INDEXED_BYTES) return findLong(text, pattern, start);
    const at = text.indexOf(pattern, start);
    vm.fuel -= ((at < 0 ? text.length : at) - start) >> 6;
    return at < 0 ? undefined : [at + 1, at + pattern.length];
  }
  const matcher = new Matcher(text, pattern, true);
  matcher.start = start;
  return search(matcher, reportPlace, undefined);
}

export function match(subject: LuaValue, pattern: LuaValue, from: LuaValue): Result {
  const matcher = new Matcher(checkString(subject, 1), checkString(pattern, 2), true);
  matcher.start = startOffset(from, matcher.subject);
  return search(matcher, reportCaptures, undefined);
}

export function gmatch(subject: LuaValue, pattern: LuaValue): Result {
  const matcher = new Matcher(checkString(subject, 1), checkString(pattern, 2), false);
  return () => search(matcher, reportAndMoveOn, NO_VALUES);
}

export function gsub(subject: LuaValue, pattern: LuaValue, replacement: LuaValue, limit: LuaValue): Result {
  const matcher = new Matcher(checkString(subject, 1), checkString(pattern, 2), true);
  const maxCount = optionalInt32(limit, 4, matcher.subject.length + 1);
  const source =
    typeof replacement === "function" || replacement instanceof LuaTable ? replacement : toText(replacement);
  if (source === undefined) failOnArgument(3, "string/function/table expected");
  return runSteps(substitute(matcher, source, matcher.isAnchored ? Math.min(maxCount, 1) : maxCount));
}

function* substitute(matcher: Matcher, source: string | LuaTable | LuaFunction, maxCount: number): Steps {
  const { subject } = matcher;
  const out = new TextBuilder();
  let copied = 0;
  let count = 0;
  while (count < maxCount) {
    const isFound = matcher.search();
    if (isFound === undefined) {
      yield;
      continue;
    }
    if (!isFound) break;
    count++;
    let result: Result;
    if (typeof source === "string") result = expand(source, matcher);
    else if (typeof source === "function") result = callBack(source, matcher.captures());
    else result = lookUp(source, matcher.capture(0));
    const value = firstOf(result === SUSPENDED ? yield : result);
    if (isTruthy(value)) {
      const text = toText(value) ?? fail(`invalid replacement value (a ${typeName(value)})`);
      out.add(subject.slice(copied, matcher.start) + text);
      copied = matcher.end;
    }
    matcher.start = Math.max(matcher.end, matcher.start + 1);
  }
  out.add(subject.slice(copied));
  return [out.finish(), count];
}

function lookUp(table: LuaTable, key: LuaValue): Result {
  const site = vm.site;
  const result = index(table, key, NATIVE_SITE);
  vm.site = site;
  return result;
}

function expand(template: string, matcher: Matcher): string {
  if (!template.includes("%")) return template;
  const out = new TextBuilder();
  let copied = 0;
  for (let at = template.indexOf("%"); at >= 0; at = template.indexOf("%", copied)) {
    const escaped = template[at + 1] ?? "\0";
    out.add(template.slice(copied, at));
    if (escaped === "0") out.add(matcher.subject.slice(matcher.start, matcher.end));
    else out.add(escaped >= "1" && escaped <= "9" ? (toText(matcher.capture(Number(escaped) - 1)) as string) : escaped);
    copied = at + 2;
  }
  out.add(template.slice(copied));
  return out.finish();
}
