import { type Block, OutOfMemoryError } from "../memory/block.ts";
import type { Args } from "../protocol/args.ts";
import { HTTP_REQUEST, MAX_BATCH_REQUESTS, RequestParser } from "../protocol/request-parser.ts";
import type { Client } from "./client.ts";
import { bufferBytesOf, ClientBuffers } from "./client-buffers.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";
import { LookAhead } from "./look-ahead.ts";
import { ReadBatch } from "./read-batch.ts";
import { clientQueryBufferLimit, protoMaxBulkLen } from "./settings.ts";

const UNAUTHENTICATED_INPUT_BYTES = 1024 * 1024;
const GATHERED_BYTES = 16 * 1024;
const HTTP_WARNING_EVERY_MS = 60_000;
const IDLE_MS = 2000;
const HEAVY_CLIENT_BYTES = 64 * 1024;
/** So little data stays in the processor's cache, and has no misses to overlap. */
const CACHED_BYTES = 1024 * 1024;

/** Turns received bytes into commands, and sends all replies once in each turn of the event loop. */
export class Networking {
  receivedBytes = 0;
  sentBytes = 0;
  /** As of the latest `trimClients`. */
  buffers = new ClientBuffers();
  readCount = 0;
  writeCount = 0;
  /** Clients closed for too much input. */
  inputDisconnections = 0;
  isFlushDeferred = false;
  readonly readBatch = new ReadBatch(this);
  private parser = new RequestParser();
  private readonly commands = new Array<Command | undefined>(MAX_BATCH_REQUESTS).fill(undefined);
  private readonly lookAhead = new LookAhead();
  private scheduled: Client[] = [];
  /** Two arrays take turns. Once many engines have kept a new one, V8 would make each in the old generation. */
  private spare: Client[] | undefined = [];
  private readonly resumed: Client[] = [];
  /** The large parts of `memory.clientBytes`. They are taken off as they are freed, so that no key is evicted for them. */
  private readonly heavyClients = new Map<Client, number>();
  private httpWarnedMs = -Infinity;
  private maxInputBytes = 0;
  maxBulkBytes = 0;

  constructor(private readonly engine: Engine) {
    engine.config.watch(protoMaxBulkLen, (bytes) => {
      this.maxBulkBytes = bytes;
    });
    engine.config.watch(clientQueryBufferLimit, (bytes) => {
      this.maxInputBytes = bytes;
    });
    engine.hooks.clientClosed.add((client) => this.countDown(client, 0));
  }

  get looksAhead(): boolean {
    return this.engine.memory.usedBytes > CACHED_BYTES;
  }

  /**
   * Takes bytes from a client. They are valid only during the call, which must not come from inside a command.
   * If they are one request that has been through `prepare`, `args` and `command` spare doing that again.
   */
  receive(client: Client, block: Block, end: number, start = 0, args?: Args, command?: Command): void {
    if (client.isClosing) return;
    this.receivedBytes += end - start;
    this.readCount++;
    client.receivedBytes += end - start;
    if (client.takeover !== undefined) return client.takeover.receive(block, start, end);
    this.schedule(client);
    if (client.input.length > 0 || client.transport.backlogBytes > 0) {
      this.keep(client, block, start, end);
      this.runKept(client);
    } else if (args !== undefined && command !== undefined && client.canRun && !client.parserState.unauthenticated) {
      client.lastActiveMs = this.engine.keyspace.nowMs;
      if (!this.engine.dispatcher.submit(client, command, args)) this.keep(client, block, start, end);
    } else {
      const consumed = this.run(client, block, start, end);
      if (consumed < end) this.keep(client, block, consumed, end);
    }
  }

  schedule(client: Client): void {
    if (client.isQueuedForFlush) return;
    client.isQueuedForFlush = true;
    this.scheduled.push(client);
    this.deferFlush();
  }

