// What the path and the query of a request say. Words have one byte in each character.
import { Refusal } from "./refusal.ts";

/** How a request gives its commands, and gets their replies. */
export type Route = "command" | "pipeline" | "transaction" | "events";

export interface Target {
  readonly route: Route;
  /** Those of the path. With none, the commands are in the body. */
  readonly words: readonly string[];
  /** Those of the query, which follow the body. */
  readonly options: readonly string[];
  readonly token?: string;
}

const TOKEN_FIELD = "_token=";
const EVENTS = /^(?:[ps]?subscribe|monitor)$/i;
const BODY_ROUTES = new Map<string, Target>([
  ["/", { route: "command", words: [], options: [] }],
  ["/pipeline", { route: "pipeline", words: [], options: [] }],
  ["/multi-exec", { route: "transaction", words: [], options: [] }],
]);

/** Unlike `decodeURIComponent`, it takes any bytes, and a "%" that starts no escape. */
function decode(text: string): string {
  if (!text.includes("%")) return text;
  return text.replace(/%[\da-f]{2}/gi, (escaped) => String.fromCharCode(Number.parseInt(escaped.slice(1), 16)));
}

/** `EX=100` is two words, and `NX` one. */
function wordsOfField(field: string): string[] {
  const at = field.indexOf("=");
  const words = at < 0 ? [field] : [field.slice(0, at), field.slice(at + 1)];
  return words.map((word) => decode(word.replaceAll("+", " ")));
}

export function readTarget(url: string): Target {
  const usual = BODY_ROUTES.get(url);
  if (usual) return usual;
  if (!url.startsWith("/")) throw new Refusal("ERR the path must start with '/'");
  const queryAt = url.indexOf("?");
  const path = queryAt < 0 ? url : url.slice(0, queryAt);
  const query = queryAt < 0 ? [] : url.slice(queryAt + 1).split("&");
  const tokenField = query.find((field) => field.startsWith(TOKEN_FIELD));
  const token = tokenField && decode(tokenField.slice(TOKEN_FIELD.length));
  const fields = query.filter((field) => !field.startsWith(TOKEN_FIELD));
  const inBody = BODY_ROUTES.get(path.replace(/(?<=.)\/$/, ""));
  if (inBody) return { ...inBody, token };
  const words = path.slice(1).split("/").map(decode);
  if (!EVENTS.test(words[0])) {
    return { route: "command", words, options: fields.filter(Boolean).flatMap(wordsOfField), token };
  }
  // @upstash/redis does not escape names, so what looks like a query is the rest of one, as in the pattern "h?llo".
  if (fields.length > 0) words[words.length - 1] += `?${decode(fields.join("&"))}`;
  return { route: "events", words, options: [], token };
}
