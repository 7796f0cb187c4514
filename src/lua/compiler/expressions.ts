import { intern, type Origin, type Site } from "../runtime/values.ts";
import type { Call, Expression, Field, FunctionNode, Variable } from "../syntax/tree.ts";
import { NIL, type Operand, Operations, truthOf } from "./operations.ts";
import { type ChunkWriter, FunctionWriter, type Label } from "./writer.ts";

/** A larger constructor fills its table step by step, so as not to need a register for each field. */
const MAX_FIELDS_AT_ONCE = 50;

/** A variable that closures share and someone changes lives in a box. Any other is copied into each closure. */
export function isBoxed(variable: Variable): boolean {
  return variable.isCaptured && variable.isAssigned;
}

function isMultiple(node: Expression | undefined): boolean {
  return node?.kind === "call" || node?.kind === "vararg";
}

function constantString(node: Expression | undefined): string | undefined {
  return node?.kind === "constant" && typeof node.value === "string" ? node.value : undefined;
}

function originOf(node: Expression): Origin | undefined {
  if (node.kind === "parentheses") return originOf(node.inner);
  if (node.kind === "local" || node.kind === "upvalue") return { kind: node.kind, name: node.variable.name };
  if (node.kind === "global") return { kind: "global", name: node.name };
  return node.kind === "index" ? { kind: "field", name: constantString(node.key) ?? "?" } : undefined;
}

export abstract class ExpressionCompiler {
  protected readonly out: FunctionWriter;
  protected readonly operations: Operations;
  /** Where each variable, or its box, is. */
  protected readonly places = new Map<Variable, Operand>();

  constructor(protected readonly chunk: ChunkWriter) {
    this.out = new FunctionWriter(chunk);
    this.operations = new Operations(chunk, this.out);
  }

  /** A closure of `node`. If that is the value of a new variable, `home` is the variable. */
  protected abstract closure(node: FunctionNode, home?: Variable): Operand;

  protected globals(): Operand {
    const { hasEnvironments, fixedGlobals } = this.chunk;
    return { code: hasEnvironments ? "environment.value" : "globals", type: "table", value: fixedGlobals };
  }

  protected constant(value: undefined | boolean | number | string): Operand {
    if (value === undefined) return NIL;
    if (typeof value === "string")
      return { code: this.chunk.shared(intern(value)), type: "string", isConstant: true, value };
    const type = typeof value === "number" ? "number" : "boolean";
    return { code: `(${Object.is(value, -0) ? "-0" : value})`, type, isConstant: true, value };
  }

  protected variable(variable: Variable): Operand {
    const place = this.places.get(variable) as Operand;
    return isBoxed(variable) ? { code: `${place.code}.value` } : place;
  }

  /** The value of `node`, good until the next step is written. It leaves no register taken. */
  protected evaluate(node: Expression): Operand {
    const top = this.out.top;
    const operand = this.compute(node);
    this.out.top = top;
    return operand;
  }

  /** The value of `node` in a new register. */
  protected copy(node: Expression): Operand {
    return this.toRegister(this.evaluate(node));
  }

  protected toRegister({ code, type }: Operand): Operand {
    return { code: this.out.push(code), type };
  }

  /** The value of `node`, good for the rest of the enclosing expression. */
  protected hold(node: Expression): Operand {
    const value = this.evaluate(node);
    return value.isConstant || ("variable" in node && !isBoxed(node.variable)) ? value : this.toRegister(value);
  }

  /** Like Lua, an operator reads a local variable only when it runs, after its other operand. */
  protected operand(node: Expression): Operand {
    return node.kind === "local" ? this.compute(node) : this.hold(node);
  }

  private compute(node: Expression): Operand {
    const { chunk, operations } = this;
    switch (node.kind) {
      case "constant":
        return this.constant(node.value);
      case "local":
      case "upvalue":
        return this.variable(node.variable);
      case "global":
        return operations.index(this.globals(), this.constant(node.name), chunk.site(node.line));
      case "index":
        return operations.index(this.operand(node.object), this.operand(node.key), this.siteOf(node.line, node.object));
      case "vararg":
        return { code: "varargs[0]" };
      case "call":
        this.multiple(node);
        return { code: "(Array.isArray(r)?r[0]:r)" };
      case "parentheses":
        return this.compute(node.inner);
      case "function":
        return this.closure(node);
      case "table":
        return this.table(node.fields);
      case "not":
        return { code: `(!${truthOf(this.operand(node.operand))})`, type: "boolean" };
      case "negation":
        return operations.negate(this.operand(node.operand), this.siteOf(node.line, node.operand));
      case "length":
        return operations.length(this.operand(node.operand), this.siteOf(node.line, node.operand));
      case "arithmetic": {
        const site = this.siteOf(node.line, node.left, node.right);
        return operations.arithmetic(node.operator, this.operand(node.left), this.operand(node.right), site);
      }
      case "comparison":
        return operations.compare(
          node.operator,
          this.operand(node.left),
          this.operand(node.right),
          chunk.site(node.line),
        );
      case "concatenation": {
        const operands = node.operands.map((operand) => this.hold(operand));
        return operations.concatenate(operands, this.siteOf(node.line, ...node.operands));
      }
      case "and":
      case "or":
        return this.logical(node.kind, node.operands);
    }
  }

  protected siteOf(line: number, ...operands: Expression[]): Site {
    return this.chunk.site(line, ...operands.map(originOf));
  }

