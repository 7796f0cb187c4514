import type { Lexer } from "./lexer.ts";
import type { FunctionNode, Target, Variable } from "./tree.ts";

const MAX_LOCALS = 200;
const MAX_UPVALUES = 60;

/** The names that are visible at the point that the parser has reached in one function. */
export class Scope {
  readonly node: FunctionNode;
  readonly visible: Variable[] = [];
  loopDepth = 0;

  constructor(
    private readonly lexer: Lexer,
    private readonly parent: Scope | undefined,
    line: number,
  ) {
    const isVararg = parent === undefined;
    this.node = { kind: "function", line, parameters: [], upvalues: new Set(), isVararg, usesVararg: false, body: [] };
  }

  declare(name: string): Variable {
    if (this.visible.length >= MAX_LOCALS) this.failOnLimit(MAX_LOCALS, "local variables");
    const variable = { name, useCount: 0, callCount: 0, isAssigned: false, isCaptured: false };
    this.visible.push(variable);
    return variable;
  }

  resolve(name: string, line: number): Target {
    const variable = this.visible.findLast((candidate) => candidate.name === name);
    if (variable !== undefined) {
      variable.useCount++;
      return { kind: "local", variable };
    }
    const outer = this.parent?.resolve(name, line);
    if (outer === undefined || !("variable" in outer)) return { kind: "global", name, line };
    outer.variable.isCaptured = true;
    if (this.node.upvalues.add(outer.variable).size > MAX_UPVALUES) this.failOnLimit(MAX_UPVALUES, "upvalues");
    return { kind: "upvalue", variable: outer.variable };
  }

  private failOnLimit(limit: number, what: string): never {
    const owner = this.parent === undefined ? "main function" : `function at line ${this.node.line}`;
    return this.lexer.fail(`${owner} has more than ${limit} ${what}`, null);
  }
}
