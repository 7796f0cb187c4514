import type { Random } from "../random.ts";

const NUMBERS = ["1", "2", "3", "7", "10", "0.5", "2.25", "255", "1e3", "0x10", "(-4)"];
const STRINGS = ['"a"', '"10"', "'b c'", '""', "[[x]]", '"\\65\\n"', '" 0x1F "'];
const FIELDS = ["x", "y", "z"];
const PRELUDE = `local log = {}
local function note(...) log[#log + 1] = all(...) return ... end
local meta = {}
local function box(n) return setmetatable({n = n}, meta) end
local function open(v) return type(v) == 'table' and (rawget(v, 'n') or 1) or v end
meta.__add = function(a, b) return note(open(a) + open(b)) end
meta.__mul = function(a, b) for i = 1, 2 do note(i) end return box(2) end
meta.__unm = function(a) return -a.n end
meta.__concat = function(a, b) return note(open(a) .. open(b)) end
meta.__eq = function(a, b) return note(a.n == b.n) end
meta.__lt = function(a, b) return note(a.n < b.n) end
meta.__call = function(self, ...) return self.n, ... end
meta.__index = function(self, k) return note(k) end
meta.__newindex = function(self, k, v) rawset(self, k, note(v)) end
local a, b, t = 1, "2", {1, 2, x = 3}
local function f(...) return ... end`;

/** Writes random programs that end, and that note what they compute. Many of their statements fail. */
export class ProgramWriter {
  private variables = ["a", "b"];
  private functions = ["f", "note"];
  private nameCount = 0;
  private inLoop = false;
  private isVararg = true;

  constructor(private readonly random: Random) {}

  program(): string {
    const parts = this.random.many(3, 6, () => `note(pcall(${this.function(3)}, 4, nil, "5"))`);
    return `${PRELUDE}\n${parts.join("\n")}\nreturn table.concat(log, "|"), a, b`;
  }

  private choose(...choices: (() => string)[]): string {
    return this.random.pick(choices)();
  }

  private declare(): string {
    const name = `v${this.nameCount++}`;
    this.variables.push(name);
    return name;
  }

  private scoped(write: () => string, changes: { inLoop?: boolean; isVararg?: boolean } = {}): string {
    const { inLoop, isVararg, variables, functions } = this;
    Object.assign(this, changes, { variables: [...variables], functions: [...functions] });
    const code = write();
    Object.assign(this, { inLoop, isVararg, variables, functions });
    return code;
  }

  private list(depth: number, min = 0): string {
    return this.random.many(min, 3, () => this.any(depth)).join(", ");
  }

  private number(depth: number): string {
    const { random } = this;
    if (depth <= 0) return random.pick(random.chance(0.3) ? this.variables : NUMBERS);
    const inner = (): string => this.number(depth - 1);
    return this.choose(
      inner,
      () => `${inner()} ${random.pick(["+", "-", "*", "+"])} ${inner()}`,
      () => `(${inner()}) ${random.pick(["/ 4", "% 4", "% -2", "^ 2"])}`,
      () => `(${inner()} + box(${random.pick(NUMBERS)}))`,
      () => `(1 - -(${inner()}))`,
      () => `#${random.pick(STRINGS)}`,
      () => `select('#', ${this.list(depth - 1, 1)})`,
      () => `(tonumber((${this.any(depth - 1)})) or 1)`,
    );
  }

