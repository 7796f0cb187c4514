import { Block } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { parseInt64 } from "../memory/integers.ts";
import { Args } from "./args.ts";
import { Marker, SHORT_HEADER_BYTES } from "./markers.ts";
import { splitWords } from "./words.ts";

/** A batch is parsed, looked ahead at and run as one. It is small enough for its keys to stay in cache. */
export const MAX_BATCH_REQUESTS = 32;
const MAX_BATCH_WORDS = 512;
const MAX_LINE_BYTES = 64 * 1024;
/** Each argument takes a view on V8's heap while its command runs. */
export const MAX_ARGUMENTS = 8 * 1024 * 1024;
const UNAUTHENTICATED_ARGUMENTS = 10;
const UNAUTHENTICATED_BULK_BYTES = 16384;

/** A web page can make a browser send a request here, whose later lines would run as commands. */
const HTTP_LINE = /^(?:(?:post|host:)(?:\s|$)|\S+ (?:[/*]|https?:)\S* HTTP\/\d\.\d\r?$)/i;
/** The parser's error for one. It gets no reply. */
export const HTTP_REQUEST = "HTTP";

const CR = 0x0d;
const LF = 0x0a;
const ZERO = 0x30;
const INCOMPLETE = -1;
const NOT_SHORT = -1;

/** The number in a header of one or two digits, as most are. One load covers the marker, the digits and the CR. */
function shortHeader(view: DataView, start: number, end: number, marker: Marker): number {
  if (start + SHORT_HEADER_BYTES + 1 > end) return NOT_SHORT;
  const word = view.getInt32(start, true);
  const first = ((word >>> 8) & 0xff) - ZERO;
  if ((word & 0xff00ff) === (marker | (CR << 16))) return first >>> 0 <= 9 ? first : NOT_SHORT;
  const second = ((word >>> 16) & 0xff) - ZERO;
  const isShort = (word & ~0xffff00) === (marker | (CR << 24)) && (first - 1) >>> 0 < 9 && second >>> 0 <= 9;
  return isShort ? first * 10 + second : NOT_SHORT;
}

function afterShortHeader(start: number, number: number): number {
  return start + SHORT_HEADER_BYTES + +(number > 9);
}

/** What the parser keeps for one connection between reads. */
export class ParserState {
  /** Holds the connection to a few small arguments. */
  unauthenticated = false;
  /** The checked part of an incomplete first request, so that a slow sender costs linear time. */
  checkedBytes = 0;
  uncheckedWords = 0;
}

/** Parses requests a batch at a time, into views that the next batch reuses. */
export class RequestParser {
  maxBulkBytes = 512 * 1024 * 1024;
  count = 0;
  readonly requests: Args[] = [];
  /** The offset after each request. */
  readonly ends = new Int32Array(MAX_BATCH_REQUESTS);
  /** Set when the very first request is malformed. A later one only ends the batch, so that those before it run. */
  error: string | undefined = undefined;
  private readonly words: Bytes[] = [];
  private wordCount = 0;
  /** The result of `readNumber`. */
  private number = 0;

  constructor() {
    for (let index = 0; index < MAX_BATCH_REQUESTS; index++) this.requests.push(new Args(this.words, 0, 0));
  }

  /** Parses whole requests from `start`. A blank line is a request with no words. */
  parse(block: Block, start: number, end: number, state: ParserState): void {
    this.count = 0;
    this.wordCount = 0;
    this.error = undefined;
    if (state.checkedBytes > 0) {
      const resumeAt = start + state.checkedBytes;
      if (this.readWords(block, start, resumeAt, end, state.uncheckedWords, state) === INCOMPLETE) return;
      state.checkedBytes = 0;
      this.wordCount = 0;
    }
    for (let at = start; at < end && this.count < MAX_BATCH_REQUESTS && this.wordCount < MAX_BATCH_WORDS; ) {
      const first = this.wordCount;
      at = block.bytes[at] === Marker.array ? this.readArray(block, at, end, state) : this.readInline(block, at, end);
      if (at === INCOMPLETE) return;
      const request = this.requests[this.count];
      request.first = first;
      request.count = this.wordCount - first;
      this.ends[this.count++] = at;
    }
  }

  /** Lets go of the buffers and the extra views that large requests left behind. */
  trim(): void {
    this.words.length = Math.min(this.words.length, MAX_BATCH_WORDS * 2);
    for (const word of this.words) word.release();
  }

  private readArray(block: Block, start: number, end: number, state: ParserState): number {
    const short = shortHeader(block.view, start, end, Marker.array);
    const at = short === NOT_SHORT ? this.readNumber(block, start + 1, end, "mbulk") : afterShortHeader(start, short);
    if (at === INCOMPLETE) return at;
    const count = short === NOT_SHORT ? this.number : short;
    if (count > UNAUTHENTICATED_ARGUMENTS) {
      if (count > MAX_ARGUMENTS) return this.fail("invalid multibulk length");
      if (state.unauthenticated) return this.fail("unauthenticated multibulk length");
    }
    return this.readWords(block, start, at, end, count, state);
  }

  private readWords(
    block: Block,
    requestStart: number,
    start: number,
    end: number,
    count: number,
    state: ParserState,
  ): number {
    const { view } = block;
    let at = start;
    for (let remaining = count; remaining > 0; remaining--) {
      let length = shortHeader(view, at, end, Marker.bulk);
      let wordStart = afterShortHeader(at, length);
      if (length === NOT_SHORT) {
        wordStart = at < end ? this.readBulkHeader(block, at, end, state) : INCOMPLETE;
        length = this.number;
      }
      if (wordStart === INCOMPLETE || length > end - wordStart - 2) {
        if (this.count === 0) {
          state.checkedBytes = at - requestStart;
          state.uncheckedWords = remaining;
        }
        return INCOMPLETE;
      }
      this.addWord(block, wordStart, length);
      at = wordStart + length + 2;
    }
    return at;
  }

  private readBulkHeader(block: Block, start: number, end: number, state: ParserState): number {
    if (block.bytes[start] !== Marker.bulk) {
      return this.fail(`expected '$', got '${String.fromCharCode(block.bytes[start])}'`);
    }
    const at = this.readNumber(block, start + 1, end, "bulk");
    if (at === INCOMPLETE) return at;
    const length = this.number;
    if (length >>> 0 > UNAUTHENTICATED_BULK_BYTES) {
      if (length < 0 || length > this.maxBulkBytes) return this.fail("invalid bulk length");
      if (state.unauthenticated) return this.fail("unauthenticated bulk length");
    }
    return at;
  }

  /** Reads a number and its line ending into `this.number`. */
  private readNumber(block: Block, start: number, end: number, kind: string): number {
    const { bytes } = block;
    const limit = Math.min(end - 1, start + 9);
    let value = 0;
    let at = start;
    for (; at < limit && (bytes[at] - ZERO) >>> 0 <= 9; at++) value = value * 10 + bytes[at] - ZERO;
    if (at === start || at >= limit || bytes[at] !== CR || (bytes[start] === ZERO && at > start + 1)) {
      return this.readUnusualNumber(block, start, end, kind);
    }
    this.number = value;
    return at + 2;
  }

  /** Negative numbers read as -1. Malformed and huge ones read as a number that no limit allows. */
  private readUnusualNumber(block: Block, start: number, end: number, kind: string): number {
    const length = block.bytes.subarray(start, end).indexOf(CR);
    if (length < 0 && end - start > MAX_LINE_BYTES) return this.fail(`too big ${kind} count string`);
    if (length < 0 || start + length + 2 > end) return INCOMPLETE;
    const value = Number(parseInt64(new Bytes().point(block, start, length)) ?? Infinity);
    this.number = Math.max(-1, Math.min(value, 0x7fffffff)) | 0;
    return start + length + 2;
  }

  private readInline(block: Block, start: number, end: number): number {
    const length = block.bytes.subarray(start, Math.min(end, start + MAX_LINE_BYTES + 1)).indexOf(LF);
    if (length < 0) return end - start > MAX_LINE_BYTES ? this.fail("too big inline request") : INCOMPLETE;
    const line = block.bytes.toString("latin1", start, start + length);
    if (HTTP_LINE.test(line)) {
      if (this.count === 0) this.error = HTTP_REQUEST;
      return INCOMPLETE;
    }
    const words = splitWords(line);
    if (!words) return this.fail("unbalanced quotes in request");
    const unquoted = new Block(Buffer.from(words.join(""), "latin1"));
    let at = 0;
    for (const word of words) {
      this.addWord(unquoted, at, word.length);
      at += word.length;
    }
    return start + length + 1;
  }

  private addWord(block: Block, start: number, length: number): void {
    if (this.wordCount === this.words.length) this.words.push(new Bytes());
    this.words[this.wordCount++].point(block, start, length);
  }

  private fail(reason: string): number {
    if (this.count === 0) this.error = `ERR Protocol error: ${reason}`;
    return INCOMPLETE;
  }
}
