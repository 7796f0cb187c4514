import { charge, chargeString } from "../runtime/budget.ts";
import { fail } from "../runtime/machine.ts";
import {
  formatExponential,
  formatFixed,
  formatGeneral,
  formatNonFinite,
  isNegative,
  toInt64,
  toUint64,
} from "../runtime/numbers.ts";
import { type LuaValue, type Result, untilZeroByte } from "../runtime/values.ts";
import { checkNumber, checkString, failOnArgument } from "./arguments.ts";
import { memoize } from "./memoize.ts";
import { replaceBytes } from "./text-builder.ts";

interface Directive {
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  readonly conversion: string;
}

const PIECE = /[^%]+|%%|%([-+ #0]*)(\d{0,2})(?:\.(\d{0,2}))?(.?)/gs;
const MAX_FLAGS = 5;
const DEFAULT_PRECISION = 6;
/** Lua copies a string this long as it is, unless it has a precision. */
const MIN_VERBATIM_LENGTH = 100;
const BYTES_PER_PIECE = 64;
const NEEDS_QUOTING = /["\\\n\r\0]/g;
const QUOTED: Record<string, string | undefined> = { "\r": "\\r", "\0": "\\000" };

const parseTemplate = memoize((template) => {
  charge(template.length * BYTES_PER_PIECE);
  return Array.from(template.matchAll(PIECE), ([text, flags, width, precision, conversion]): string | Directive => {
    if (flags === undefined) return text === "%%" ? "%" : text;
    return {
      flags,
      width: Number(width),
      precision: precision === undefined ? undefined : Number(precision),
      conversion,
    };
  });
});

export function format(...values: LuaValue[]): Result {
  let text = "";
  let position = 1;
  for (const piece of parseTemplate(checkString(values[0], 1))) {
    if (typeof piece === "string") text += piece;
    else if (++position > values.length) failOnArgument(position, "no value");
    else text += convert(piece, values[position - 1], position);
  }
  return chargeString(text);
}

function convert(directive: Directive, value: LuaValue, position: number): string {
  const { flags, precision, conversion } = directive;
  if (flags.length > MAX_FLAGS) fail("invalid format (repeated flags)");
  switch (conversion) {
    case "s": {
      const text = checkString(value, position);
      if (precision === undefined && text.length >= MIN_VERBATIM_LENGTH) return text;
      return pad(directive, "", untilZeroByte(precision === undefined ? text : text.slice(0, precision)), false);
    }
    case "d":
    case "i": {
      const number = Math.trunc(checkNumber(value, position));
      const digits = `${Number.isSafeInteger(number) ? number : toInt64(number)}`;
      return formatInteger(directive, signOf(flags, number < 0), number < 0 ? digits.slice(1) : digits);
    }
    case "o":
    case "u":
    case "x":
    case "X":
      return formatUnsigned(directive, checkNumber(value, position));
    case "e":
    case "E":
    case "f":
    case "g":
    case "G":
      return formatFloat(directive, checkNumber(value, position));
    case "c":
      return untilZeroByte(pad(directive, "", String.fromCharCode(checkNumber(value, position) & 0xff), false));
    case "q":
      return `"${replaceBytes(checkString(value, position), NEEDS_QUOTING, (byte) => QUOTED[byte] ?? `\\${byte}`)}"`;
    default:
      if (/\d/.test(conversion)) fail("invalid format (width or precision too long)");
      fail(`invalid option '%${untilZeroByte(conversion)}' to 'format'`);
  }
}

function signOf(flags: string, isMinus: boolean): string {
  if (isMinus) return "-";
  if (flags === "") return "";
  if (flags.includes("+")) return "+";
  return flags.includes(" ") ? " " : "";
}

function pad({ flags, width }: Directive, prefix: string, body: string, allowsZeros: boolean): string {
  if (width <= prefix.length + body.length) return prefix + body;
  if (flags.includes("-")) return (prefix + body).padEnd(width);
  if (allowsZeros && flags.includes("0")) return prefix + body.padStart(width - prefix.length, "0");
  return (prefix + body).padStart(width);
}

function withPrecision(digits: string, precision: number | undefined): string {
  if (precision === undefined) return digits;
  return (digits === "0" ? "" : digits).padStart(precision, "0");
}

function formatInteger(directive: Directive, prefix: string, digits: string): string {
  return pad(directive, prefix, withPrecision(digits, directive.precision), directive.precision === undefined);
}

function formatUnsigned(directive: Directive, number: number): string {
  const { flags, precision, conversion } = directive;
  const isAlternate = flags.includes("#");
  const integer = number >= 0 && Number.isSafeInteger(number) ? number : toUint64(number);
  if (conversion === "u") return formatInteger(directive, "", `${integer}`);
  if (conversion === "o") {
    const digits = withPrecision(integer.toString(8), precision);
    return pad(directive, "", isAlternate && !digits.startsWith("0") ? `0${digits}` : digits, precision === undefined);
  }
  const text = formatInteger(directive, isAlternate && integer > 0 ? "0x" : "", integer.toString(16));
  return conversion === "X" ? text.toUpperCase() : text;
}

function formatFloat(directive: Directive, number: number): string {
  const { flags, precision = DEFAULT_PRECISION, conversion } = directive;
  const isAlternate = flags.includes("#");
  const magnitude = Math.abs(number);
  let digits: string;
  if (!Number.isFinite(number)) digits = formatNonFinite(number);
  else if (conversion === "g" || conversion === "G") digits = formatGeneral(magnitude, precision || 1, isAlternate);
  else {
    digits = conversion === "f" ? formatFixed(magnitude, precision) : formatExponential(magnitude, precision);
    if (isAlternate && precision === 0) digits = digits.replace(/^\d+/, "$&.");
  }
  const text = pad(directive, signOf(flags, isNegative(number)), digits, Number.isFinite(number));
  return conversion === "E" || conversion === "G" ? text.toUpperCase() : text;
}