  /** As `schedule`, for a client that was held. Its waiting input may have been passed over already in this turn. */
  resume(client: Client): void {
    if (client.inputBytes > 0) this.resumed.push(client);
    this.schedule(client);
  }

  deferFlush(): void {
    if (this.isFlushDeferred) return;
    this.isFlushDeferred = true;
    this.engine.host.defer(this.deferredFlush);
  }

  /** Runs what woken clients have waiting, then writes the AOF, and only then sends replies. */
  flush(): void {
    this.readBatch.run();
    for (let index = 0; index < this.scheduled.length; index++) this.runKept(this.scheduled[index]);
    if (this.resumed.length > 0) {
      for (const client of this.resumed) this.runKept(client);
      this.resumed.length = 0;
    }
    this.engine.hooks.sending.run();
    this.engine.keyspace.propagation.flush();
    const clients = this.scheduled;
    this.scheduled = this.spare ?? [];
    this.spare = undefined;
    for (const client of clients) {
      client.isQueuedForFlush = false;
      this.send(client);
    }
    // Unlike setting the length, this keeps the array's storage.
    while (clients.length > 0) clients.pop();
    this.spare = clients;
  }

  /** Lets go of the buffers of idle clients, and counts the rest. */
  trimClients(nowMs: number): void {
    const { memory, clients } = this.engine;
    memory.spares.trim();
    memory.clientBytes = 0;
    this.heavyClients.clear();
    this.buffers = new ClientBuffers();
    for (const client of clients.values()) {
      this.buffers.note(client);
      const { reply, input, lastActiveMs, takeover } = client;
      // What waits for a replica must not evict keys, whose deletions would wait for it too.
      const sizeBytes = takeover === undefined ? bufferBytesOf(client) : 0;
      memory.clientBytes += sizeBytes;
      if (sizeBytes > HEAVY_CLIENT_BYTES) this.heavyClients.set(client, sizeBytes);
      if (nowMs - lastActiveMs < IDLE_MS) continue;
      if (reply.length === 0) this.dropBuffer(reply);
      if (input.length === 0) this.dropBuffer(input);
    }
    memory.garbageBytes += memory.spares.droppedBytes;
    memory.spares.droppedBytes = 0;
  }

  /** Lets go of views that may point at dropped memory. */
  trim(): void {
    this.parser.trim();
    this.engine.memory.loads.trim();
  }

  /** Leaves the current batch's views to a command that outlives this read. */
  abandonBatch(): void {
    this.parser = new RequestParser();
    this.readBatch.abandon();
  }

  private readonly deferredFlush = (): void => {
    // While the flag stands, this asks for no further flush.
    this.readBatch.run();
    this.isFlushDeferred = false;
    this.flush();
  };

  private send(client: Client): void {
    const { reply } = client;
    // A suspended command's reply is unfinished.
    if (client.isClosed || this.engine.scheduler.isSuspending(client)) return;
    if (client.outputBytes >= this.engine.outputLimits.lowestBytes) this.engine.outputLimits.enforce(client);
    const couldRun = client.canRun;
    // A queue of many tiny writes would take far more memory than the bytes that count against the limits.
    const isGathering =
      client.transport.backlogBytes > 0 && reply.length < GATHERED_BYTES && !client.isClosing && !client.hasInputEnded;
    if (reply.length > 0 && !isGathering) {
      const { length, capacity } = reply;
      this.sentBytes += length;
      this.writeCount++;
      client.sentBytes += length;
      client.transport.send(reply);
      if (reply.capacity === 0) this.engine.memory.garbageBytes += capacity;
      else reply.giveBack(length);
    }
    if (this.heavyClients.size > 0) this.countDown(client, bufferBytesOf(client));
    if (client.takeover !== undefined && client.transport.backlogBytes === 0) client.takeover.drained();
    const isStalled = client.inputBytes > 0 && client.transport.backlogBytes > 0;
    if (!couldRun && client.canRun && client.inputBytes > 0) this.schedule(client);
    else if (client.isClosing || (client.hasInputEnded && !client.isHeld && !isStalled)) {
      this.engine.disconnect(client, false);
    }
  }

