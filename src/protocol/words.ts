const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", a: "\x07" };
const SPACES = /[ \t\n\v\f\r]*/y;
/** Bare characters, then at most one quoted part, which must end the word. */
const WORD =
  /([^ \t\n\r"']*)(?:(?:"((?:[^"\\]|\\[\s\S])*)"|'((?:\\'|\\(?!')|[^'\\])*)')(?![^ \t\n\v\f\r])|(?![^ \t\n\r]))/y;

/**
 * Splits a line as Redis splits inline commands and config lines, with quotes and escapes.
 * Characters are bytes. Returns undefined if the quotes do not balance.
 */
export function splitWords(line: string): string[] | undefined {
  const words: string[] = [];
  for (let at = 0; ; at = WORD.lastIndex) {
    SPACES.lastIndex = at;
    SPACES.test(line);
    if (SPACES.lastIndex === line.length) return words;
    WORD.lastIndex = SPACES.lastIndex;
    const match = WORD.exec(line);
    if (!match) return undefined;
    const [, bare, doubleQuoted = "", singleQuoted = ""] = match;
    words.push(bare + unescapeQuoted(doubleQuoted) + singleQuoted.replaceAll("\\'", "'"));
  }
}

function unescapeQuoted(text: string): string {
  return text.replace(/\\(?:x([\da-fA-F]{2})|([\s\S]))/g, (_, hex: string | undefined, letter: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[letter] ?? letter),
  );
}

function escapeCharacter(character: string): string {
  if (character === '"' || character === "\\") return `\\${character}`;
  const letter = Object.keys(ESCAPES).find((key) => ESCAPES[key] === character);
  return `\\${letter ?? `x${character.charCodeAt(0).toString(16).padStart(2, "0")}`}`;
}

const escapesByByte: string[] = [];

/** The double-quoted, printable form that `splitWords` reads back. */
export function quoteWord(word: string): string {
  const escaped = word.replace(/[^ -~]|["\\]/g, (character) => {
    const code = character.charCodeAt(0);
    escapesByByte[code] ??= escapeCharacter(character);
    return escapesByByte[code];
  });
  return `"${escaped}"`;
}
