import type { ReplyError } from "../../../protocol/errors.ts";
import type { Field } from "../schema/field.ts";
import { normalized, unescaped } from "../text/letters.ts";
import type { Token, TokenKind } from "./lexer.ts";
import { Parser, type ParsingContext, type Part, ranksOf } from "./parser.ts";
import { checkCircle, type QueryNode } from "./tree.ts";

const RANKS = ranksOf('~ " - number stop_word term prefix,suffix,infix % ( field and | =>');

const termOf = ({ text }: Token): QueryNode => ({ kind: "term", text: normalized(text) });

/** The first dialect. A field that the schema lacks is no error here: text in it is not found, and a filter drops out. */
export class Dialect1Parser extends Parser {
  protected readonly joinsRight = false;

  constructor(query: string, context: ParsingContext) {
    super(query, context, true, RANKS);
  }

  protected query(): Part {
    return this.accept("*") ? { kind: "all" } : this.expression();
  }

  protected override tooDeep(): ReplyError {
    return this.fault();
  }

  protected beginsOperand(kind: TokenKind): boolean {
    return kind !== "=>";
  }

  protected attributeValue(): string {
    return this.word().text;
  }

  protected operand(): Part {
    switch (this.next.kind) {
      case "stop word":
        this.at++;
        return undefined;
      case "term":
      case "number":
        return this.group(this.words(false).map(termOf));
      case '"':
        return this.quotation();
      case "%":
        return this.fuzzy(() => this.expect("term", "number", "stop word").text);
      case "field":
        return this.fieldClause();
      default:
        return this.commonOperand();
    }
  }

  private word(): Token {
    return this.expect("term", "number");
  }

  /** Words in a row. Inside quotes or braces, numbers and stop words go on after the second too. */
  private words(isEnclosed: boolean): Token[] {
    const words = [this.word()];
    for (let { kind } = this.next; ; { kind } = this.next) {
      if (kind === "term" || (kind === "number" && (isEnclosed || words.length === 1))) words.push(this.word());
      else if (kind === "stop word" && isEnclosed && words.length > 1) this.at++;
      else return words;
    }
  }

  private group(children: QueryNode[]): QueryNode {
    return children.length === 1 ? children[0] : { kind: "and", children };
  }

  private quotation(): QueryNode {
    this.expect('"');
    const node = this.group(this.words(true).map(termOf));
    this.expect('"');
    node.isVerbatim = true;
    if (node.kind === "and") node.isExact = true;
    return node;
  }

  private fieldClause(): Part {
    const names = [unescaped(this.expect("field").text)];
    while (this.accept("|")) names.push(this.word().text);
    this.expect(":");
    const fields = names.map((name) => this.context.schema.field(name));
    if (names.length === 1 && this.accept("{")) return this.tags(fields[0]);
    if (names.length === 1 && this.accept("[")) return this.range(fields[0]);
    const textFields = fields.filter((field): field is Field => field !== undefined && field.textId >= 0);
    return this.restrict(this.expression("field"), textFields);
  }

  private tags(field: Field | undefined): Part {
    const children = [this.tag()];
    for (;;) {
      if (this.accept("|")) children.push(this.tag());
      else if (!this.accept("}")) return field && { kind: "tag", field, children };
    }
  }

  private tag(): QueryNode {
    const { kind } = this.next;
    if (kind === "prefix" || kind === "suffix" || kind === "infix") return this.affix(this.expect(kind));
    const words = kind === "stop word" ? [this.expect(kind)] : this.words(true);
    return this.group(words.map(({ text }) => ({ kind: "term", text })));
  }

  private range(field: Field | undefined): Part {
    const [min, max] = [this.bound(), this.bound()];
    if (this.accept("]")) {
      const range = { min: min.value, max: max.value, includesMin: min.isIncluded, includesMax: max.isIncluded };
      return field && { kind: "numeric", field, range };
    }
    const radius = this.bound().value;
    const unit = this.expect("term").text.toLowerCase();
    this.expect("]");
    const circle = checkCircle({ longitude: min.value, latitude: max.value, radius, unit });
    return field && { kind: "geo", field, circle };
  }

  private bound(): { value: number; isIncluded: boolean } {
    let isIncluded = true;
    let sign = 1;
    for (;;) {
      if (this.accept("(")) isIncluded = false;
      else if (this.accept("-")) sign = -sign;
      else return { value: sign * this.number(), isIncluded };
    }
  }
}
