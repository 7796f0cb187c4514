// Upstash's REST API, apart from how requests arrive: server.ts serves it on a port, and fetch.ts within the process.
import { Access } from "../engine/acl/access.ts";
import type { Command } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { clientQueryBufferLimit } from "../engine/settings.ts";
import { OutOfMemoryError } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import { Reply } from "../protocol/reply.ts";
import { ParserState, RequestParser } from "../protocol/request-parser.ts";
import { bytesOfText } from "../settings/text.ts";
import { Exchange, type Format, type Requester, respondWithError } from "./exchange.ts";
import { JsonCommands } from "./json-commands.ts";
import { Refusal } from "./refusal.ts";
import { httpToken, httpUser } from "./settings.ts";
import { type Route, readTarget, type Target } from "./target.ts";

export const METHODS = ["GET", "HEAD", "POST", "PUT"];

/** By names in lower case. */
export type HeaderValues = Readonly<Record<string, string | string[] | undefined>>;

/** A request that has the token, and whose body may now be read. */
export interface Accepted {
  readonly target: Target;
  readonly format: Format;
  readonly chunks: Uint8Array[];
  bodyBytes: number;
}

const UNAUTHORIZED = new Refusal("WRONGPASS invalid or missing auth token", 401);
const NO_USER = new Refusal("WRONGPASS the user that 'http-user' names is disabled or does not exist", 401);
const TOO_LARGE = new Refusal("ERR max request size exceeded: see client-query-buffer-limit", 413);
const BEARER = /^bearer +/i;
const KEPT_BYTES = 1024 * 1024;

/** These would leave the token's user, or do not give one reply for one request. */
const CONNECTION_COMMANDS =
  /^(auth|hello|reset|quit|[ps]?unsubscribe|p?sync|replconf|client\|reply|cluster\|syncslots)$/;
const EVENT_COMMANDS = /^([ps]?subscribe|monitor)$/;

/** The time depends on neither the token's bytes nor on how many of them were guessed. */
function isToken(given: string, token: string): boolean {
  let difference = given.length ^ token.length;
  for (let at = 0; at < given.length; at++) difference |= given.charCodeAt(at) ^ token.charCodeAt(at % token.length);
  return difference === 0 && token !== "";
}

function formatOf(headers: HeaderValues, route: Route): Format {
  const isBase64 = String(headers["upstash-encoding"]).toLowerCase() === "base64";
  const format = String(headers["upstash-response-format"] ?? "json").toLowerCase();
  if (format !== "json" && format !== "resp2") throw new Refusal("ERR Upstash-Response-Format must be json or resp2");
  if (format === "resp2" && isBase64) throw new Refusal("ERR Upstash-Encoding does not go with the resp2 format");
  if (format === "resp2" && route !== "transaction") return "resp2";
  return isBase64 ? "base64" : "text";
}

/** A request goes through `accept`, `addToBody` and `run`. What they throw goes to `refuse`. */
export class RestApi {
  private readonly access: Access;
  private readonly body = new ByteBuilder();
  private readonly requests = new Reply();
  private readonly parser = new RequestParser();
  private token = "";
  private userName = "";
  private maxBodyBytes = 0;

  constructor(private readonly engine: Engine) {
    const { config } = engine;
    this.access = engine.service(Access);
    config.watch(httpToken, (token) => {
      this.token = token;
    });
    config.watch(httpUser, (name) => {
      this.userName = bytesOfText(name);
    });
    config.watch(clientQueryBufferLimit, (bytes) => {
      this.maxBodyBytes = bytes;
    });
  }

  accept(method: string, url: string, headers: HeaderValues): Accepted {
    const target = readTarget(url);
    const header = String(headers.authorization ?? "");
    const scheme = BEARER.exec(header);
    if (!isToken(scheme ? header.slice(scheme[0].length) : (target.token ?? ""), this.token)) throw UNAUTHORIZED;
    if (!METHODS.includes(method) || (method === "HEAD" && target.route === "events")) {
      throw new Refusal(`ERR the method ${method} is not allowed`, 405);
    }
    if (Number(headers["content-length"]) > this.maxBodyBytes) throw TOO_LARGE;
    // A compressed value would be stored as it came.
    if ((headers["content-encoding"] ?? "identity") !== "identity") {
      throw new Refusal("ERR the body must not have a Content-Encoding", 415);
    }
    return { target, format: formatOf(headers, target.route), chunks: [], bodyBytes: 0 };
  }

