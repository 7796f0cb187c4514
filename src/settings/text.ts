/*
 * A setting's value is Unicode text, as flags and paths are. Config files and commands carry bytes.
 * Bytes that are not UTF-8, as a password may be, stand in the text as the lone surrogates U+DC80 to U+DCFF.
 */

const ESCAPE_BASE = 0xdc00;

/** `bytes` has one byte in each character. */
export function textOfBytes(bytes: string): string {
  const buffer = Buffer.from(bytes, "latin1");
  const text = buffer.toString();
  if (buffer.equals(Buffer.from(text))) return text;
  return bytes.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(ESCAPE_BASE + byte.charCodeAt(0)));
}

/** The result has one byte in each character. */
export function bytesOfText(text: string): string {
  return text.replace(/([\udc80-\udcff])|[^\0-\x7f]/gu, (character, escaped: string | undefined) =>
    escaped ? String.fromCharCode(escaped.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(character).toString("latin1"),
  );
}

/** The characters of `contents` are bytes. */
export function withoutBom(contents: string): string {
  return contents.replace(/^\xef\xbb\xbf/, "");
}

/** Each line keeps its end, whichever system wrote it. */
export function splitLines(contents: string): string[] {
  return contents.match(/[^\r\n]*(?:\r?\n|\r)|[^\r\n]+/g) ?? [];
}
