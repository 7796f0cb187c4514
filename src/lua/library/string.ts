import { charge, chargeString, latin1Of } from "../runtime/budget.ts";
import { fail } from "../runtime/machine.ts";
import { stringMethods } from "../runtime/operators.ts";
import { LuaTable } from "../runtime/table.ts";
import { byteAt, type LuaValue, type Result } from "../runtime/values.ts";
import {
  argumentCount,
  checkFunction,
  checkInt32,
  checkInteger,
  checkString,
  failOnArgument,
  MAX_RESULTS,
  optionalInteger,
} from "./arguments.ts";
import { format } from "./string-format.ts";
import { find, fromEnd, gmatch, gsub, match } from "./string-search.ts";

const CASE_BIT = 0x20;
const LETTER_COUNT = 26;
const NON_ASCII = /[\x80-\xff]/;
/** Redis refuses to load binary chunks, so a dump is of no use beyond its signature. */
const BINARY_CHUNK_SIGNATURE = "\x1bLuaQ";

function sub(subject: LuaValue, from: LuaValue, to: LuaValue): Result {
  const text = checkString(subject, 1);
  const start = Math.max(fromEnd(checkInteger(from, 2), text), 1);
  return text.slice(start - 1, fromEnd(optionalInteger(to, 3, -1), text));
}

function byte(subject: LuaValue, from: LuaValue, to: LuaValue): Result {
  const text = checkString(subject, 1);
  const isOneByte = to === undefined && typeof from === "number" && from >= 1 && from <= text.length;
  return isOneByte ? byteAt(text, from - 1) : byteRange(text, from, to);
}

function byteRange(text: string, from: LuaValue, to: LuaValue): Result {
  const position = fromEnd(optionalInteger(from, 2, 1), text);
  const first = Math.max(position, 1);
  const last = Math.min(fromEnd(optionalInteger(to, 3, position), text), text.length);
  if (last - first + 1 + argumentCount() > MAX_RESULTS) fail("stack overflow (string slice too long)");
  charge(Math.max(last - first, 0) * 8);
  const codes: LuaValue[] = [];
  for (let at = first - 1; at < last; at++) codes.push(byteAt(text, at));
  return codes;
}

function char(...codes: LuaValue[]): Result {
  let text = "";
  for (let at = 0; at < codes.length; at++) {
    const code = checkInt32(codes[at], at + 1);
    if (code < 0 || code > 255) failOnArgument(at + 1, "invalid value");
    text += String.fromCharCode(code);
  }
  return chargeString(text);
}

function rep(subject: LuaValue, times: LuaValue): Result {
  const text = checkString(subject, 1);
  return chargeString(text.repeat(Math.max(checkInt32(times, 2), 0)));
}

/** Only ASCII letters have a case, whereas JavaScript would change other bytes too. */
function changeCase(subject: LuaValue, firstLetter: string, convert: (text: string) => string): Result {
  const text = checkString(subject, 1);
  charge(text.length);
  if (!NON_ASCII.test(text)) return convert(text);
  const bytes = Buffer.from(text, "latin1");
  const first = firstLetter.charCodeAt(0);
  for (let at = 0; at < bytes.length; at++)
    if (bytes[at] >= first && bytes[at] < first + LETTER_COUNT) bytes[at] ^= CASE_BIT;
  return latin1Of(bytes);
}

function reverse(subject: LuaValue): Result {
  const text = checkString(subject, 1);
  charge(text.length);
  return latin1Of(Buffer.from(text, "latin1").reverse());
}

export function stringLibrary(): LuaTable {
  const library = LuaTable.readonlyOf({
    sub,
    byte,
    char,
    find,
    format,
    gfind: gmatch,
    gmatch,
    gsub,
    match,
    rep,
    reverse,
    len: (subject) => checkString(subject, 1).length,
    lower: (subject) => changeCase(subject, "A", (text) => text.toLowerCase()),
    upper: (subject) => changeCase(subject, "a", (text) => text.toUpperCase()),
    dump: (subject) => checkFunction(subject, 1) && BINARY_CHUNK_SIGNATURE,
  });
  stringMethods.mirror(library);
  return stringMethods;
}
