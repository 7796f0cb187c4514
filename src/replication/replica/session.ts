import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Timer } from "../../engine/host.ts";
import { type Endpoint, type Link, type LinkListener, silentTransport } from "../../engine/transport.ts";
import type { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Persistence } from "../../persistence/persistence.ts";
import type { History } from "../history.ts";
import type { Replicas } from "../primary/replicas.ts";
import { tlsReplication } from "../settings.ts";
import { encodeRequest, printableError } from "../wire.ts";
import { Acknowledger } from "./acknowledger.ts";
import { Applier } from "./applier.ts";
import { DumpReceiver } from "./dump-receiver.ts";
import { handshakeRequests } from "./handshake.ts";

const LF = 0x0a;
const MAX_LINE_BYTES = 4096;
const KEPT_INPUT_BYTES = 1024 * 1024;
const RETRY_APPLY_MS = 10;

/** The primary answered the handshake with an error. */
export class RefusalError extends Error {}

export interface SessionOwner {
  readonly primary: Endpoint;
  /** Whether the primary is still this server's replica, and is asked to take over. */
  readonly isFailover: boolean;
  accepted(): void;
  established(): void;
  failed(error: Error): void;
}

export type Stage = "connecting" | "handshake" | "awaiting dump" | "loading" | "installing" | "streaming" | "ended";

