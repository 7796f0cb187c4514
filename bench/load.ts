import type { Socket } from "node:net";
import { createHistogram, type RecordableHistogram } from "node:perf_hooks";
import { Random } from "../test/support/random.ts";
import type { Command } from "../test/support/resp.ts";
import { Skimmer } from "./skimmer.ts";
import { openSocket, type Target, writerFor } from "./socket.ts";
import { Batch, Template } from "./template.ts";

/** What to send. Give `send` or `mix`. */
export interface Load {
  /** One request, or several that go together, with slots from template.ts. */
  send?: Command | Command[];
  /** Choices by whole-number weight. */
  mix?: [weight: number, send: Command | Command[]][];
  /** How many times `send` goes in one write. 16 by default. */
  pipeline?: number;
  /** 50 by default. */
  connections?: number;
  /** Fails on a null or a 0 in any reply, to prove that the keys were there. */
  mustHit?: boolean;
  /** Sent once on each connection, before the load, such as AUTH. */
  greeting?: Command;
  /** Where to connect instead of the server's plain port. */
  target?: Target;
}

/** A run ends at the first of these. `count` is how many times `send` is sent. */
export interface Limit {
  count?: number;
  seconds?: number;
  signal?: AbortSignal;
}

export interface Tally {
  requests: number;
  seconds: number;
  /** From each write to its last reply. */
  latencyUs: RecordableHistogram;
}

export const requestsOf = (send: Command | Command[]): Command[] =>
  (Array.isArray(send[0]) ? send : [send]) as Command[];

export const emptyTally = (): Tally => ({ requests: 0, seconds: 0, latencyUs: createHistogram() });

const BATCHES_PER_MIXED_CONNECTION = 16;
const STALL_TIMEOUT_MS = 60_000;

class Connection {
  readonly skimmer = new Skimmer();
  declare socket: Socket;
  declare write: (bytes: Buffer) => void;
  sentAtMs = performance.now();
  turn = 0;

  constructor(readonly batches: Batch[]) {}
}

/** Connections that each write a pipeline, wait for all its replies, and write the next. */
export class LoadGenerator {
  private readonly connections: Connection[] = [];
  private tally = emptyTally();
  private countLeft = 0;
  private endMs = 0;
  private busyCount = 0;
  private failure: Error | undefined;
  private onSettled = (): void => {};

  private constructor(private readonly load: Load) {}

  static async open(port: number, load: Load): Promise<LoadGenerator> {
    const { send, mix = send ? [[1, send]] : [], pipeline = 16, connections = 50, target = { port } } = load;
    const choices = mix.flatMap(([weight, requests]): Template[] =>
      Array(weight).fill(new Template(requestsOf(requests))),
    );
    if (choices.length === 0) throw new Error("A load needs `send` or `mix`");
    const random = new Random(1);
    const makeBatch = (): Batch => new Batch(random.many(pipeline, pipeline, () => random.pick(choices)));
    const batchCount = mix.length > 1 ? BATCHES_PER_MIXED_CONNECTION : 1;
    const generator = new LoadGenerator(load);
    while (generator.connections.length < connections) {
      await generator.add(new Connection(Array.from({ length: batchCount }, makeBatch)), target);
    }
    if (load.greeting) await generator.greet(load.greeting);
    return generator;
  }

  /** Adds to the tally and returns it. Rejects on an error reply, a closed connection or a silent server. */
  async run({ count = Infinity, seconds = Infinity, signal }: Limit, tally = emptyTally()): Promise<Tally> {
    const startMs = performance.now();
    this.tally = tally;
    this.countLeft = count;
    this.endMs = startMs + seconds * 1000;
    signal?.addEventListener("abort", () => {
      this.countLeft = 0;
    });
    let requestsSeen = -1;
    const watchdog = setInterval(() => {
      if (tally.requests === requestsSeen) this.fail(new Error("The server stopped answering"));
      requestsSeen = tally.requests;
    }, STALL_TIMEOUT_MS);
    await new Promise<void>((resolve) => {
      this.onSettled = resolve;
      if (this.failure) return resolve();
      this.busyCount = this.connections.length;
      for (const connection of this.connections) this.sendNext(connection, performance.now());
    }).finally(() => clearInterval(watchdog));
    if (this.failure) throw this.failure;
    tally.seconds += (performance.now() - startMs) / 1000;
    return tally;
  }

  close(): void {
    for (const { socket } of this.connections) socket.destroy();
  }

  private async greet(greeting: Command): Promise<void> {
    const batches = this.connections.map((each) =>
      each.batches.splice(0, Infinity, new Batch([new Template([greeting])])),
    );
    await this.run({ count: this.connections.length });
    for (const [index, connection] of this.connections.entries()) connection.batches.splice(0, 1, ...batches[index]);
  }

  private async add(connection: Connection, target: Target): Promise<void> {
    connection.socket = await openSocket(target, (bytes, length) => {
      try {
        this.receive(connection, bytes, length);
      } catch (error) {
        this.fail(error as Error);
      }
    });
    connection.socket.on("error", (error) => this.fail(error));
    connection.socket.on("end", () => this.fail(new Error("The server closed a connection")));
    connection.write = writerFor(connection.socket);
    this.connections.push(connection);
  }

  private receive(connection: Connection, bytes: Buffer, length: number): void {
    const { skimmer } = connection;
    skimmer.skim(bytes, length);
    if (!skimmer.isDone) return;
    if (this.load.mustHit && skimmer.misses > 0) throw new Error("A request missed its key");
    const nowMs = performance.now();
    this.tally.latencyUs.record(Math.ceil((nowMs - connection.sentAtMs) * 1000) || 1);
    this.sendNext(connection, nowMs);
  }

  private sendNext(connection: Connection, nowMs: number): void {
    if (this.countLeft === 0 || nowMs >= this.endMs) {
      if (--this.busyCount === 0) this.onSettled();
      return;
    }
    let batch = connection.batches[connection.turn++ % connection.batches.length];
    if (batch.templates.length > this.countLeft) batch = new Batch(batch.templates.slice(0, this.countLeft));
    batch.patch();
    this.countLeft -= batch.templates.length;
    this.tally.requests += batch.requestCount;
    connection.skimmer.awaited = batch.requestCount;
    connection.sentAtMs = nowMs;
    connection.write(batch.bytes);
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.close();
    this.onSettled();
  }
}

/** Connects, runs once and disconnects. */
export async function runLoad(port: number, load: Load, limit: Limit): Promise<Tally> {
  const generator = await LoadGenerator.open(port, load);
  return generator.run(limit).finally(() => generator.close());
}

/** Runs a load `count` times, in deep pipelines unless it says otherwise. */
export const fill = (port: number, load: Load & { count: number }): Promise<Tally> =>
  runLoad(port, { connections: 4, pipeline: 128, ...load }, { count: load.count });

/** The latencies that a connection sending only PING sees while the work goes on. */
export async function pingDuring(port: number, work: () => Promise<unknown>): Promise<RecordableHistogram> {
  const generator = await LoadGenerator.open(port, { send: ["PING"], connections: 1, pipeline: 1 });
  const stop = new AbortController();
  try {
    const [tally] = await Promise.all([generator.run({ signal: stop.signal }), work().finally(() => stop.abort())]);
    return tally.latencyUs;
  } finally {
    generator.close();
  }
}
