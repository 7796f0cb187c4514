import { Connection } from "../client/connection.ts";
import { Failure } from "../client/failure.ts";
import { formatReadable } from "../client/format.ts";
import { bytesOf, type Reply } from "../client/reply.ts";
import { byMemory, measureKeys, scanBriefly } from "../client/scan.ts";
import { isEndless, questionBefore, Session } from "../client/session.ts";
import { addressOf, type Target } from "../client/target.ts";
import { toBytes } from "../client/text.ts";
import { splitCommand } from "../client/words.ts";
import type { Calls, RequestOf, ResultOf, Value } from "./protocol.ts";

const KEYS_PER_PAGE = 500;
const KEYS_PER_MEMORY_PAGE = 5000;
const MAX_SESSIONS = 32;
const MAX_OUTPUT_LENGTH = 200_000;

type Handlers = {
  [Name in keyof Calls]: (request: RequestOf<Name>, abandoned: AbortSignal) => Promise<ResultOf<Name>>;
};

const isBytes = (value: unknown): boolean => typeof value === "string" && !/[\u0100-\uffff]/.test(value);
const isListOf = (value: unknown, isItem: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.length > 0 && value.every(isItem);

function check(isValid: boolean): void {
  if (!isValid) throw new Failure("The request is malformed. Reload the page.");
}

function toValue(reply: Reply): Value {
  if (reply instanceof Error) return { error: reply.message };
  if (Array.isArray(reply)) return reply.map(toValue);
  return reply === null ? null : bytesOf(reply);
}

/** Answers the page's calls from one server. */
export class Backend implements Handlers {
  private readonly connections = new Map<string, Promise<Connection>>();
  /** Least recently used first. */
  private readonly sessions = new Map<string, Session>();

  constructor(private readonly home: Target) {}

  /** Fails if the server is down or refuses the login. */
  async checkAccess(): Promise<void> {
    await (await this.connect(this.home.db)).call("PING");
  }

  async target(): Promise<ResultOf<"target">> {
    return { address: addressOf(this.home), db: this.home.db };
  }

  /** Has a connection of its own, so that the PING waits behind nothing of ours. */
  async sample(): Promise<ResultOf<"sample">> {
    const connection = await this.connect(this.home.db, "sample");
    const startMs = performance.now();
    await connection.call("PING");
    const pingMs = performance.now() - startMs;
    return { info: String(await connection.call("INFO")), pingMs };
  }

  async commands({ db, commands }: RequestOf<"commands">): Promise<Value[]> {
    check(isListOf(commands, (command) => isListOf(command, isBytes)));
    return (await (await this.connect(db)).batch(commands)).map(toValue);
  }

  async keys({ db, cursor, pattern, withMemory }: RequestOf<"keys">): Promise<ResultOf<"keys">> {
    check(isBytes(cursor) && isBytes(pattern));
    const connection = await this.connect(db);
    const page = await scanBriefly(connection, cursor, pattern, withMemory ? KEYS_PER_MEMORY_PAGE : KEYS_PER_PAGE);
    const keys = await measureKeys(connection, page.keys, withMemory ? byMemory() : () => undefined);
    return { cursor: page.cursor, keys };
  }

  async run(request: RequestOf<"run">, abandoned: AbortSignal): Promise<ResultOf<"run">> {
    check(typeof request.line === "string" && typeof request.session === "string" && Number.isInteger(request.db));
    const command = splitCommand(toBytes(request.line));
    check(command.length > 0);
    if (isEndless(command)) throw new Failure('Subscriptions and MONITOR need a terminal. Use "merzdb cli".');
    const session = this.session(request.session, request.db);
    const question = questionBefore(command, session.target);
    if (question !== undefined && request.isConfirmed !== true) return { question };
    abandoned.addEventListener("abort", () => session.close());
    const frames: string[] = [];
    const reply = await session.run(command, (frame) => frames.push(formatReadable(frame, command)));
    const whole = frames.join("\n");
    const rest = whole.length > MAX_OUTPUT_LENGTH ? '\n… Cut short. "merzdb cli" shows all of it.' : "";
    return {
      prompt: session.prompt,
      output: whole.slice(0, MAX_OUTPUT_LENGTH) + rest,
      isError: reply instanceof Error,
    };
  }

  async close(): Promise<void> {
    for (const session of this.sessions.values()) session.close();
    for (const opening of this.connections.values()) (await opening.catch(() => undefined))?.close();
  }

  private connect(db: number, purpose = "data"): Promise<Connection> {
    check(Number.isInteger(db));
    const name = `${purpose} ${db}`;
    const known = this.connections.get(name);
    if (known) return known;
    const opening = Connection.open({ ...this.home, db }).then(async (connection) => {
      // The name only labels it on the Clients page, so a refusal does not matter.
      await connection.batch([["CLIENT", "SETNAME", "merzdb-console"]]);
      return connection;
    });
    const forget = (): boolean => this.connections.delete(name);
    opening.then(({ socket }) => socket.once("close", forget), forget);
    this.connections.set(name, opening);
    return opening;
  }

  private session(name: string, db: number): Session {
    const session = this.sessions.get(name) ?? new Session({ ...this.home, db }, true);
    this.sessions.delete(name);
    this.sessions.set(name, session);
    for (const [oldName, old] of [...this.sessions].slice(0, -MAX_SESSIONS)) {
      old.close();
      this.sessions.delete(oldName);
    }
    return session;
  }
}
