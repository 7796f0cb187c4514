// Turns a Lua pattern into a list of items for the Matcher.
import { charge } from "../runtime/budget.ts";
import { untilZeroByte } from "../runtime/values.ts";
import { memoize } from "./memoize.ts";

export const Kind = {
  one: 0,
  optional: 1,
  greedy: 2,
  lazy: 3,
  captureStart: 4,
  captureEnd: 5,
  balanced: 6,
  frontier: 7,
  backReference: 8,
  subjectEnd: 9,
  accept: 10,
  /** Lua reports a fault in a pattern only when matching reaches it. */
  fault: 11,
} as const;

/** A 1 for each byte that belongs. */
type ByteSet = Uint8Array;

export interface Item {
  readonly kind: number;
  readonly set: ByteSet;
  /** The number of a capture. */
  readonly capture: number;
  /** The two brackets of a balanced item, or the message of a fault. */
  readonly text: string;
}

export interface Pattern {
  readonly items: Item[];
  readonly captures: ("text" | "position" | "unfinished")[];
}

const MAX_CAPTURES = 32;
const BYTES_PER_ITEM = 128;
const NO_BYTES: ByteSet = new Uint8Array(0);
const CLASSES: Record<string, RegExp | undefined> = {
  a: /[A-Za-z]/,
  c: /[^ -~\x80-\xff]/,
  d: /\d/,
  l: /[a-z]/,
  p: /[!-/:-@[-`{-~]/,
  s: /[ \t-\r]/,
  u: /[A-Z]/,
  w: /[A-Za-z\d]/,
  x: /[A-Fa-f\d]/,
  z: /\0/,
};

function setOf(belongs: (character: string) => boolean): ByteSet {
  return Uint8Array.from({ length: 256 }, (_, code) => Number(belongs(String.fromCharCode(code))));
}

/** The set for one character, a dot, or a percent sign and a character. */
const simpleSet = memoize((source) => {
  if (source === ".") return setOf(() => true);
  const last = source.at(-1) as string;
  const members = source.length === 2 ? CLASSES[last.toLowerCase()] : undefined;
  return setOf((character) => (members === undefined ? character === last : members.test(character) === last > "Z"));
});

/** The set for what stands between brackets. */
function bracketSet(body: string): ByteSet {
  const set = new Uint8Array(256);
  const isNegated = body.startsWith("^");
  for (let at = Number(isNegated); at < body.length; at++) {
    if (body[at] === "%") {
      simpleSet(`%${body[++at] ?? "]"}`).forEach((member, code) => {
        set[code] |= member;
      });
    } else if (body[at + 1] === "-" && at + 2 < body.length) {
      set.fill(1, body.charCodeAt(at), body.charCodeAt(at + 2) + 1);
      at += 2;
    } else set[body.charCodeAt(at)] = 1;
  }
  return isNegated ? set.map((member) => 1 - member) : set;
}

class PatternFault {
  constructor(readonly message: string) {}
}

class PatternCompiler implements Pattern {
  readonly items: Item[] = [];
  readonly captures: Pattern["captures"] = [];
  private at = 0;

  constructor(private readonly source: string) {
    charge(source.length * BYTES_PER_ITEM);
    try {
      while (this.at < source.length) this.readItem();
      this.add(Kind.accept);
    } catch (fault) {
      if (!(fault instanceof PatternFault)) throw fault;
      this.add(Kind.fault, { text: fault.message });
    }
  }

  private add(kind: number, { set = NO_BYTES, capture = 0, text = "" }: Partial<Item> = {}): void {
    this.items.push({ kind, set, capture, text });
  }

  private accept(text: string): boolean {
    const isThere = this.source.startsWith(text, this.at);
    if (isThere) this.at += text.length;
    return isThere;
  }

  private readItem(): void {
    const { source, captures } = this;
    if (this.accept("(")) {
      if (captures.length >= MAX_CAPTURES) throw new PatternFault("too many captures");
      this.add(Kind.captureStart, { capture: captures.length });
      captures.push(this.accept(")") ? "position" : "unfinished");
    } else if (this.accept(")")) {
      const capture = captures.lastIndexOf("unfinished");
      if (capture < 0) throw new PatternFault("invalid pattern capture");
      captures[capture] = "text";
      this.add(Kind.captureEnd, { capture });
    } else if (this.at === source.length - 1 && this.accept("$")) this.add(Kind.subjectEnd);
    else if (this.accept("%b")) {
      this.at += 2;
      if (this.at > source.length) throw new PatternFault("unbalanced pattern");
      this.add(Kind.balanced, { text: source.slice(this.at - 2, this.at) });
    } else if (this.accept("%f")) {
      if (source[this.at] !== "[") throw new PatternFault("missing '[' after '%f' in pattern");
      this.add(Kind.frontier, { set: this.readSet() });
    } else if (/^%\d/.test(source.slice(this.at, this.at + 2))) {
      const capture = Number(source[this.at + 1]) - 1;
      if ((captures[capture] ?? "unfinished") === "unfinished") throw new PatternFault("invalid capture index");
      this.at += 2;
      this.add(Kind.backReference, { capture });
    } else this.readRepetition(this.readSet());
  }

  private readRepetition(set: ByteSet): void {
    if (this.accept("+")) {
      this.add(Kind.one, { set });
      this.add(Kind.greedy, { set });
    } else if (this.accept("*")) this.add(Kind.greedy, { set });
    else if (this.accept("-")) this.add(Kind.lazy, { set });
    else this.add(this.accept("?") ? Kind.optional : Kind.one, { set });
  }

  private readSet(): ByteSet {
    const { source } = this;
    const start = this.at;
    if (!this.accept("[")) {
      this.at += source[start] === "%" ? 2 : 1;
      if (this.at > source.length) throw new PatternFault("malformed pattern (ends with '%')");
      return simpleSet(source.slice(start, this.at));
    }
    this.accept("^");
    do {
      if (this.at >= source.length) throw new PatternFault("malformed pattern (missing ']')");
      this.at += source[this.at] === "%" ? 2 : 1;
    } while (!this.accept("]"));
    return bracketSet(source.slice(start + 1, this.at - 1));
  }
}

export const compilePattern = memoize((source): Pattern => new PatternCompiler(untilZeroByte(source)));
