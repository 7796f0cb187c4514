import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Timer } from "../../engine/host.ts";
import { type Endpoint, type Link, type LinkListener, silentTransport } from "../../engine/transport.ts";
import { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Persistence } from "../../persistence/persistence.ts";
import type { History } from "../history.ts";
import { printableReply } from "../peer.ts";
import type { Replicas } from "../primary/replicas.ts";
import { disklessLoad, ignoresDiskErrors, tlsReplication } from "../settings.ts";
import { Acknowledger } from "./acknowledger.ts";
import { Applier } from "./applier.ts";
import { DumpReceiver } from "./dump-receiver.ts";
import { Handshake } from "./handshake.ts";

const MAX_LINE_BYTES = 4096;
const KEPT_INPUT_BYTES = 1024 * 1024;
const RETRY_APPLY_MS = 10;

export interface SessionOwner {
  readonly primary: Endpoint;
  /** Whether the primary is still this server's replica, and is asked to take over. */
  readonly isFailover: boolean;
  /** Whether to ask for a full sync, though the stream might be resumed. */
  readonly wantsFullSync: boolean;
  accepted(): void;
  established(): void;
  commandFailed(reason: string): void;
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
  private handshake: Handshake | undefined;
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
    return this.handshake?.awaitsVerdict === true;
  }

  get isApplying(): boolean {
    return this.applier?.isApplying === true;
  }

  get unappliedBytes(): number {
    return this.stage === "streaming" ? this.input.length : 0;
  }

  opened(): void {
    this.stage = "handshake";
    const { engine, history, link, owner } = this;
    const position = history.isRecording && !owner.wantsFullSync ? [history.id, history.offset + 1] : ["?", -1];
    this.handshake = new Handshake(engine, link, [...position, ...(owner.isFailover ? ["FAILOVER"] : [])]);
  }

  received(block: Block, length: number): void {
    this.noteHeard();
    this.engine.networking.receivedBytes += length;
    this.replicas.traffic.receivedBytes += length;
    this.guarded(() => {
      if (this.stage === "handshake") return this.shakeHands(this.handshake as Handshake, block, length);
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
    if (this.stage === "awaiting dump") this.readPreamble();
    if (this.stage === "streaming") this.apply();
    else if (this.stage === "loading" && input.length > 0) {
      input.dropFront(this.load(input.block.bytes.subarray(0, input.length)));
    }
  }

  private shakeHands(handshake: Handshake, block: Block, length: number): void {
    const answer = handshake.receive(block, length);
    if (answer === undefined) return;
    const full = /^FULLRESYNC (\w{40}) (\d{1,15})$/.exec(answer);
    const partial = this.history.isRecording ? /^CONTINUE(?: (\w{40}))?$/.exec(answer) : null;
    if (full) {
      this.dumpPosition = { id: full[1], offset: Number(full[2]) };
      this.stage = "awaiting dump";
    } else if (partial) this.resume(partial[1] ?? this.history.id);
    else throw new Error(`the primary answered PSYNC with ${printableReply(answer)}`);
    this.owner.accepted();
    this.input.append(new Block(handshake.rest), 0, handshake.rest.length);
    this.advance();
  }

  private resume(id: string): void {
    if (id !== this.history.id) {
      this.history.branch(id);
      this.replicas.dropAll();
    }
    this.engine.host.log("notice", `Resuming the primary's stream at offset ${this.history.offset}`);
    this.startStream();
  }

  /** The line before a dump is not RESP, and a primary that is preparing the dump sends blank ones. */
  private readPreamble(): void {
    const { input } = this;
    const text = input.block.bytes.toString("latin1", 0, Math.min(input.length, MAX_LINE_BYTES));
    const [taken, preamble] = /^[\r\n]*(?:(.+)\r\n)?/.exec(text) as string[];
    input.dropFront(taken.length);
    if (taken.length === 0 && text.length === MAX_LINE_BYTES) throw new Error("it does not speak Redis's protocol");
    if (preamble === undefined) return;
    this.engine.host.log("notice", "Receiving a full sync from the primary");
    const dump = this.engine.service(Persistence).receiveDump(this.engine.config.get(disklessLoad) !== "swapdb");
    try {
      this.receiver = new DumpReceiver(dump, preamble);
    } catch (error) {
      dump.discard();
      throw error;
    }
    this.stage = "loading";
    if (dump.opening === undefined) return;
    this.link.setPaused(true);
    void dump.opening.then(() => this.stage === "loading" && this.link.setPaused(false));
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
    const hadDiverged = this.history.divergence !== undefined;
    this.history.forget();
    await dump.install();
    if (this.stage !== "installing") return;
    this.receiver = undefined;
    this.history.begin({ ...this.dumpPosition, dbIndex }, hadDiverged);
    this.engine.host.log("notice", `Loaded a full sync of ${receivedBytes} bytes`);
    this.link.setPaused(false);
    this.startStream();
    this.apply();
  }

  private startStream(): void {
    const { engine, history, link } = this;
    // A command of the stream that closes its client is for the applier to judge.
    const onClose = (): unknown => this.isApplying || this.closed("its client was closed");
    const client = engine.connect(silentTransport(link, onClose));
    client.db = engine.keyspace.databases[history.dbIndex];
    this.applier = new Applier(engine, client, {
      applied: (block, length) => {
        history.dbIndex = client.db.index;
        this.replicas.pass(block, length);
      },
      commandFailed: (reason) => this.owner.commandFailed(reason),
    });
    this.stage = "streaming";
    this.acknowledger = new Acknowledger(engine, history, (request) => this.handshake?.send(request));
    this.acknowledger.beat();
    this.owner.established();
  }

  private get mayApply(): boolean {
    const { engine } = this;
    const waitsForDisk = !engine.config.get(ignoresDiskErrors) && engine.service(Persistence).aof.failure !== undefined;
    return this.applier?.mayApply === true && !waitsForDisk;
  }

  private apply(): void {
    const { input, link } = this;
    if (this.mayApply) (this.applier as Applier).apply(input);
    if (input.length === 0 && input.capacity > KEPT_INPUT_BYTES) input.release();
    this.acknowledger?.answer();
    if (this.mayApply || this.applyRetry) return;
    link.setPaused(true);
    this.applyRetry = this.engine.host.setTimer(RETRY_APPLY_MS, () => {
      this.applyRetry = undefined;
      this.noteHeard();
      if (this.mayApply) link.setPaused(false);
      this.guarded(() => this.apply());
    });
  }
}
