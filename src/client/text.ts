// Between bytes and text that is safe to show. The console's page shares this file, so it uses nothing of Node.

/** Bytes held as a string, one character (0 to 255) for each. */
export type Bytes = string;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** The well-formed sequences of two to four bytes (The Unicode Standard, table 3-7). */
const MULTIBYTE = [
  "[\xc2-\xdf][\x80-\xbf]",
  "\xe0[\xa0-\xbf][\x80-\xbf]",
  "[\xe1-\xec\xee\xef][\x80-\xbf]{2}",
  "\xed[\x80-\x9f][\x80-\xbf]",
  "\xf0[\x90-\xbf][\x80-\xbf]{2}",
  "[\xf1-\xf3][\x80-\xbf]{3}",
  "\xf4[\x80-\x8f][\x80-\xbf]{2}",
].join("|");
const NOT_PLAIN = new RegExp(`(${MULTIBYTE})|[^ -~]`, "g");

/** Characters that drive a terminal, reorder text or cannot be seen. Joiners stay: emoji and Persian need them. */
export const HIDDEN = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

const BYTE_OF_LETTER: Record<string, Bytes> = { n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b" };
const LETTER_OF_BYTE = new Map(Object.entries(BYTE_OF_LETTER).map(([letter, byte]) => [byte, letter]));

export function toBytes(text: string): Bytes {
  return text.replace(/\P{ASCII}{1,4096}/gu, (run) => String.fromCharCode(...encoder.encode(run)));
}

/** Reads bytes as UTF-8. Malformed bytes become U+FFFD. */
export function toText(bytes: Bytes): string {
  return bytes.replace(/[\x80-\xff]+/g, (run) => decoder.decode(Uint8Array.from(run, (byte) => byte.charCodeAt(0))));
}

function escapeByte(byte: Bytes): string {
  return `\\${LETTER_OF_BYTE.get(byte) ?? `x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`}`;
}

/** Keeps readable UTF-8 and the bytes of `keep`, and spells every other byte as an escape. For reading only. */
export function printable(bytes: Bytes, keep = ""): string {
  return bytes.replace(NOT_PLAIN, (match, multibyte: Bytes | undefined) => {
    if (multibyte === undefined) return keep.includes(match) ? match : escapeByte(match);
    const character = toText(multibyte);
    return HIDDEN.test(character) ? Array.from(multibyte, escapeByte).join("") : character;
  });
}

/** Like `printable`, but `unescapeBytes` gives the same bytes back. */
export function escapeBytes(bytes: Bytes): string {
  return printable(bytes.replaceAll("\\", "\\\\"));
}

export { unescapeQuoted as unescapeBytes } from "../protocol/words.ts";

export function quote(bytes: Bytes): string {
  return `"${escapeBytes(bytes).replaceAll('"', '\\"')}"`;
}

/** Spells bytes as one word of a command line, with quotes only where they are needed. */
export function asWord(bytes: Bytes): string {
  const escaped = escapeBytes(bytes);
  return /^[^\s"'\\]+$/.test(escaped) ? escaped : quote(bytes);
}

/** A SCAN pattern for the keys that start with `prefix`. */
export function prefixPattern(prefix: Bytes): Bytes {
  return `${prefix.replace(/[*?[\]\\]/g, "\\$&")}*`;
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatSize(sizeBytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, sizeBytes)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${Number((sizeBytes / 1024 ** power).toFixed(power === 0 ? 0 : 1))} ${unit}`;
}
