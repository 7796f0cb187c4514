import type { Lexer } from "./lexer.ts";
import type { Scope } from "./scope.ts";
import type { ArithmeticOperator, Call, ComparisonOperator, Expression, Field, FunctionNode } from "./tree.ts";

const MAX_LEVELS = 200;
/** Chains such as a + b + c or a.b.c nest in the tree, and the compiler recurses through them. */
const MAX_CHAINED_OPERATIONS = 1000;
const MAX_LIST_LENGTH = 249;
const UNARY_PRIORITY = 8;
const UNARY = new Map<string, "not" | "negation" | "length">([
  ["not", "not"],
  ["-", "negation"],
  ["#", "length"],
]);
const PRIORITIES = new Map(
  ["or", "and", "== ~= < <= > >=", "", "..", "+ -", "* / %", "", "", "^"].flatMap((operators, rank) =>
    operators.split(" ").map((operator) => [operator, rank + 1] as const),
  ),
);
const COMPARISON_PRIORITY = 3;
const KEYWORD_CONSTANTS = new Map([
  ["nil", undefined],
  ["true", true],
  ["false", false],
]);

export abstract class ExpressionParser {
  private levels = 0;
  private chainedOperations = 0;

  constructor(
    protected readonly lexer: Lexer,
    protected scope: Scope,
  ) {}

  protected abstract functionBody(line: number, isMethod: boolean): FunctionNode;

  protected sees(type: string): boolean {
    return this.lexer.token.type === type;
  }

  protected accept(type: string): boolean {
    if (!this.sees(type)) return false;
    this.lexer.next();
    return true;
  }

  protected expect(type: string): string {
    if (!this.sees(type)) this.lexer.fail(`'${type}' expected`);
    return this.lexer.next().text;
  }

  protected expectClosing(type: string, opener: string, openerLine: number): void {
    if (!this.sees(type) && openerLine !== this.lexer.line) {
      this.lexer.fail(`'${type}' expected (to close '${opener}' at line ${openerLine})`);
    }
    this.expect(type);
  }

  protected nested<T>(parse: () => T): T {
    if (++this.levels >= MAX_LEVELS) this.lexer.fail("chunk has too many syntax levels", null);
    const chained = this.chainedOperations;
    const node = parse();
    this.chainedOperations = chained;
    this.levels--;
    return node;
  }

  private countOperation(): void {
    if (++this.chainedOperations > MAX_CHAINED_OPERATIONS) this.lexer.fail("function or expression too complex");
  }

  protected list<T>(parseOne: () => T): T[] {
    const nodes = [parseOne()];
    while (this.accept(",")) nodes.push(parseOne());
    if (nodes.length > MAX_LIST_LENGTH) this.lexer.fail("function or expression too complex");
    return nodes;
  }

  protected expressions(): Expression[] {
    return this.list(() => this.expression());
  }

  /** Takes in the operators that bind more tightly than `limit`. */
  protected expression(limit = 0): Expression {
    return this.nested(() => {
      let left = this.unary();
      for (;;) {
        const operator = this.lexer.token.type;
        const priority = PRIORITIES.get(operator) ?? 0;
        if (priority <= limit) return left;
        this.lexer.next();
        const right = this.expression(operator === ".." || operator === "^" ? priority - 1 : priority);
        left = this.combine(operator, left, right);
      }
    });
  }

  private combine(operator: string, left: Expression, right: Expression): Expression {
    const line = this.lexer.lastLine;
    if (operator === "..") {
      return {
        kind: "concatenation",
        operands: [left, ...(right.kind === "concatenation" ? right.operands : [right])],
        line,
      };
    }
    if (operator === "and" || operator === "or") {
      if (left.kind !== operator) return { kind: operator, operands: [left, right] };
      left.operands.push(right);
      return left;
    }
    this.countOperation();
    return PRIORITIES.get(operator) === COMPARISON_PRIORITY
      ? { kind: "comparison", operator: operator as ComparisonOperator, left, right, line }
      : { kind: "arithmetic", operator: operator as ArithmeticOperator, left, right, line };
  }

