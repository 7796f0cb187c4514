import { ReplyError } from "../../../../protocol/errors.ts";
import { latitudeOf, longitudeOf } from "../../../../types/geo/grid.ts";
import { metresBetween } from "../../../../types/geo/sphere.ts";
import type { Value } from "../../values.ts";
import { isList, type Plain, toNumber, toText } from "./coercion.ts";
import { DATE_PARTS, formatTime, parseTime } from "./dates.ts";

export interface Builtin {
  readonly min: number;
  readonly max: number;
  /** Absent for those that the evaluator knows, since they do not just take their arguments' values. */
  readonly apply?: (args: readonly Plain[], name: string) => Value;
}

const MAX_ARGUMENTS = 65_535;
const MAX_SPLIT_PARTS = 1024;
/** Each `format` can double a string, so a short request could otherwise fill the heap. */
const MAX_FORMATTED_BYTES = 64 * 1024 * 1024;

function wrongType(args: readonly Plain[], index: number, name: string, check: string): ReplyError {
  const value = args[index];
  const code =
    typeof value === "number" ? 1 : typeof value === "string" ? 2 : value === null ? 3 : isList(value) ? 5 : 8;
  return new ReplyError(`Invalid type (${code}) for argument ${index} in function '${name}'. ${check} was false.`);
}

function textAt(args: readonly Plain[], index: number, name: string): string {
  const value = args[index];
  if (typeof value !== "string") throw wrongType(args, index, name, "VALIDATE_ARG__STRING(v, 0)");
  return value;
}

function integerAt(args: readonly Plain[], index: number, name: string): number {
  const value = args[index];
  if (typeof value !== "number") throw wrongType(args, index, name, "VALIDATE_ARG__TYPE(v, RSValueType_Number)");
  return Math.trunc(value) || 0;
}

function substring(args: readonly Plain[], name: string): string {
  const [text, offset, length] = [args[0], integerAt(args, 1, name), integerAt(args, 2, name)];
  if (typeof text !== "string") throw new ReplyError("Invalid type for substr. Expected string");
  return text.slice(offset).slice(0, length);
}

function format(args: readonly Plain[], name: string): string {
  let used = 1;
  let sizeBytes = 0;
  return textAt(args, 0, name).replace(/%(.?)/gs, (_, letter) => {
    if (letter === "%") return "%";
    if (letter === "") throw new ReplyError("Bad format string!");
    if (used === args.length) throw new ReplyError("Not enough arguments for format");
    if (letter !== "s") throw new ReplyError("Unknown format specifier passed");
    const value = args[used++];
    const text = value === null ? "(null)" : toText(value);
    sizeBytes += text.length;
    if (sizeBytes > MAX_FORMATTED_BYTES) throw new ReplyError("The result of format is too long");
    return text;
  });
}

function split(args: readonly Plain[], name: string): string[] {
  const [text, separators = ",", stripped = " "] = args.map((_, index) => textAt(args, index, name));
  const parts: string[] = [];
  for (let start = 0, at = 0; at <= text.length && parts.length < MAX_SPLIT_PARTS; at++) {
    if (at < text.length && !separators.includes(text[at])) continue;
    let end = at;
    while (start < end && stripped.includes(text[start])) start++;
    while (end > start && stripped.includes(text[end - 1])) end--;
    if (end > start) parts.push(text.slice(start, end));
    start = at + 1;
  }
  return parts;
}

function occurrences(args: readonly Plain[], name: string): number {
  const [text, part] = [textAt(args, 0, name), textAt(args, 1, name)];
  if (part === "") return text.length + 1;
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}

function numberOf([value]: readonly Plain[]): number {
  const number = toNumber(value);
  if (number === undefined) throw new ReplyError(`to_number: cannot convert string '${toText(value)}'`);
  return number;
}

/** A place is "longitude,latitude", a geohash, or two arguments. */
function geoDistance(args: readonly Plain[]): number {
  const isFirstPair = args.length === 4 || (args.length === 3 && toNumber(args[0]) !== undefined);
  const places = [args.slice(0, isFirstPair ? 2 : 1), args.slice(isFirstPair ? 2 : 1)];
  const [a, b] = places.map((parts) => {
    const [first] = parts;
    if (parts.length === 1 && typeof first === "number") return [longitudeOf(first), latitudeOf(first)];
    const pair = parts.length === 1 ? toText(first).split(/, ?| /) : parts;
    return [0, 1].map((index) => toNumber(pair[index]) ?? Number.NaN);
  });
  return Math.round(metresBetween(a[0], a[1], b[0], b[1]) * 100) / 100;
}

const unary = (apply: Builtin["apply"]): Builtin => ({ min: 1, max: 1, apply });

const recased = (letters: RegExp, change: (run: string) => string): Builtin =>
  unary(([text]) => (typeof text === "string" ? text.replace(letters, change) : null));

export const BUILTINS = new Map<string, Builtin>([
  ...(["log", "log2", "exp", "sqrt", "abs", "floor", "ceil"] as const).map(
    (name) => [name, unary(([value]) => Math[name](toNumber(value) ?? Number.NaN))] as const,
  ),
  ...Object.entries(DATE_PARTS).map(([name, partOf]) => {
    const apply = ([value]: readonly Plain[]): Value => {
      const seconds = toNumber(value) ?? -1;
      return seconds < 0 ? null : partOf(seconds);
    };
    return [name, unary(apply)] as const;
  }),
  ...Object.entries<Builtin>({
    timefmt: {
      min: 1,
      max: 2,
      apply: (args) =>
        formatTime(toNumber(args[0]) ?? Number.NaN, args.length > 1 ? textAt(args, 1, "time") : undefined),
    },
    parsetime: { min: 2, max: 2, apply: (args, name) => parseTime(textAt(args, 0, name), textAt(args, 1, name)) },
    lower: recased(/[A-Z]+/g, (run) => run.toLowerCase()),
    upper: recased(/[a-z]+/g, (run) => run.toUpperCase()),
    substr: { min: 3, max: 3, apply: substring },
    format: { min: 1, max: MAX_ARGUMENTS, apply: format },
    split: { min: 1, max: 3, apply: split },
    startswith: { min: 2, max: 2, apply: (args, name) => +textAt(args, 0, name).startsWith(textAt(args, 1, name)) },
    contains: { min: 2, max: 2, apply: occurrences },
    strlen: unary((args, name) => textAt(args, 0, name).length),
    to_number: unary(numberOf),
    to_str: unary(([value]) => toText(value)),
    geodistance: { min: 2, max: 4, apply: geoDistance },
    exists: { min: 1, max: 1 },
    case: { min: 3, max: 3 },
    matched_terms: { min: 0, max: 1 },
  }),
]);
