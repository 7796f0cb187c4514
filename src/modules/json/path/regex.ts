import { RE2JS, RE2JSException } from "re2js";
import type { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { RegexCache } from "../../../structures/regex-cache.ts";
import type { Meter } from "../value/equality.ts";

const MAX_PATTERN_BYTES = 8192;
/** An instruction takes about 400 bytes of V8's heap, and a few bytes of pattern can ask for thousands. */
const MAX_EXPANDED_TOKENS = 40_000;
const TOO_LONG = new ReplyError(`ERR a regular expression cannot be longer than ${MAX_PATTERN_BYTES} bytes`);
const TOO_REPETITIVE = new ReplyError("ERR the regular expression has too many repetitions");
const COMPILE_STEPS = 5000;
const STEPS_PER_INSTRUCTION = 50;
/** Matching may try each instruction at each byte. This many such tries count as a step. */
const TRIES_PER_STEP = 4;

/** Redis's classes cover all of Unicode, where RE2's cover ASCII. */
const WORD = "\\p{L}\\p{M}\\p{Nd}\\p{Pc}";
const SPACE = "\\t-\\r\\x{85}\\p{Z}";
const CLASSES: Record<string, string> = { d: "\\p{Nd}", D: "\\P{Nd}", w: WORD, s: SPACE };
const COMPLEMENTS: Record<string, string> = { W: WORD, S: SPACE };

/** A count of repetitions, what a repetition looks past to find its operand, or anything else that is one unit. */
const TOKEN =
  /\{(\d+),?(\d*)\}|([*+?]|\(\?[a-zA-Z-]*\)|\\Q\\E)|\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]?|./gs;

const compiled = new RegexCache();

function withUnicodeClasses(pattern: string): string {
  let isInSet = false;
  return pattern.replace(/\\(.)|\[:\^?[a-z]+:\]|\[\^?\]?|\]/gs, (token, letter: string | undefined) => {
    if (letter === undefined) {
      if (!token.endsWith(":]")) isInSet = token !== "]";
      return token;
    }
    if (letter in CLASSES) return isInSet ? CLASSES[letter] : `[${CLASSES[letter]}]`;
    return letter in COMPLEMENTS && !isInSet ? `[^${COMPLEMENTS[letter]}]` : token;
  });
}

/** About how many tokens the pattern has once each `{n}` is written out, as the compiler will do. */
function expandedSize(pattern: string): number {
  const groupStarts: number[] = [];
  let size = 0;
  let operandStart = 0;
  for (const [token, least, most, suffix] of pattern.matchAll(TOKEN)) {
    if (least !== undefined) size += (size - operandStart) * Math.max(Number(most || least) - 1, 0);
    else if (token === "(") groupStarts.push(size);
    else if (token === ")") operandStart = groupStarts.pop() ?? 0;
    else if (suffix === undefined) operandStart = size;
    if (least === undefined) size += token.startsWith("\\Q") ? token.length : 1;
    if (!(size <= MAX_EXPANDED_TOKENS)) return Infinity;
  }
  return size;
}

function compile(pattern: string): RE2JS | null {
  if (expandedSize(pattern) > MAX_EXPANDED_TOKENS) throw TOO_REPETITIVE;
  try {
    return RE2JS.compile(withUnicodeClasses(pattern));
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    // Redis goes beyond RE2's 1,000 repetitions, so to match nothing would be a wrong answer.
    if (error.message.includes("invalid repeat count")) throw TOO_REPETITIVE;
    return null;
  }
}

/** Takes time in proportion to the text, whatever the pattern. As in Redis, an invalid pattern matches nothing. */
export function matchesRegex(text: Bytes, pattern: Bytes, isWhole: boolean, meter: Meter): boolean {
  if (pattern.length > MAX_PATTERN_BYTES) throw TOO_LONG;
  const source = pattern.block.bytes.toString("utf8", pattern.start, pattern.end);
  let regex = compiled.get(source);
  if (regex === undefined) {
    regex = compile(source);
    compiled.set(source, regex);
    meter.spend(COMPILE_STEPS + STEPS_PER_INSTRUCTION * (pattern.length + (regex?.programSize() ?? 0)));
  }
  if (regex === null) return false;
  meter.spend(8 + (pattern.length >> 3) + Math.ceil((text.length * regex.programSize()) / TRIES_PER_STEP));
  const subject = text.block.bytes.toString("utf8", text.start, text.end);
  return isWhole ? regex.testExact(subject) : regex.test(subject);
}
