import { Failure } from "./failure.ts";
import { type Bytes, unescapeBytes } from "./text.ts";

export interface Word {
  bytes: Bytes;
  /** Where the word starts and ends in the line, quotes included. */
  start: number;
  end: number;
  /** False when a quote is still open, or text follows the closing one. */
  wellFormed: boolean;
}

const isSpace = (character: string | undefined): boolean => character === undefined || /[ \t-\r]/.test(character);

function readWord(line: Bytes, start: number): Word {
  let at = start;
  while (!isSpace(line[at]) && line[at] !== '"' && line[at] !== "'") at++;
  const bare = line.slice(start, at);
  const mark = line[at];
  if (isSpace(mark)) return { bytes: bare, start, end: at, wellFormed: true };

  const opened = ++at;
  while (at < line.length && line[at] !== mark)
    at += line[at] === "\\" && (mark === '"' || line[at + 1] === "'") ? 2 : 1;
  const quoted = line.slice(opened, at);
  return {
    bytes: bare + (mark === '"' ? unescapeBytes(quoted) : quoted.replaceAll("\\'", "'")),
    start,
    end: Math.min(at + 1, line.length),
    wellFormed: at < line.length && isSpace(line[at + 1]),
  };
}

/** Splits a line by redis-cli's quoting rules, accepting one that is still being typed. */
export function readWords(line: Bytes): Word[] {
  const words: Word[] = [];
  for (let at = 0; at < line.length; at++) {
    if (isSpace(line[at])) continue;
    const word = readWord(line, at);
    words.push(word);
    at = word.end - 1;
  }
  return words;
}

export function splitCommand(line: Bytes): Bytes[] {
  const words = readWords(line);
  if (words.some((word) => !word.wellFormed)) {
    throw new Failure("Unbalanced quotes: close each quote, and put a space after it.");
  }
  return words.map((word) => word.bytes);
}

/** The words that come before a password in AUTH, HELLO, MIGRATE, ACL SETUSER, CONFIG SET and SENTINEL. */
const BEFORE_SECRET = /^(auth2?|setuser|requirepass|(master|primary)auth|.*-pass)$|:\/\/[^/]*@/i;

export function mayHoldPassword(line: string): boolean {
  // The second split catches a word that a stray quote has joined to its neighbours.
  const words = [...readWords(line).map((word) => word.bytes), ...line.split(/[\s"']+/)];
  return words.some((word) => BEFORE_SECRET.test(word));
}
