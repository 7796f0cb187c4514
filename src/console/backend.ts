import { encode } from "../client/connection.ts";
import { describeError, Failure } from "../client/failure.ts";
import { bytesOf, type Reply } from "../client/reply.ts";
import { isEndless } from "../client/session.ts";
import { addressOf, type Target } from "../client/target.ts";
import { CommandSessions } from "./command-sessions.ts";
import { scanKeys } from "./key-scan.ts";
import type { Calls, Heard, ListenRequest, RequestOf, ResultOf, Value } from "./protocol.ts";
import { Servers } from "./servers.ts";

const HEARD_EVERY_MS = 100;
const MAX_HEARD_FRAMES = 500;
const MAX_HEARD_BYTES = 4096;

type Handlers = {
  [Name in keyof Calls]: (request: RequestOf<Name>, abandoned: AbortSignal) => Promise<ResultOf<Name>>;
};

const isBytes = (value: unknown): boolean => typeof value === "string" && !/[\u0100-\uffff]/.test(value);
const isListOf = (value: unknown, isItem: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.length > 0 && value.every(isItem);
const isWords = (value: unknown): boolean => isListOf(value, isBytes);

function check(isValid: boolean): void {
  if (!isValid) throw new Failure("The request is malformed. Reload the page.");
}

function toValue(reply: Reply, maxBytes?: number): Value {
  if (reply instanceof Error) return { error: reply.message };
  if (Array.isArray(reply)) return reply.map((item) => toValue(item, maxBytes));
  return reply === null ? null : bytesOf(reply).slice(0, maxBytes);
}

/** Answers the page's calls from one server, or from its cluster. */
export class Backend implements Handlers {
  private readonly servers: Servers;
  private readonly sessions: CommandSessions;

  constructor(home: Target) {
    this.servers = new Servers(home);
    this.sessions = new CommandSessions(this.servers);
  }

  checkAccess(): Promise<void> {
    return this.servers.checkAccess();
  }

  async target(): Promise<ResultOf<"target">> {
    // The page's address may name a node, which must be known by its first request.
    await this.servers.survey().catch(() => {});
    return { address: addressOf(this.servers.home), db: this.servers.home.db };
  }

  /** Has a connection of its own, so that the PING waits behind nothing of ours. */
  async sample({ node }: RequestOf<"sample">, abandoned: AbortSignal): Promise<ResultOf<"sample">> {
    const connection = await this.servers.connect(this.servers.targetOf({ db: 0, node }), "sample");
    const startMs = performance.now();
    await connection.call("PING");
    const pingMs = performance.now() - startMs;
    abandoned.throwIfAborted();
    return { info: String(await connection.call("INFO")), pingMs };
  }

  cluster(): Promise<ResultOf<"cluster">> {
    return this.servers.survey();
  }

  async commands(request: RequestOf<"commands">): Promise<Value[]> {
    check(Number.isInteger(request.db) && isListOf(request.commands, isWords));
    return (await this.servers.batch(this.servers.targetOf(request), request.commands)).map((reply) => toValue(reply));
  }

  async keys(request: RequestOf<"keys">): Promise<ResultOf<"keys">> {
    const { db, pattern, cursors } = request;
    check(Number.isInteger(db) && isBytes(pattern) && (cursors === undefined || isListOf(cursors, isWords)));
    return scanKeys(this.servers, request);
  }

  async run(request: RequestOf<"run">, abandoned: AbortSignal): Promise<ResultOf<"run">> {
    check(typeof request.line === "string" && typeof request.session === "string" && Number.isInteger(request.db));
    return this.sessions.run(request, abandoned);
  }

  async prompt(request: RequestOf<"prompt">): Promise<string> {
    return this.sessions.prompt(request);
  }

  async end({ session }: RequestOf<"end">): Promise<null> {
    this.sessions.end(session);
    return null;
  }

  /** The server's output is always read, however slow the page is, so that none piles up there. */
  async *listen({ node, command }: ListenRequest, abandoned: AbortSignal): AsyncGenerator<Heard> {
    let frames: Reply[] = [];
    let count = 0;
    let failure: string | undefined;
    const keep = (frame: Reply): boolean => {
      if (frame instanceof Error) failure = frame.message;
      else if (count++ < MAX_HEARD_FRAMES) frames.push(frame);
      return false;
    };
    check(isWords(command) && isEndless(command));
    const connection = await this.servers.open(this.servers.targetOf({ db: 0, node }));
    connection.exchange(encode(command), keep, true).catch((error) => {
      failure ??= describeError(error);
    });
    try {
      while (!abandoned.aborted && failure === undefined) {
        await new Promise((resolve) => setTimeout(resolve, HEARD_EVERY_MS));
        const heard = {
          frames: frames.map((frame) => toValue(frame, MAX_HEARD_BYTES)),
          skipped: count - frames.length,
        };
        [frames, count] = [[], 0];
        if (heard.frames.length > 0) yield heard;
      }
      yield { frames: [], skipped: count, failure };
    } finally {
      connection.close();
    }
  }

  close(): void {
    this.sessions.close();
    this.servers.close();
  }
}
