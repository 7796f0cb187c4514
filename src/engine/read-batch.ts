import { allocateBlock, type Block, copyBytes } from "../memory/block.ts";
import { MAX_BATCH_REQUESTS, ParserState, RequestParser } from "../protocol/request-parser.ts";
import type { Client } from "./client.ts";
import type { Command } from "./command.ts";
import type { Networking } from "./networking.ts";

/** A longer read is mostly a pipeline, which has look-ahead of its own. */
const SHORT_READ_BYTES = 200;

/**
 * A lone request has no neighbours whose cache misses could overlap its own. So the short reads of one turn of the
 * event loop are parsed and looked ahead at together, and then run in the order of their arrival.
 */
export class ReadBatch {
  private readonly reads = allocateBlock(MAX_BATCH_REQUESTS * SHORT_READ_BYTES);
  private readonly clients: (Client | undefined)[] = [];
  private readonly ends = new Int32Array(MAX_BATCH_REQUESTS);
  private count = 0;
  private length = 0;
  private parser: RequestParser | undefined = undefined;
  private readonly commands = new Array<Command | undefined>(MAX_BATCH_REQUESTS).fill(undefined);

  constructor(private readonly networking: Networking) {}

  /** As `Networking.receive`, but the bytes may wait until the end of this turn. */
  receive(client: Client, block: Block, length: number): void {
    // The first read of a turn is often the only one.
    if (length > SHORT_READ_BYTES || !this.networking.isFlushDeferred || !this.networking.looksAhead) {
      this.run();
      return this.networking.receive(client, block, length);
    }
    copyBytes(this.reads, this.length, block, 0, length);
    this.length += length;
    this.clients[this.count] = client;
    this.ends[this.count++] = this.length;
    if (this.count === MAX_BATCH_REQUESTS) this.run();
  }

  /** Passes on what is waiting. It must come before the end of any client's input. */
  run(): void {
    const { count, clients, ends, reads, commands, networking } = this;
    if (count === 0) return;
    const parser = this.parseAll();
    this.count = this.length = 0;
    for (let index = 0, start = 0, next = 0; index < count; start = ends[index++]) {
      const client = clients[index] as Client;
      clients[index] = undefined;
      while (next < parser.count && parser.ends[next] < ends[index]) next++;
      const isOneRequest =
        next < parser.count && parser.ends[next] === ends[index] && start === (next > 0 ? parser.ends[next - 1] : 0);
      const parsed = isOneRequest ? parser.requests[next] : undefined;
      networking.receive(client, reads, ends[index], start, parsed, isOneRequest ? commands[next] : undefined);
    }
  }

  /** Leaves the current views to a command that outlives its read. */
  abandon(): void {
    this.parser = undefined;
  }

  /** Reads them as one client's pipeline. `run` uses only the requests that are exactly one read. */
  private parseAll(): RequestParser {
    this.parser ??= new RequestParser();
    this.parser.parse(this.reads, 0, this.length, new ParserState());
    const client = this.clients[0] as Client;
    client.engine.refreshTime();
    this.networking.prepare(client, this.parser, this.commands);
    return this.parser;
  }
}
