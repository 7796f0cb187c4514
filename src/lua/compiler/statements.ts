import { SUSPENDED } from "../runtime/machine.ts";
import type { Expression, GenericFor, NumericFor, Statement, Target, Variable } from "../syntax/tree.ts";
import { ExpressionCompiler, isBoxed } from "./expressions.ts";
import type { Operand } from "./operations.ts";
import { Traversal } from "./support.ts";
import type { Label } from "./writer.ts";

type Of<Kind> = Statement & { kind: Kind };

export abstract class StatementCompiler extends ExpressionCompiler {
  private loopEnd: Label = -1;

  /** Makes the register that holds `value` the home of `variable`. */
  protected bind(variable: Variable, value: Operand): void {
    if (isBoxed(variable)) this.out.write(`${value.code}={value:${value.code}};`);
    this.places.set(variable, variable.isAssigned ? { code: value.code } : value);
  }

  protected statements(body: Statement[]): void {
    for (const statement of body) {
      if (statement.kind === "declaration") this.declare(statement.variables, statement.values);
      else if (statement.kind === "localFunction") this.declareFunction(statement);
      else this.out.scoped(() => this.statement(statement));
    }
  }

  private declare(variables: Variable[], nodes: Expression[]): void {
    const [[variable], [node]] = [variables, nodes];
    if (variables.length === 1 && nodes.length === 1 && !variable.isAssigned) {
      const value = node.kind === "function" ? this.closure(node, variable) : this.evaluate(node);
      return this.bind(variable, value.isConstant ? value : this.toRegister(value));
    }
    const values = this.adjust(nodes, variables.length);
    for (const [at, each] of variables.entries()) this.bind(each, values[at]);
  }

  private declareFunction({ variable, value }: Of<"localFunction">): void {
    if (!variable.isAssigned) return this.declare([variable], [value]);
    this.bind(variable, { code: this.out.push() });
    const { code } = this.closure(value);
    this.out.write(`${this.variable(variable).code}=${code};`);
  }

  private statement(statement: Exclude<Statement, { kind: "declaration" | "localFunction" }>): void {
    switch (statement.kind) {
      case "call":
        return void this.multiple(statement, true);
      case "assignment":
        return this.assignment(statement);
      case "do":
        return this.statements(statement.body);
      case "if":
        return this.conditional(statement);
      case "while":
        return this.loop(statement.line, (end) => {
          this.jumpIf(false, statement.condition, end);
          this.statements(statement.body);
        });
      case "repeat":
        return this.loop(statement.line, (end) => {
          this.statements(statement.body);
          this.jumpIf(true, statement.condition, end);
        });
      case "numericFor":
        return this.numericFor(statement);
      case "genericFor":
        return this.genericFor(statement);
      case "break":
        return this.out.write(this.out.jump(this.loopEnd));
      case "return":
        return this.returnValues(statement.values);
    }
  }

  protected returnValues(nodes: Expression[]): void {
    const [first] = nodes;
    let result: string;
    if (nodes.length === 1 && first.kind === "call") {
      // A tail call saves no frame, so the caller is gone once the stack has been moved to the heap.
      this.out.write(`r=${this.prepareCall(first)[0]};`);
      result = `r===${SUSPENDED}?saveTailCall(${this.chunk.hasEnvironments ? "environment" : ""}):r`;
    } else if (nodes.length === 1 && first.kind !== "vararg") result = this.evaluate(first).code;
    else if (nodes.length === 0) result = "NO_VALUES";
    else {
      const [operands, rest] = this.list(nodes);
      const values = operands.map(({ code }) => code);
      result = rest === undefined ? `[${values}]` : `joinValues([${values}],${rest})`;
    }
    this.out.write(`vm.depth=depth;return ${result};`);
  }

  private assignment({ targets, values, line }: Of<"assignment">): void {
    const [first] = targets;
    if (targets.length === 1 && values.length === 1) {
      const store = this.prepareStore(first, line, (node) => this.operand(node));
      return store("variable" in first ? this.evaluate(values[0]) : this.operand(values[0]));
    }
    const stores = targets.map((target) => this.prepareStore(target, line, (node) => this.copy(node)));
    const operands = this.adjust(values, targets.length);
    for (let at = targets.length - 1; at >= 0; at--) stores[at](operands[at]);
  }

