// The console's HTTP side. Every path starts with the token, so the page's relative addresses carry it along.
import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { describeError, Failure } from "../client/failure.ts";
import type { Backend } from "./backend.ts";
import type { Heard } from "./protocol.ts";

/** The text of each of the page's files, which the build fills in. */
declare const PAGE_FILES: Record<string, string>;

const MAX_BODY_BYTES = 32 * 1024 * 1024;
const CALLS = ["target", "sample", "cluster", "commands", "keys", "run", "prompt", "end", "listen"] as const;

const ASSET_TYPES = new Map([
  ["index.html", "text/html"],
  ["main.js", "text/javascript"],
  ["style.css", "text/css"],
  ["icon.svg", "image/svg+xml"],
]);

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  // "no-referrer" would also blank the Origin of the page's own requests.
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

interface Answer {
  status: number;
  type: string;
  body: string | AsyncIterable<string>;
}

const refuse = (status: number, reason: string): Answer => ({ status, type: "text/plain", body: `${reason}\n` });

function isToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

async function* asLines(stream: AsyncIterable<Heard>): AsyncGenerator<string> {
  try {
    for await (const heard of stream) yield `${JSON.stringify(heard)}\n`;
  } catch (error) {
    yield `${JSON.stringify({ frames: [], skipped: 0, failure: describeError(error) } satisfies Heard)}\n`;
  }
}

async function answerCall(
  backend: Backend,
  name: (typeof CALLS)[number],
  request: IncomingMessage,
  abandoned: AbortSignal,
): Promise<Answer> {
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) {
    return refuse(413, 'The console takes up to 32 MiB at once. Use "merzdb cli -x" for more.');
  }
  const body = await json(request).catch(() => null);
  if (typeof body !== "object" || body === null) return refuse(400, "The request is not a JSON object.");
  // Each call checks its own fields.
  if (name === "listen")
    return { status: 200, type: "application/x-ndjson", body: asLines(backend.listen(body as never, abandoned)) };
  const result = await backend[name](body as never, abandoned);
  return { status: 200, type: "application/json", body: JSON.stringify(result) };
}

async function answer(
  backend: Backend,
  token: string,
  request: IncomingMessage,
  abandoned: AbortSignal,
): Promise<Answer> {
  const { host = "", origin } = request.headers;
  // The name is what DNS rebinding forges. The port may differ behind an SSH tunnel.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host))
    return refuse(403, "Open the console at 127.0.0.1 or localhost.");
  if (origin !== `http://${host}` && (origin !== undefined || request.method !== "GET")) {
    return refuse(403, "Only the console's own page may call it.");
  }
  const [, given = "", path = ""] = /^\/([^/]*)\/([^?]*)/.exec(request.url ?? "") ?? [];
  if (!isToken(given, token))
    return refuse(403, "Open the whole address that the console gave. It changes at each start.");

  const call = CALLS.find((name) => path === `api/${name}`);
  if (call && request.method === "POST") return answerCall(backend, call, request, abandoned);
  const asset = path || "index.html";
  const type = ASSET_TYPES.get(asset);
  if (type === undefined || request.method !== "GET") return refuse(404, "There is no such page.");
  return { status: 200, type, body: PAGE_FILES[asset] };
}

export async function serve(
  backend: Backend,
  token: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const abandoned = new AbortController();
  response.on("close", () => response.writableEnded || abandoned.abort());
  const { status, type, body } = await answer(backend, token, request, abandoned.signal).catch((error) =>
    refuse(error instanceof Failure ? 422 : 500, describeError(error)),
  );
  response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` });
  if (typeof body === "string") response.end(body);
  // A stream usually ends by the page hanging up.
  else await pipeline(body, response).catch(() => {});
}
