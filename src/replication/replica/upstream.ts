import type { Engine } from "../../engine/engine.ts";
import type { Timer } from "../../engine/host.ts";
import { MemoryLimit } from "../../engine/memory-limit.ts";
import { type Endpoint, formatEndpoint } from "../../engine/transport.ts";
import { propagationErrorBehavior } from "../../persistence/aof/replay.ts";
import type { History } from "../history.ts";
import type { Replicas } from "../primary/replicas.ts";
import { timeout } from "../settings.ts";
import { BrokenStreamError } from "./applier.ts";
import { RefusalError } from "./handshake.ts";
import { Session, type SessionOwner, type Stage } from "./session.ts";

const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 1000;
/** Each full sync costs the primary a snapshot, so those that keep failing are tried ever less often. */
const MAX_FULL_SYNC_RETRY_MS = 60_000;
/** So are resyncs of data that keeps diverging. The delay starts anew after twice the longest has passed in peace. */
const FIRST_RESYNC_MS = 1000;
const MAX_RESYNC_MS = 3_600_000;

/** By the names that ROLE gives them. */
export type LinkState = "connect" | "connecting" | "handshake" | "sync" | "connected" | "none";

const LINK_STATES: Record<Stage, LinkState> = {
  connecting: "connecting",
  handshake: "handshake",
  "awaiting dump": "sync",
  loading: "sync",
  installing: "sync",
  streaming: "connected",
  ended: "connect",
};

export interface UpstreamEvents {
  /** The link has come up or gone down. */
  changed(): void;
  /** Given only when the primary is asked to take over from this server: whether it did. */
  tookOver?: (didTakeOver: boolean) => void;
}

