// A value as the text in an editor. A mode is offered only if it can spell the value's bytes.
import { type Bytes, escapeBytes, printable, toBytes, toText, unescapeBytes } from "../../client/text.ts";

export type Mode = "JSON" | "Text" | "Escaped";

export interface Draft {
  mode: Mode;
  text: string;
  /** The bytes that `text` was made from. They are saved as they are until the text is edited. */
  original: Bytes;
  originalText: string;
}

export const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const MAX_INDENT_LEVELS = 40;

/** Changes only the space between tokens: parsing and printing would round big numbers and reorder fields. */
export function indentJson(json: string): string {
  const tokens = json.match(JSON_TOKEN) ?? [];
  const opens = (token?: string): boolean => token === "{" || token === "[";
  const closes = (token?: string): boolean => token === "}" || token === "]";
  let depth = 0;
  const pieces = tokens.map((token, i) => {
    const previous = tokens[i - 1];
    if (closes(token)) depth--;
    const startsLine = previous === "," || opens(previous) !== closes(token);
    const space = startsLine ? `\n${"  ".repeat(Math.min(depth, MAX_INDENT_LEVELS))}` : previous === ":" ? " " : "";
    if (opens(token)) depth++;
    return space + token;
  });
  return pieces.join("");
}

function isJsonDocument(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

const hasCrLf = (bytes: Bytes): boolean => bytes.includes("\r\n") && !/(?<!\r)\n/.test(bytes);

/** The best comes first. An editor has one kind of line end, so a value with a mixture is not offered as text. */
export function modesOf(bytes: Bytes): Mode[] {
  const text = toText(bytes);
  const lines = hasCrLf(bytes) ? bytes.replaceAll("\r\n", "\n") : bytes;
  const isJson = isJsonDocument(text) && toBytes(text) === bytes;
  const isText = printable(lines, "\n\t") === toText(lines);
  return [...(isJson ? (["JSON"] as const) : []), ...(isText ? (["Text"] as const) : []), "Escaped"];
}

export function draftOf(bytes: Bytes, wanted?: Mode): Draft {
  const modes = modesOf(bytes);
  const mode = wanted ?? modes[0];
  if (!modes.includes(mode)) throw new Error(`This value is not ${mode === "JSON" ? "JSON" : "plain text"}.`);
  const spelt = mode === "Escaped" ? escapeBytes(bytes) : toText(bytes).replaceAll("\r\n", "\n");
  const text = mode === "JSON" ? indentJson(spelt) : spelt;
  return { mode, text, original: bytes, originalText: text };
}

export function bytesOfDraft({ mode, text, original, originalText }: Draft): Bytes {
  if (text === originalText) return original;
  if (mode === "Escaped") {
    if (text.replace(/\\(x[0-9a-fA-F]{2}|[nrtab\\"])/g, "").includes("\\")) {
      throw new Error("A backslash must start \\xNN, \\n, \\r, \\t, \\a, \\b or \\\\.");
    }
    return unescapeBytes(toBytes(text));
  }
  if (mode === "JSON" && !isJsonDocument(text))
    throw new Error("This is not valid JSON. Correct it, or switch to Text to save it as it is.");
  if (mode === "JSON" && !original.trim().includes("\n")) return toBytes((text.match(JSON_TOKEN) ?? []).join(""));
  return toBytes(hasCrLf(original) ? text.replaceAll("\n", "\r\n") : text);
}

/** Broken JSON is carried over as the text that it is. */
export function switchMode(draft: Draft, mode: Mode): Draft {
  const isBroken = draft.mode === "JSON" && !isJsonDocument(draft.text);
  return draftOf(isBroken ? toBytes(draft.text) : bytesOfDraft(draft), mode);
}
