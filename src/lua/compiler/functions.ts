import { MAX_DEPTH } from "../runtime/machine.ts";
import type { FunctionNode, Variable } from "../syntax/tree.ts";
import type { Operand } from "./operations.ts";
import { StatementCompiler } from "./statements.ts";
import type { ChunkWriter } from "./writer.ts";

const REGISTERS_PER_DEPTH_UNIT = 12;

/** Adds the code of a chunk's main function, and of all functions in it, to `chunk`. */
export function writeChunk(chunk: ChunkWriter, main: FunctionNode): void {
  new FunctionCompiler(chunk, main).compile(new Map(), undefined);
}

class FunctionCompiler extends StatementCompiler {
  constructor(
    chunk: ChunkWriter,
    private readonly node: FunctionNode,
  ) {
    super(chunk);
  }

  protected closure(node: FunctionNode, self?: Variable): string {
    const captured = new Map<Variable, Operand>();
    for (const variable of node.upvalues) {
      if (variable !== self) captured.set(variable, this.places.get(variable) as Operand);
    }
    const id = new FunctionCompiler(this.chunk, node).compile(captured, self);
    const values = [...captured.values()].map(({ code }) => code);
    return `make${id}(${this.chunk.hasEnvironments ? ["{value:environment.value}", ...values] : values})`;
  }

  /** Returns the function's number. Its direct form is a maker, which takes the upvalues and returns a closure. */
  compile(captured: Map<Variable, Operand>, self: Variable | undefined): number {
    const { chunk, node, out } = this;
    const id = chunk.functions.push("") - 1;
    chunk.sites[id] = out.sites;
    const upvalues = chunk.hasEnvironments ? ["environment"] : [];
    for (const [variable, { type }] of captured) {
      this.places.set(variable, { code: `u${upvalues.length}`, type });
      upvalues.push(`u${upvalues.length}`);
    }
    if (self !== undefined) this.places.set(self, { code: "f", type: "function" });

    const parameters = node.parameters.map(() => out.push());
    const hasVarargs = node.usesVararg || node.legacyArguments?.isRead === true;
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
    chunk.functions[id] =
      `(${upvalues})=>${chunk.hasEnvironments ? `environment.owner=Object.assign(${closure},{environment})` : closure}`;
    return id;
  }

  private writeBody(parameters: string[]): void {
    const { node, out } = this;
    const site = this.chunk.site(node.line);
    out.suspendIf(`interrupt(${this.chunk.pooled(site)})`, site);
    for (const [at, variable] of node.parameters.entries()) this.bind(variable, { code: parameters[at] });
    if (node.legacyArguments?.isRead) {
      this.bind(node.legacyArguments, { code: out.push(node.usesVararg ? "undefined" : "packArguments(varargs)") });
    }
    this.statements(node.body);
    this.returnValues([]);
    out.lines[0] = `if((vm.fuel-=${out.lines.length})<0||depth>${MAX_DEPTH})${out.lines[0]}`;
  }
}