/** A replica's tie to its primary, across connections. */
export class Upstream implements SessionOwner {
  session: Session | undefined;
  /** When the link was lost. Undefined while it is up, and until it first has been. */
  downSinceMs: number | undefined;
  /** Why the latest connection ended, until another is up. */
  failure: string | undefined;
  /** It met something that it cannot apply, and propagation-error-behavior has it follow no further. */
  isHalted = false;
  wantsFullSync = false;
  /** How often it has connected, and when the link last came up. */
  attempts = 0;
  upSinceMs = 0;
  /** The attempts since the link was last lost, and how long it was down before that. */
  currentAttempts = 0;
  earlierDownMs = 0;
  private resyncTimer: Timer | undefined;
  private resyncs = 0;
  private lastResyncSteadyMs = -Infinity;
  private lostContactSteadyMs: number | undefined;
  private retry: Timer | undefined;
  /** The answer to a request to take over was lost, so going back could leave two primaries. */
  private mayHaveTakenOver = false;
  private failures = 0;
  private failedFullSyncs = 0;

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly replicas: Replicas,
    readonly primary: Endpoint,
    private readonly events: UpstreamEvents,
  ) {}

  get state(): LinkState {
    return this.isHalted ? "none" : LINK_STATES[this.session?.stage ?? "ended"];
  }

  get isUp(): boolean {
    return this.session?.stage === "streaming";
  }

  /** When the primary's stream was last heard, by `Host.elapsedMs`, if it ever was. */
  get lastContactSteadyMs(): number | undefined {
    return this.isUp ? this.session?.lastHeardSteadyMs : this.lostContactSteadyMs;
  }

  get isFailover(): boolean {
    return this.events.tookOver !== undefined;
  }

  connect(): void {
    this.attempts++;
    this.currentAttempts++;
    this.session = new Session(this.engine, this.history, this.replicas, this);
  }

  stop(): void {
    this.retry?.cancel();
    this.resyncTimer?.cancel();
    this.session?.end();
  }

  /** Once a second. */
  beat(): void {
    const { session, engine } = this;
    if (!session) return;
    const isSilent = engine.host.nowMs() - session.lastHeardMs > engine.config.get(timeout) * 1000;
    if (isSilent && !session.isStalled) session.fail(new Error("it timed out"));
    else session.beat();
  }

  accepted(): void {
    this.settleFailover(true);
  }

  established(): void {
    if (this.downSinceMs !== undefined) this.earlierDownMs += this.engine.host.nowMs() - this.downSinceMs;
    this.downSinceMs = this.failure = undefined;
    this.failures = this.failedFullSyncs = 0;
    this.wantsFullSync = false;
    this.upSinceMs = this.engine.host.nowMs();
    if (this.history.divergence !== undefined) this.planResync();
    this.events.changed();
  }

  commandFailed(reason: string): void {
    this.replicas.traffic.failedCommands++;
    if (this.engine.config.get(propagationErrorBehavior) !== "ignore") throw new BrokenStreamError(reason);
    // A replica that evicts by itself is meant to lack keys.
    if (!this.engine.service(MemoryLimit).hasEvictedAsReplica) this.noteDivergence(reason);
  }

  /** The data may differ from the primary's. The stream goes on, and a full sync follows. */
  noteDivergence(reason: string): void {
    if (this.history.divergence !== undefined) return;
    this.history.divergence = reason;
    this.engine.host.log(
      "warning",
      `The data may differ from the primary's, because ${reason}. A full sync will follow`,
    );
    this.planResync();
  }

  failed(error: Error): void {
    const { host } = this.engine;
    const { client, receiver, lastHeardSteadyMs, awaitsVerdict } = this.session as Session;
    this.session = undefined;
    if (client) [this.downSinceMs, this.lostContactSteadyMs] = [host.nowMs(), lastHeardSteadyMs];
    if (client) this.currentAttempts = 0;
    if (receiver) this.failedFullSyncs++;
    // If a resync fails, as for a dump with a type that is unknown here, following the stream is better than nothing.
    if (receiver || error instanceof RefusalError) this.wantsFullSync = false;
    if (error instanceof BrokenStreamError) this.abandonStream(error.message);
    else if (!this.engine.isClosing) {
      const level = error.message === this.failure ? "verbose" : "warning";
      host.log(level, `No link to the primary ${formatEndpoint(this.primary)}: ${error.message}`);
      const limitMs = Math.min(MAX_RETRY_MS * 2 ** Math.max(this.failedFullSyncs - 1, 0), MAX_FULL_SYNC_RETRY_MS);
      this.retry = host.setTimer(Math.min(FIRST_RETRY_MS * 4 ** this.failures++, limitMs), () => this.connect());
    }
    this.failure = error.message;
    this.events.changed();
    if (!(error instanceof RefusalError)) this.mayHaveTakenOver ||= awaitsVerdict;
    else if (!this.mayHaveTakenOver) this.settleFailover(false);
  }

  private planResync(): void {
    this.resyncTimer?.cancel();
    this.resyncTimer = this.engine.host.setTimer(this.nextResyncDelayMs(), () => {
      if (this.history.divergence === undefined) return;
      this.wantsFullSync = true;
      if (this.isUp) this.session?.fail(new Error("it is dropped for a full sync"));
    });
  }

  private nextResyncDelayMs(): number {
    const nowMs = this.engine.host.elapsedMs();
    if (nowMs - this.lastResyncSteadyMs > 2 * MAX_RESYNC_MS) this.resyncs = 0;
    this.lastResyncSteadyMs = nowMs;
    return Math.min(FIRST_RESYNC_MS * 4 ** this.resyncs++, MAX_RESYNC_MS);
  }

  private abandonStream(reason: string): void {
    const { config, host, keyspace } = this.engine;
    this.replicas.dropAll();
    this.history.forget();
    this.history.divergence = reason;
    this.resyncTimer?.cancel();
    this.isHalted = config.get(propagationErrorBehavior) !== "ignore";
    const command = keyspace.isSharded ? "CLUSTER REPLICATE" : "REPLICAOF";
    const remedy = this.isHalted ? `${command} starts it again with a full sync` : "A full sync will follow";
    host.log("warning", `Replication has stopped, because ${reason}. ${remedy}`);
    if (!this.isHalted) this.retry = host.setTimer(this.nextResyncDelayMs(), () => this.connect());
  }

  private settleFailover(didTakeOver: boolean): void {
    const { tookOver } = this.events;
    this.events.tookOver = undefined;
    tookOver?.(didTakeOver);
  }
}
