// How expressions, reducers and sorting see a value.
import { parseDoubleText } from "../../../../memory/doubles.ts";
import { ReplyError } from "../../../../protocol/errors.ts";
import { formatValue, JsonMatches, type Value } from "../../values.ts";

export type Plain = Exclude<Value, JsonMatches>;

/** A JSON path stands for its first match, and what is missing for null. */
export function plain(value: Value | undefined): Plain {
  return value instanceof JsonMatches ? plain(value.first) : (value ?? null);
}

export function isList(value: Value | undefined): value is readonly Value[] {
  return Array.isArray(value);
}

export function toNumber(value: Value | undefined): number | undefined {
  if (typeof value === "number") return value;
  if (typeof value !== "string") return value instanceof JsonMatches ? toNumber(value.first) : undefined;
  const number = value === "" ? 0 : parseDoubleText(value.trimStart());
  return Number.isNaN(number) && !/^[+-]?nan$/i.test(value) ? undefined : number;
}

export function toText(value: Value): string {
  const first = plain(value);
  return typeof first === "string" ? first : typeof first === "number" ? formatValue(first) : "";
}

export function isTrue(value: Value | undefined): boolean {
  const first = plain(value);
  if (typeof first === "number") return first !== 0;
  return (typeof first === "string" || isList(first)) && first.length > 0;
}

const order = <Item extends number | string>(a: Item, b: Item): number => (a < b ? -1 : a > b ? 1 : 0);

/** Null comes first. Against a number, a string is read as one; if it is none, `isStrict` refuses it. */
export function compare(left: Value, right: Value, isStrict = false): number {
  if (typeof left === "number" && typeof right === "number") return order(left, right);
  const [a, b] = [plain(left), plain(right)];
  if (a === null || b === null) return +(a !== null) - +(b !== null);
  if (isList(a) && isList(b)) return a.length > 0 && b.length > 0 ? compare(a[0], b[0], isStrict) : a.length - b.length;
  if (typeof a === "number" || typeof b === "number") {
    const [x, y] = [toNumber(a), toNumber(b)];
    if (x !== undefined && y !== undefined) return order(x, y);
    if (isStrict) throw new ReplyError(`Error converting string '${toText(x === undefined ? a : b)}' to number`);
  }
  return order(toText(a), toText(b));
}

export function areEqual(left: Value, right: Value): boolean {
  const [a, b] = [plain(left), plain(right)];
  if (typeof a === "number" || typeof b === "number") return toNumber(a) === toNumber(b);
  return compare(a, b) === 0;
}

/** A key for a Map, the same for equal values. No stored string has a character above 255. */
export function identityOf(value: Value | undefined): unknown {
  if (typeof value !== "object" || value === null) return value ?? null;
  if (value instanceof JsonMatches) return identityOf(value.first);
  return `\u0100${JSON.stringify((isList(value) ? value : [...value].flat()).map(identityOf))}`;
}
