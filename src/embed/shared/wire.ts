import type { Socket } from "node:net";
import { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import type { Merzdb } from "../database.ts";
import { soon } from "../local-clients.ts";
import { viewOf } from "../raw-connection.ts";
import { itemsAfter, skipValue } from "../values.ts";
import type { Follower } from "./follower.ts";

const KEPT_INPUT_BYTES = 1024 * 1024;

export interface WireUser {
  /** Whether it has calls or a transaction under way, which a closing owner waits for. */
  readonly isBusy: boolean;
  /** One whole reply or push. The bytes are valid only during the call. */
  replied(block: Block, start: number, end: number): void;
  /** The owner has closed the wire, or died. */
  lost(): void;
}

/** A RESP connection to the owner, which may be this opener. */
export interface Link {
  /** Whether new calls should wait for the next owner. */
  readonly isEnding: boolean;
  write(bytes: Buffer): void;
  /** Whether the link keeps the process alive. */
  hold(isHeld: boolean): void;
  /** Closes once the owner has answered what it can. */
  end(): void;
  close(): void;
}

/** An opener that owns the folder does so until it closes. */
export function linkWithin(db: Merzdb, user: WireUser): Link {
  const reader = new ReplyReader();
  let isOpen = true;
  const connection = db.connectRaw({
    onData(bytes) {
      const block = new Block(viewOf(bytes));
      for (reader.open(block, 0); isOpen && reader.offset < bytes.length; ) {
        const start = reader.offset;
        skipValue(reader);
        user.replied(block, start, reader.offset);
      }
    },
    onClose: () => isOpen && user.lost(),
  });
  return {
    get isEnding() {
      return connection.client.isClosed;
    },
    write: (bytes) => void (connection.client.isClosed || connection.write(bytes)),
    hold() {},
    end: () => connection.client.endInput(),
    close() {
      isOpen = false;
      connection.close();
    },
  };
}

/** A link over a socket. It passes on only whole replies, so that a call is either answered or not. */
export class Wire implements Link {
  private readonly input = new ByteBuilder();
  private readonly reader = new ReplyReader();
  /** How far the first reply in `input` has been read, and how many of its elements are still to come. */
  private offset = 0;
  private missing = 1;
  private isCorked = false;

  constructor(
    readonly socket: Socket,
    private readonly follower: Follower,
    private user: WireUser | undefined,
  ) {
    follower.wires.add(this);
    socket.on("data", (chunk: Buffer) => this.receive(chunk));
    socket.on("close", () => {
      const { user } = this;
      this.close();
      user?.lost();
    });
  }

  get isBusy(): boolean {
    return this.user?.isBusy ?? false;
  }

  get isEnding(): boolean {
    return this.follower.isEnding || !this.socket.writable;
  }

  /** The calls of one burst go in one write. */
  write(bytes: Buffer): void {
    if (!this.isCorked) {
      this.isCorked = true;
      this.socket.cork();
      soon(this.uncork);
    }
    this.socket.write(bytes);
  }

  hold(isHeld: boolean): void {
    if (isHeld) this.socket.ref();
    else this.socket.unref();
  }

  end(): void {
    this.socket.end();
  }

  close(): void {
    this.user = undefined;
    this.follower.wires.delete(this);
    this.socket.destroy();
  }

  private readonly uncork = (): void => {
    this.isCorked = false;
    this.socket.uncork();
  };

  private receive(chunk: Buffer): void {
    const { input, reader } = this;
    input.append(new Block(chunk), 0, chunk.length);
    let start = 0;
    for (;;) {
      const marker = reader.open(input.block, this.offset).nextBefore(input.length);
      if (marker === undefined) break;
      this.offset = reader.offset;
      this.missing += itemsAfter(reader, marker) - 1;
      if (this.missing > 0) continue;
      this.user?.replied(input.block, start, this.offset);
      start = this.offset;
      this.missing = 1;
    }
    if (start === 0) return;
    input.dropFront(start);
    this.offset -= start;
    if (input.length === 0 && input.capacity > KEPT_INPUT_BYTES) input.release();
  }
}