/** One connection to the primary: the handshake, a full sync if it must, and then the stream. */
export class Session implements LinkListener {
  stage: Stage = "connecting";
  lastHeardMs = 0;
  /** The same moment by `Host.elapsedMs`, which does not jump with the wall clock. */
  lastHeardSteadyMs = 0;
  receiver: DumpReceiver | undefined;
  private acknowledger: Acknowledger | undefined;
  private applier: Applier | undefined;
  private readonly link: Link;
  private readonly input = new ByteBuilder();
  private requests: (string | number)[][] = [];
  private dumpPosition = { id: "", offset: 0 };
  private applyRetry: Timer | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly replicas: Replicas,
    private readonly owner: SessionOwner,
  ) {
    this.noteHeard();
    this.link = engine.network.connect(owner.primary, engine.config.get(tlsReplication), this);
  }

  /** The client that runs the stream. */
  get client(): Client | undefined {
    return this.applier?.client;
  }

  /** Whether it has stopped reading, so that silence is not the primary's fault. */
  get isStalled(): boolean {
    return this.stage === "installing" || this.applyRetry !== undefined;
  }

  /** Whether it has sent PSYNC and had no answer. */
  get awaitsVerdict(): boolean {
    return this.requests.length === 1;
  }

  get unappliedBytes(): number {
    return this.stage === "streaming" ? this.input.length : 0;
  }

  opened(): void {
    this.stage = "handshake";
    this.requests = handshakeRequests(this.engine, this.history, this.owner.isFailover);
    this.link.lend(encodeRequest(...this.requests[0]));
  }

  received(block: Block, length: number): void {
    this.noteHeard();
    this.engine.networking.receivedBytes += length;
    this.guarded(() => {
      const taken = this.stage === "loading" ? this.load(block.bytes.subarray(0, length)) : 0;
      this.input.append(block, taken, length - taken);
      this.advance();
    });
  }

  closed(reason: string): void {
    this.fail(new Error(reason));
  }

  /** The answer goes once the bytes that came with the request have been applied. */
  noteAckRequest(): void {
    (this.acknowledger as Acknowledger).isAsked = true;
  }

  /** Once a second. */
  beat(): void {
    if (this.stage === "loading" || this.stage === "installing") this.link.lend(Buffer.from("\n"));
    this.acknowledger?.beat();
  }

  fail(error: Error): void {
    if (this.stage === "ended") return;
    this.end();
    this.owner.failed(error);
  }

  /** A transaction or a dump that has not arrived whole is dropped. */
  end(): void {
    this.stage = "ended";
    this.link.close(true);
    this.applyRetry?.cancel();
    this.receiver?.dump.discard();
    this.acknowledger?.stop();
    this.client?.close();
  }

  private noteHeard(): void {
    this.lastHeardMs = this.engine.host.nowMs();
    this.lastHeardSteadyMs = this.engine.host.elapsedMs();
  }

  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private advance(): void {
    const { input } = this;
    while (this.stage === "handshake" || this.stage === "awaiting dump") {
      const line = this.takeLine();
      if (line === undefined) return;
      // A primary that is preparing a dump sends blank lines.
      if (line === "") continue;
      if (this.stage === "handshake") this.hearReply(line);
      else this.beginDump(line);
    }
    if (this.stage === "streaming") this.apply();
    else if (this.stage === "loading" && input.length > 0) {
      input.dropFront(this.load(input.block.bytes.subarray(0, input.length)));
    }
  }

  private takeLine(): string | undefined {
    const { input } = this;
    const length = input.block.bytes.subarray(0, Math.min(input.length, MAX_LINE_BYTES)).indexOf(LF);
    if (length < 0 && input.length >= MAX_LINE_BYTES) throw new Error("the primary does not speak Redis's protocol");
    if (length < 0) return undefined;
    const line = input.block.bytes.toString("latin1", 0, length).replace(/\r$/, "");
    input.dropFront(length + 1);
    return line;
  }

  private hearReply(line: string): void {
    const [name] = this.requests.shift() as string[];
    const answer = `the primary answered ${name} with ${printableError(line)}`;
    if (line.startsWith("-")) throw new RefusalError(answer);
    if (this.requests.length > 0 && line.startsWith("+")) return this.link.lend(encodeRequest(...this.requests[0]));
    const full = /^\+FULLRESYNC (\w{40}) (\d{1,15})$/.exec(line);
    const partial = this.history.isRecording ? /^\+CONTINUE(?: (\w{40}))?$/.exec(line) : null;
    if (full) {
      this.dumpPosition = { id: full[1], offset: Number(full[2]) };
      this.stage = "awaiting dump";
    } else if (partial) this.resume(partial[1] ?? this.history.id);
    else throw new Error(answer);
    this.owner.accepted();
  }

  private resume(id: string): void {
    if (id !== this.history.id) {
      this.history.branch(id);
      this.replicas.dropAll();
    }
    this.engine.host.log("notice", `Resuming the primary's stream at offset ${this.history.offset}`);
    this.startStream();
  }

  private beginDump(preamble: string): void {
    this.engine.host.log("notice", "Receiving a full sync from the primary");
    this.receiver = new DumpReceiver(this.engine.service(Persistence).receiveDump(), preamble);
    this.stage = "loading";
  }

  private load(bytes: Buffer): number {
    const receiver = this.receiver as DumpReceiver;
    const taken = receiver.take(bytes);
    if (receiver.isComplete) this.install(receiver).catch((error) => this.fail(error));
    return taken;
  }

  private async install({ dump, receivedBytes }: DumpReceiver): Promise<void> {
    const dbIndex = Math.max(Number(dump.auxFields["repl-stream-db"]) || 0, 0);
    if (!this.engine.keyspace.databases[dbIndex])
      throw new Error(`the stream is in database ${dbIndex}, which is missing`);
    this.stage = "installing";
    this.link.setPaused(true);
    // The old position must be gone before the old data is.
    this.replicas.dropAll();
    this.history.forget();
    await dump.install();
    if (this.stage !== "installing") return;
    this.receiver = undefined;
    this.history.begin({ ...this.dumpPosition, dbIndex });
    this.engine.host.log("notice", `Loaded a full sync of ${receivedBytes} bytes`);
    this.link.setPaused(false);
    this.startStream();
    this.apply();
  }

  private startStream(): void {
    const { engine, history, link } = this;
    // A command of the stream that closes its client is for the applier to judge.
    const onClose = (): unknown => this.applier?.isApplying || this.closed("its client was closed");
    const client = engine.connect(silentTransport(link, onClose));
    client.db = engine.keyspace.databases[history.dbIndex];
    this.applier = new Applier(engine, client, (block, length) => {
      history.dbIndex = client.db.index;
      this.replicas.pass(block, length);
    });
    this.stage = "streaming";
    this.acknowledger = new Acknowledger(engine, history, link);
    this.acknowledger.beat();
    this.owner.established();
  }

  private apply(): void {
    const { input, link } = this;
    const applier = this.applier as Applier;
    applier.apply(input);
    if (input.length === 0 && input.capacity > KEPT_INPUT_BYTES) input.release();
    this.acknowledger?.answer();
    if (applier.mayApply || this.applyRetry) return;
    link.setPaused(true);
    this.applyRetry = this.engine.host.setTimer(RETRY_APPLY_MS, () => {
      this.applyRetry = undefined;
      this.noteHeard();
      if (applier.mayApply) link.setPaused(false);
      this.guarded(() => this.apply());
    });
  }
}
