// The code of each operation: its common case inline, and a call into the runtime for the rest.
// Each returns the JavaScript for its result, which is good until the next step is written.
import { LuaTable } from "../runtime/table.ts";
import type { LuaValue, Site } from "../runtime/values.ts";
import type { ArithmeticOperator, ComparisonOperator } from "../syntax/tree.ts";
import type { ChunkWriter, FunctionWriter } from "./writer.ts";

export type KnownType = "nil" | "boolean" | "number" | "string" | "table" | "function";

/** JavaScript that has no effects and needs no parentheses, and what is known of its value. */
export interface Operand {
  readonly code: string;
  readonly type?: KnownType;
  /** Whether `code` means the same everywhere in the chunk. */
  readonly isConstant?: boolean;
  /** The value of a constant, unless it is a Lua function. */
  readonly value?: LuaValue;
}

export const NIL: Operand = { code: "undefined", type: "nil", isConstant: true };

const EVENTS = { "+": "__add", "-": "__sub", "*": "__mul", "/": "__div", "%": "__mod", "^": "__pow" };

export function truthOf({ code, type }: Operand): string {
  if (type === undefined) return `(${code}!==undefined&&${code}!==false)`;
  return type === "boolean" ? code : `${type !== "nil"}`;
}

/** Empty when all are known to be numbers. */
function areNumbers(...operands: Operand[]): string {
  const unknown = operands.filter(({ type }) => type !== "number");
  return unknown.map(({ code }) => `typeof ${code}==="number"`).join("&&");
}

export class Operations {
  constructor(
    private readonly chunk: ChunkWriter,
    private readonly out: FunctionWriter,
  ) {}

  /** `fast` when `guard` holds, and otherwise `slow`, which is a call that lacks its last argument, the site. */
  private guarded(guard: string, fast: string, slow: string, site: Site): string {
    if (guard === "") return `(${fast})`;
    this.out.attempt(`${slow},${this.chunk.pooled(site)})`, site, `if(${guard})r=${fast};else `);
    return "r";
  }

  arithmetic(operator: ArithmeticOperator, left: Operand, right: Operand, site: Site): Operand {
    const [a, b] = [left.code, right.code];
    let fast = `${a}${operator}${b}`;
    if (operator === "%")
      fast = `${a}>=0&&${b}>0&&(${a}|0)===${a}&&(${b}|0)===${b}?${a}%${b}:${a}-Math.floor(${a}/${b})*${b}`;
    if (operator === "^") fast = `power(${a},${b})`;
    const guard = areNumbers(left, right);
    const code = this.guarded(guard, fast, `arithmetic("${EVENTS[operator]}",${a},${b}`, site);
    return { code, type: guard === "" ? "number" : undefined };
  }

  negate(operand: Operand, site: Site): Operand {
    const a = operand.code;
    const code = this.guarded(areNumbers(operand), `-${a}`, `arithmetic("__unm",${a},${a}`, site);
    return { code, type: operand.type === "number" ? "number" : undefined };
  }

  length({ code }: Operand, site: Site): Operand {
    const isString = `typeof ${code}==="string"`;
    const fast = `${isString}?${code}.length:${code}.length()`;
    return { code: this.guarded(`${isString}||${code}?.items!==undefined`, fast, `lengthOf(${code}`, site) };
  }

  compare(operator: ComparisonOperator, left: Operand, right: Operand, site: Site): Operand {
    if (operator === ">") return this.compare("<", right, left, site);
    if (operator === ">=") return this.compare("<=", right, left, site);
    if (operator === "~=") return { code: `(!${this.compare("==", left, right, site).code})`, type: "boolean" };
    const [a, b] = [left.code, right.code];
    if (operator !== "==") {
      const slow = `${operator === "<" ? "lessThan" : "lessOrEqual"}(${a},${b}`;
      return { code: this.guarded(areNumbers(left, right), `${a}${operator}${b}`, slow, site), type: "boolean" };
    }
    const mayHaveMetamethod = [left, right].every(({ type }) => type === undefined || type === "table");
    const guard = mayHaveMetamethod ? `typeof ${a}!=="object"||${a}===${b}` : "";
    return { code: this.guarded(guard, `${a}===${b}`, `equals(${a},${b}`, site), type: "boolean" };
  }

