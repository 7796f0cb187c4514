import { readWords, splitWords } from "../protocol/words.ts";
import { Failure } from "./failure.ts";
import type { Bytes } from "./text.ts";

export function splitCommand(line: Bytes): Bytes[] {
  const words = splitWords(line);
  if (!words) throw new Failure("Unbalanced quotes: close each quote, and put a space after it.");
  return words;
}

/** Cuts pasted text into commands: at each line end that is not inside quotes. */
export function splitLines(text: string): string[] {
  const lines: { start: number; end: number }[] = [];
  for (const { start, end } of readWords(text)) {
    const last = lines.at(-1);
    if (last && !/[\r\n]/.test(text.slice(last.end, start))) last.end = end;
    else lines.push({ start, end });
  }
  return lines.map(({ start, end }) => text.slice(start, end));
}

/** The words that come before a password in AUTH, HELLO, MIGRATE, ACL SETUSER, CONFIG SET and SENTINEL. */
const BEFORE_SECRET = /^(auth2?|setuser|requirepass|http-token|(master|primary)auth|.*-pass)$|:\/\/[^/]*@/i;

export function mayHoldPassword(line: string): boolean {
  // The second split catches a word that a stray quote has joined to its neighbours.
  const words = [...readWords(line).map((word) => word.bytes), ...line.split(/[\s"']+/)];
  return words.some((word) => BEFORE_SECRET.test(word));
}
