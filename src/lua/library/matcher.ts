import { fail, poll, vm } from "../runtime/machine.ts";
import { byteAt, type LuaValue } from "../runtime/values.ts";
import { compilePattern, Kind, type Pattern } from "./pattern.ts";

const NO_MATCH = -1;
const BYTES_PER_FUEL_SHIFT = 3;

/** Backtracks with a stack of its own, so that a search that explodes can be paused like any other loop. */
export class Matcher {
  /** Where the match starts; before a search, where to start looking. */
  start = 0;
  end = 0;
  readonly isAnchored: boolean;
  private readonly length: number;
  private readonly pattern: Pattern;
  /** The start and end of each capture. */
  private readonly bounds: number[] = [];
  /** For each open choice: the item, the position it has reached, and the position where it began. */
  private readonly choices: number[] = [];
  private choicesTop = 0;

  constructor(
    readonly subject: string,
    pattern: string,
    mayBeAnchored: boolean,
  ) {
    this.length = subject.length;
    this.isAnchored = mayBeAnchored && pattern.startsWith("^");
    this.pattern = compilePattern(this.isAnchored ? pattern.slice(1) : pattern);
  }

  /** Whether there is a match from `start` on. Undefined means that the caller must suspend, and then call again. */
  search(): boolean | undefined {
    const { subject } = this;
    const [first] = this.pattern.items;
    const skips = first.kind === Kind.one && !this.isAnchored;
    while (this.start <= this.length) {
      if (--vm.fuel < 0 && poll()) return undefined;
      if (this.choicesTop > 0) this.end = this.retry();
      else {
        let start = this.start;
        if (skips) while (start < this.length && first.set[byteAt(subject, start)] === 0) start++;
        this.start = start;
        this.end = this.advance(0, start);
      }
      if (this.end !== NO_MATCH) {
        this.choicesTop = 0;
        return true;
      }
      if (this.choicesTop > 0) continue;
      if (this.isAnchored) break;
      this.start++;
    }
    return false;
  }

  get captureCount(): number {
    return this.pattern.captures.length;
  }

  /** Without captures, the first is the whole match. */
  capture(number: number): LuaValue {
    if (number >= this.captureCount) {
      return number === 0 ? this.subject.slice(this.start, this.end) : fail("invalid capture index");
    }
    const kind = this.pattern.captures[number];
    if (kind === "unfinished") fail("unfinished capture");
    const start = this.bounds[2 * number];
    return kind === "position" ? start + 1 : this.subject.slice(start, this.bounds[2 * number + 1]);
  }

  captures(): LuaValue[] {
    const values = [this.capture(0)];
    for (let number = 1; number < this.captureCount; number++) values.push(this.capture(number));
    return values;
  }

  private remember(item: number, position: number, origin: number): void {
    const top = this.choicesTop;
    this.choices[top] = item;
    this.choices[top + 1] = position;
    this.choices[top + 2] = origin;
    this.choicesTop = top + 3;
  }

  /** Takes the next way out of the latest choice. */
  private retry(): number {
    this.choicesTop -= 3;
    const item = this.choices[this.choicesTop];
    const position = this.choices[this.choicesTop + 1];
    const origin = this.choices[this.choicesTop + 2];
    if (this.pattern.items[item].kind === Kind.lazy) return this.advance(item, position + 1);
    if (position - 1 > origin) this.remember(item, position - 1, origin);
    return this.advance(item + 1, position - 1);
  }

  /** Matches the items from `firstItem` on, taking the first way out of each choice. Returns where the match ends. */
  private advance(firstItem: number, from: number): number {
    const { subject, bounds } = this;
    const { items } = this.pattern;
    let at = from;
    for (let index = firstItem; at !== NO_MATCH; index++) {
      const item = items[index];
      const { set } = item;
      const origin = at;
      switch (item.kind) {
        case Kind.one:
          at = at < this.length && set[byteAt(subject, at)] === 1 ? at + 1 : NO_MATCH;
          break;
        case Kind.optional:
          if (at < this.length && set[byteAt(subject, at)] === 1) this.remember(index, ++at, origin);
          break;
        case Kind.greedy:
          while (at < this.length && set[byteAt(subject, at)] === 1) at++;
          vm.fuel -= (at - origin) >> BYTES_PER_FUEL_SHIFT;
          if (at > origin) this.remember(index, at, origin);
          break;
        case Kind.lazy:
          if (at < this.length && set[byteAt(subject, at)] === 1) this.remember(index, at, origin);
          break;
        case Kind.captureStart:
          bounds[2 * item.capture] = at;
          bounds[2 * item.capture + 1] = at;
          break;
        case Kind.captureEnd:
          bounds[2 * item.capture + 1] = at;
          break;
        case Kind.balanced:
          at = this.skipBalanced(at, item.text);
          break;
        case Kind.frontier:
          if (set[byteAt(subject, at - 1) || 0] === 1 || set[byteAt(subject, at) || 0] === 0) at = NO_MATCH;
          break;
        case Kind.backReference: {
          const text = this.capture(item.capture);
          at = typeof text === "string" && subject.startsWith(text, at) ? at + text.length : NO_MATCH;
          break;
        }
        case Kind.subjectEnd:
          if (at !== this.length) at = NO_MATCH;
          break;
        case Kind.accept:
          return at;
        default:
          fail(item.text);
      }
    }
    return NO_MATCH;
  }

  private skipBalanced(from: number, [opener, closer]: string): number {
    const { subject } = this;
    if (subject[from] !== opener) return NO_MATCH;
    for (let at = from + 1, depth = 1; at < this.length; at++) {
      if (subject[at] === closer) {
        if (--depth === 0) return at + 1;
      } else if (subject[at] === opener) depth++;
    }
    vm.fuel -= (this.length - from) >> BYTES_PER_FUEL_SHIFT;
    return NO_MATCH;
  }
}
