// After a reconnection, ioredis sends again every command that it has no reply to, and its option against that leaves
// them unsettled. So the stream follows the commands, and answers with an error each one that may have run.
import { Duplex } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { Block } from "../../memory/block.ts";
import { Marker } from "../../protocol/markers.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import type { IoredisOptions } from "../ioredis.ts";
import { soon } from "../local-clients.ts";
import { OutcomeUnknownError } from "./errors.ts";
import { Owner } from "./owner.ts";
import { Queue } from "./queue.ts";
import { AFTER_FAILURE_MS, type Seat } from "./seat.ts";
import type { Wire, WireUser } from "./wire.ts";

const RETRY_MS = 20;
const SUBSCRIPTION = /^[ps]?(un)?subscribe$/;
const MESSAGE = /^[ps]?message$/;
/** What ioredis sends as it connects, and a subscriber sends. They change no data. */
const REPEATABLE = /^([ps]?(un)?subscribe|hello|auth|select|client|info|ping|monitor)$/;
const MAX_NAME_BYTES = 16;

interface Sent {
  readonly name: string;
  /** A subscription is confirmed for each channel. */
  missingReplies: number;
}

const reader = new ReplyReader();

function nextName(): string {
  const isText = reader.next() === Marker.bulk && reader.payload.length <= MAX_NAME_BYTES;
  return isText ? reader.payload.asBuffer().toString("latin1").toLowerCase() : "";
}

/** As much of a socket as ioredis uses. */
class OwnerStream extends Duplex implements WireUser {
  wire!: Wire;
  private readonly unanswered = new Queue<Sent>();
  private output: Buffer[] = [];
  private isInTransaction = false;
  private isHolding = false;

  constructor() {
    super({ allowHalfOpen: false });
  }

  get isBusy(): boolean {
    return !this.unanswered.isEmpty || this.isInTransaction;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    this.wire.socket.ref();
    return this;
  }

  unref(): this {
    this.wire.socket.unref();
    return this;
  }

  replied(block: Block, start: number, end: number): void {
    const sent = this.unanswered.first;
    if (sent && this.answers(sent, block, start) && --sent.missingReplies === 0) this.unanswered.shift();
    this.deliver(Buffer.from(block.bytes.subarray(start, end)));
  }

  lost(): void {
    const { code, message } = new OutcomeUnknownError();
    let [count, refusedCount] = [0, 0];
    for (let sent = this.unanswered.shift(); sent; sent = this.unanswered.shift()) {
      count++;
      if (!REPEATABLE.test(sent.name)) refusedCount = count;
    }
    this.deliver(Buffer.from(`-${code} ${message}\r\n`.repeat(refusedCount)));
    soon(() => this.push(null));
  }

  override _read(): void {}

  /** ioredis writes whole commands. Those that are held back here, it sends to the next owner. */
  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.isHolding ||= this.wire.isEnding && !this.isInTransaction;
    if (!this.isHolding) {
      for (reader.open(new Block(chunk), 0); reader.offset < chunk.length; ) this.follow();
      this.wire.write(chunk);
    }
    done();
  }

  override _final(done: () => void): void {
    this.wire.socket.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.wire.close();
    done(error);
  }

  private follow(): void {
    reader.next();
    const argumentCount = Number(reader.number) - 1;
    const name = nextName();
    for (let index = 0; index < argumentCount; index++) reader.next();
    if (name === "multi") this.isInTransaction = true;
    else if (name === "exec" || name === "discard" || name === "reset") this.isInTransaction = false;
    this.unanswered.push({ name, missingReplies: SUBSCRIPTION.test(name) ? Math.max(argumentCount, 1) : 1 });
  }

  private answers(sent: Sent, block: Block, start: number): boolean {
    const marker = reader.open(block, start).next();
    const isSubscription = SUBSCRIPTION.test(sent.name);
    if (marker === Marker.error) sent.missingReplies = 1;
    // In RESP2 messages are arrays, and a subscriber can send nothing else that gives one.
    if (marker !== Marker.push && !(marker === Marker.array && (isSubscription || sent.name === "ping"))) return true;
    const kind = nextName();
    return isSubscription
      ? kind === sent.name
      : marker !== Marker.push && !MESSAGE.test(kind) && !SUBSCRIPTION.test(kind);
  }

  /** ioredis's listeners may throw, which must not happen inside the wire. */
  private deliver(bytes: Buffer): void {
    if (this.output.push(bytes) > 1) return;
    soon(() => this.push(Buffer.concat(this.output.splice(0))));
  }
}

interface LocalConnector {
  connect(): Promise<Duplex>;
}

export function ioredisOptionsFor(seat: Seat): IoredisOptions {
  class Connector {
    private stream: Duplex | undefined;
    private attempt = 0;

    check(): boolean {
      return true;
    }

    async connect(): Promise<Duplex> {
      const attempt = ++this.attempt;
      const stream = await openStream(seat, () => attempt === this.attempt);
      if (attempt !== this.attempt) {
        stream.destroy();
        throw new Error("Connection is closed.");
      }
      this.stream = stream;
      return stream;
    }

    disconnect(): void {
      this.attempt++;
      this.stream?.end();
    }
  }
  return {
    Connector: Connector as unknown as IoredisOptions["Connector"],
    retryStrategy: () => (seat.isClosed ? null : RETRY_MS),
  };
}

/** If a takeover has failed, it keeps trying: ioredis would not, after a connector that rejects. */
async function openStream(seat: Seat, isWanted: () => boolean): Promise<Duplex> {
  const stream = new OwnerStream();
  let reached: Wire | Owner | undefined;
  while (!reached) {
    reached = await seat.reach(stream).catch((error) => {
      if (seat.isClosed || !isWanted()) throw error;
      return delay(AFTER_FAILURE_MS, undefined);
    });
  }
  if (reached instanceof Owner) return (new (reached.db.ioredisOptions().Connector)({}) as LocalConnector).connect();
  stream.wire = reached;
  const connection = { close: () => stream.destroy() };
  seat.connections.add(connection);
  return stream.on("close", () => seat.connections.delete(connection));
}
