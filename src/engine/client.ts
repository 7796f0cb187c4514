import type { Database } from "../keyspace/database.ts";
import type { Block } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import { Reply } from "../protocol/reply.ts";
import { ParserState } from "../protocol/request-parser.ts";
import type { User } from "./acl/user.ts";
import type { Waiter } from "./blocking.ts";
import { Call } from "./call.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";
import type { Subscriptions } from "./messaging/pubsub.ts";
import type { Muting } from "./muting.ts";
import type { Transaction } from "./transaction.ts";
import type { Transport } from "./transport.ts";

/** A client with this much unsent output runs no more commands until it has been sent. */
const OUTPUT_PAUSE_BYTES = 256 * 1024;
const PUSH_CHECK_BYTES = 256 * 1024;

/** Runs a connection that no longer speaks in requests and replies, as a replica's does. */
export interface Takeover {
  /** What counts against the client's output limit. */
  readonly outputBytes: number;
  /** Gets all further input, even while output is waiting. The bytes are valid only during the call. */
  receive(block: Block, start: number, end: number): void;
  /** The transport has no backlog. */
  drained(): void;
}

/** About what the heap keeps for one watched key, subscription or prefix, beside its name. */
export const BYTES_PER_INTEREST = 400;

export class Client {
  readonly reply: Reply;
  /** Received bytes that have not run yet, from `inputStart` on. */
  readonly input: ByteBuilder;
  inputStart = 0;
  readonly parserState = new ParserState();
  readonly call: Call;
  db: Database;
  name = "";
  libraryName = "";
  libraryVersion = "";
  receivedBytes = 0;
  sentBytes = 0;
  commandCount = 0;
  readonly createdMs: number;
  lastActiveMs: number;
  lastCommand: Command | undefined = undefined;
  /** Set between MULTI and EXEC. */
  transaction: Transaction | undefined = undefined;
  /** Set while it waits in a blocking command. */
  waiter: Waiter | undefined = undefined;
  /** Set while it is subscribed to anything. */
  subscriptions: Subscriptions | undefined = undefined;
  /** Set while its top-level command runs, whose reply may be half written. */
  isRunning = false;
  private heldPushes: Reply | undefined = undefined;
  /** How much output it had when a push last checked its limit. */
  private checkedBytes = 0;
  /** Whose rules its commands are held to. A client that the engine makes for itself has none. */
  user: User | undefined = undefined;
  /** It has logged in, or connected while no password was needed. */
  isAuthenticated = false;
  private isTrusted = false;
  /** Waiting for something: its input is kept but not run. */
  isHeld = false;
  /** Held by a gate or by a suspended command. */
  isPostponed = false;
  /** Set while its replies are off. */
  muting: Muting | undefined = undefined;
  takeover: Takeover | undefined = undefined;
  /** Cleared by CLIENT NO-EVICT. */
  isEvictable = true;
  /** About what its watched keys, subscriptions and tracking prefixes take. */
  interestBytes = 0;
  /** Runs nothing more, and closes once its replies are sent. */
  isClosing = false;
  isClosed = false;
  hasInputEnded = false;
  isQueuedForFlush = false;

  constructor(
    readonly engine: Engine,
    readonly id: number,
    readonly transport: Transport,
  ) {
    this.reply = new Reply(engine.memory.spares);
    this.input = new ByteBuilder(engine.memory.spares);
    this.db = engine.keyspace.databases[0];
    this.call = new Call(this, "client");
    this.createdMs = engine.host.nowMs();
    this.lastActiveMs = this.createdMs;
  }

  /** An AOF being replayed or a primary's stream: it never blocks, and access control does not apply. */
  get isInternal(): boolean {
    return this.isTrusted;
  }

  set isInternal(value: boolean) {
    this.isTrusted = value;
    if (value) this.parserState.unauthenticated = false;
  }

  /** Whether it comes over loopback, a Unix socket or from this process. Only TCP has a port. */
  get isLocal(): boolean {
    return /^(127\.|\[::1\]|\[::ffff:127\.)|.:0$/.test(this.transport.address);
  }

  get inputBytes(): number {
    return this.input.length - this.inputStart;
  }

  get outputBytes(): number {
    return this.takeover?.outputBytes ?? this.reply.length + this.transport.backlogBytes;
  }

  get canRun(): boolean {
    return !this.isHeld && !this.isClosing && this.reply.length < OUTPUT_PAUSE_BYTES;
  }

  /** Has its waiting input run and its output sent, by the end of this turn. Call it after writing to `reply` from outside. */
  wake(): void {
    this.engine.networking.schedule(this);
  }

  /**
   * Where to write one message that it did not ask for, or undefined if it takes no more.
   * A message never lands inside a reply: while its own command runs, it waits for that to end.
   */
  beginPush(): Reply | undefined {
    if (this.isClosing || this.takeover !== undefined) return undefined;
    this.wake();
    const output = this.isRunning ? this.holdPushes() : this.reply;
    return output.length < PUSH_CHECK_BYTES || this.hasRoomAfter(output) ? output : undefined;
  }

  /** Its top-level command has ended. */
  endRunning(): void {
    const { heldPushes } = this;
    this.isRunning = false;
    if (heldPushes === undefined) return;
    this.heldPushes = undefined;
    this.reply.append(heldPushes.block, 0, heldPushes.length);
  }

  hold(): void {
    this.isHeld = true;
  }

  /** It runs no more commands. */
  takeOver(takeover: Takeover): void {
    this.takeover = takeover;
    if (!this.isClosed) this.engine.takenOver.add(this);
    this.hold();
  }

  release(): void {
    this.isHeld = this.isPostponed = false;
    this.engine.networking.resume(this);
  }

  closeAfterReply(): void {
    this.isClosing = true;
    this.wake();
  }

  /** The peer will send no more. What it has sent still runs, unless it is blocked or paused. */
  endInput(): void {
    if (this.takeover) return this.close();
    this.hasInputEnded = true;
    this.engine.blocking.abandon(this);
    if (this.isPostponed && this.engine.keyspace.isPaused) this.closeAfterReply();
    this.wake();
  }

  /** Closes at once, dropping unsent output. */
  close(): void {
    this.engine.disconnect(this, true);
  }

  private holdPushes(): Reply {
    this.heldPushes ??= new Reply();
    this.heldPushes.protocol = this.reply.protocol;
    return this.heldPushes;
  }

  /** The limits are enforced when output is sent. This stops one turn of the loop from piling up much more first. */
  private hasRoomAfter({ length }: Reply): boolean {
    if (Math.abs(length - this.checkedBytes) < PUSH_CHECK_BYTES) return true;
    this.checkedBytes = length;
    if (this.engine.outputLimits.isFull(this, length + this.transport.backlogBytes)) this.closeAfterReply();
    return !this.isClosing;
  }
}
