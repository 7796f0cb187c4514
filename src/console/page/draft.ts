// A value as the text in an editor. A mode is offered only if it can spell the value's bytes.
import { type Bytes, escapeBytes, printable, toBytes, toText, unescapeBytes } from "../../client/text.ts";

export type Mode = "JSON" | "Text" | "Escaped";

export interface Draft {
  mode: Mode;
  text: string;
  /** The bytes that `text` was made from. They are saved as they are until the text is edited. */
  original: Bytes;
}

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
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

/** The best comes first. A text area turns CR into LF, so a value that has one is not offered as text. */
export function modesOf(bytes: Bytes): Mode[] {
  const text = toText(bytes);
  if (printable(bytes, "\n\t") !== text) return ["Escaped"];
  return isJsonDocument(text) ? ["JSON", "Text", "Escaped"] : ["Text", "Escaped"];
}

export function draftOf(bytes: Bytes, wanted?: Mode): Draft {
  const modes = modesOf(bytes);
  const mode = wanted ?? (modes[0] as Mode);
  if (!modes.includes(mode)) throw new Error(`This value is not ${mode === "JSON" ? "JSON" : "plain text"}.`);
  const text = mode === "Escaped" ? escapeBytes(bytes) : toText(bytes);
  return { mode, text: mode === "JSON" ? indentJson(text) : text, original: bytes };
}

export function bytesOfDraft({ mode, text, original }: Draft): Bytes {
  if (text === draftOf(original, mode).text) return original;
  if (mode === "Text") return toBytes(text);
  if (mode === "Escaped") {
    if (text.replace(/\\(x[0-9a-fA-F]{2}|[nrtab\\"])/g, "").includes("\\")) {
      throw new Error("A backslash must start \\xNN, \\n, \\r, \\t, \\a, \\b or \\\\.");
    }
    return unescapeBytes(toBytes(text));
  }
  if (!isJsonDocument(text))
    throw new Error("This is not valid JSON. Correct it, or switch to Text to save it as it is.");
  return toBytes(original.includes("\n") ? text : (text.match(JSON_TOKEN) ?? []).join(""));
}

/** Broken JSON is carried over as the text that it is. */
export function switchMode(draft: Draft, mode: Mode): Draft {
  const isBroken = draft.mode === "JSON" && !isJsonDocument(draft.text);
  return draftOf(isBroken ? toBytes(draft.text) : bytesOfDraft(draft), mode);
}
