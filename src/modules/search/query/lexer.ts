/** A mark stands for itself. A "size" is a number of digits alone. */
export type TokenKind =
  | "term"
  | "stop word"
  | "number"
  | "size"
  | "exact"
  | "prefix"
  | "suffix"
  | "infix"
  | "wildcard"
  | "field"
  | "parameter"
  | "comparison"
  | "=>"
  | (typeof MARKS)[number]
  | "end";

export interface Token {
  readonly kind: TokenKind;
  /** Without its quotes, stars or leading sign. For a mark it is the word before, which errors then name. */
  readonly text: string;
  readonly offset: number;
  /** Whether `text` names a parameter, in a token that may also be literal. */
  readonly isParameter: boolean;
}

const MARKS = ['"', "|", "(", ")", "{", "}", ":", ";", "-", "~", "*", "%", "[", "]"] as const;
const MARK_SET: ReadonlySet<string> = new Set(MARKS);

const NUMBER = /[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/y;
const INFINITY = /[+-]?inf(?![\w\x80-\xff])/iy;
const OLD_NUMBER = /-?\d+(?:\.\d+)?(?:[eE]-?\d+)?/y;
const OLD_INFINITY = /[+-]?inf(?![\w\x80-\xff])/y;
const COMPARISON = /\s*(!=|==|>=|<=|>|<)\s*(?=[+-]?(?:\.?\d|inf|\$[\w\x80-\xff]))/iy;
const MAY_BEGIN_NUMBER = /[-+.\diI]/;
const ESCAPABLE = /[!-/:-@[-`{-~ \t-\r]/;

const IS_LETTER = Uint8Array.from({ length: 256 }, (_, code) =>
  Number(/[\w\x80-\xff]/.test(String.fromCharCode(code))),
);

/** Cuts a query into tokens, each the longest that fits. Other punctuation only separates them. */
export class Lexer {
  private readonly tokens: Token[] = [];
  private at = 0;

  /** `stopWords` is given in dialect 1, which has fewer kinds of token. */
  constructor(
    private readonly query: string,
    private readonly isOld: boolean,
    private readonly isStopWord: (word: string) => boolean,
  ) {}

  /** The last token is the end, which has the place and text of the one before it. */
  readAll(): Token[] {
    while (this.at < this.query.length) this.readToken();
    const last = this.tokens.at(-1);
    this.tokens.push({ kind: "end", text: last?.text ?? "", offset: last?.offset ?? 0, isParameter: false });
    return this.tokens;
  }

  private readToken(): void {
    const { query, at } = this;
    const first = query[at];
    if (first === " ") this.at++;
    else if (first === "=" && query[at + 1] === ">") this.emit("=>", query.slice(at + 1, at + 3), at + 2);
    else if (first === "@" ? this.readField() : this.readWildcard() || this.readWord()) return;
    else if (MARK_SET.has(first)) this.emit(first as TokenKind, this.tokens.at(-1)?.text ?? "", at + 1);
    else this.at++;
  }

  private emit(kind: TokenKind, text: string, end: number, isParameter = false, offset = this.at): true {
    this.tokens.push({ kind, text, offset, isParameter });
    this.at = end;
    return true;
  }

  private readField(): boolean {
    const { query, at } = this;
    const end = this.termEnd(at + 1);
    if (end === at + 1) return false;
    this.emit("field", query.slice(at + 1, end), end);
    COMPARISON.lastIndex = end;
    const comparison = this.isOld ? null : COMPARISON.exec(query);
    return comparison === null || this.emit("comparison", comparison[1], COMPARISON.lastIndex, false, at);
  }

  private readWildcard(): boolean {
    const { query, at } = this;
    const quote = query[at + 1];
    if (this.isOld || query[at] !== "w" || (quote !== "'" && quote !== '"')) return false;
    let end = at + 2;
    while (end < query.length && query[end] !== quote) end += query[end] === "\\" ? 2 : 1;
    if (end >= query.length || end === at + 2) return false;
    const isParameter = query[at + 2] === "$";
    return this.emit("wildcard", query.slice(at + (isParameter ? 3 : 2), end), end + 1, isParameter, at + 2);
  }

  /** A term, a number, a parameter or a quotation, with a star on either side or both. */
  private readWord(): boolean {
    const { query, at, isOld } = this;
    const isOpenAtStart = query[at] === "*";
    const start = isOpenAtStart ? at + 1 : at;
    const first = query[start];
    const isQuoted = !isOld && (first === '"' || first === "'");
    if (isQuoted && query[start + 1] === first) return !isOpenAtStart && this.emit("term", "", start + 2);
    const isParameter = first === "$" && !(isOld && isOpenAtStart);
    const textStart = isQuoted || isParameter ? start + 1 : start;
    const numberEnd = textStart === start ? this.numberEnd(start) : textStart;
    const textEnd = isQuoted ? this.closingQuote(start) : Math.max(this.termEnd(textStart), numberEnd);
    if (textEnd === textStart) return false;

    const text = query.slice(textStart, textEnd);
    const end = isQuoted ? textEnd + 1 : textEnd;
    if (query[end] === "*" && !(isOld && isParameter)) {
      return this.emit(isOpenAtStart ? "infix" : "prefix", text, end + 1, isParameter);
    }
    if (isOpenAtStart) return this.emit("suffix", text, end, isParameter);
    if (isQuoted || isParameter) return this.emit(isQuoted ? "exact" : "parameter", text, end, isParameter);
    if (numberEnd === textEnd) return this.emit(!isOld && /^\d+$/.test(text) ? "size" : "number", text, end);
    return this.emit(isOld && this.isStopWord(text) ? "stop word" : "term", text, end);
  }

  private termEnd(start: number): number {
    const { query } = this;
    for (let at = start; ; ) {
      if (at < query.length && IS_LETTER[query.charCodeAt(at)] === 1) at++;
      else if (query[at] === "\\" && ESCAPABLE.test(query[at + 1] ?? "")) at += 2;
      else return at;
    }
  }

  private numberEnd(start: number): number {
    if (!MAY_BEGIN_NUMBER.test(this.query[start] ?? "")) return start;
    for (const pattern of this.isOld ? [OLD_NUMBER, OLD_INFINITY] : [NUMBER, INFINITY]) {
      pattern.lastIndex = start;
      if (pattern.test(this.query)) return pattern.lastIndex;
    }
    return start;
  }

  /** An escaped quote closes only if no other follows. Without any, the result is the start of the text. */
  private closingQuote(opening: number): number {
    const { query } = this;
    let closing = opening + 1;
    for (let at = query.indexOf(query[opening], closing); at >= 0; at = query.indexOf(query[opening], at + 1)) {
      closing = at;
      if (query[at - 1] !== "\\") break;
    }
    return closing;
  }
}