  private logical(kind: "and" | "or", operands: Expression[]): Operand {
    const { out } = this;
    const result = out.push();
    out.block((end) => {
      operands.forEach((node, at) => {
        const { code, type } = this.evaluate(node);
        out.write(`${result}=${code};`);
        const test = `${kind === "and" ? "!" : ""}${truthOf({ code: result, type })}`;
        if (at < operands.length - 1) out.write(`if(${test})${out.jump(end)}`);
      });
    });
    return { code: result };
  }

  /** Jumps to `label` if the truth of `node` is `wanted`. */
  protected jumpIf(wanted: boolean, node: Expression, label: Label): void {
    const { out } = this;
    if (node.kind === "parentheses") return this.jumpIf(wanted, node.inner, label);
    if (node.kind === "not") return this.jumpIf(!wanted, node.operand, label);
    if (node.kind === "and" || node.kind === "or") {
      const deciding = node.kind === "or";
      return out.block((skip) => {
        for (const operand of node.operands.slice(0, -1))
          this.jumpIf(deciding, operand, deciding === wanted ? label : skip);
        this.jumpIf(wanted, node.operands.at(-1) as Expression, label);
      });
    }
    out.scoped(() => {
      const value = node.kind === "comparison" ? this.compute(node) : this.operand(node);
      out.write(`if(${wanted ? "" : "!"}${truthOf(value)})${out.jump(label)}`);
    });
  }

  /** All the values of a call or of `...`, good until the next step is written. */
  protected multiple(node: Expression, isStatement = false): string {
    if (node.kind !== "call") return "varargs";
    this.out.scoped(() => this.out.attempt(...this.prepareCall(node, isStatement)));
    return "r";
  }

  /** Evaluates a list whose last expression may give any number of values. */
  protected list(nodes: Expression[]): [values: Operand[], rest: string | undefined] {
    const last = nodes.at(-1);
    const single = isMultiple(last) ? nodes.slice(0, -1) : nodes;
    const values = single.map((node) => this.hold(node));
    return [values, single === nodes ? undefined : this.multiple(last as Expression)];
  }

  /** Evaluates a list into exactly `count` new registers. */
  protected adjust(nodes: Expression[], count: number): Operand[] {
    const { out } = this;
    const top = out.top;
    const spreads = nodes.length < count && isMultiple(nodes.at(-1));
    const values = (spreads ? nodes.slice(0, -1) : nodes).map((node) => this.copy(node));
    const rest = spreads ? this.multiple(nodes.at(-1) as Expression) : undefined;
    for (let at = 0; values.length < count; at++) {
      values.push({ code: out.push(rest === undefined ? "undefined" : this.valueOf(rest, at)) });
    }
    out.top = top + count;
    return values.slice(0, count);
  }

  protected valueOf(result: string, position: number): string {
    return `Array.isArray(${result})?${result}[${position}]:${position === 0 ? result : "undefined"}`;
  }

  /** Evaluates the callee and the arguments, and returns the code that makes the call. */
  protected prepareCall({ callee, method, values, line }: Call, isStatement = false): [code: string, site: Site] {
    let target = this.hold(callee);
    const self = method === undefined ? [] : [target];
    if (method !== undefined) {
      const owner = { code: this.out.push(`typeof ${target.code}==="string"?stringMethods:${target.code}`) };
      const found = this.operations.index(owner, this.constant(method.name), this.siteOf(method.line, callee));
      target = { code: this.out.push(found.code) };
    }
    const site = this.chunk.site(line, method === undefined ? originOf(callee) : { kind: "method", name: method.name });
    site.isStatement = isStatement;
    const [operands, rest] = this.list(values);
    return [this.operations.call(target, [...self, ...operands], rest, site), site];
  }

  private table(fields: Field[]): Operand {
    const names = fields.flatMap(({ key }) => (key === undefined ? [] : [constantString(key)]));
    const isPlain = !names.includes(undefined) && new Set(names).size === names.length;
    if (!isPlain || fields.length > MAX_FIELDS_AT_ONCE) return this.tableByStep(fields);
    const [items, keys, values]: string[][] = [[], [], []];
    let rest: string | undefined;
    for (const field of fields) {
      if (field.key === undefined) {
        if (field === fields.at(-1) && isMultiple(field.value)) rest = this.multiple(field.value);
        else items.push(this.hold(field.value).code);
      } else if (field.value.kind !== "constant" || field.value.value !== undefined) {
        keys.push(intern(constantString(field.key) as string));
        values.push(this.hold(field.value).code);
      }
    }
    const list = rest === undefined ? `[${items}]` : `joinValues([${items}],${rest})`;
    this.out.write(`r=new LuaTable(${list}${keys.length === 0 ? "" : `,${this.chunk.constant(keys)},[${values}]`});`);
    return { code: "r", type: "table" };
  }

  private tableByStep(fields: Field[]): Operand {
    const { out } = this;
    const table = out.push("new LuaTable()");
    const items = out.push("[]");
    for (const field of fields) {
      out.scoped(() => {
        const { key, value } = field;
        if (key !== undefined) {
          const operands = `${this.operand(key).code},${this.operand(value).code}`;
          out.write(`setChecked(${table},${operands},${this.chunk.pooled(this.chunk.site(field.line))});`);
        } else if (field === fields.at(-1) && isMultiple(value)) {
          out.write(`${items}=joinValues(${items},${this.multiple(value)});`);
        } else out.write(`${items}.push(${this.evaluate(value).code});`);
      });
    }
    out.write(`${table}.setItems(${items});`);
    return { code: table, type: "table" };
  }
}
