import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { ExpiryMode } from "../../keyspace/keyspace.ts";
import type { Block } from "../../memory/block.ts";
import type { ByteBuilder } from "../../memory/builder.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { Marker } from "../../protocol/markers.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import { RequestParser } from "../../protocol/request-parser.ts";
import { printable } from "../../rdb/damage.ts";
import { printableError } from "../wire.ts";

/** The stream holds something that this server cannot follow. Its data may now differ from the primary's. */
export class DivergenceError extends Error {}

/** Runs a primary's stream in batches, as a client's pipeline is run. Every command in it succeeded on the primary. */
export class Applier {
  isApplying = false;
  private readonly parser = new RequestParser();
  /** How much of the input has run, or is queued in the open transaction. */
  private parsedBytes = 0;
  /** How much of that ends with a whole command or transaction. */
  private wholeBytes = 0;

  constructor(
    private readonly engine: Engine,
    readonly client: Client,
    private readonly onApplied: (block: Block, length: number) => void,
  ) {
    client.isInternal = true;
    this.parser.maxBulkBytes = 2 ** 31 - 2;
  }

  /** False during a script, a load or a shutdown. */
  get mayApply(): boolean {
    const { engine, client } = this;
    return !client.isHeld && !engine.dispatcher.suspendedClient && !engine.service(Persistence).loading.isActive;
  }

  /** Runs what it may of `input`, and takes whole commands and transactions out of it. Throws `DivergenceError`. */
  apply(input: ByteBuilder): void {
    const { engine, client } = this;
    if (!this.mayApply) return;
    // What the primary used was alive then, and it sends a deletion for each expiry.
    engine.keyspace.expiryMode = ExpiryMode.ignore;
    client.lastActiveMs = engine.refreshTime();
    this.isApplying = true;
    try {
      while (this.runBatch(input));
      if (this.wholeBytes === 0) return;
      this.onApplied(input.block, this.wholeBytes);
    } catch (error) {
      // Commands have run that the offset does not count, so resuming would run them twice.
      throw error instanceof DivergenceError ? error : new DivergenceError(`applying the stream failed with ${error}`);
    } finally {
      this.isApplying = false;
      engine.keyspace.expiryMode = ExpiryMode.hide;
      engine.networking.deferFlush();
    }
    input.dropFront(this.wholeBytes);
    this.parsedBytes -= this.wholeBytes;
    this.wholeBytes = 0;
  }

  /** Tells whether there may be another. */
  private runBatch(input: ByteBuilder): boolean {
    const { client, parser } = this;
    const { dispatcher, statistics, networking } = this.engine;
    parser.parse(input.block, this.parsedBytes, input.length, client.parserState);
    if (parser.error !== undefined) throw new DivergenceError(`the stream cannot be read: ${printable(parser.error)}`);
    const commands = networking.prepare(client, parser);
    for (let index = 0; index < parser.count; index++) {
      const args = parser.requests[index];
      const { errorReplies } = statistics;
      if (args.count > 0 && !dispatcher.submit(client, commands[index], args)) return false;
      if (statistics.errorReplies !== errorReplies || !client.canRun) this.checkOutcome(args.text(0));
      client.reply.length = 0;
      this.parsedBytes = parser.ends[index];
      if (client.transaction === undefined) this.wholeBytes = this.parsedBytes;
    }
    return parser.count > 0;
  }

  private checkOutcome(name: string): void {
    const { reply, isHeld, isClosing } = this.client;
    const fail = (outcome: string): never => {
      throw new DivergenceError(`the primary's ${printable(name)} ${outcome}`);
    };
    if (isHeld) fail("did not finish at once");
    if (isClosing) fail("closed the link, as a transaction over client-query-buffer-limit does");
    // The error may have been another client's, or one that a script caught.
    const reader = new ReplyReader().open(reply.block, 0);
    while (reader.offset < reply.length) {
      if (reader.next() === Marker.error) fail(`failed with ${printableError(reader.payload.toString())}`);
    }
  }
}
