// After a reconnection, ioredis sends again every command that it has no reply to, and its option against that leaves
// them unsettled. So the stream follows the commands, and answers with an error each one that may have run.
// ioredis would also run a transaction whose WATCH ended with the last owner, which the stream aborts.
import { Duplex } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { Block } from "../../memory/block.ts";
import { Marker } from "../../protocol/markers.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import type { IoredisOptions } from "../ioredis.ts";
import { soon } from "../local-clients.ts";
import { encode } from "./connection.ts";
import { OutcomeUnknownError } from "./errors.ts";
import { Queue } from "./queue.ts";
import { AFTER_FAILURE_MS, type Seat } from "./seat.ts";
import { endsWatch } from "./session.ts";
import type { Link, WireUser } from "./wire.ts";

const RETRY_MS = 20;
const SUBSCRIPTION = /^[ps]?(un)?subscribe$/;
const MESSAGE = /^[ps]?message$/;
/** What ioredis sends as it connects, and a subscriber sends. They change no data. */
const REPEATABLE = /^([ps]?(un)?subscribe|hello|auth|select|client|info|ping|monitor)$/;
const MAX_NAME_BYTES = 16;
const ABORTED = Buffer.from("*-1\r\n");

interface Sent {
  readonly name: string;
  /** A subscription is confirmed for each channel. */
  missingReplies: number;
  /** An EXEC that was sent as DISCARD. */
  readonly isAborted: boolean;
}

/** One client's WATCH, across its streams. */
interface Watch {
  state: "none" | "held" | "lost";
}

const reader = new ReplyReader();

function nextName(): string {
  const isText = reader.next() === Marker.bulk && reader.payload.length <= MAX_NAME_BYTES;
  return isText ? reader.payload.asBuffer().toString("latin1").toLowerCase() : "";
}

/** As much of a socket as ioredis uses. */
class OwnerStream extends Duplex implements WireUser {
  link!: Link;
  private readonly unanswered = new Queue<Sent>();
  private output: Buffer[] = [];
  private isInTransaction = false;
  private isHolding = false;

  constructor(private readonly watch: Watch) {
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
    this.link.hold(true);
    return this;
  }

  unref(): this {
    this.link.hold(false);
    return this;
  }

  replied(block: Block, start: number, end: number): void {
    const sent = this.unanswered.first;
    const isAnswer = sent !== undefined && this.answers(sent, block, start);
    if (isAnswer && --sent.missingReplies === 0) this.unanswered.shift();
    this.deliver(Buffer.from(isAnswer && sent.isAborted ? ABORTED : block.bytes.subarray(start, end)));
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
    this.isHolding ||= this.link.isEnding && !this.isInTransaction;
    if (!this.isHolding) this.send(chunk);
    done();
  }

  override _final(done: () => void): void {
    this.link.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (this.watch.state === "held") this.watch.state = "lost";
    this.link.close();
    done(error);
  }

  private send(chunk: Buffer): void {
    const pieces: Buffer[] = [];
    let copiedBytes = 0;
    for (reader.open(new Block(chunk), 0); reader.offset < chunk.length; ) {
      const start = reader.offset;
      if (!this.follow().isAborted) continue;
      pieces.push(chunk.subarray(copiedBytes, start), encode(["DISCARD"]));
      copiedBytes = reader.offset;
    }
    this.link.write(pieces.length === 0 ? chunk : Buffer.concat([...pieces, chunk.subarray(copiedBytes)]));
  }

  /** Reads one command. */
  private follow(): Sent {
    const { watch, isInTransaction } = this;
    reader.next();
    const argumentCount = Number(reader.number) - 1;
    const name = nextName();
    for (let index = 0; index < argumentCount; index++) reader.next();
    const isAborted = name === "exec" && isInTransaction && watch.state === "lost";
    if (name === "multi") this.isInTransaction = true;
    else if (name === "watch" && !isInTransaction && watch.state === "none") watch.state = "held";
    else if (endsWatch(name.toUpperCase(), isInTransaction)) [this.isInTransaction, watch.state] = [false, "none"];
    const sent = { name, missingReplies: SUBSCRIPTION.test(name) ? Math.max(argumentCount, 1) : 1, isAborted };
    this.unanswered.push(sent);
    return sent;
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

export function ioredisOptionsFor(seat: Seat): IoredisOptions {
  class Connector {
    private stream: Duplex | undefined;
    private attempt = 0;
    private readonly watch: Watch = { state: "none" };

    check(): boolean {
      return true;
    }

    async connect(): Promise<Duplex> {
      const attempt = ++this.attempt;
      const stream = await openStream(seat, this.watch, () => attempt === this.attempt);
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
async function openStream(seat: Seat, watch: Watch, isWanted: () => boolean): Promise<Duplex> {
  const stream = new OwnerStream(watch);
  let link: Link | undefined;
  while (!link) {
    link = await seat.link(stream).catch((error) => {
      if (seat.isClosed || !isWanted()) throw error;
      return delay(AFTER_FAILURE_MS, undefined);
    });
  }
  stream.link = link;
  const connection = { close: () => stream.destroy() };
  seat.connections.add(connection);
  return stream.on("close", () => seat.connections.delete(connection));
}