  concatenate(operands: Operand[], site: Site): Operand {
    const unknown = operands.filter(({ type }) => type !== "string" && type !== "number");
    const guard = unknown.map(({ code }) => `(typeof ${code}==="string"||typeof ${code}==="number")`).join("&&");
    const texts = operands.map(({ code, type }) =>
      type === "string" ? code : `(typeof ${code}==="string"?${code}:formatNumber(${code}))`,
    );
    const slow = `concatenate([${operands.map(({ code }) => code)}]`;
    const code = this.guarded(guard, `chargeString(${texts.join("+")})`, slow, site);
    return { code, type: guard === "" ? "string" : undefined };
  }

  /** The test that `key` is present where compiled code can reach it, with its value then in `r`, and that place. */
  private probe(object: string, key: Operand, site: string): [test: string, place: string] {
    const k = key.code;
    if (key.isConstant && key.type === "string") {
      const place = `${object}.hashValues[x]`;
      return [`${object}?.hashKeys?.[x=${site}.slot]===${k}&&(r=${place})!==undefined`, place];
    }
    const tests = [`(x=${object}?.items)!==undefined`, areNumbers(key), `${k}>=1&&${k}<=x.length`];
    return [`${tests.filter((test) => test !== "").join("&&")}&&(r=x[${k}-1])!==undefined`, `x[${k}-1]`];
  }

  index(object: Operand, key: Operand, site: Site): Operand {
    const member =
      object.value instanceof LuaTable && key.type === "string" ? object.value.field(key.value) : undefined;
    // Only read-only tables are constants, and the libraries in them stay for good.
    if (typeof member === "function" || (member instanceof LuaTable && member.isReadonly)) {
      return { code: this.chunk.shared(member), isConstant: true, value: member };
    }
    const siteCode = this.chunk.constant(site);
    const [test] = this.probe(object.code, key, siteCode);
    this.out.attempt(`index(${object.code},${key.code},${siteCode})`, site, `if(!(${test}))`);
    return { code: "r" };
  }

  assign(object: Operand, key: Operand, value: Operand, site: Site): void {
    const siteCode = this.chunk.constant(site);
    const [test, place] = this.probe(object.code, key, siteCode);
    const isField = key.isConstant && key.type === "string";
    // Read-only tables have no items, and clearing an item may shorten the array.
    const allowed = isField ? `!${object.code}.isReadonly` : `${value.code}!==undefined`;
    const slow = `${isField ? "assignField" : "assign"}(${object.code},${key.code},${value.code},${siteCode})`;
    this.out.attempt(slow, site, `if(${test}&&${allowed})${place}=${value.code};else `);
  }

  /** The code that makes a call. `rest` is a result whose values follow the others. */
  call(callee: Operand, operands: Operand[], rest: string | undefined, site: Site, calleeOperand = 0): string {
    const values = operands.map(({ code }) => code);
    const siteCode = this.chunk.constant(site);
    const f = callee.code;
    // A callee whose type is known is a Lua function, which has no use for the site.
    const isKnown = callee.type === "function";
    const target =
      isKnown || typeof callee.value === "function"
        ? f
        : `(typeof ${f}==="function"?${f}:callable(${f},${siteCode},${calleeOperand}))`;
    const listed = rest === undefined ? values : [...values, rest];
    site.argumentCount = listed.length;
    if (!isKnown && operands.some(({ isConstant }) => isConstant)) site.constants = operands.map(({ value }) => value);
    this.out.maxArgumentCount = Math.max(this.out.maxArgumentCount, listed.length);
    const direct = `(${isKnown ? "" : `vm.site=${siteCode},`}${target}(${listed}))`;
    if (rest === undefined) return direct;
    // `callAt` changes its site's argument count, so it gets a site of its own.
    const spreadSite = this.chunk.pooled(Object.assign(this.chunk.site(site.line), site));
    return `(Array.isArray(${rest})?callAt(${spreadSite},callable(${f},${spreadSite}),joinValues([${values}],${rest})):${direct})`;
  }
}
