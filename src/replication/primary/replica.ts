import type { Client, Takeover } from "../../engine/client.ts";
import { type Endpoint, formatEndpoint, hostOf } from "../../engine/transport.ts";
import { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import type { Dialect } from "../../persistence/rdb/dialect.ts";
import type { Args } from "../../protocol/args.ts";
import { RequestParser } from "../../protocol/request-parser.ts";

/** The stream that waits for a full sync to end is kept in pieces of about this size. */
const HELD_PIECE_BYTES = 1024 * 1024;
/** A replica sends only acknowledgements. */
const MAX_REQUEST_BYTES = 16 * 1024;
const acknowledgements = new RequestParser();

/** What a client has said of itself with REPLCONF, before it asks for the stream. */
export interface Introduction {
  host?: string;
  port?: number;
  takesEofMark?: boolean;
  takesNewId?: boolean;
  wantsOnlyDump?: boolean;
  wantsUncompressed?: boolean;
  /** All that its dump may hold. */
  filter?: string[];
  /** Valkey gives its version. So does merzdb, to be sent all that Valkey has. */
  hasVersion?: boolean;
  isMerzdb?: boolean;
}

/** By the names that INFO gives them. */
export type ReplicaState = "wait_bgsave" | "send_bulk" | "online";

/** A primary's side of the connection to one replica. */
export class Replica implements Takeover, Endpoint {
  readonly host: string;
  readonly port: number;
  state: ReplicaState = "wait_bgsave";
  /** How much of the stream it has applied, and how much of that is safe in its AOF. */
  ackedOffset = -1;
  syncedOffset = -1;
  /** When it last acknowledged, or took a part of its dump. */
  lastHeardMs: number;
  /** False for SYNC, which is older than acknowledgements. */
  acknowledges = true;
  readonly gone = new AbortController();
  /** The stream is dropped until the instant of its snapshot, and held from then until it has the snapshot. */
  private flow: "dropped" | "held" | "live" = "dropped";
  private held: ByteBuilder[] = [];
  /** The stream's bytes since it joined. Its output limit does not count the dump or the backlog that came before. */
  private streamedBytes = 0;
  private readonly input = new ByteBuilder();
  private onDrained = (): void => {};

  constructor(
    readonly client: Client,
    readonly introduction: Introduction,
    private readonly traffic: { sentBytes: number },
    private readonly onAcknowledged: () => void,
  ) {
    this.host = introduction.host ?? hostOf(client.transport.address);
    this.port = introduction.port ?? 0;
    this.lastHeardMs = client.engine.host.nowMs();
    client.takeOver(this);
  }

  get name(): string {
    return formatEndpoint(this);
  }

  /** Undefined if it reads both, or has not said what it is, as a tool that takes a backup. */
  get dialect(): Dialect | undefined {
    const { isMerzdb, hasVersion, wantsOnlyDump } = this.introduction;
    if (isMerzdb || wantsOnlyDump) return undefined;
    return hasVersion ? "valkey" : "redis";
  }

  get outputBytes(): number {
    const { reply, transport } = this.client;
    if (this.flow !== "live") return this.streamedBytes;
    return Math.min(this.streamedBytes, reply.length + transport.backlogBytes);
  }

  get lagSeconds(): number {
    return Math.max(Math.floor((this.client.engine.host.nowMs() - this.lastHeardMs) / 1000), 0);
  }

  /** Takes the next bytes of the stream. */
  write(block: Block, length: number): void {
    if (this.flow === "dropped") return;
    const output = this.flow === "live" ? this.client.reply : this.pieceWithRoom(length);
    output.append(block, 0, length);
    this.streamedBytes += length;
    this.traffic.sentBytes += length;
    this.client.wake();
  }

  holdStream(): void {
    this.flow = "held";
  }

  /** Sends what was held, and from now on the stream as it comes. */
  startStream(): void {
    for (const piece of this.held.splice(0)) this.transmit(piece);
    this.flow = "live";
  }

  /** Sends bytes that go before the stream. They are not kept. */
  send(bytes: Buffer | string): void {
    const { reply } = this.client;
    this.traffic.sentBytes += bytes.length;
    if (typeof bytes === "string") reply.appendText(bytes);
    else reply.append(new Block(bytes), 0, bytes.length);
    this.transmit(reply);
  }

  /** Sends a part of its dump. Resolves once it has taken that, or has gone. */
  async sendChunk(chunk: Buffer): Promise<void> {
    const { transport, isClosed, engine } = this.client;
    if (transport.lend) {
      engine.networking.sentBytes += chunk.length;
      this.traffic.sentBytes += chunk.length;
      transport.lend(chunk);
    } else this.send(chunk);
    if (transport.backlogBytes > 0 && !isClosed) {
      await new Promise<void>((resolve) => {
        this.onDrained = resolve;
      });
    }
    this.lastHeardMs = engine.host.nowMs();
  }

  drained(): void {
    this.onDrained();
  }

  receive(block: Block, start: number, end: number): void {
    const { input, client } = this;
    const parser = acknowledgements;
    client.lastActiveMs = client.engine.host.nowMs();
    input.append(block, start, end - start);
    let at = 0;
    do {
      parser.parse(input.block, at, input.length, client.parserState);
      if (parser.count > 0) at = parser.ends[parser.count - 1];
      for (let index = 0; index < parser.count; index++) this.hear(parser.requests[index]);
    } while (parser.count > 0);
    input.dropFront(at);
    if (parser.error !== undefined || input.length > MAX_REQUEST_BYTES) this.drop("it sent a malformed request");
    else this.onAcknowledged();
  }

  drop(reason: string): void {
    if (this.client.isClosed) return;
    this.client.engine.host.log("warning", `Dropping replica ${this.name}: ${reason}`);
    this.client.close();
  }

  /** Its client has closed. */
  end(): void {
    for (const { capacity } of this.held.splice(0)) this.client.engine.memory.garbageBytes += capacity;
    this.flow = "dropped";
    this.gone.abort();
    this.onDrained();
  }

  private hear(args: Args): void {
    if (this.state !== "online") return;
    // While it loads its dump, it sends blank lines.
    this.lastHeardMs = this.client.lastActiveMs;
    if (args.count === 0) return;
    if (this.client.engine.commands.find(args.at(0))?.name !== "replconf" && !args.is(0, "replconf")) return;
    if (!args.is(1, "ack")) return;
    this.ackedOffset = Math.max(this.ackedOffset, offsetAt(args, 2));
    if (args.is(3, "fack")) this.syncedOffset = Math.max(this.syncedOffset, offsetAt(args, 4));
    if (this.flow === "held") this.startStream();
  }

  private pieceWithRoom(sizeBytes: number): ByteBuilder {
    const last = this.held.at(-1);
    if (last && last.length + sizeBytes <= last.capacity) return last;
    const piece = new ByteBuilder();
    piece.reserve(HELD_PIECE_BYTES);
    this.held.push(piece);
    return piece;
  }

  private transmit(output: ByteBuilder): void {
    const { transport, engine, isClosed } = this.client;
    engine.networking.sentBytes += output.length;
    if (isClosed) output.length = 0;
    else transport.send(output);
  }
}

function offsetAt(args: Args, index: number): number {
  return index < args.count && /^\d{1,15}$/.test(args.text(index)) ? args.integer(index) : -1;
}
