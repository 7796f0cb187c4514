// VSIM's FILTER: an expression over the fields of an element's attributes, such as `.year >= 1980 and "drama" in .tags`.
import type { Bytes } from "../../memory/bytes.ts";
import { parseDoubleText } from "../../memory/doubles.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { AttributeReader, type FilterValue, unescapeText } from "./attributes.ts";

interface Operator {
  readonly precedence: number;
  apply(left: FilterValue, right: FilterValue): number;
}

/** A step of a postfix program: it pushes a constant or a field, or replaces the top two values. */
interface Instruction {
  readonly constant: FilterValue;
  readonly field: string | undefined;
  readonly operator: Operator | undefined;
}

const MAX_NESTING = 512;
/** A regular expression runs out of stack on a string several times as long. */
const MAX_BYTES = 2 * 1024 * 1024;

function toNumber(value: FilterValue): number {
  if (typeof value === "number") return value;
  return typeof value === "string" ? parseDoubleText(value.trimStart()) || 0 : 0;
}

const isTrue = (value: FilterValue): boolean => value !== 0 && value !== "" && value !== null;

function areEqual(left: FilterValue, right: FilterValue): boolean {
  if (left === null || right === null || (typeof left === "string" && typeof right === "string")) return left === right;
  return toNumber(left) === toNumber(right);
}

function isIn(item: FilterValue, whole: FilterValue): boolean {
  if (Array.isArray(whole)) return whole.some((member) => areEqual(item, member));
  return typeof item === "string" && typeof whole === "string" && whole.includes(item);
}

const NOT: Operator = { precedence: 6, apply: (_, operand) => +!isTrue(operand) };
const POWER: Operator = { precedence: 5, apply: (a, b) => toNumber(a) ** toNumber(b) };
const AND: Operator = { precedence: 1, apply: (a, b) => +(isTrue(a) && isTrue(b)) };
const OR: Operator = { precedence: 0, apply: (a, b) => +(isTrue(a) || isTrue(b)) };

const OPERATORS: Readonly<Record<string, Operator>> = {
  "**": POWER,
  "*": { precedence: 4, apply: (a, b) => toNumber(a) * toNumber(b) },
  "/": { precedence: 4, apply: (a, b) => toNumber(a) / toNumber(b) },
  "%": { precedence: 4, apply: (a, b) => toNumber(a) % toNumber(b) },
  "+": { precedence: 3, apply: (a, b) => toNumber(a) + toNumber(b) },
  "-": { precedence: 3, apply: (a, b) => toNumber(a) - toNumber(b) },
  ">": { precedence: 2, apply: (a, b) => +(toNumber(a) > toNumber(b)) },
  ">=": { precedence: 2, apply: (a, b) => +(toNumber(a) >= toNumber(b)) },
  "<": { precedence: 2, apply: (a, b) => +(toNumber(a) < toNumber(b)) },
  "<=": { precedence: 2, apply: (a, b) => +(toNumber(a) <= toNumber(b)) },
  "==": { precedence: 2, apply: (a, b) => +areEqual(a, b) },
  "!=": { precedence: 2, apply: (a, b) => +!areEqual(a, b) },
  in: { precedence: 2, apply: (a, b) => +isIn(a, b) },
  and: AND,
  "&&": AND,
  or: OR,
  "||": OR,
};

const OPERATOR = /\*\*|[<>=!]=|&&|\|\||[-+*/%<>]|in|and|or/y;
const NEGATION = /!(?!=)|not/y;
const NUMBER = /-?\d[\d.eE]*/y;
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/sy;
const SELECTOR = /\.[\w-]+/y;
const UNKNOWN_OPERATOR = /[-+*/%!()<>=|&a-zA-Z]+/y;
const ANY_TOKEN = new RegExp(
  `${[OPERATOR, NEGATION, NUMBER, STRING, SELECTOR].map(({ source }) => source).join("|")}|null|[()[]|$`,
  "sy",
);

