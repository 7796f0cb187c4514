// ARGREP. Its regular expressions run on RE2, whose time is linear in the text whatever the pattern.

import { RE2JS, RE2JSException } from "re2js";
import { keyAt } from "../../engine/key-spec.ts";
import { equalBytes } from "../../memory/block.ts";
import { Bytes, lowerCase } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { MAX_CACHED_INSTRUCTIONS, RegexCache } from "../../structures/regex-cache.ts";
import { command, readIndex, readLimit, replyIndex, walkRange } from "./arguments.ts";
import { ArrayType } from "./array.ts";
import { type Index, plus } from "./indexes.ts";

const PREDICATES = ["exact", "match", "glob", "re"] as const;
const OPTIONS = [...PREDICATES, "and", "or", "limit", "withvalues", "nocase"] as const;
const MAX_PREDICATES = 250;
const MAX_PATTERN_BYTES = 2048;

const TOO_MANY_PREDICATES = new ReplyError(`ERR too many predicates, maximum is ${MAX_PREDICATES}`);
const LONG_PATTERN = new ReplyError(`ERR regular expression is too long, maximum is ${MAX_PATTERN_BYTES} bytes`);
const EMPTY_PATTERN = new ReplyError("ERR regular expression is empty");
const BACKREFERENCE = new ReplyError("ERR regular expression backreferences are not supported");

/** Redis's words for RE2's complaints. */
const COMPLAINTS = Object.entries({
  "missing closing )": "Missing ')'",
  "missing closing ]": "Missing ']'",
  "invalid repeat count": "Invalid contents of {}",
  "trailing backslash": "Trailing backslash",
  "invalid character class range": "Invalid character range",
});

/** An escape, or a POSIX bracket expression. */
const TOKEN = /\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]/gs;

const [withCase, withoutCase] = [new RegexCache(), new RegexCache()];

type Predicate = (value: Bytes) => boolean;

/** In POSIX, a backslash between brackets is itself, and "\<" and "\>" are the ends of a word. */
function toRe2(token: string): string {
  if (token.startsWith("[")) return token.replaceAll("\\", "\\\\");
  if (/^\\[1-9]/.test(token)) throw BACKREFERENCE;
  return token === "\\<" || token === "\\>" ? "\\b" : token;
}

function compileExpression(pattern: Bytes, ignoresCase: boolean): Predicate {
  if (pattern.length === 0) throw EMPTY_PATTERN;
  if (pattern.length > MAX_PATTERN_BYTES) throw LONG_PATTERN;
  const source = pattern.toString();
  const cache = ignoresCase ? withoutCase : withCase;
  const known = cache.get(source);
  const expression = known ?? compileAnew(source, ignoresCase);
  if (!known && expression.programSize() <= MAX_CACHED_INSTRUCTIONS) cache.set(source, expression);
  return (value) => expression.test(value.toString());
}

function compileAnew(source: string, ignoresCase: boolean): RE2JS {
  try {
    const flags = RE2JS.DOTALL | (ignoresCase ? RE2JS.CASE_INSENSITIVE : 0);
    return RE2JS.compile(source.replace(TOKEN, toRe2), flags);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    const complaint = COMPLAINTS.find(([words]) => error.message.includes(words))?.[1] ?? "Invalid regexp";
    throw new ReplyError(`ERR invalid regular expression: ${complaint}`);
  }
}

/** Only ASCII letters change. */
const folded = (text: Bytes): Bytes => Bytes.from(Buffer.from(text.asBuffer().map(lowerCase)));

function compile(kind: (typeof PREDICATES)[number], pattern: Bytes, ignoresCase: boolean): Predicate {
  if (kind === "re") return compileExpression(pattern, ignoresCase);
  if (ignoresCase) {
    const predicate = compile(kind, folded(pattern), false);
    return (value) => predicate(folded(value));
  }
  if (kind === "exact") return (value) => value.equals(pattern);
  if (kind === "glob") return (value) => matchesGlob(pattern, value);
  const part = pattern.asBuffer();
  return (value) => (value.length > MAX_SCANNED_BYTES ? value.asBuffer().includes(part) : hasPart(value, pattern));
}

/** Up to this length, a plain search is done before a call into Node's would begin. */
const MAX_SCANNED_BYTES = 128;

function hasPart({ block, start, end }: Bytes, part: Bytes): boolean {
  const first = part.at(0);
  for (let at = start; at + part.length <= end; at++) {
    if (block.bytes[at] === first && equalBytes(block, at, part.block, part.start, part.length)) return true;
  }
  return part.length === 0;
}

function readQuery(args: Args): { matches: Predicate; limit: number; withValues: boolean } {
  const given: [(typeof PREDICATES)[number], Bytes][] = [];
  let [needsAll, ignoresCase, withValues, limit] = [false, false, false, Infinity];
  for (let at = 4; at < args.count; at++) {
    const option = args.option(at, OPTIONS);
    if (option === "and" || option === "or") needsAll = option === "and";
    else if (option === "limit") limit = readLimit(args, args.require(++at));
    else if (option === "withvalues") withValues = true;
    else if (option === "nocase") ignoresCase = true;
    else if (given.push([option, args.at(args.require(++at))]) > MAX_PREDICATES) throw TOO_MANY_PREDICATES;
  }
  if (given.length === 0) throw SYNTAX_ERROR;
  const predicates = given.map(([kind, pattern]) => compile(kind, pattern, ignoresCase));
  const matches: Predicate = (value) => predicates.some((predicate) => predicate(value) !== needsAll) !== needsAll;
  return { matches: predicates.length === 1 ? predicates[0] : matches, limit, withValues };
}

/** "+" is the highest index that is set, which is not known until the key is open. */
function readBound(args: Args, at: number): Index | undefined {
  return args.is(at, "+") ? undefined : args.is(at, "-") ? 0 : readIndex(args, at);
}

export const argrep = command({
  name: "argrep",
  summary: "Returns the indexes in a range whose values equal, contain or match some patterns.",
  since: "8.8.0",
  complexity: "O(N*P) for N bytes in the range and P patterns",
  arguments:
    "key start end <EXACT string | MATCH string | GLOB pattern | RE pattern> [AND | OR] [LIMIT limit] [WITHVALUES] [NOCASE]",
  arity: -6,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const [start, end] = [readBound(args, 2), readBound(args, 3)];
    const { matches, limit, withValues } = readQuery(args);
    const array = db.read(args.at(1), ArrayType);
    const last = plus(array?.length ?? 1, -1);
    const begun = reply.begin();
    let count = 0;
    walkRange(array, start ?? last, end ?? last, ({ index, value }) => {
      if (!matches(value)) return false;
      if (withValues) reply.array(2);
      replyIndex(reply, index);
      if (withValues) reply.bulk(value);
      return ++count === limit;
    });
    reply.endArray(begun, count);
  },
});
