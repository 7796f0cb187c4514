import type { Client } from "../../engine/client.ts";
import type { Command } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { ExpiryMode } from "../../keyspace/keyspace.ts";
import type { Block } from "../../memory/block.ts";
import type { ByteBuilder } from "../../memory/builder.ts";
import { Persistence } from "../../persistence/persistence.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { ReplyDecoder } from "../../protocol/reply-decoder.ts";
import { RequestParser } from "../../protocol/request-parser.ts";
import { printable } from "../../rdb/damage.ts";
import { PEER_SHAPES, type PeerReply, printableReply } from "../peer.ts";

/** RedisBloom propagates an addition to a full filter, though it failed there too. */
const FAILS_ON_PRIMARY_TOO = /filter is full$/i;

/** The stream cannot be followed any further, and nothing tells how much of it the data holds. */
export class BrokenStreamError extends Error {}

export interface ApplierListener {
  /** These whole commands and transactions have run. */
  applied(block: Block, length: number): void;
  /** A command failed, so the data may differ from the sender's. The stream goes on, unless this throws. */
  commandFailed(reason: string): void;
}

/** Runs another server's propagated commands in batches, as a client's pipeline is run. */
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
    private readonly listener: ApplierListener,
  ) {
    client.isInternal = true;
    this.parser.maxBulkBytes = 2 ** 31 - 2;
  }

  /** False during a script, a load or a shutdown. */
  get mayApply(): boolean {
    const { engine, client } = this;
    return !client.isHeld && !engine.scheduler.isSuspended && !engine.service(Persistence).loading.isActive;
  }

  /** Runs what it may of `input`, and takes whole commands and transactions out of it. Throws `BrokenStreamError`. */
  apply(input: ByteBuilder): void {
    const { engine, client } = this;
    const { expiryMode } = engine.keyspace;
    if (!this.mayApply) return;
    // What the sender used was alive then, and it sends a deletion for each expiry.
    engine.keyspace.expiryMode = ExpiryMode.ignore;
    client.lastActiveMs = engine.refreshTime();
    this.isApplying = true;
    try {
      while (this.runBatch(input));
      if (this.wholeBytes === 0) return;
      this.listener.applied(input.block, this.wholeBytes);
    } catch (error) {
      // Commands have run that the offset does not count, so resuming would run them twice.
      throw error instanceof BrokenStreamError
        ? error
        : new BrokenStreamError(`applying the stream failed with ${error}`);
    } finally {
      this.isApplying = false;
      engine.keyspace.expiryMode = expiryMode;
      engine.networking.deferFlush();
    }
    input.dropFront(this.wholeBytes);
    this.parsedBytes -= this.wholeBytes;
    this.wholeBytes = 0;
  }

  /** Tells whether there may be another. */
  private runBatch(input: ByteBuilder): boolean {
    const { client, parser, engine } = this;
    parser.parse(input.block, this.parsedBytes, input.length, client.parserState);
    if (parser.error !== undefined)
      throw new BrokenStreamError(`the stream cannot be read: ${printable(parser.error)}`);
    const commands = engine.networking.prepare(client, parser);
    const hasRenames = engine.commands !== engine.catalog.commands;
    for (let index = 0; index < parser.count; index++) {
      const args = parser.requests[index];
      if (args.count > 0) {
        const command = (hasRenames && engine.commands.resolve(args)) || commands[index];
        if (!this.run(command, args)) return false;
      }
      this.parsedBytes = parser.ends[index];
      if (client.transaction === undefined) this.wholeBytes = this.parsedBytes;
    }
    return parser.count > 0;
  }

  /** False if the command was postponed. */
  private run(command: Command | undefined, args: Args): boolean {
    const { client } = this;
    const { dispatcher, statistics, commands } = this.engine;
    // Submitting it would abort the transaction that it is in.
    if (command === undefined || !command.accepts(args.count)) {
      this.fail(args, command ? wrongArity(command.name) : new ReplyError(commands.unknownError(args)));
      return true;
    }
    if (command.name === "select") this.checkDatabase(args.text(1));
    const { errorReplies } = statistics;
    if (!dispatcher.submit(client, command, args)) return false;
    if (statistics.errorReplies !== errorReplies || !client.canRun) this.checkOutcome(command, args);
    client.reply.length = 0;
    return true;
  }

  /** Going on would put the writes into another database. */
  private checkDatabase(index: string): void {
    if (/^\d+$/.test(index) && Number(index) < this.engine.keyspace.databases.length) return;
    throw new BrokenStreamError(`the stream selects database ${printable(index)}, which is missing`);
  }

  private checkOutcome(command: Command, args: Args): void {
    const { reply, isHeld, isClosing } = this.client;
    const name = printable(args.text(0));
    if (isHeld) throw new BrokenStreamError(`${name} did not finish at once`);
    if (isClosing) throw new BrokenStreamError(`${name} closed the link, as one over client-query-buffer-limit does`);
    const decoder = new ReplyDecoder(PEER_SHAPES);
    decoder.push(reply.block, reply.length);
    const outcome = decoder.next()?.reply;
    // An error may have been another client's, or one among a command's results, which the sender had too.
    const outcomes = command.name === "exec" && Array.isArray(outcome) ? outcome : [outcome];
    const error = outcomes.find((each) => each instanceof ReplyError && !FAILS_ON_PRIMARY_TOO.test(each.message));
    if (error) this.fail(args, error);
  }

  private fail(args: Args, error: PeerReply): void {
    this.listener.commandFailed(`${printable(args.text(0))} failed with ${printableReply(error)}`);
  }
}
