import { ExpressionParser } from "./expression-parser.ts";
import { Lexer } from "./lexer.ts";
import { Scope } from "./scope.ts";
import type { Expression, FunctionNode, Statement, Target } from "./tree.ts";

const BLOCK_ENDS = new Set(["else", "elseif", "end", "until", "<eof>"]);

/** Throws a LuaSyntaxError with Lua 5.1's message. */
export function parse(source: string, chunkName: string): FunctionNode {
  const lexer = new Lexer(source, chunkName);
  return new Parser(lexer, new Scope(lexer, undefined, 0)).chunk();
}

class Parser extends ExpressionParser {
  chunk(): FunctionNode {
    this.scope.node.body = this.statements();
    this.expect("<eof>");
    return this.scope.node;
  }

  protected functionBody(line: number, isMethod: boolean): FunctionNode {
    const outer = this.scope;
    const scope = new Scope(this.lexer, outer, line);
    const { node } = scope;
    this.scope = scope;
    this.expect("(");
    if (isMethod) node.parameters.push(scope.declare("self"));
    if (!this.sees(")")) {
      do {
        if (this.accept("...")) node.isVararg = true;
        else if (this.sees("<name>")) node.parameters.push(scope.declare(this.lexer.next().text));
        else this.lexer.fail("<name> or '...' expected");
      } while (!node.isVararg && this.accept(","));
    }
    if (node.isVararg) node.legacyArguments = scope.declare("arg");
    this.expect(")");
    node.body = this.statements();
    this.expectClosing("end", "function", line);
    this.scope = outer;
    return node;
  }

  private statements(): Statement[] {
    const body: Statement[] = [];
    while (!BLOCK_ENDS.has(this.lexer.token.type)) {
      const statement = this.nested(() => this.statement());
      body.push(statement);
      this.accept(";");
      if (statement.kind === "return" || statement.kind === "break") break;
    }
    return body;
  }

  /** Forgets the names that `parse` declares. */
  private scoped<T>(parse: () => T): T {
    const count = this.scope.visible.length;
    const node = parse();
    this.scope.visible.length = count;
    return node;
  }

  private block(): Statement[] {
    return this.scoped(() => this.statements());
  }

  private loopBody(closer: string, opener: string, line: number): Statement[] {
    this.scope.loopDepth++;
    const body = this.statements();
    this.scope.loopDepth--;
    this.expectClosing(closer, opener, line);
    return body;
  }

  private statement(): Statement {
    const line = this.lexer.line;
    if (this.accept("local")) return this.local();
    if (this.accept("if")) return this.conditional(line);
    if (this.accept("for")) return this.scoped(() => this.forLoop(line));
    if (this.accept("function")) return this.functionStatement(line);
    if (this.accept("return")) {
      return {
        kind: "return",
        values: BLOCK_ENDS.has(this.lexer.token.type) || this.sees(";") ? [] : this.expressions(),
      };
    }
    if (this.accept("break")) return this.scope.loopDepth > 0 ? { kind: "break" } : this.lexer.fail("no loop to break");
    if (this.accept("while")) {
      const condition = this.expression();
      this.expect("do");
      return { kind: "while", condition, body: this.scoped(() => this.loopBody("end", "while", line)), line };
    }
    if (this.accept("repeat")) {
      return this.scoped(() => {
        const body = this.loopBody("until", "repeat", line);
        return { kind: "repeat", body, condition: this.expression(), line };
      });
    }
    if (!this.accept("do")) return this.callOrAssignment();
    const body = this.block();
    this.expectClosing("end", "do", line);
    return { kind: "do", body };
  }

  private local(): Statement {
    if (this.accept("function")) {
      const variable = this.scope.declare(this.expect("<name>"));
      return { kind: "localFunction", variable, value: this.functionBody(this.lexer.line, false) };
    }
    const names = this.list(() => this.expect("<name>"));
    const values = this.accept("=") ? this.expressions() : [];
    return { kind: "declaration", variables: names.map((name) => this.scope.declare(name)), values };
  }

  private conditional(line: number): Statement {
    const branches = [];
    do {
      const condition = this.expression();
      this.expect("then");
      branches.push({ condition, body: this.block() });
    } while (this.accept("elseif"));
    const otherwise = this.accept("else") ? this.block() : [];
    this.expectClosing("end", "if", line);
    return { kind: "if", branches, otherwise };
  }

  private forLoop(openerLine: number): Statement {
    const names = this.list(() => this.expect("<name>"));
    if (names.length === 1 && this.accept("=")) {
      const bounds = [this.expression()];
      this.expect(",");
      bounds.push(this.expression());
      if (this.accept(",")) bounds.push(this.expression());
      this.expect("do");
      const line = this.lexer.lastLine;
      const variable = this.scope.declare(names[0]);
      return { kind: "numericFor", variable, bounds, line, body: this.loopBody("end", "for", openerLine) };
    }
    if (names.length === 1 && !this.sees("in")) this.lexer.fail("'=' or 'in' expected");
    this.expect("in");
    const line = this.lexer.line;
    const values = this.expressions();
    this.expect("do");
    const variables = names.map((name) => this.scope.declare(name));
    return { kind: "genericFor", variables, values, line, body: this.loopBody("end", "for", openerLine) };
  }

  private functionStatement(line: number): Statement {
    let target = this.name();
    while (this.accept(".")) target = this.member(target);
    const isMethod = this.accept(":");
    if (isMethod) target = this.member(target);
    return { kind: "assignment", targets: [this.toTarget(target)], values: [this.functionBody(line, isMethod)], line };
  }

  private callOrAssignment(): Statement {
    const first = this.suffixed();
    if (first.kind === "call") return first;
    const targets = [this.toTarget(first)];
    if (this.accept(",")) targets.push(...this.list(() => this.toTarget(this.suffixed())));
    this.expect("=");
    return { kind: "assignment", targets, values: this.expressions(), line: this.lexer.lastLine };
  }

  private toTarget(node: Expression): Target {
    if (node.kind === "global" || node.kind === "index") return node;
    if (node.kind !== "local" && node.kind !== "upvalue") return this.lexer.fail("syntax error");
    node.variable.isAssigned = true;
    return node;
  }
}