class Compiler {
  readonly program: Instruction[] = [];
  private at = 0;

  constructor(private readonly text: string) {
    if (text.length > MAX_BYTES) throw new ReplyError("ERR FILTER expression is too long");
    this.expression(0, 0);
    this.expect(/$/y);
  }

  private expression(weakest: number, depth: number): void {
    if (depth > MAX_NESTING) throw new ReplyError("ERR FILTER expression is nested too deeply");
    this.operand(depth);
    for (let start = this.at, word = this.take(OPERATOR); word !== undefined; word = this.take(OPERATOR)) {
      const operator = OPERATORS[word];
      if (operator.precedence < weakest) {
        this.at = start;
        return;
      }
      this.expression(operator === POWER ? operator.precedence : operator.precedence + 1, depth + 1);
      this.emit(null, undefined, operator);
      start = this.at;
    }
  }

  private operand(depth: number): void {
    if (this.take(NEGATION) !== undefined) {
      this.emit(null);
      this.expression(NOT.precedence, depth + 1);
      this.emit(null, undefined, NOT);
    } else if (this.take(/\(/y) !== undefined) {
      this.expression(0, depth + 1);
      this.expect(/\)/y);
    } else if (this.take(/null/y) !== undefined) this.emit(null);
    else if (this.take(/\[/y) !== undefined) this.emit(this.tuple());
    else {
      const selector = this.take(SELECTOR);
      this.emit(selector === undefined ? this.scalar() : null, selector?.slice(1));
    }
  }

  private tuple(): FilterValue[] {
    const items: FilterValue[] = [];
    while (this.take(/]/y) === undefined) {
      items.push(this.scalar());
      if (this.take(/,|(?=])/y) === undefined) throw this.errorAt(this.at);
    }
    return items;
  }

  private scalar(): FilterValue {
    const quoted = this.take(STRING);
    if (quoted !== undefined) return unescapeText(quoted.slice(1, -1));
    const number = Number(this.expect(NUMBER));
    if (Number.isNaN(number)) throw this.errorAt(this.at);
    return number;
  }

  private emit(constant: FilterValue, field?: string, operator?: Operator): void {
    this.program.push({ constant, field, operator });
  }

  private take(pattern: RegExp): string | undefined {
    while (this.text.charCodeAt(this.at) <= 32) this.at++;
    pattern.lastIndex = this.at;
    const word = pattern.exec(this.text)?.[0];
    this.at += word?.length ?? 0;
    return word;
  }

  /** Redis quotes from a character that starts no token, or from after an unknown operator, and otherwise the whole expression. */
  private expect(pattern: RegExp): string {
    const word = this.take(pattern);
    if (word !== undefined) return word;
    while (this.take(ANY_TOKEN));
    this.take(UNKNOWN_OPERATOR);
    throw this.errorAt(this.at);
  }

  private errorAt(at: number): ReplyError {
    const isOpenString = /['"]/.test(this.text.charAt(at));
    return new ReplyError(
      `ERR syntax error in FILTER expression near: ${(!isOpenString && this.text.slice(at)) || this.text}`,
    );
  }
}

export class Filter {
  private readonly program: readonly Instruction[];
  private readonly stack: FilterValue[] = [];
  private readonly reader = new AttributeReader();

  constructor(expression: string) {
    this.program = new Compiler(expression).program;
  }

  /** An element that lacks any of the expression's fields does not match. */
  matches(attributes: Bytes): boolean {
    if (attributes.length === 0) return false;
    const { stack } = this;
    let size = 0;
    for (const { constant, field, operator } of this.program) {
      if (operator !== undefined) size -= 2;
      const value =
        operator?.apply(stack[size], stack[size + 1]) ??
        (field === undefined ? constant : this.reader.field(attributes, field));
      if (value === undefined) return false;
      stack[size++] = value;
    }
    return isTrue(stack[0]);
  }
}