  addToBody(request: Accepted, chunk: Uint8Array): void {
    request.bodyBytes += chunk.length;
    if (request.bodyBytes <= this.maxBodyBytes) return void request.chunks.push(chunk);
    request.chunks.length = 0;
    throw TOO_LARGE;
  }

  run({ target, format, chunks, bodyBytes }: Accepted, requester: Requester): void {
    const { engine, requests, access } = this;
    const user = access.find(this.userName);
    if (!user?.isEnabled) throw NO_USER;
    if (engine.isClosing) return requester.abort();
    try {
      requests.length = 0;
      this.gather(chunks, bodyBytes);
      const count = this.writeRequests(target);
      this.checkRequests(target.route);
      const isTransaction = target.route === "transaction";
      if (isTransaction) requests.texts(["EXEC"]);
      if (requests.length > this.maxBodyBytes) throw TOO_LARGE;
      const exchange = new Exchange(engine, requester, target.route, format);
      access.logIn(exchange.client, user);
      exchange.run(requests, isTransaction ? count + 1 : count);
    } finally {
      if (this.body.capacity > KEPT_BYTES) this.body.release();
      if (requests.capacity > KEPT_BYTES) {
        requests.release();
        this.parser.trim();
      }
    }
  }

  refuse(error: unknown, requester: Requester): void {
    if (error instanceof Refusal) return respondWithError(requester, error.status, error.message);
    if (error instanceof OutOfMemoryError) return respondWithError(requester, 413, `OOM ${error.message}`);
    this.engine.host.log("warning", `Internal error in an HTTP request: ${(error as Error).stack}`);
    respondWithError(requester, 500, "ERR internal error, see the server's log");
  }

  /** It takes the chunks away, or a blocked request would keep them. */
  private gather(chunks: Uint8Array[], sizeBytes: number): void {
    const { body } = this;
    body.length = 0;
    body.reserve(sizeBytes);
    for (const chunk of chunks) {
      body.block.bytes.set(chunk, body.length);
      body.length += chunk.length;
    }
    chunks.length = 0;
  }

  /** Gives their number. */
  private writeRequests({ route, words, options }: Target): number {
    const { body, requests } = this;
    if (words.length > 0) {
      const hasValue = body.length > 0 && route === "command";
      requests.array(words.length + Number(hasValue) + options.length);
      for (const word of words) requests.text(word);
      if (hasValue) requests.bulkRange(body.block, 0, body.length);
      for (const word of options) requests.text(word);
      return 1;
    }
    const commands = new JsonCommands(body, requests);
    if (route === "command") commands.writeOne();
    const count = route === "command" ? 1 : commands.writeMany();
    if (count === 0) throw new Refusal(`ERR empty ${route} request`);
    return count;
  }

  /** Reads them as the engine will, so that one which is over a limit or out of place stops all before any has run. */
  private checkRequests(route: Route): void {
    const { engine, parser, requests } = this;
    const state = new ParserState();
    parser.maxBulkBytes = engine.networking.maxBulkBytes;
    for (let at = 0; at < requests.length; at = parser.ends[parser.count - 1]) {
      parser.parse(requests.block, at, requests.length, state);
      if (parser.error !== undefined) throw new Refusal(parser.error, 413);
      for (let index = 0; index < parser.count; index++) {
        const command = engine.commands.resolve(parser.requests[index]);
        if (command !== undefined) this.checkCommand(command, route);
      }
    }
  }

  private checkCommand({ name, controlsTransaction }: Command, route: Route): void {
    const shown = (): string => name.replace("|", " ").toUpperCase();
    if (CONNECTION_COMMANDS.test(name)) throw new Refusal(`ERR ${shown()} is not allowed over HTTP`);
    if (route !== "events" && EVENT_COMMANDS.test(name)) {
      throw new Refusal(`ERR ${shown()} is allowed only in the path, as /${name}`);
    }
    if (route === "transaction" && controlsTransaction)
      throw new Refusal(`ERR ${shown()} is not allowed in /multi-exec`);
  }
}
