// Each Lua function is written from the same steps in one of two forms.
//
//   direct                                       resumable, made only once a call has been suspended
//
//   function f(v0) {                             function (pc, r, state) {
//     out: {                                       let [f, v0, v1] = state;
//       L1: {                                      out: for (;;) switch (pc) {
//         if (v0 === undefined) break L1;              if (v0 === undefined) { pc = 1; continue }
//         if ((r = v0()) === SUSPENDED)                if ((r = v0()) === SUSPENDED)
//           { vm.point = 2; break out }                  { vm.point = 2; break out }
//         v1 = r;                                    case 2: v1 = r;
//       }                                            case 1:
//       return v1;                                     return v1;
//     }                                            }
//     return save(7, [f, v0, v1]);                 return save(7, [f, v0, v1]);
//   }                                            }
//
// Every value lives in a numbered register, so nothing is half evaluated where a call can be suspended. `r` holds
// the latest result and `x` is scratch. No text of the script is ever written: strings come from the pool, `K`.
import { SUSPENDED } from "../runtime/machine.ts";
import type { LuaTable } from "../runtime/table.ts";
import { type Origin, Site } from "../runtime/values.ts";

export type Label = number;

/** What is shared by the functions of one chunk. */
export class ChunkWriter {
  readonly pool: unknown[] = [];
  /** The code of each function, by its number. */
  readonly functions: string[] = [];
  /** For each function, the site of each point where it can be suspended. */
  readonly sites: Site[][] = [];
  readonly declarations: string[] = [];
  private readonly names = new Map<unknown, string>();

  constructor(
    readonly chunkName: string,
    readonly isResumable: boolean,
    /** Whether each function carries globals of its own, for `setfenv`. */
    readonly hasEnvironments: boolean,
    /** The globals, if they are read-only and the same for every run. */
    readonly fixedGlobals: LuaTable | undefined,
  ) {}

  /** For a value that only slow paths need. */
  pooled(value: unknown): string {
    return `K[${this.pool.push(value) - 1}]`;
  }

  constant(value: unknown): string {
    const name = `k${this.pool.length}`;
    this.declarations.push(`var ${name}=${this.pooled(value)};`);
    return name;
  }

  /** A constant that many places may name. */
  shared(value: unknown): string {
    const name = this.names.get(value) ?? this.constant(value);
    this.names.set(value, name);
    return name;
  }

  site(line: number, ...origins: (Origin | undefined)[]): Site {
    return new Site(this.chunkName, line, origins);
  }
}

/** Writes the steps of one function. */
export class FunctionWriter {
  readonly lines: string[] = [];
  readonly sites: Site[] = [];
  /** Registers are taken and given back like a stack. */
  top = 0;
  registerCount = 0;
  maxArgumentCount = 0;
  private labelCount = 0;

  private readonly isResumable: boolean;

  constructor(private readonly chunk: ChunkWriter) {
    this.isResumable = chunk.isResumable;
  }

  write(code: string): void {
    this.lines.push(code);
  }

  /** Takes the next register, and sets it to `value` if there is one. */
  push(value?: string): string {
    const register = `v${this.top++}`;
    this.registerCount = Math.max(this.registerCount, this.top);
    if (value !== undefined && value !== register) this.write(`${register}=${value};`);
    return register;
  }

  /** Gives back the registers that `body` takes. */
  scoped(body: () => void): void {
    const top = this.top;
    body();
    this.top = top;
  }

  /** Inside `body`, a jump to the label leaves the block. */
  block(body: (end: Label) => void): void {
    const label = this.labelCount++;
    this.write(this.isResumable ? "" : `L${label}:{`);
    this.scoped(() => body(label));
    this.write(this.isResumable ? `case ${label}:` : "}");
  }

  jump(label: Label): string {
    return this.isResumable ? `{pc=${label};continue}` : `break L${label};`;
  }

  /** Repeats `body` until it jumps out. Each turn spends fuel in proportion to its code. */
  loop(site: Site, body: (end: Label) => void): void {
    this.block((end) => {
      const start = this.labelCount++;
      this.write(this.isResumable ? `case ${start}:` : "for(;;){");
      const check = this.lines.length;
      this.suspendIf(`poll(${this.chunk.pooled(site)})`, site);
      body(end);
      this.lines[check] = `if((vm.fuel-=${this.lines.length - check})<0)${this.lines[check]}`;
      this.write(this.isResumable ? this.jump(start) : "}");
    });
  }

  /** `prefix` is empty, or an unfinished `if` or `else` that skips the test. */
  suspendIf(condition: string, site: Site, prefix = ""): void {
    const point = this.labelCount++;
    this.sites[point] = site;
    // V8 prunes a branch with a store that has never run. Were the point a variable, every branch would reach the
    // save, and optimizing a long function would take seconds.
    this.write(`${prefix}if(${condition}){vm.point=${point};break out}${this.isResumable ? `case ${point}:` : ""}`);
  }

  /** Leaves the result of `call`, which may be suspended, in `r`. */
  attempt(call: string, site: Site, prefix = ""): void {
    this.suspendIf(`(r=${call})===${SUSPENDED}`, site, prefix);
  }
}
