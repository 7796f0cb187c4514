// Bytes as Lua strings. A call into Node to make one costs as much as copying about 12 characters by hand.

import { sha1 } from "@noble/hashes/legacy.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { latin1Of } from "../../lua/index.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { plainBytes } from "../../memory/plain-bytes.ts";

const MAX_SHORT_LENGTH = 12;
/** A substring keeps its parent alive, so parents stay small. */
const MAX_SHARED_SPAN_BYTES = 4096;

/** A reusable list of character codes for each length. */
const codeLists = Array.from({ length: MAX_SHORT_LENGTH + 1 }, (_, length) => Array.from({ length }, () => 0));

export function toLuaString(source: Bytes): string {
  const { length, start } = source;
  const { bytes } = source.block;
  if (length > MAX_SHORT_LENGTH) return latin1Of(bytes, start, start + length);
  if (length === 1) return String.fromCharCode(bytes[start]);
  const codes = codeLists[length];
  for (let at = 0; at < length; at++) codes[at] = bytes[start + at];
  return String.fromCharCode.apply(undefined, codes);
}

/** Turns many byte strings that lie close together into substrings of one string. */
export class Span {
  private text = "";
  private start = 0;
  private block: Bytes["block"] | undefined = undefined;

  /** Covers the bytes from the start of `first` to `end` in its block, if that pays. */
  cover(first: Bytes, end: number): this {
    const length = end - first.start;
    const pays = length > MAX_SHORT_LENGTH && length <= MAX_SHARED_SPAN_BYTES;
    this.block = pays ? first.block : undefined;
    this.start = first.start;
    this.text = pays ? latin1Of(first.block.bytes, first.start, end) : "";
    return this;
  }

  clear(): void {
    this.block = undefined;
  }

  read(source: Bytes): string {
    const from = source.start - this.start;
    const to = from + source.length;
    return source.block === this.block && from >= 0 && to <= this.text.length
      ? this.text.slice(from, to)
      : toLuaString(source);
  }
}

export function sha1Hex(text: string): string {
  return bytesToHex(sha1(plainBytes(Buffer.from(text, "latin1"))));
}
