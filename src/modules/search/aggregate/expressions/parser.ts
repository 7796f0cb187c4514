// The expressions of APPLY and FILTER, such as `@price * 1.2 > 100 && startswith(@name, "A")`.
import { ReplyError } from "../../../../protocol/errors.ts";
import { BUILTINS } from "./functions.ts";

export type Expression =
  | { readonly kind: "literal"; readonly value: number | string | null }
  | { readonly kind: "property"; readonly name: string }
  | { readonly kind: "call" | "operator"; readonly name: string; readonly args: readonly Expression[] };

interface Token {
  readonly kind: "number" | "property" | "symbol" | "string" | "sign" | "end";
  readonly text: string;
  readonly offset: number;
  /** What an error quotes: the latest token that is not a sign. */
  readonly near: string;
}

/** Bounds the depth of the tree, and so of the stack that evaluates it. */
const MAX_DEPTH = 1500;
/** A regular expression runs out of stack on a string several times as long. */
const MAX_BYTES = 2 * 1024 * 1024;
const TOO_LARGE = new ReplyError("Expression is too long or nested too deeply");
const NOT = 3;
const COMPARISON = 4;
const POWER = 7;
const PRECEDENCES = new Map<string, number>([
  ["||", 1],
  ["&&", 2],
  ...["==", "!=", "<", "<=", ">", ">="].map((sign) => [sign, COMPARISON] as const),
  ...["+", "-"].map((sign) => [sign, 5] as const),
  ...["*", "/", "%"].map((sign) => [sign, 6] as const),
  ["^", POWER],
]);

const KINDS = ["number", "property", "symbol", "string", "sign"] as const;
/** A group for each kind. As in Redis, a character that starts no token is passed over. */
const TOKEN =
  /(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|inf\b)|@((?:[\w\x80-\xff]|\\[\W_])+)|([a-zA-Z]\w*)|(["'])|([=!<>]=|&&|\|\||[-+*/%^(),<>!])/gs;
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/sy;

const unescaped = (text: string): string => text.replace(/\\([\s!-/:-@[-`{-~])/g, "$1");

function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  let near = "";
  // If nothing closes a quote, nothing closes a later one of its kind, and looking again would take quadratic time.
  const unclosed = new Set<string>();
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match !== null; match = TOKEN.exec(text)) {
    const group = KINDS.findIndex((_, index) => match[index + 1] !== undefined);
    let word = match[group + 1];
    if (KINDS[group] === "string") {
      STRING.lastIndex = match.index;
      if (unclosed.has(word) || !STRING.test(text)) {
        unclosed.add(word);
        continue;
      }
      word = text.slice(match.index, STRING.lastIndex);
      TOKEN.lastIndex = STRING.lastIndex;
    }
    if (KINDS[group] !== "sign") near = word;
    tokens.push({ kind: KINDS[group], text: word, offset: match.index, near });
  }
  tokens.push({ kind: "end", text: "", offset: tokens.at(-1)?.offset ?? 0, near });
  return tokens;
}

class Parser {
  private readonly tokens: Token[];
  private at = 0;

  constructor(text: string) {
    this.tokens = tokensOf(text);
  }

  whole(): Expression {
    const expression = this.expression(0, 0);
    if (this.tokens[this.at].kind !== "end") throw this.unexpected();
    return expression;
  }

  private expression(weakest: number, outerDepth: number): Expression {
    let left = this.operand(outerDepth + 1);
    for (let depth = outerDepth + 1, previous = 0; ; depth++) {
      const { kind, text } = this.tokens[this.at];
      const precedence = kind === "sign" ? PRECEDENCES.get(text) : undefined;
      if (precedence === undefined || precedence < weakest) return left;
      if (precedence === COMPARISON && previous === COMPARISON) throw this.unexpected();
      this.at++;
      const right = this.expression(precedence === POWER ? POWER : precedence + 1, depth);
      left = { kind: "operator", name: text, args: [left, right] };
      previous = precedence;
    }
  }

  private operand(depth: number): Expression {
    if (depth > MAX_DEPTH) throw TOO_LARGE;
    if (this.accept("!")) return { kind: "operator", name: "!", args: [this.expression(NOT, depth + 1)] };
    if (this.accept("(")) return this.closed(this.expression(0, depth + 1));
    const sign = this.tokens[this.at + 1]?.kind !== "number" ? 0 : this.accept("-") ? -1 : +this.accept("+");
    const { kind, text } = this.tokens[this.at];
    if (kind === "sign" || kind === "end") throw this.unexpected();
    this.at++;
    if (kind === "number") return { kind: "literal", value: (sign || 1) * (text === "inf" ? Infinity : Number(text)) };
    if (kind === "string") return { kind: "literal", value: unescaped(text.slice(1, -1)) };
    if (kind === "property") return { kind, name: unescaped(text) };
    if (this.accept("(")) return this.call(text, depth + 1);
    if (text === "NULL") return { kind: "literal", value: null };
    const isInPlace = ["sign", "end"].includes(this.tokens[this.at].kind);
    throw new ReplyError(`${isInPlace ? "" : `${this.unexpected().message}: `}Unknown symbol '${text}'`);
  }

  private call(name: string, depth: number): Expression {
    const args: Expression[] = [];
    if (!this.accept(")")) {
      do args.push(this.expression(0, depth));
      while (this.accept(","));
      this.closed(args);
    }
    const builtin = BUILTINS.get(name.toLowerCase());
    if (builtin === undefined) throw new ReplyError(`Unknown function name '${name}'`);
    const { min, max } = builtin;
    if (args.length >= min && args.length <= max) return { kind: "call", name: name.toLowerCase(), args };
    const expected = min === max ? min : `between ${min} and ${max}`;
    throw new ReplyError(`Function '${name}' expects ${expected} arguments, but got ${args.length}`);
  }

  private closed<Inside>(inside: Inside): Inside {
    if (!this.accept(")")) throw this.unexpected();
    return inside;
  }

  private accept(sign: string): boolean {
    const { kind, text } = this.tokens[this.at];
    if (kind !== "sign" || text !== sign) return false;
    this.at++;
    return true;
  }

  private unexpected(): ReplyError {
    const { offset, near } = this.tokens[this.at];
    return new ReplyError(`Syntax error at offset ${offset} near '${near}'`);
  }
}

/** The parser's own count misses that a chain of operators pushes its first operand down. */
function checkDepth(root: Expression): void {
  const pending: [Expression, number][] = [[root, 1]];
  for (const [expression, depth] of pending) {
    if (depth > MAX_DEPTH) throw TOO_LARGE;
    if (!("args" in expression)) continue;
    // A call takes about twice the stack.
    for (const arg of expression.args) pending.push([arg, depth + (expression.kind === "call" ? 2 : 1)]);
  }
}

export function parseExpression(text: string): Expression {
  if (text.length > MAX_BYTES) throw TOO_LARGE;
  const expression = new Parser(text).whole();
  checkDepth(expression);
  return expression;
}