  private unary(): Expression {
    const kind = UNARY.get(this.lexer.token.type);
    if (kind === undefined) return this.simple();
    this.lexer.next();
    const operand = this.expression(UNARY_PRIORITY);
    if (kind === "negation" && operand.kind === "constant" && typeof operand.value === "number") {
      return { kind: "constant", value: -operand.value };
    }
    return { kind, operand, line: this.lexer.lastLine };
  }

  private simple(): Expression {
    const { lexer } = this;
    if (lexer.token.value !== undefined) return { kind: "constant", value: lexer.next().value };
    if (KEYWORD_CONSTANTS.has(lexer.token.type)) {
      return { kind: "constant", value: KEYWORD_CONSTANTS.get(lexer.next().type) };
    }
    if (this.sees("{")) return this.table();
    if (this.accept("function")) return this.functionBody(lexer.line, false);
    if (!this.sees("...")) return this.suffixed();
    if (!this.scope.node.isVararg) lexer.fail("cannot use '...' outside a vararg function");
    this.scope.node.usesVararg = true;
    lexer.next();
    return { kind: "vararg" };
  }

  protected name(): Expression {
    return this.scope.resolve(this.expect("<name>"), this.lexer.lastLine);
  }

  protected member(object: Expression): Expression {
    this.countOperation();
    const key: Expression = { kind: "constant", value: this.expect("<name>") };
    return { kind: "index", object, key, line: this.lexer.lastLine };
  }

  private primary(): Expression {
    const line = this.lexer.line;
    if (this.sees("<name>")) return this.name();
    if (!this.accept("(")) this.lexer.fail("unexpected symbol");
    const inner = this.expression();
    this.expectClosing(")", "(", line);
    return { kind: "parentheses", inner };
  }

  protected suffixed(): Expression {
    let node = this.primary();
    for (;;) {
      if (this.accept(".")) node = this.member(node);
      else if (this.sees("[")) {
        this.countOperation();
        node = { kind: "index", object: node, key: this.bracketed(), line: this.lexer.lastLine };
      } else if (this.accept(":")) node = this.call(node, { name: this.expect("<name>"), line: this.lexer.lastLine });
      else if (this.sees("(") || this.sees("{") || this.sees("<string>")) node = this.call(node, undefined);
      else return node;
    }
  }

  private bracketed(): Expression {
    this.expect("[");
    const key = this.expression();
    this.expect("]");
    return key;
  }

  private call(callee: Expression, method: Call["method"]): Call {
    const { lexer } = this;
    const line = lexer.line;
    this.countOperation();
    if (method === undefined && "variable" in callee) callee.variable.callCount++;
    if (this.sees("{") || this.sees("<string>")) return { kind: "call", callee, method, values: [this.simple()], line };
    if (!this.sees("(")) lexer.fail("function arguments expected");
    if (line !== lexer.lastLine) lexer.fail("ambiguous syntax (function call x new statement)");
    lexer.next();
    const values = this.sees(")") ? [] : this.expressions();
    this.expectClosing(")", "(", line);
    return { kind: "call", callee, method, values, line };
  }

  private table(): Expression {
    const line = this.lexer.line;
    const fields: Field[] = [];
    this.expect("{");
    while (!this.sees("}")) {
      let key: Expression | undefined;
      if (this.sees("[")) key = this.bracketed();
      else if (this.sees("<name>") && this.lexer.peek().type === "=") {
        key = { kind: "constant", value: this.lexer.next().text };
      }
      if (key !== undefined) this.expect("=");
      fields.push({ key, value: this.expression(), line: this.lexer.lastLine });
      if (!this.accept(",") && !this.accept(";")) break;
    }
    this.expectClosing("}", "{", line);
    return { kind: "table", fields };
  }
}
