import { respell } from "../commands/server/renaming.ts";
import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../engine/host.ts";
import type { Endpoint, Link, LinkListener } from "../engine/transport.ts";
import type { Word } from "../keyspace/propagation.ts";
import { Block } from "../memory/block.ts";
import type { Int64 } from "../memory/integers.ts";
import { ReplyError } from "../protocol/errors.ts";
import { Marker } from "../protocol/markers.ts";
import { Reply } from "../protocol/reply.ts";
import { ReplyDecoder, type Shapes } from "../protocol/reply-decoder.ts";
import { printable } from "../rdb/damage.ts";

/** A request goes out in pieces of this size, so that a slow link shows its progress. */
const PIECE_BYTES = 256 * 1024;

/** A command for another server. It starts with the command's own name. */
export type Request = readonly [name: string, ...words: Word[]];

/** Another server's reply. A string's characters are bytes. */
export type PeerReply = string | Int64 | null | ReplyError | PeerReply[];

export const PEER_SHAPES: Shapes<PeerReply> = {
  scalar(marker, { payload, number }) {
    if (marker === Marker.null) return null;
    if (marker === Marker.integer) return number;
    return marker === Marker.error ? new ReplyError(payload.toString()) : payload.toString();
  },
  aggregate: (_, items) => items,
};

export function writeRequest(output: Reply, words: readonly Word[]): void {
  output.array(words.length);
  for (const word of words) {
    if (typeof word === "object") output.bulk(word);
    else output.text(String(word));
  }
}

export function encodeRequests(...requests: readonly (readonly Word[])[]): Buffer {
  const output = new Reply();
  for (const words of requests) writeRequest(output, words);
  return output.block.bytes.subarray(0, output.length);
}

/** A reply for the logfile and INFO, without the passwords or data that an error may repeat. */
export function printableReply(reply: PeerReply): string {
  const text = reply instanceof ReplyError ? reply.message : String(reply);
  return printable(text.replace(/, with args beginning with.*/s, ""));
}

export function isUnknownCommand(reply: PeerReply): boolean {
  return reply instanceof ReplyError && reply.message.startsWith("ERR unknown command");
}

/** A connection to another server, for requests and their replies. It takes one exchange at a time. */
export class Peer implements LinkListener {
  readonly link: Link;
  isOpen = false;
  /** Why it can be used no more. */
  failure: string | undefined = undefined;
  /** Set before a last request whose reply is followed by a stream. It gets that stream. */
  stream: LinkListener | undefined = undefined;
  private readonly decoder = new ReplyDecoder(PEER_SHAPES);
  private exchange: { replies: PeerReply[]; count: number; maxReplyBytes: number; end(): void } | undefined;
  private unsent: Buffer = Buffer.alloc(0);
  /** Counts every sign of life. */
  private progress = 0;
  private timer: Timer | undefined;

  constructor(
    private readonly engine: Engine,
    connect: Endpoint | ((listener: LinkListener) => Link),
    isTls = false,
  ) {
    this.link = typeof connect === "function" ? connect(this) : engine.network.connect(connect, isTls, this);
  }

  /**
   * Sends the requests together. It gives fewer replies if the link fails, or is silent for `timeoutMs`. A command that
   * the peer does not know is sent again under the name that it has here, and so are those after it.
   */
  async ask(requests: readonly Request[], timeoutMs: number, maxReplyBytes = Infinity): Promise<PeerReply[]> {
    const replies = await this.send(requests, timeoutMs, maxReplyBytes);
    const unknown = new Set(requests.flatMap(([name], index) => (isUnknownCommand(replies[index]) ? name : [])));
    const renamed = requests.map((request) => (unknown.has(request[0]) ? respell(this.engine, request) : request));
    const first = renamed.findIndex((request, index) => request !== requests[index]);
    if (first < 0) return replies;
    return [...replies.slice(0, first), ...(await this.send(renamed.slice(first), timeoutMs, maxReplyBytes))];
  }

