import { Access } from "../engine/acl/access.ts";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { Marker } from "../protocol/markers.ts";
import { Reply } from "../protocol/reply.ts";
import { ReplyReader } from "../protocol/reply-reader.ts";
import type { Caller } from "./caller.ts";
import { LocalClients } from "./local-clients.ts";
import { type Argument, readValue, skipValue, writeArgument } from "./values.ts";

export const LOCAL_ADDRESS = "embedded:0";

const KEPT_REQUEST_BYTES = 1024 * 1024;
/** These do not give one reply for one call. */
const STREAMING = /^(?:[ps]?(?:un)?subscribe|monitor|p?sync|replconf|client reply)$/i;
const MAX_REMEMBERED_NAMES = 1024;
const ordinaryNames = new Set<Argument>();

/** @internal */
export function checkCommand(words: readonly Argument[]): void {
  if (words.length === 0) throw new TypeError("A call needs a command");
  if (ordinaryNames.has(words[0])) return;
  const name = String(words[0]);
  const isContainer = name.toLowerCase() === "client";
  const fullName = isContainer ? `${name} ${words[1]}` : name;
  if (STREAMING.test(fullName))
    throw new Error(`${fullName} needs a client library: see ioredisOptions(), or subscribe() and connectRaw()`);
  if (!isContainer && ordinaryNames.size < MAX_REMEMBERED_NAMES) ordinaryNames.add(name);
}

/** Most calls are answered before they return, and a promise that is made settled costs less. */
class PendingCall {
  next: PendingCall | undefined = undefined;
  private answer: Promise<unknown> | undefined = undefined;
  private waiter: { resolve(value: unknown): void; reject(error: unknown): void } | undefined = undefined;

  constructor(readonly wantsBuffers: boolean) {}

  /** To be asked for once. */
  promise(): Promise<unknown> {
    return (
      this.answer ??
      new Promise((resolve, reject) => {
        this.waiter = { resolve, reject };
      })
    );
  }

  resolve(value: unknown): void {
    if (this.waiter) this.waiter.resolve(value);
    else this.answer = Promise.resolve(value);
  }

  reject(error: unknown): void {
    if (this.waiter) this.waiter.reject(error);
    else this.answer = Promise.reject(error);
  }
}

/** A connection with no socket. Its calls run in order, so one that blocks holds up those after it. */
export class Connection {
  private client: Client;
  private readonly locals: LocalClients;
  private readonly request = new Reply();
  private readonly reader = new ReplyReader();
  private first: PendingCall | undefined = undefined;
  private last: PendingCall | undefined = undefined;

  /** @internal */
  constructor(engine: Engine) {
    this.locals = engine.service(LocalClients);
    this.client = this.connectTo(engine);
  }

  /**
   * Runs a command. Strings come back as UTF-8, integers as numbers (as bigints beyond 2^53), and
   * an error reply rejects with a `CommandError`.
   *
   * @example
   * await connection.call("SET", "greeting", "hello", "EX", 60);
   */
  call = ((...words: Argument[]) => this.send(words, false)) as Caller;

  /** As `call`, with Buffers in place of strings. */
  callBuffer = ((...words: Argument[]) => this.send(words, true)) as Caller<Buffer>;

  /** Rejects the calls that are still waiting, and all later ones. */
  close(): void {
    this.client.engine.networking.flush();
    this.locals.dropped.delete(this.client);
    this.client.close();
  }

  /**
   * Becomes the user that another connection, of any instance, has logged in as.
   * @internal
   */
  logInAs(model: Connection): void {
    model.lendUserTo(this.client);
  }

  /** @internal */
  lendUserTo(client: Client): void {
    const model = this.client;
    const access = client.engine.service(Access);
    const user = model.isAuthenticated && model.user && access.find(model.user.name);
    if (user) access.logIn(client, user);
  }

  /** @internal */
  send<Result>(words: readonly Argument[], wantsBuffers: boolean): Promise<Result> {
    try {
      if (this.client.isClosing) this.reconnect();
      const { client, request } = this;
      checkCommand(words);
      request.length = 0;
      request.array(words.length);
      for (let index = 0; index < words.length; index++) writeArgument(request, words[index]);
      const call = new PendingCall(wantsBuffers);
      if (this.last) this.last.next = call;
      else this.first = call;
      this.last = call;
      this.locals.receive(client, request.block, request.length, true);
      if (request.capacity > KEPT_REQUEST_BYTES) request.release();
      return call.promise() as Promise<Result>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  private connectTo(engine: Engine): Client {
    return engine.connect({
      address: LOCAL_ADDRESS,
      localAddress: LOCAL_ADDRESS,
      backlogBytes: 0,
      send: (output) => this.settle(output),
      close: () => this.rejectPending(),
    });
  }

  /** Only a connection that a fault has dropped comes back. */
  private reconnect(): void {
    const { client, locals } = this;
    const restore = locals.dropped.get(client);
    if (!restore || locals.isDown || !client.isClosed || this.first || client.engine.isClosing)
      throw this.closedError();
    this.client = this.connectTo(client.engine);
    restore(this.client);
  }

  private closedError(): Error {
    if (!this.locals.dropped.has(this.client) || this.client.engine.isClosing)
      return new Error("The connection is closed");
    return Object.assign(new Error("The connection was dropped by an injected fault"), { code: "ECONNRESET" });
  }

  private takeCall(): PendingCall | undefined {
    const call = this.first;
    this.first = call?.next;
    if (this.first === undefined) this.last = undefined;
    return call;
  }

  private settle(output: ByteBuilder): void {
    const reader = this.reader.open(output.block, 0);
    while (reader.offset < output.length) {
      const start = reader.offset;
      const marker = reader.next();
      const call = marker === Marker.push ? undefined : this.takeCall();
      try {
        const value = readValue(reader, marker, call?.wantsBuffers ?? false);
        if (marker === Marker.error) call?.reject(value);
        else call?.resolve(value);
      } catch (error) {
        // V8's longest string is a little shorter than the longest value.
        call?.reject(error);
        skipValue(reader.open(output.block, start));
      }
    }
    output.length = 0;
    this.locals.follow(this.client);
  }

  private rejectPending(): void {
    for (let call = this.takeCall(); call; call = this.takeCall()) call.reject(this.closedError());
  }
}