  private prepareStore(target: Target, line: number, keep: (node: Expression) => Operand): (value: Operand) => void {
    const { operations } = this;
    if (target.kind === "global") {
      return (value) => operations.assign(this.globals(), this.constant(target.name), value, this.chunk.site(line));
    }
    if (target.kind !== "index")
      return (value) => this.out.write(`${this.variable(target.variable).code}=${value.code};`);
    const [object, key] = [keep(target.object), keep(target.key)];
    return (value) => operations.assign(object, key, value, this.siteOf(line, target.object));
  }

  private conditional({ branches, otherwise }: Of<"if">): void {
    const { out } = this;
    out.block((end) => {
      for (const { condition, body } of branches) {
        out.block((next) => {
          this.jumpIf(false, condition, next);
          this.statements(body);
          out.write(out.jump(end));
        });
      }
      this.statements(otherwise);
    });
  }

  private loop(line: number, body: (end: Label) => void): void {
    const outerEnd = this.loopEnd;
    this.out.loop(this.chunk.site(line), (end) => {
      this.loopEnd = end;
      body(end);
    });
    this.loopEnd = outerEnd;
  }

  private numericFor({ variable, bounds, body, line }: NumericFor): void {
    const { out, chunk } = this;
    const operands = bounds.map((node) => this.copy(node));
    operands.forEach(({ code, type }, at) => {
      if (type === "number") return;
      out.write(`if(typeof ${code}!=="number")${code}=toLoopBound(${code},${at},${chunk.pooled(chunk.site(line))});`);
    });
    const [counter, limit, step] = operands.map(({ code }) => code) as [string, string, string?];
    const inRange = `${step === undefined ? "" : `!(${step}>0)?${limit}<=${counter}:`}${counter}<=${limit}`;
    // Lua starts one step back, which shows in the rounding of fractions.
    if (step !== undefined) out.write(`${counter}=${counter}-${step}+${step};`);
    this.loop(line, (end) => {
      out.write(`if(!(${inRange}))${out.jump(end)}`);
      this.bind(variable, { code: out.push(counter), type: "number" });
      this.statements(body);
      out.write(`${counter}+=${step ?? 1};`);
    });
  }

  /** The iterators of `pairs` and `ipairs` are recognised, and the loop then walks the table itself. */
  private genericFor({ variables, values, body, line }: GenericFor): void {
    const { out } = this;
    const [iterator, state, control] = this.adjust(values, 3).map(({ code }) => code);
    const traversal = out.push(`traversalOf(${iterator},${state},${control})`);
    out.write(`if(${traversal}!==${Traversal.byCall})${control}=0;`);
    this.loop(line, (end) => {
      const registers = Array.from({ length: Math.max(variables.length, 2) }, () => out.push("undefined"));
      const [key, value] = registers;
      out.block((found) => {
        out.write(`if(${traversal}===${Traversal.items}){`);
        out.write(`if((${value}=${state}.at(${key}=++${control}))===undefined)${out.jump(end)}${out.jump(found)}}`);
        out.write(`if(${traversal}===${Traversal.everything}){`);
        out.write(`if((${control}=${state}.advance(${control}))===0)${out.jump(end)}`);
        out.write(`${key}=${state}.keyAt(${control});${value}=${state}.valueAt(${control});${out.jump(found)}}`);
        const site = this.chunk.site(line, { kind: "local", name: "(for generator)" });
        out.attempt(
          this.operations.call({ code: iterator }, [{ code: state }, { code: control }], undefined, site, -1),
          site,
        );
        out.write(registers.map((register, at) => `${register}=${this.valueOf("r", at)};`).join(""));
        out.write(`if((${control}=${key})===undefined)${out.jump(end)}`);
      });
      for (const [at, variable] of variables.entries()) this.bind(variable, { code: registers[at] });
      this.statements(body);
    });
  }
}