  /** Gives the one reply. Throws an `Error` for an error reply, or if there is none. */
  async call(request: Request, timeoutMs: number): Promise<PeerReply> {
    const [reply] = await this.ask([request], timeoutMs);
    if (reply === undefined) throw new Error(this.failure);
    if (reply instanceof ReplyError) throw new Error(`it answered ${request[0]} with ${printableReply(reply)}`);
    return reply;
  }

  opened(): void {
    this.isOpen = true;
    this.progress++;
  }

  drained(): void {
    this.progress++;
    while (this.unsent.length > 0 && this.link.backlogBytes === 0) {
      this.link.lend(this.unsent.subarray(0, PIECE_BYTES));
      this.unsent = this.unsent.subarray(PIECE_BYTES);
    }
  }

  received(block: Block, length: number): void {
    const { exchange, decoder } = this;
    if (!exchange) return this.hearUnasked(block, length);
    this.progress++;
    try {
      decoder.push(block, length);
      while (exchange.replies.length < exchange.count) {
        const frame = decoder.next();
        if (!frame) break;
        exchange.replies.push(frame.reply);
      }
    } catch {
      return this.closed("it does not speak Redis's protocol");
    }
    if (exchange.replies.length < exchange.count) {
      if (decoder.rest.length > exchange.maxReplyBytes) this.closed("its reply is too long");
      return;
    }
    this.endExchange();
    if (decoder.rest.length > 0) this.hearUnasked(new Block(decoder.rest), decoder.rest.length);
  }

  closed(reason: string): void {
    if (this.failure) return;
    this.failure = reason;
    this.link.close(true);
    this.endExchange();
    this.stream?.closed(reason);
  }

  private hearUnasked(block: Block, length: number): void {
    if (this.stream) this.stream.received(block, length);
    else this.closed("it spoke unasked");
  }

  private send(requests: readonly (readonly Word[])[], timeoutMs: number, maxReplyBytes: number): Promise<PeerReply[]> {
    return new Promise((resolve) => {
      const replies: PeerReply[] = [];
      if (this.failure) return resolve(replies);
      this.exchange = { replies, count: requests.length, maxReplyBytes, end: () => resolve(replies) };
      this.unsent = encodeRequests(...requests);
      this.drained();
      this.watchSilence(timeoutMs);
    });
  }

  private watchSilence(timeoutMs: number): void {
    const { host } = this.engine;
    const { exchange, progress } = this;
    // Timers run before reads, so after a hold-up of our own the answer may be waiting.
    const judge = (): void => {
      if (this.exchange !== exchange) return;
      if (this.progress === progress) this.closed("it timed out");
      else this.watchSilence(timeoutMs);
    };
    this.timer = host.setTimer(timeoutMs, () => host.defer(judge));
  }

  private endExchange(): void {
    this.timer?.cancel();
    this.exchange?.end();
    this.exchange = undefined;
  }
}

const IDLE_MS = 10_000;
const MAX_IDLE_PEERS = 64;

/** Keeps connections for a while after their use, by a name that tells where they lead and as whom. */
export class PeerPool {
  private readonly idle = new Map<Peer, { name: string; timer: Timer }>();

  constructor(protected readonly engine: Engine) {}

  get size(): number {
    return [...this.idle.keys()].filter((peer) => !peer.failure).length;
  }

  take(name: string): Peer | undefined {
    for (const [peer, kept] of this.idle) {
      if (kept.name !== name || peer.failure) continue;
      kept.timer.cancel();
      this.idle.delete(peer);
      peer.link.setIdle(false);
      return peer;
    }
    return undefined;
  }

  keep(name: string, peer: Peer): void {
    if (peer.failure || this.idle.size >= MAX_IDLE_PEERS || this.engine.isClosing) return this.drop(peer);
    peer.link.setIdle(true);
    this.idle.set(peer, { name, timer: this.engine.host.setTimer(IDLE_MS, () => this.drop(peer)) });
  }

  close(): void {
    for (const peer of this.idle.keys()) this.drop(peer);
  }

  private drop(peer: Peer): void {
    this.idle.get(peer)?.timer.cancel();
    this.idle.delete(peer);
    peer.closed("it is no longer needed");
  }
}
