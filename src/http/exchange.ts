import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../engine/host.ts";
import type { Transport } from "../engine/transport.ts";
import { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import { Marker } from "../protocol/markers.ts";
import { ReplyReader } from "../protocol/reply-reader.ts";
import { ResponseBody } from "./replies.ts";
import type { Route } from "./target.ts";

/** Whoever made a request: over a socket, or within the process. */
export interface Requester {
  readonly address: string;
  readonly localAddress: string;
  /** Of the response. When they drain, the requester calls `wake` on its client. */
  readonly backlogBytes: number;
  /** The request has a client now. A requester that goes away closes it. */
  adopt(client: Client): void;
  /** Hands RESP to that client. */
  submit(client: Client, block: Block, length: number): void;
  /** Only the first call's status and type count. The bytes are valid only during the call. */
  respond(status: number, contentType: string, body: ByteBuilder, isLast: boolean): void;
  /** Drops the connection, since the response cannot be completed. */
  abort(): void;
}

export type Format = "text" | "base64" | "resp2";

const JSON_TYPE = "application/json; charset=utf-8";
const RESP_TYPE = "application/octet-stream";
const EVENTS_TYPE = "text/event-stream";
/** Node's `fetch` and most proxies give up on a response that is silent for a minute or a few. */
const HEARTBEAT_MS = 15_000;
const KEPT_BYTES = 1024 * 1024;
/** A client borrows a buffer of this size from the engine, where it would allocate a smaller one. */
const BORROWED_BYTES = 6 * 1024;
const MULTI = new Block(Buffer.from("*1\r\n$5\r\nMULTI\r\n"));

/**
 * Stands in for the requester once the exchange is over. The tables that a Map has outgrown keep a closed client alive
 * until a full collection, and it would keep the whole request and response.
 */
const GONE: Requester = {
  address: "",
  localAddress: "",
  backlogBytes: 0,
  adopt() {},
  submit() {},
  respond() {},
  abort() {},
};

// Each is in use only during one call.
const reader = new ReplyReader();
const body = new ResponseBody();

function sendBody(requester: Requester, status: number, contentType: string, isLast: boolean): void {
  requester.respond(status, contentType, body, isLast);
  if (body.capacity > KEPT_BYTES) body.release();
}

/** The message has one byte in each character. */
export function respondWithError(requester: Requester, status: number, message: string): void {
  body.length = 0;
  body.error(Bytes.from(message));
  sendBody(requester, status, JSON_TYPE, true);
}

/**
 * One request's commands and their replies. It has a client of its own, which ends with it, so that nothing that a
 * request selects, queues or waits for can reach another.
 */
export class Exchange implements Transport {
  readonly address: string;
  readonly localAddress: string;
  readonly client: Client;
  private expectedCount = 0;
  private repliedCount = 0;
  /** The server has turned the client away, and its one reply says why. */
  private isTurnedAway = false;
  /** A transaction's requests, while its MULTI has to wait. */
  private unsent: Block | undefined = undefined;
  private heartbeat: Timer | undefined = undefined;

  constructor(
    engine: Engine,
    private requester: Requester,
    private readonly route: Route,
    private readonly format: Format,
  ) {
    this.address = requester.address;
    this.localAddress = requester.localAddress;
    this.client = engine.connect(this);
    this.client.reply.reserve(BORROWED_BYTES);
  }

  get backlogBytes(): number {
    return this.requester.backlogBytes;
  }

  /** A transaction's requests end with EXEC, but do not start with MULTI. */
  run(requests: ByteBuilder, count: number): void {
    const { client, requester } = this;
    this.expectedCount = count;
    requester.adopt(client);
    this.isTurnedAway = client.isClosing;
    if (this.route === "transaction") {
      this.expectedCount++;
      requester.submit(client, MULTI, MULTI.bytes.length);
      // If MULTI is refused, the commands must not run one by one.
      if (client.transaction === undefined) {
        this.unsent = new Block(Buffer.from(requests.block.bytes.subarray(0, requests.length)));
        return;
      }
    }
    requester.submit(client, requests.block, requests.length);
  }

  send(output: ByteBuilder): void {
    body.length = 0;
    reader.open(output.block, 0);
    try {
      if (this.requester !== GONE) this.translate(output);
    } catch (error) {
      this.client.engine.host.log("warning", `Cannot answer an HTTP request: ${error}`);
      body.release();
      this.client.close();
    }
    output.length = 0;
  }

  close(): void {
    this.heartbeat?.cancel();
    this.requester.abort();
    this.requester = GONE;
  }

  private translate(output: ByteBuilder): void {
    const isError = output.block.bytes[0] === Marker.error;
    if (this.isTurnedAway) {
      reader.next();
      this.fail(reader.payload.toString().startsWith("DENIED") ? 403 : 503);
    } else if (this.route === "pipeline") this.translatePipeline(output);
    else if (this.route === "transaction") this.translateTransaction(output);
    else if (this.route === "events" && !isError) this.translateEvents(output);
    else {
      this.writeReply();
      this.finish(isError ? 400 : 200);
    }
  }

  /** It goes out as it comes, so that a slow reader holds the commands back and no memory piles up. */
  private translatePipeline(output: ByteBuilder): void {
    const isJson = this.format !== "resp2";
    for (; reader.offset < output.length; this.repliedCount++) {
      if (isJson) body.appendText(this.repliedCount === 0 ? "[" : ",");
      this.writeReply();
    }
    if (this.repliedCount < this.expectedCount) return sendBody(this.requester, 200, this.contentType, false);
    if (isJson) body.appendText("]");
    this.finish(200);
  }

  private translateTransaction(output: ByteBuilder): void {
    const { client, requester, unsent } = this;
    while (reader.offset < output.length) {
      // A command that was not queued dooms the transaction, and its error says more than EXEC's.
      if (reader.next() === Marker.error) return this.fail(400);
      if (++this.repliedCount < this.expectedCount) continue;
      body.appendText("[");
      for (let left = Number(reader.number); left > 0; left--) {
        this.writeReply();
        if (left > 1) body.appendText(",");
      }
      body.appendText("]");
      return this.finish(200);
    }
    this.unsent = undefined;
    if (unsent) client.engine.host.defer(() => requester.submit(client, unsent, unsent.bytes.length));
  }

  private translateEvents(output: ByteBuilder): void {
    while (reader.offset < output.length) body.event(reader);
    this.heartbeat ??= this.scheduleHeartbeat();
    sendBody(this.requester, 200, EVENTS_TYPE, false);
  }

  private scheduleHeartbeat(): Timer {
    return this.client.engine.host.setTimer(HEARTBEAT_MS, () => {
      this.heartbeat = this.scheduleHeartbeat();
      if (this.backlogBytes > 0) return;
      body.length = 0;
      body.appendText(":\n\n");
      sendBody(this.requester, 200, EVENTS_TYPE, false);
    });
  }

  private get contentType(): string {
    return this.format === "resp2" ? RESP_TYPE : JSON_TYPE;
  }

  private writeReply(): void {
    if (this.format === "resp2") body.resp(reader);
    else body.result(reader, this.format === "base64");
  }

  /** With the error that has just been read. */
  private fail(status: number): void {
    body.error(reader.payload);
    this.finish(status, JSON_TYPE);
  }

  private finish(status: number, contentType = this.contentType): void {
    sendBody(this.requester, status, contentType, true);
    this.requester = GONE;
    this.client.close();
  }
}
