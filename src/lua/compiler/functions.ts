import { MAX_DEPTH } from "../runtime/machine.ts";
import type { FunctionNode, Variable } from "../syntax/tree.ts";
import type { Operand } from "./operations.ts";
import { StatementCompiler } from "./statements.ts";
import type { ChunkWriter } from "./writer.ts";

const REGISTERS_PER_DEPTH_UNIT = 12;

/** Adds the code of a chunk's main function, and of all functions in it, to `chunk`. */
export function writeChunk(chunk: ChunkWriter, main: FunctionNode): void {
  new FunctionCompiler(chunk, main).compile(new Map(), undefined, false);
}

class FunctionCompiler extends StatementCompiler {
  constructor(
    chunk: ChunkWriter,
    private readonly node: FunctionNode,
  ) {
    super(chunk);
  }

  protected closure(node: FunctionNode, home?: Variable): Operand {
    const { chunk } = this;
    const captured = new Map<Variable, Operand>();
    for (const variable of node.upvalues) {
      if (variable !== home) captured.set(variable, this.places.get(variable) as Operand);
    }
    const values = [...captured.values()].filter(({ isConstant }) => !isConstant).map(({ code }) => code);
    if (chunk.hasEnvironments) values.unshift("{value:environment.value}");
    // A script cannot tell closures apart that hold nothing and are only ever called, so one serves every run.
    const isConstant = values.length === 0 && home !== undefined && home.callCount === home.useCount;
    const id = new FunctionCompiler(chunk, node).compile(captured, home, isConstant);
    if (isConstant) return { code: `f${id}`, type: "function", isConstant };
    this.out.write(`r=f${id}(${values});`);
    return { code: "r", type: "function" };
  }

  /**
   * Returns the function's number. The direct form of a constant is the function itself, and that of any other is a
   * maker, which takes the upvalues and returns a closure.
   */
  compile(captured: Map<Variable, Operand>, self: Variable | undefined, isConstant: boolean): number {
    const { chunk, node, out } = this;
    const id = chunk.functions.push("") - 1;
    chunk.sites[id] = out.sites;
    const upvalues = chunk.hasEnvironments ? ["environment"] : [];
    for (const [variable, place] of captured) {
      const code = `u${upvalues.length}`;
      this.places.set(variable, place.isConstant ? place : { code, type: place.type });
      if (!place.isConstant) upvalues.push(code);
    }
    if (self !== undefined) this.places.set(self, { code: isConstant ? `f${id}` : "f", type: "function", isConstant });

    const parameters = node.parameters.map(() => out.push());
    const hasVarargs = node.usesVararg || Boolean(node.legacyArguments?.useCount);
    this.writeBody(parameters);
    // V8 lists a call's arguments in the caller's frame, and then pushes them again.
    const weight = 1 + Math.floor((out.registerCount + 2 * out.maxArgumentCount) / REGISTERS_PER_DEPTH_UNIT);
    const registers = Array.from({ length: out.registerCount }, (_, at) => `v${at}`);
    const state = [...upvalues, "f", ...registers, ...(hasVarargs ? ["varargs"] : [])];
    const enter = `const depth=vm.depth;vm.depth=depth+${weight};`;
    const steps = out.lines.join("\n");
    const save = `return save(${id},[${state}])`;

    if (chunk.isResumable) {
      chunk.functions[id] =
        `function(pc,r,state){let x,${state.map((name, at) => `${name}=state[${at}]`)};${enter}out:for(;;)switch(pc){default:${steps}}${save}}`;
      return id;
    }
    const locals = ["r", "x", ...registers.slice(parameters.length)];
    const signature = hasVarargs ? [...parameters, "...varargs"] : parameters;
    const closure = `function f(${signature}){var ${locals};${enter}out:{${steps}}${save}}`;
    const made = chunk.hasEnvironments ? `environment.owner=Object.assign(${closure},{environment})` : closure;
    chunk.functions[id] = isConstant ? closure : `(${upvalues})=>${made}`;
    return id;
  }

  private writeBody(parameters: string[]): void {
    const { node, out } = this;
    const site = this.chunk.site(node.line);
    out.suspendIf(`interrupt(${this.chunk.pooled(site)})`, site);
    for (const [at, variable] of node.parameters.entries()) this.bind(variable, { code: parameters[at] });
    if (node.legacyArguments?.useCount) {
      this.bind(node.legacyArguments, { code: out.push(node.usesVararg ? "undefined" : "packArguments(varargs)") });
    }
    this.statements(node.body);
    this.returnValues([]);
    out.lines[0] = `if((vm.fuel-=${out.lines.length})<0||depth>${MAX_DEPTH})${out.lines[0]}`;
  }
}
