/*
 * Compiles a path into closures. From the loosest binding to the tightest:
 *
 *   filter      a || b,  a && b,  !a,  sum relation sum,  sum
 *   sum         a + b,  a * b,  -a
 *   primary     (filter),  term~,  term.function(sums)...
 *   term        $segments,  @segments,  a literal,  function(sums)
 *
 * It never goes back, so its time is in proportion to the text.
 */
import { Name } from "../value/names.ts";
import type { Expression, Test } from "./evaluation.ts";
import { callFunction } from "./functions.ts";
import { Lexer } from "./lexer.ts";
import { ARITHMETIC, calculate, isTruthy, negate, numeric, RELATIONS, type Relation } from "./operators.ts";
import { NAME_CHARACTER } from "./plain.ts";
import { type Key, Query, type Segment } from "./query.ts";

const NAME = new RegExp(`${NAME_CHARACTER.source}+`, "y");
const INDEX = /-?(?:[1-9]\d*|\d)/y;
const STEP = /[1-9]\d*/y;
const FUNCTION_NAME = /[a-zA-Z]\w*(?= *\()/y;
const METHOD = /\. *[a-zA-Z]\w* *\(/y;
const RELATION = /[<>=!]=|=~|[<>]|(?:n?in|subsetof|anyof|noneof|sizeof|size|empty)\b/y;
const ADDING = /[+-]/y;
const MULTIPLYING = /[*/%]/y;

const ALL: Segment = { kind: "members", test: undefined };
const DESCENDANTS: Segment = { kind: "descendants" };

/** A bracket may hold a value or a condition, and only its end tells which. */
export interface Parsed {
  readonly value?: Expression;
  readonly test?: Test;
  /** Set if the value is just a path from the root. */
  readonly query?: Query;
}

function testOf({ test, value }: Parsed): Test {
  return (
    test ??
    ((current, evaluation) => {
      evaluation.spend(1);
      return isTruthy((value as Expression)(current, evaluation));
    })
  );
}

export class PathParser extends Lexer {
  parse(): Parsed {
    const parsed = this.sum();
    this.valueIn(parsed);
    if (this.peek() !== "") throw this.expected("EOI, '..', get_keys_op, add, sub, mul, div, rem");
    return parsed;
  }

  private valueIn({ value }: Parsed): Expression {
    if (value === undefined) throw this.expected("arith_expr");
    return value;
  }

  private filter(): Parsed {
    return this.joined("||", () => this.joined("&&", () => this.negation()));
  }

  private joined(operator: "||" | "&&", read: () => Parsed): Parsed {
    const parts = this.separated(operator, read);
    if (parts.length === 1) return parts[0];
    const tests = parts.map(testOf);
    const decisive = operator === "||";
    return {
      test(current, evaluation) {
        for (const test of tests) if (test(current, evaluation) === decisive) return decisive;
        return !decisive;
      },
    };
  }

  private negation(): Parsed {
    let count = 0;
    while (this.accept("!")) count++;
    const parsed = this.comparison();
    if (count === 0) return parsed;
    const test = testOf(parsed);
    return { test: count % 2 === 0 ? test : (current, evaluation) => !test(current, evaluation) };
  }

  private comparison(): Parsed {
    const first = this.sum();
    const operator = this.match(RELATION);
    if (operator === undefined) return first;
    const holds = RELATIONS.get(operator) as Relation;
    const [left, right] = [this.valueIn(first), this.valueIn(this.sum())];
    return {
      test(current, evaluation) {
        evaluation.spend(1);
        return holds(left(current, evaluation), right(current, evaluation), evaluation);
      },
    };
  }

  private sum(): Parsed {
    return this.arithmetic(ADDING, () => this.arithmetic(MULTIPLYING, () => this.signed()));
  }

  private arithmetic(operators: RegExp, read: () => Parsed): Parsed {
    const first = read();
    const rest: [operator: string, operand: Expression][] = [];
    for (let operator = this.match(operators); operator; operator = this.match(operators)) {
      rest.push([operator, this.valueIn(read())]);
    }
    if (rest.length === 0) return first;
    const start = this.valueIn(first);
    return {
      value(current, evaluation) {
        let result = start(current, evaluation);
        evaluation.spend(rest.length);
        for (const [operator, operand] of rest) {
          result = calculate(ARITHMETIC[operator], result, operand(current, evaluation), evaluation);
        }
        return result;
      },
    };
  }

  private signed(): Parsed {
    const sign = this.sees(INDEX) ? undefined : this.match(ADDING);
    if (sign === undefined) return this.primary();
    const operand = this.valueIn(this.primary());
    const apply = sign === "-" ? negate : numeric;
    return { value: (current, evaluation) => apply(operand(current, evaluation), evaluation) };
  }

  private primary(): Parsed {
    if (this.accept("(")) return this.nested(")", () => this.filter());
    const term = this.term();
    const methods: [name: string, args: Expression[]][] = [];
    if (this.accept("~")) methods.push(["keys", []]);
    else while (this.sees(METHOD) && this.accept(".")) methods.push(this.call());
    if (methods.length === 0) return term;
    const receiver = this.valueIn(term);
    return {
      value(current, evaluation) {
        let result = receiver(current, evaluation);
        for (const [name, args] of methods) {
          result = callFunction(name, [result, ...args.map((argument) => argument(current, evaluation))], evaluation);
        }
        return result;
      },
    };
  }

  private term(): Parsed {
    const isRooted = this.accept("$");
    if (isRooted || this.accept("@")) {
      const query = new Query(this.segments());
      const value: Expression = (current, evaluation) => query.operand(current, evaluation);
      return isRooted ? { query, value: (current, evaluation) => evaluation.once(value, current) } : { value };
    }
    if (this.sees(FUNCTION_NAME)) {
      const [name, args] = this.call();
      return {
        value: (current, evaluation) =>
          callFunction(
            name,
            args.map((argument) => argument(current, evaluation)),
            evaluation,
          ),
      };
    }
    const literal = this.literal();
    if (literal === undefined) throw this.expected("from_current, from_root, decimal, <string>, function_name");
    return { value: () => literal };
  }

  private call(): [name: string, args: Expression[]] {
    const name = this.match(FUNCTION_NAME) as string;
    this.expect("(");
    return [name, this.list(")", () => this.valueIn(this.sum()))];
  }

  private segments(): Segment[] {
    // The first name needs no dot, as in `@price`, unless it is an operator.
    const first = this.text[this.at] === " " || this.sees(RELATION) ? undefined : this.nameOrAll();
    const segments = first ? [first] : [];
    for (;;) {
      if (this.accept("..")) segments.push(DESCENDANTS);
      else if (this.peek() !== "[" && (this.sees(METHOD) || !this.accept("."))) return segments;
      const segment = this.accept("[") ? this.nested("]", () => this.bracket()) : this.nameOrAll();
      if (segment === undefined) throw this.expected("<string>, '*'");
      segments.push(segment);
    }
  }

  private nameOrAll(): Segment | undefined {
    if (this.accept("*")) return ALL;
    const name = this.matchBytes(NAME);
    return name && { kind: "keys", keys: [new Name(name)] };
  }

  private bracket(): Segment {
    if (this.accept("*")) return ALL;
    if (this.accept("?")) return { kind: "members", test: testOf(this.filter()) };
    if (this.seesString) return { kind: "keys", keys: this.separated(",", () => new Name(this.string())) };
    const start = this.peek() === ":" ? 0 : this.index();
    if (this.accept(":")) {
      const end = Number(this.match(INDEX) ?? Infinity);
      return { kind: "slice", start, end, step: Number((this.accept(":") && this.match(STEP)) || 1) };
    }
    const keys: Key[] = [start];
    while (this.accept(",")) keys.push(this.index());
    return { kind: "keys", keys };
  }

  private index(): number {
    const digits = this.match(INDEX);
    if (digits === undefined) throw this.expected("'<number>', '<string>[,<string>,...]', ['start:end:steps'], '*'");
    return Number(digits) + 0;
  }
}
