import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes, lowerCase as lowerByte } from "../../../memory/bytes.ts";
import { fromUnicode, lowerCase, toUnicode } from "./letters.ts";

const LETTER = 0;
const SEPARATOR = 1;
const CONTROL = 2;
const BACKSLASH = 3;
const WIDE = 4;

const KINDS = Uint8Array.from({ length: 256 }, (_, byte) => {
  if (" \t,./(){}[]:;~!@#$%^&*-=+|'`\"<>?".includes(String.fromCharCode(byte))) return SEPARATOR;
  if (byte === 0x5c) return BACKSLASH;
  return byte < 0x20 || byte === 0x7f ? CONTROL : byte >= 0x80 ? WIDE : LETTER;
});

/** A segmenter takes quadratic time over one long run. */
const CHINESE_RUN = /[\p{L}\p{N}\p{M}\p{ASCII}]{1,256}/gu;
const MAX_CHINESE_GAP_BYTES = 1024;
const HAN = /\p{Script=Han}/u;

let segmenter: Intl.Segmenter | undefined;

export function isSeparator(byte: number): boolean {
  return KINDS[byte] === SEPARATOR;
}

/** The words in a run of Chinese text. */
export function splitChinese(text: string): string[] {
  segmenter ??= new Intl.Segmenter("zh", { granularity: "word" });
  const words: string[] = [];
  for (const [run] of toUnicode(text).matchAll(CHINESE_RUN)) {
    for (const { segment } of HAN.test(run) ? segmenter.segment(run) : [{ segment: run }])
      words.push(fromUnicode(segment));
  }
  return words;
}

/** Cuts text into words in lower case, at spaces and punctuation. A backslash makes the next character part of a word. */
export class Tokenizer {
  readonly word = new Bytes();
  /** Where the word stands in the text, in bytes. */
  wordStart = 0;
  wordEnd = 0;
  private text = new Bytes();
  private at = 0;
  private isChinese = false;
  private chineseWords: string[] = [];
  /** The run that they come from, with its escapes and control characters, and where that begins. */
  private chineseRun = "";
  private chineseStart = 0;
  private readonly scratch = new ByteBuilder();

  start(text: Bytes, language: string): void {
    this.text = text;
    this.at = 0;
    this.isChinese = language === "chinese";
    if (this.chineseWords.length > 0) this.chineseWords = [];
    this.scratch.length = 0;
    this.scratch.reserve(text.length);
  }

  next(): boolean {
    while (this.chineseWords.length === 0) {
      if (this.at >= this.text.length) return false;
      const isWide = this.readRun();
      if (isWide && this.isChinese) {
        this.chineseWords = splitChinese(this.word.toString()).reverse();
        const { block, start } = this.text;
        const run = block.bytes.toString("latin1", start + this.wordStart, start + this.wordEnd);
        this.chineseRun = run.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
        this.chineseStart = this.wordEnd = this.wordStart;
      } else if (this.word.length > 0) {
        if (isWide) this.setWord(lowerCase(this.word.toString()));
        return true;
      }
    }
    const word = this.chineseWords.pop() as string;
    const from = this.wordEnd - this.chineseStart;
    const offset = this.chineseRun.slice(from, from + word.length + MAX_CHINESE_GAP_BYTES).indexOf(word);
    this.setWord(lowerCase(word));
    this.wordStart = this.wordEnd + Math.max(offset, 0);
    this.wordEnd = this.wordStart + (offset < 0 ? 0 : word.length);
    return true;
  }

  /** Lets go of the room that a long text needed. */
  trim(maxBytes: number): void {
    this.text = this.word;
    if (this.scratch.capacity <= maxBytes) return;
    this.scratch.release();
    this.word.release();
  }

  /** Reads up to the next separator, and tells whether there was more than ASCII. */
  private readRun(): boolean {
    const { block, start, end } = this.text;
    const input = block.bytes;
    const output = this.scratch.block.bytes;
    let at = start + this.at;
    let length = 0;
    let isWide = false;
    for (; at < end; at++) {
      let kind = KINDS[input[at]];
      if (kind !== LETTER) {
        if (kind === SEPARATOR) break;
        if (kind === BACKSLASH) kind = at + 1 < end ? KINDS[input[++at]] : CONTROL;
        if (kind === CONTROL) continue;
        isWide ||= kind === WIDE;
      }
      output[length++] = lowerByte(input[at]);
    }
    this.wordStart = this.at;
    this.wordEnd = at - start;
    this.at = this.wordEnd + 1;
    this.word.point(this.scratch.block, 0, length);
    return isWide;
  }

  private setWord(word: string): void {
    this.scratch.appendText(word);
    this.scratch.length = 0;
    this.word.point(this.scratch.block, 0, word.length);
  }
}
