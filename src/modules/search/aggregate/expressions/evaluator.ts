import { ReplyError } from "../../../../protocol/errors.ts";
import type { Value } from "../../values.ts";
import { areEqual, compare, isTrue, plain, toNumber, toText } from "./coercion.ts";
import { BUILTINS, type Builtin } from "./functions.ts";
import type { Expression } from "./parser.ts";

export type Evaluator<Subject> = (subject: Subject) => Value;
type Reader<Subject> = (subject: Subject) => Value | undefined;

/** What an expression is about: a row, or a key that may be indexed. */
export interface Environment<Subject> {
  /** It throws if there is no such property. */
  property(name: string): Reader<Subject>;
  matchedTerms?(): (subject: Subject) => readonly string[] | undefined;
  /** A missing value makes a comparison false, and is itself false, where it would be an error. */
  readonly excusesMissing?: boolean;
}

export class MissingValue extends ReplyError {}

const MAX_MATCHED_TERMS = 100;
const NOT_NUMERIC = new ReplyError("Could not convert value to a number");

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "^": (a, b) => (a === 1 ? 1 : a ** b),
};

const COMPARISONS: Readonly<Record<string, (a: Value, b: Value) => boolean>> = {
  "==": areEqual,
  "!=": (a, b) => !areEqual(a, b),
  "<": (a, b) => compare(a, b, true) < 0,
  "<=": (a, b) => compare(a, b, true) <= 0,
  ">": (a, b) => compare(a, b, true) > 0,
  ">=": (a, b) => compare(a, b, true) >= 0,
};

function operandOf(value: Value): number {
  const number = toNumber(value);
  if (number === undefined) throw NOT_NUMERIC;
  return number;
}

/** Turns a tree into closures, so that each row pays for no look-up by name. */
export class Compiler<Subject> {
  constructor(private readonly environment: Environment<Subject>) {}

  compile(expression: Expression): Evaluator<Subject> {
    if (expression.kind === "literal") return () => expression.value;
    if (expression.kind === "property") return this.required(expression.name);
    const { kind, name, args } = expression;
    return kind === "call" ? this.call(name, args) : this.operator(name, args);
  }

  private required(name: string): Evaluator<Subject> {
    const read = this.environment.property(name);
    const missing = new MissingValue(
      `Could not find the value for a parameter name, consider using EXISTS if applicable for ${name}`,
    );
    return (subject) => {
      const value = read(subject);
      if (value === undefined) throw missing;
      return value;
    };
  }

  private optional(expression: Expression, isExcused = this.environment.excusesMissing): Reader<Subject> {
    return expression.kind === "property" && isExcused
      ? this.environment.property(expression.name)
      : this.compile(expression);
  }

  private operator(sign: string, args: readonly Expression[]): Evaluator<Subject> {
    const calculate = ARITHMETIC[sign];
    if (calculate !== undefined) {
      const a = this.compile(args[0]);
      const b = this.compile(args[1]);
      return (subject) => calculate(operandOf(a(subject)), operandOf(b(subject)));
    }
    const left = sign === "!" ? this.compile(args[0]) : this.optional(args[0]);
    if (sign === "!") return (subject) => +!isTrue(left(subject));
    const right = this.optional(args[1]);
    if (sign === "&&") return (subject) => +(isTrue(left(subject)) && isTrue(right(subject)));
    if (sign === "||") return (subject) => +(isTrue(left(subject)) || isTrue(right(subject)));
    const holds = COMPARISONS[sign];
    return (subject) => {
      const a = left(subject);
      const b = right(subject);
      return +(a !== undefined && b !== undefined && holds(a, b));
    };
  }

  private call(name: string, args: readonly Expression[]): Evaluator<Subject> {
    if (name === "exists") {
      const read = this.optional(args[0], true);
      return (subject) => +(plain(read(subject)) !== null);
    }
    const values = args.map((arg) => this.compile(arg));
    if (name === "case") return (subject) => values[isTrue(values[0](subject)) ? 1 : 2](subject);
    if (name === "matched_terms") return this.matchedTerms(values[0]);
    const { apply } = BUILTINS.get(name) as Required<Builtin>;
    return (subject) =>
      apply(
        values.map((value) => plain(value(subject))),
        name,
      );
  }

  private matchedTerms(limitOf: Evaluator<Subject> | undefined): Evaluator<Subject> {
    const termsOf = this.environment.matchedTerms?.();
    return (subject) => {
      const limit = toNumber(limitOf?.(subject)) ?? 0;
      const terms = termsOf?.(subject)?.slice(0, limit >= 1 && limit < MAX_MATCHED_TERMS ? limit : MAX_MATCHED_TERMS);
      return terms?.length ? terms : null;
    };
  }
}

/** As FT.PROFILE names the top of an expression. */
export function describeExpression(expression: Expression): string {
  if (expression.kind === "literal") return `Literal ${toText(expression.value)}`;
  const { kind, name } = expression;
  if (kind !== "operator") return `${kind === "call" ? "Function" : "Property"} ${name}`;
  return name === "!" ? "Inverted" : `${name in ARITHMETIC ? "Operator" : "Predicate"} ${name}`;
}
