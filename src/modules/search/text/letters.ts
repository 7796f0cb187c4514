// Text here has one byte of UTF-8 in each character, unless it is called Unicode.

const NOT_ASCII = /[\x80-\xff]/;
const ESCAPED = /\\([!-/:-@[-`{-~ \t-\r])/g;

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

export function toUnicode(text: string): string {
  return isAscii(text) ? text : Buffer.from(text, "latin1").toString();
}

export function fromUnicode(unicode: string): string {
  return Buffer.from(unicode).toString("latin1");
}

function mapCase(text: string, map: (unicode: string) => string): string {
  if (isAscii(text)) return text.toLowerCase();
  const unicode = toUnicode(text);
  // Bytes that are not UTF-8 must stay distinct.
  if (fromUnicode(unicode) !== text) return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return fromUnicode(map(unicode));
}

/** Letter by letter: a capital sigma gives the same small one wherever it stands. */
const lowerUnicode = (unicode: string): string => unicode.replaceAll("Σ", "σ").toLowerCase();

export function lowerCase(text: string): string {
  return mapCase(text, lowerUnicode);
}

/** Unicode's case folding, which also makes "ss" of "ß". The dotless i has none. */
export function foldCase(text: string): string {
  return mapCase(text, (unicode) => unicode.replace(/[^ı]+/g, (run) => lowerUnicode(lowerUnicode(run).toUpperCase())));
}

/** Takes the backslash from before each punctuation mark or space. */
export function unescaped(text: string): string {
  return text.includes("\\") ? text.replace(ESCAPED, "$1") : text;
}

/** A word of a query as the index has it. */
export function normalized(text: string): string {
  return lowerCase(unescaped(text));
}
