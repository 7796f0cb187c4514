/*
 * What the dialects share. Each operator has a rank, and so has each token that can begin an operand. An operand takes
 * in what follows it for as long as that outranks the operator before it. The ranks are Redis's, oddities included: in
 * dialect 2, `-a b` is `(-a) b` but `-a b*` is `-(a b*)`.
 *
 * A part that holds only stop words is undefined, and drops out.
 */
import { parseDoubleText } from "../../../memory/doubles.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Field } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { lowerCase, normalized, unescaped } from "../text/letters.ts";
import { applyAttribute } from "./attributes.ts";
import { Lexer, type Token, type TokenKind } from "./lexer.ts";
import { type AffixNode, type AndNode, type OrNode, type QueryNode, sharedFields, visitNodes } from "./tree.ts";

export type Part = QueryNode | undefined;
export type Ranks = Partial<Record<TokenKind | "and", number>>;

export interface ParsingContext {
  readonly schema: Schema;
  readonly stopWords: ReadonlySet<string>;
  readonly parameters: ReadonlyMap<string, string>;
}

const MAX_DEPTH = 253;
const TOO_DEEP = new ReplyError("Parser stack overflow. Try moving nested parentheses more to the left");

/** Gives each word the rank of its place, from 1 up. Words that a comma joins share one. */
export function ranksOf(order: string): Ranks {
  const groups = order.split(" ").map((group) => group.replace("_", " ").split(","));
  return Object.fromEntries(groups.flatMap((kinds, rank) => kinds.map((kind) => [kind, rank + 1])));
}

export abstract class Parser {
  protected at = 0;
  protected readonly tokens: Token[];
  private depth = 0;

  constructor(
    query: string,
    protected readonly context: ParsingContext,
    isOld: boolean,
    private readonly ranks: Ranks,
  ) {
    this.tokens = new Lexer(query, isOld, (word) => this.isStopWord(word)).readAll();
  }

  parse(): QueryNode {
    const root = this.next.kind === "end" ? undefined : this.query();
    this.expect("end");
    return root ?? { kind: "none" };
  }

  protected abstract query(): Part;
  protected abstract operand(): Part;
  protected abstract beginsOperand(kind: TokenKind): boolean;
  protected abstract attributeValue(): string;
  /** Whether a group on the right of an operator takes in the part on the left. */
  protected abstract readonly joinsRight: boolean;

  protected get next(): Token {
    return this.tokens[this.at];
  }

  protected peek(ahead: number): Token {
    return this.tokens[Math.min(this.at + ahead, this.tokens.length - 1)];
  }

  protected accept(kind: TokenKind): boolean {
    if (this.next.kind !== kind) return false;
    this.at++;
    return true;
  }

  protected expect(...kinds: TokenKind[]): Token {
    if (!kinds.includes(this.next.kind)) throw this.fault();
    return this.tokens[this.at++];
  }

  protected tooDeep(): ReplyError {
    return TOO_DEEP;
  }

  protected fault(message = "Syntax error", { offset, text } = this.next): ReplyError {
    return new ReplyError(`${message} at offset ${offset} near ${text}`);
  }

  protected isStopWord(word: string): boolean {
    return this.context.stopWords.has(lowerCase(word));
  }

  protected parameter(name: string): string {
    const value = this.context.parameters.get(name);
    if (value === undefined) throw new ReplyError(`No such parameter \`${name}\``);
    return value;
  }

  protected textOf(token: Token): string {
    return token.isParameter ? this.parameter(token.text) : token.text;
  }

  /** A number, after any minus signs. */
  protected number(): number {
    let sign = 1;
    while (this.accept("-")) sign = -sign;
    const { text } = this.expect("number", "size");
    const value = parseDoubleText(text);
    return sign * (Number.isNaN(value) ? Number(text) : value);
  }

  /** What follows an operator. Without one, all up to a closing bracket or the end. */
  protected expression(operator?: keyof Ranks): Part {
    if (++this.depth > MAX_DEPTH) throw this.tooDeep();
    const rank = operator === undefined ? 0 : (this.ranks[operator] ?? 0);
    let left = this.operand();
    for (let { kind } = this.next; (this.ranks[kind] ?? 0) > rank; { kind } = this.next) {
      if (this.accept("|")) left = this.join("or", left, this.expression("|"));
      else if (this.beginsOperand(kind)) left = this.join("and", left, this.expression("and"));
      else if (kind !== "=>" || (this.depth === 1 && this.peek(1).kind === "[")) break;
      else this.attributes(left);
    }
    this.depth--;
    return left;
  }

  protected attributes(node: Part): void {
    this.expect("=>");
    this.expect("{");
    while (!this.accept("}")) {
      if (this.accept(";")) continue;
      const name = this.expect("parameter").text;
      this.expect(":");
      const value = this.attributeValue();
      if (this.next.kind !== "}") this.expect(";");
      if (node !== undefined) applyAttribute(node, name, value);
    }
  }

  /** The operands that are alike in all dialects. */
  protected commonOperand(): Part {
    const token = this.expect("(", "-", "~", "prefix", "suffix", "infix");
    if (token.kind !== "(" && token.kind !== "-" && token.kind !== "~") return this.affix(token);
    const child = this.expression(token.kind === "(" ? undefined : token.kind);
    if (token.kind === "(") this.expect(")");
    if (token.kind === "(" || child === undefined) return child;
    if (token.kind === "~") return { kind: "optional", children: [child] };
    return child.kind === "not" ? child.children[0] : { kind: "not", children: [child] };
  }

  protected affix(token: Token): AffixNode {
    const text = token.isParameter ? this.textOf(token) : unescaped(token.text);
    return { kind: "affix", text, isOpenAtStart: token.kind !== "prefix", isOpenAtEnd: token.kind !== "suffix" };
  }

  protected fuzzy(word: () => string): QueryNode {
    let distance = 0;
    while (distance < 3 && this.accept("%")) distance++;
    const text = normalized(word());
    for (let closed = 0; closed < distance; closed++) this.expect("%");
    return { kind: "fuzzy", text, distance };
  }

  protected restrict(part: Part, fields: readonly Field[]): Part {
    if (part === undefined) return undefined;
    visitNodes(part, (node) => {
      node.fields = sharedFields(node.fields, fields);
    });
    return part;
  }

  private join(kind: "and" | "or", left: Part, right: Part): Part {
    if (left === undefined || right === undefined) return left ?? right;
    const isOpen = (node: QueryNode): node is AndNode | OrNode =>
      node.kind === kind &&
      node.fields === undefined &&
      !(node as AndNode).isExact &&
      node.slop === undefined &&
      !node.isInOrder;
    if (isOpen(left)) left.children.push(right);
    else if (this.joinsRight && isOpen(right)) return this.join(kind, right, left);
    else return { kind, children: [left, right] };
    return left;
  }
}
