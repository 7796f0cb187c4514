const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", a: "\x07" };
const SPACES = /[ \t\n\v\f\r]*/y;
/** Bare characters, then at most one quoted part, whose closing quote may be missing. */
const WORD = /([^ \t\n\r"']*)(?:"((?:[^"\\]|\\[\s\S]?)*)("?)|'((?:\\'|[^'])*)('?))?/y;

export interface Word {
  bytes: string;
  /** Where the word starts and ends in the line, quotes included. */
  start: number;
  end: number;
  /** False when a quote is still open, or text follows the closing one. */
  wellFormed: boolean;
}

/**
 * Splits a line as Redis splits inline commands, config lines and redis-cli's input, with quotes and escapes.
 * Characters are bytes. It accepts a line that is still being typed.
 */
export function readWords(line: string): Word[] {
  const words: Word[] = [];
  for (let start = skipSpaces(line, 0); start < line.length; ) {
    WORD.lastIndex = start;
    const [text, bare, doubleQuoted = "", doubleMark, singleQuoted = "", singleMark] = WORD.exec(line) as string[];
    const end = start + text.length;
    const next = skipSpaces(line, end);
    const wellFormed = (doubleMark ?? singleMark) !== "" && (next > end || end === line.length);
    const bytes = bare + unescapeQuoted(doubleQuoted) + singleQuoted.replaceAll("\\'", "'");
    words.push({ bytes, start, end, wellFormed });
    start = next;
  }
  return words;
}

/** The words of a line, or undefined if its quotes do not balance. */
export function splitWords(line: string): string[] | undefined {
  const words = readWords(line);
  return words.every((word) => word.wellFormed) ? words.map((word) => word.bytes) : undefined;
}

function skipSpaces(line: string, at: number): number {
  SPACES.lastIndex = at;
  SPACES.test(line);
  return SPACES.lastIndex;
}

export function unescapeQuoted(text: string): string {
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
