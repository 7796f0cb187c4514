import { parseDoubleText } from "../../../memory/doubles.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Field, FieldType } from "../schema/field.ts";
import { normalized, unescaped } from "../text/letters.ts";
import { defaultDistanceName } from "./attributes.ts";
import type { Token, TokenKind } from "./lexer.ts";
import { Parser, type ParsingContext, type Part, ranksOf } from "./parser.ts";
import { checkCircle, type NumericRange, type QueryNode, RELATIONS, type VectorNode } from "./tree.ts";

const RANKS = ranksOf('| field exact term " ( ~,- and => : number size prefix,suffix,infix % parameter wildcard');
const WORD_KINDS: TokenKind[] = ["term", "exact", "number", "size", "parameter"];
/** A word of a quotation ends at a separator that is not escaped. A dollar sign is none here. */
const QUOTED_WORD = /(?:\\.|[^ \t,./(){}[\]:;~!@#%^&*\-=+|'`"<>?])+/gs;

interface Bound {
  readonly value: number;
  readonly isIncluded: boolean;
}

/** Dialects 2 to 4, which differ only in their results. */
export class Dialect2Parser extends Parser {
  protected readonly joinsRight = true;
  /** Inside `@field:`, where no other field may be named. */
  private isInField = false;

  constructor(query: string, context: ParsingContext) {
    super(query, context, false, RANKS);
  }

  protected query(): Part {
    const isAll = this.acceptStar();
    const filter = isAll ? undefined : this.expression();
    if (!this.accept("=>")) return isAll ? { kind: "all" } : filter;
    const node = this.nearest();
    if (filter !== undefined) node.children.push(filter);
    if (this.next.kind === "=>") this.attributes(node);
    return node;
  }

  protected beginsOperand(kind: TokenKind): boolean {
    return kind !== "=>" && kind !== ":";
  }

  protected attributeValue(): string {
    return this.textOf(this.word());
  }

  protected operand(): Part {
    const token = this.next;
    switch (token.kind) {
      case "field":
        if (this.isInField) throw this.fault();
        return this.fieldClause();
      case "term":
        this.at++;
        if (!this.isInField && token.text.length === 9 && token.text.toLowerCase() === "ismissing")
          return this.missing();
        return this.isStopWord(token.text) ? undefined : { kind: "term", text: normalized(token.text) };
      case "number":
      case "size":
      case "parameter": {
        const text = this.textOf(this.word());
        const isVerbatim = !token.isParameter || !Number.isNaN(parseDoubleText(text));
        return { kind: "term", text: token.isParameter ? normalized(text) : text, isVerbatim };
      }
      case "exact":
        return this.quotation(this.word().text);
      case "wildcard":
        return { kind: "wildcard", text: this.textOf(this.expect("wildcard")) };
      case "%":
        return this.fuzzy(() => this.textOf(this.word()));
      case '"':
        this.at++;
        throw this.fault();
      default:
        return this.commonOperand();
    }
  }

  /** A star, in any number of brackets. */
  private acceptStar(): boolean {
    let brackets = 0;
    while (this.peek(brackets).kind === "(") brackets++;
    if (this.peek(brackets).kind !== "*") return false;
    this.at += brackets + 1;
    for (; brackets > 0; brackets--) this.expect(")");
    return true;
  }

  private word(): Token {
    return this.expect(...WORD_KINDS);
  }

  /** Stop words take no place in the index, so a phrase goes on past them. */
  private quotation(text: string): QueryNode {
    const words = (text.match(QUOTED_WORD) ?? []).map(normalized);
    const kept = words.filter((word) => !this.context.stopWords.has(word));
    const children = (kept.length > 0 ? kept : words).map((word): QueryNode => ({ kind: "term", text: word }));
    return { kind: "and", children, isExact: true, isVerbatim: true };
  }

  private field(token: Token, type?: FieldType["name"]): Field {
    const named = { ...token, text: unescaped(token.text) };
    const field = this.context.schema.field(named.text);
    if (field === undefined) throw this.fault("Unknown field", named);
    if (type !== undefined && field.type.name !== type) throw this.fault(`Expected a ${type} field`, named);
    return field;
  }

  private missing(): QueryNode {
    this.expect("(");
    const token = this.expect("field");
    const field = this.field(token);
    this.expect(")");
    if (field.indexesMissing) return { kind: "missing", field };
    throw this.fault("'ismissing' requires defining the field with 'INDEXMISSING'", token);
  }

  private fieldClause(): Part {
    const tokens = [this.expect("field")];
    this.field(tokens[0]);
    if (this.next.kind === "comparison") return this.comparison(tokens[0]);
    while (this.accept("|")) tokens.push(this.expect("term", "exact", "number", "size"));
    this.expect(":");
    if (tokens.length === 1 && this.accept("{")) return this.tags(tokens[0]);
    if (tokens.length === 1 && this.accept("[")) return this.bracketed(tokens[0]);
    this.isInField = true;
    const part = this.expression(":");
    this.isInField = false;
    const fields = tokens.map((token) => this.field(token, "TEXT")).filter((field) => field.isIndexed);
    return this.restrict(part, fields);
  }

  private comparison(token: Token): QueryNode {
    const operator = this.expect("comparison").text;
    const value = this.numberOrParameter();
    const range: NumericRange = {
      min: operator[0] === "<" ? -Infinity : value,
      max: operator[0] === ">" ? Infinity : value,
      includesMin: operator !== ">",
      includesMax: operator !== "<",
    };
    const node: QueryNode = { kind: "numeric", field: this.field(token, "NUMERIC"), range };
    return operator === "!=" ? { kind: "not", children: [node] } : node;
  }

  private tags(token: Token): QueryNode {
    const children = [this.tag()];
    while (this.accept("|")) children.push(this.tag());
    this.expect("}");
    return { kind: "tag", field: this.field(token, "TAG"), children };
  }

  private tag(): QueryNode {
    const { kind } = this.next;
    if (kind === "prefix" || kind === "suffix" || kind === "infix") return this.affix(this.expect(kind));
    if (kind === "wildcard") return { kind, text: this.textOf(this.expect(kind)) };
    const children: QueryNode[] = [];
    do children.push({ kind: "term", isQuoted: this.next.kind === "exact", text: this.textOf(this.word()) });
    while (WORD_KINDS.includes(this.next.kind));
    return children.length === 1 ? children[0] : { kind: "and", children };
  }

  private bracketed(token: Token): QueryNode {
    if (this.next.kind === "term" || this.next.kind === "exact") {
      return this.peek(1).kind === "parameter" && this.peek(2).kind === "]"
        ? this.shape(token)
        : this.vectorRange(token);
    }
    const start = this.at;
    const isOpen = [this.skipBound(), this.next.kind !== "]" && this.skipBound()].includes(true);
    const isRange = isOpen || this.next.kind === "]";
    this.at = start;
    return isRange ? this.range(token) : this.circle(token);
  }

  /** Tells whether the bound is left out of its range. */
  private skipBound(): boolean {
    const isOpen = this.accept("(");
    while (this.accept("-"));
    this.expect("number", "size", "parameter");
    return isOpen;
  }

  private range(token: Token): QueryNode {
    const isSingle = this.next.kind !== "(" && this.peek(this.next.kind === "-" ? 2 : 1).kind === "]";
    const min = isSingle ? { value: this.numberOrParameter(), isIncluded: true } : this.bound("lower");
    const max = isSingle ? min : this.bound("upper");
    this.expect("]");
    const range = { min: min.value, max: max.value, includesMin: min.isIncluded, includesMax: max.isIncluded };
    return { kind: "numeric", field: this.field(token, "NUMERIC"), range };
  }

  private bound(side: "lower" | "upper"): Bound {
    const isIncluded = !this.accept("(");
    const sign = this.acceptSignedParameter();
    if (sign === 0) return { value: this.number(), isIncluded };
    const given = this.textOf(this.word());
    const text = given.replace(/^\(/, "");
    const value = sign * parseDoubleText(text);
    if (Number.isNaN(value) || value === (side === "lower" ? Infinity : -Infinity)) {
      throw new ReplyError(`Bad ${side} range: ${text}`);
    }
    return { value, isIncluded: isIncluded && text === given };
  }

  /** If a parameter is next, takes any minus before it and returns its sign. Otherwise 0. */
  private acceptSignedParameter(): number {
    if (this.next.kind === "parameter") return 1;
    return this.peek(1).kind === "parameter" && this.accept("-") ? -1 : 0;
  }

  private numberOrParameter(): number {
    const sign = this.acceptSignedParameter();
    return sign === 0 ? this.number() : sign * this.numericParameter(this.word(), parseDoubleText);
  }

  private numericParameter(token: Token, parse: (text: string) => number): number {
    const text = this.textOf(token);
    const value = parse(text);
    if (Number.isNaN(value)) throw new ReplyError(`Invalid numeric value (${text}) for parameter \`${token.text}\``);
    return value;
  }

  private circle(token: Token): QueryNode {
    const [longitude, latitude, radius] = [
      this.numberOrParameter(),
      this.numberOrParameter(),
      this.numberOrParameter(),
    ];
    const unit = this.textOf(this.word()).toLowerCase();
    this.expect("]");
    return { kind: "geo", field: this.field(token, "GEO"), circle: checkCircle({ longitude, latitude, radius, unit }) };
  }

  private shape(token: Token): QueryNode {
    const [name, parameter] = [this.word().text.toUpperCase(), this.word()];
    this.expect("]");
    const relation = RELATIONS.find((each) => each === name);
    if (relation === undefined) throw this.fault("Syntax error: Expecting a geoshape predicate", parameter);
    return { kind: "shape", field: this.field(token, "GEOSHAPE"), relation, text: this.textOf(parameter) };
  }

  private vectorRange(token: Token): QueryNode {
    const name = this.word();
    const radius = this.numberOrParameter();
    const vector = this.expect("parameter");
    if (name.text.toUpperCase() !== "VECTOR_RANGE") {
      throw this.fault("Syntax error: expecting vector similarity range command", name);
    }
    this.expect("]");
    return this.vectorNode(this.field(token, "VECTOR"), "RANGE", radius, vector);
  }

  private nearest(): VectorNode {
    this.expect("[");
    const name = this.expect("term");
    const count = this.expect("size", "parameter");
    const [token, vector] = [this.expect("field"), this.expect("parameter")];
    const field = this.field(token, "VECTOR");
    if (name.text.toUpperCase() !== "KNN") throw this.fault("Syntax error: Expecting Vector Similarity command", name);
    // Redis names a missing vector before a bad count.
    this.textOf(vector);
    const limit = this.numericParameter(count, (text) => (/^\+?\d+$/.test(text) ? Number(text) : Number.NaN));
    const node = this.vectorNode(field, "KNN", limit, vector);
    node.distanceName = defaultDistanceName(field);
    while (this.next.kind === "term") {
      const [option, value] = [this.word().text, this.textOf(this.word())];
      if (option.toUpperCase() !== "AS") node.options.push([option, value]);
      else {
        node.distanceName = value;
        break;
      }
    }
    this.expect("]");
    return node;
  }

  private vectorNode(field: Field, search: VectorNode["search"], limit: number, token: Token): VectorNode {
    const [vector, parameter] = [this.textOf(token), token.text];
    return {
      kind: "vector",
      field,
      search,
      limit,
      vector,
      parameter,
      options: [],
      distanceName: undefined,
      children: [],
    };
  }
}
