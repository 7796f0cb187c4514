import type { Bytes } from "../memory/bytes.ts";

const STAR = 0x2a;
const QUESTION_MARK = 0x3f;
const OPEN = 0x5b;
const CLOSE = 0x5d;
const CARET = 0x5e;
const DASH = 0x2d;
const BACKSLASH = 0x5c;
const NO_MATCH = -1;

/**
 * Matches a Redis glob: `*`, `?`, `[a-z]`, `[^a]` and `\` escapes. Only the latest star is ever
 * retried, so the time is at most the product of the two lengths.
 */
export function matchesGlob(pattern: Bytes, text: Bytes): boolean {
  const glob = pattern.block.bytes;
  const input = text.block.bytes;
  const globEnd = pattern.end;
  const inputEnd = text.end;
  let globAt = pattern.start;
  let afterStar = NO_MATCH;
  let retryAt = 0;
  for (let inputAt = text.start; inputAt < inputEnd; ) {
    if (globAt < globEnd && glob[globAt] === STAR) {
      afterStar = globAt + 1;
      if (afterStar === globEnd) return true;
      retryAt = inputAt;
    } else {
      globAt = globAt < globEnd ? matchOne(glob, globAt, globEnd, input[inputAt++]) : NO_MATCH;
      if (globAt !== NO_MATCH) continue;
      if (afterStar === NO_MATCH) return false;
      retryAt++;
    }
    // The star takes at once all that comes before the next byte of the pattern.
    const next = glob[afterStar];
    if (standsForItself(next)) while (retryAt < inputEnd && input[retryAt] !== next) retryAt++;
    globAt = afterStar;
    inputAt = retryAt;
  }
  // As in Redis, stars match an empty end of a text, but only a lone star matches an empty text.
  if (text.length === 0 && pattern.length > 1) return false;
  while (globAt < globEnd && glob[globAt] === STAR) globAt++;
  return globAt === globEnd;
}

/** A pattern for many texts. Most that fail are told by their ends, without a search for what each star takes. */
export class Glob {
  /** How many bytes at the end of the pattern stand for themselves. */
  private tailBytes = 0;

  constructor(private readonly pattern: Bytes) {
    for (let at = 0; at < pattern.length; at++) {
      const symbol = pattern.at(at);
      this.tailBytes = standsForItself(symbol) ? this.tailBytes + 1 : 0;
      if (symbol === OPEN) break;
    }
  }

  matches(text: Bytes): boolean {
    const { pattern, tailBytes } = this;
    if (text.length < tailBytes) return false;
    for (let back = 1; back <= tailBytes; back++) {
      if (text.at(text.length - back) !== pattern.at(pattern.length - back)) return false;
    }
    return matchesGlob(pattern, text);
  }
}

function standsForItself(symbol: number): boolean {
  return symbol !== STAR && symbol !== QUESTION_MARK && symbol !== OPEN && symbol !== BACKSLASH;
}

/** Returns the offset after the element of the pattern at `at`, if it matches `byte`. */
function matchOne(glob: Buffer, at: number, end: number, byte: number): number {
  const symbol = glob[at];
  if (symbol === QUESTION_MARK) return at + 1;
  if (symbol === OPEN) return matchClass(glob, at + 1, end, byte);
  const literalAt = symbol === BACKSLASH && at + 1 < end ? at + 1 : at;
  return glob[literalAt] === byte ? literalAt + 1 : NO_MATCH;
}

function matchClass(glob: Buffer, start: number, end: number, byte: number): number {
  const negated = start < end && glob[start] === CARET;
  let matched = false;
  let at = negated ? start + 1 : start;
  for (; at < end && glob[at] !== CLOSE; at++) {
    if (glob[at] === BACKSLASH && at + 1 < end) {
      if (glob[++at] === byte) matched = true;
    } else if (at + 2 < end && glob[at + 1] === DASH) {
      if (byte >= Math.min(glob[at], glob[at + 2]) && byte <= Math.max(glob[at], glob[at + 2])) matched = true;
      at += 2;
    } else if (glob[at] === byte) matched = true;
  }
  return matched === negated ? NO_MATCH : Math.min(at + 1, end);
}
