import { Block } from "../../memory/block.ts";
import { Marker } from "../../protocol/markers.ts";
import { Reply } from "../../protocol/reply.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import { type Connection, checkCommand } from "../connection.ts";
import { CommandError, readValue, writeArgument } from "../values.ts";
import { OutcomeUnknownError } from "./errors.ts";
import { Owner } from "./owner.ts";
import { Queue } from "./queue.ts";
import type { Seat } from "./seat.ts";
import { endsWatch, nameOf, Session, type Words } from "./session.ts";
import type { Wire, WireUser } from "./wire.ts";

const CLOSED = "The connection is closed";
const TRANSACTION_LOST = "EXECABORT Transaction discarded because the folder's owner changed.";
const NOT_SENT = "The command was not sent, as the folder's owner ended without answering an earlier one";
const KEPT_REQUEST_BYTES = 1024 * 1024;

interface Waiter {
  readonly wantsBuffers: boolean;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

interface Call extends Waiter {
  readonly words: Words;
}

const request = new Reply();
const reader = new ReplyReader();

/** @internal */
export function encode(words: Words): Buffer {
  request.length = 0;
  request.array(words.length);
  for (const word of words) writeArgument(request, word);
  const bytes = Buffer.from(request.block.bytes.subarray(0, request.length));
  if (request.capacity > KEPT_REQUEST_BYTES) request.release();
  return bytes;
}

/**
 * A connection to a shared folder, which outlasts its owners. A call is sent once: it waits while there is no owner,
 * and rejects if the owner ends before the reply. The next owner gets the connection's login and database.
 */
export class SharedConnection {
  /** As for any instance. */
  readonly call = ((...words: Words) => this.send(words, false)) as Connection["call"];
  readonly callBuffer = ((...words: Words) => this.send(words, true)) as Connection["callBuffer"];
  /** @internal */
  readonly session: Session;
  private readonly unsent = new Queue<Call>();
  private readonly unanswered = new Queue<Waiter>();
  private wire: Wire | undefined = undefined;
  /** In place of the wire once this opener is the owner, which it then stays. */
  private local: Connection | undefined = undefined;
  private isConnecting = false;
  private isClosed = false;

  /** @internal */
  constructor(
    private readonly seat: Seat,
    login?: Words,
  ) {
    seat.connections.add(this);
    this.session = new Session(login);
  }

  /** Rejects the calls that are still waiting, and all later ones. */
  close(): void {
    this.isClosed = true;
    this.seat.connections.delete(this);
    this.disconnect();
    for (const queue of [this.unanswered, this.unsent]) rejectAll(queue, new Error(CLOSED));
  }

  private send(words: Words, wantsBuffers: boolean): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error(CLOSED);
      checkCommand(words);
      if (this.unsent.isEmpty && this.canSend) return this.dispatch({ words, wantsBuffers, resolve, reject });
      // The caller may reuse its Buffers, and should hear of a bad argument now.
      const copies = readValue(reader.open(new Block(encode(words)), 0), reader.next(), true) as Words;
      this.unsent.push({ words: copies, wantsBuffers, resolve, reject });
      this.advance();
    });
  }

  /** A transaction that has begun is finished with the owner that is closing. */
  private get canSend(): boolean {
    const { wire } = this;
    if (this.isConnecting || !wire) return !this.isConnecting && this.local !== undefined;
    return !wire.isEnding || (this.session.isInTransaction && wire.socket.writable);
  }

  private advance(): void {
    while (!this.unsent.isEmpty && this.canSend) this.dispatch(this.unsent.shift() as Call);
    if (this.unsent.isEmpty || !this.unanswered.isEmpty || this.isConnecting) return;
    if (this.wire) this.session.lost();
    this.disconnect();
    void this.connect();
  }

  private async connect(): Promise<void> {
    this.isConnecting = true;
    try {
      const reached = await this.seat.reach(this.wireUser());
      if (reached instanceof Owner) this.local = reached.db.connect();
      else this.wire = reached;
      if (this.isClosed) return this.disconnect();
      // No call may run as another user or in another database, so these are not sent along with it.
      for (const words of this.session.restoring(this.unsent.first?.words)) {
        await new Promise((resolve, reject) => this.transmit(words, { wantsBuffers: false, resolve, reject }));
      }
    } catch (error) {
      this.disconnect();
      if (!(error instanceof OutcomeUnknownError)) this.rejectUnsent(error);
    }
    this.isConnecting = false;
    this.advance();
  }

  private dispatch({ words, wantsBuffers, resolve, reject }: Call): void {
    const { session } = this;
    const name = nameOf(words);
    const wasQueued = session.isInTransaction;
    const loss = session.sent(name);
    const answered = (reply: unknown): void => {
      if (loss === "transaction") return reject(new CommandError(TRANSACTION_LOST));
      // A watched key may have changed unseen.
      if (loss === "watch") return resolve(null);
      session.answered(name, words, reply, wasQueued);
      resolve(reply);
    };
    this.transmit(loss ? ["DISCARD"] : words, { wantsBuffers, resolve: answered, reject });
  }

  private transmit(words: Words, waiter: Waiter): void {
    const { local, wire } = this;
    if (local) return void local.send(words, waiter.wantsBuffers).then(waiter.resolve, waiter.reject);
    if (!wire) return waiter.reject(new OutcomeUnknownError());
    wire.write(encode(words));
    if (this.unanswered.isEmpty) wire.hold(true);
    this.unanswered.push(waiter);
  }

  private wireUser(): WireUser {
    const { unanswered, session } = this;
    return {
      get isBusy() {
        return !unanswered.isEmpty || session.isInTransaction;
      },
      replied: (block, start) => this.settle(block, start),
      lost: () => {
        this.wire = undefined;
        session.lost();
        // Calls behind a lost one may count on it, as on a SELECT.
        if (!unanswered.isEmpty && !this.isConnecting) this.rejectUnsent(new Error(NOT_SENT));
        rejectAll(unanswered, new OutcomeUnknownError());
        this.advance();
      },
    };
  }

  private settle(block: Block, start: number): void {
    const marker = reader.open(block, start).next();
    const waiter = marker === Marker.push ? undefined : this.unanswered.shift();
    if (!waiter) return;
    try {
      const value = readValue(reader, marker, waiter.wantsBuffers);
      if (marker === Marker.error) waiter.reject(value);
      else waiter.resolve(value);
    } catch (error) {
      // V8's longest string is a little shorter than the longest value.
      waiter.reject(error);
    }
    if (!this.unanswered.isEmpty) return;
    this.wire?.hold(false);
    this.advance();
  }

  /** An EXEC among them still ends its transaction, or all later calls would be queued and never run. */
  private rejectUnsent(error: unknown): void {
    const { session, unsent } = this;
    for (let call = unsent.shift(); call; call = unsent.shift()) {
      const name = nameOf(call.words);
      if (endsWatch(name, session.isInTransaction)) session.sent(name);
      call.reject(error);
    }
  }

  private disconnect(): void {
    this.wire?.close();
    this.local?.close();
    this.wire = this.local = undefined;
  }
}

function rejectAll(queue: Queue<Waiter>, error: unknown): void {
  for (let waiter = queue.shift(); waiter; waiter = queue.shift()) waiter.reject(error);
}