  private any(depth: number): string {
    const { random } = this;
    if (depth <= 0) return random.pick(random.pick([NUMBERS, STRINGS, this.variables, ["nil", "true", "false"]]));
    const inner = (): string => this.any(depth - 1);
    return this.choose(
      inner,
      () => this.any(0),
      () => this.number(depth),
      () => `(${inner()} ${random.pick(["and", "or"])} ${inner()} ${random.pick(["and", "or"])} ${inner()})`,
      () => `(${inner()}) ${random.pick(["==", "~="])} (${inner()})`,
      () => `(${this.number(depth - 1)} ${random.pick(["<", "<=", ">", ">="])} ${this.number(depth - 1)})`,
      () => `(box(${random.pick(NUMBERS)}) ${random.pick(["<", "<=", "==", "*", ".."])} box(2))`,
      () => `(not ${inner()})`,
      () => `(${random.pick(STRINGS)} .. (${this.number(depth - 1)}) .. ${random.pick([...STRINGS, "box(1)"])})`,
      () => `${random.pick([...this.functions, "box(3)"])}(${this.list(depth - 1)})`,
      () => `(f(${this.list(depth - 1)}))`,
      () => `{${random.pick(FIELDS)} = ${inner()}, ${random.pick(["", "[9] = 1;"])} ${this.list(depth - 1)}}`,
      () => this.place(),
      () => `("abc"):${random.pick(["sub", "byte", "rep"])}(${random.int(-2, 3)})`,
      () => (this.isVararg ? "..." : "a"),
    );
  }

  private place(): string {
    const { random } = this;
    return this.choose(
      () => random.pick(this.variables),
      () => random.pick(this.variables),
      () => `${random.pick(["t", "t", "box(1)"])}.${random.pick(FIELDS)}`,
      () => `t[${random.int(0, 4)}]`,
    );
  }

  private function(depth: number, name = ""): string {
    const isVararg = this.random.chance(0.4);
    return this.scoped(
      () => {
        const parameters = [...this.random.many(0, 2, () => this.declare()), ...(isVararg ? ["..."] : [])];
        return `function ${name}(${parameters})\n${this.statements(depth)}\nreturn ${this.list(2)}\nend`;
      },
      { inLoop: false, isVararg },
    );
  }

  private statements(depth: number): string {
    return this.random.many(1, 4, () => this.statement(depth)).join(";\n");
  }

  private statement(depth: number): string {
    const { random } = this;
    const simple = [
      () => `note(${this.list(2, 1)})`,
      () => `${random.many(1, 2, () => this.place())} = ${this.list(2, 1)}`,
      () => [this.list(2, 1), `local ${random.many(1, 3, () => this.declare())}`].reverse().join(" = "),
      () => `if ${this.any(2)} then ${this.inLoop ? "break" : `return ${this.list(1)}`} end`,
    ];
    if (depth <= 0) return this.choose(...simple);
    const block = (): string => this.scoped(() => this.statements(depth - 1));
    const loop = (write: () => string): string => this.scoped(write, { inLoop: true });
    return this.choose(
      ...simple,
      () =>
        `if ${this.any(2)} then\n${block()}\nelseif ${this.any(1)} and not ${this.any(1)} then\n${block()}\nelse\n${block()}\nend`,
      () =>
        loop(() => `for ${this.declare()} = ${random.pick(["1, 2", "3, 1, -2", "'1', 2, 0.6"])} do\n${block()}\nend`),
      () => {
        const source = random.pick([
          "ipairs({5, 6})",
          "pairs({k = 1})",
          "('a=1,b=2'):gmatch('(%a)=(%d)')",
          "next, {8}",
        ]);
        return loop(() => `for ${this.declare()}, ${this.declare()} in ${source} do\n${block()}\nend`);
      },
      () => loop(() => `do local n = 0 while n < 2 do n = n + 1\n${block()}\nend end`),
      () => loop(() => `do local n = 0 repeat n = n + 1 local done = n > 1\n${block()}\nuntil done end`),
      () => {
        const name = `g${this.nameCount++}`;
        const code = `local ${this.function(depth - 1, name)}`;
        this.functions.push(name);
        return code;
      },
      () => `note(pcall(${this.function(depth - 1)}, ${this.list(1, 1)}))`,
      () =>
        `note(coroutine.wrap(function(...) return coroutine.yield((${this.function(depth - 1)})(...)) end)(${this.list(1)}))`,
    );
  }
}