  private keep(client: Client, block: Block, start: number, end: number): void {
    if (client.isClosing) return;
    try {
      const limitBytes = client.parserState.unauthenticated ? UNAUTHENTICATED_INPUT_BYTES : this.maxInputBytes;
      if (client.inputBytes + (end - start) > limitBytes) throw new OutOfMemoryError("client-query-buffer-limit");
      client.input.append(block, start, end - start);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
      this.engine.host.log("warning", `Closing client ${client.id}: too much unprocessed input (${error.message})`);
      this.inputDisconnections++;
      client.close();
    }
  }

  private runKept(client: Client): void {
    const { input } = client;
    if (input.length === 0 || client.transport.backlogBytes > 0) return;
    const consumed = this.run(client, input.block, client.inputStart, input.length);
    client.inputStart = consumed;
    // Moving the rest only once it is the smaller part keeps a long backlog linear.
    if (consumed * 2 < input.length) return;
    input.dropFront(consumed);
    client.inputStart = 0;
    if (input.length > 0) return;
    input.giveBack(consumed);
    if (this.heavyClients.size > 0) this.countDown(client, bufferBytesOf(client));
  }

  private countDown(client: Client, sizeBytes: number): void {
    const countedBytes = this.heavyClients.get(client) ?? 0;
    if (sizeBytes >= countedBytes) return;
    this.engine.memory.clientBytes -= countedBytes - sizeBytes;
    if (sizeBytes > 0) this.heavyClients.set(client, sizeBytes);
    else this.heavyClients.delete(client);
  }

  private dropBuffer(buffer: Client["input"]): void {
    this.engine.memory.garbageBytes += buffer.capacity;
    buffer.release();
  }

  /** Runs whole requests for as long as the client may. Returns the offset of the first byte not run. */
  private run(client: Client, block: Block, start: number, end: number): number {
    const { engine } = this;
    const { dispatcher } = engine;
    let at = start;
    while (at < end && client.canRun) {
      const { parser } = this;
      parser.maxBulkBytes = this.maxBulkBytes;
      parser.parse(block, at, end, client.parserState);
      if (parser.error !== undefined) this.refuseInput(client, parser.error);
      if (parser.count === 0) break;
      client.lastActiveMs = engine.refreshTime();
      const commands = this.prepare(client, parser);
      for (let index = 0; index < parser.count && client.canRun; index++) {
        const args = parser.requests[index];
        if (args.count > 0 && !dispatcher.submit(client, commands[index], args)) break;
        at = parser.ends[index];
      }
    }
    return at;
  }

  private refuseInput(client: Client, error: string): void {
    const { dispatcher, host } = this.engine;
    client.closeAfterReply();
    if (error !== HTTP_REQUEST) return dispatcher.writeError(client.reply, error);
    if (host.nowMs() - this.httpWarnedMs < HTTP_WARNING_EVERY_MS) return;
    this.httpWarnedMs = host.nowMs();
    host.log(
      "warning",
      `Dropped an HTTP request from ${client.transport.address}. A web page may be probing this server`,
    );
  }

  /** Finds the commands of a parsed batch, and warms their keys. The next batch reuses the array. */
  prepare(client: Client, parser: RequestParser, commands = this.commands): readonly (Command | undefined)[] {
    const { engine } = this;
    const table = client.isInternal ? engine.catalog.commands : engine.commands;
    const { requests, count } = parser;
    for (let index = 0; index < count; index++) {
      const args = requests[index];
      const command = args.count === 0 ? undefined : table.resolve(args);
      // Storing a pointer costs a write barrier.
      if (commands[index] !== command) commands[index] = command;
    }
    if (this.looksAhead) this.lookAhead.warm(client.db.store, commands, requests, count);
    return commands;
  }
}
