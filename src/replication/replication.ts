import type { Engine } from "../engine/engine.ts";
import { POSTPONE } from "../engine/gate.ts";
import type { Timer } from "../engine/host.ts";
import { MemoryLimit } from "../engine/memory-limit.ts";
import { PauseMode } from "../engine/pauses.ts";
import { type Endpoint, formatEndpoint } from "../engine/transport.ts";
import { ExpiryMode } from "../keyspace/keyspace.ts";
import { Persistence } from "../persistence/persistence.ts";
import { SettingError } from "../settings/kinds.ts";
import { READ_ONLY, STALE, TOO_FEW_REPLICAS } from "./gates.ts";
import { History, positionOfDump } from "./history.ts";
import { Replicas } from "./primary/replicas.ts";
import { Redirects, redirectTo } from "./redirects.ts";
import { LocalWrites } from "./replica/local-writes.ts";
import type { Upstream, UpstreamEvents } from "./replica/upstream.ts";
import * as following from "./replica/upstream.ts"; // on first use
import { maxLag, minReplicas, readOnly, replicaOf, serveStaleData } from "./settings.ts";
import { ShutdownWait } from "./shutdown-wait.ts";

/** Both sides keep a link alive, and look for timeouts, this often. */
const BEAT_MS = 1000;
const ROLE_CHANGED = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";

/** An engine's role, and its ties to its primary and its replicas: `engine.service(Replication)`. */
export class Replication {
  readonly history: History;
  readonly replicas: Replicas;
  readonly redirects: Redirects;
  /** Set on a replica. It has the primary's address, the link's state and the time of the last contact. */
  upstream: Upstream | undefined;
  private readonly writePauses = new Set<string>();
  private beatTimer: Timer | undefined;
  private isOpen = false;
  localWrites: LocalWrites | undefined;
  private lacksReplicas = false;

  constructor(private readonly engine: Engine) {
    const { config } = engine;
    this.history = new History(engine);
    this.replicas = new Replicas(engine, this.history);
    this.redirects = engine.service(Redirects);
    this.replicas.progressed.add(() => this.checkReplicaCount());
    config.watch(minReplicas, () => this.checkReplicaCount());
    config.watch(maxLag, () => this.checkReplicaCount());
    config.watch(serveStaleData, () => this.checkStaleness());
    config.watch(readOnly, () => this.checkWritability());
    engine.hooks.mayDiverge.add((reason) => this.upstream?.session?.isApplying && this.upstream.noteDivergence(reason));
    const persistence = engine.service(Persistence);
    persistence.trackPosition((file) => (this.knowsPosition(file) ? this.history.dumpFields() : {}));
    persistence.delayShutdown(new ShutdownWait(engine, this));
    const primary = config.get(replicaOf);
    if (primary && engine.keyspace.isSharded) throw new SettingError("'replicaof' is not allowed in cluster mode");
    if (primary) this.follow(primary);
  }

  /** How much of the stream this server has produced or applied. */
  get offset(): number {
    this.engine.keyspace.propagation.flush();
    return this.history.offset;
  }

  /** How many replicas are in touch, or undefined if writes do not depend on it. */
  get goodReplicaCount(): number | undefined {
    const { config } = this.engine;
    if (config.get(minReplicas) === 0 || config.get(maxLag) === 0) return undefined;
    return this.replicas.online.filter(({ lagSeconds }) => lagSeconds <= config.get(maxLag)).length;
  }

  /** The data has been loaded. */
  open(): void {
    const { engine, history, upstream } = this;
    const { keyspace } = engine;
    const position = positionOfDump(engine.service(Persistence).recovery.auxFields);
    const isAsSaved =
      keyspace.expiredKeys + keyspace.expiredFields === 0 && engine.service(MemoryLimit).eviction.evictedKeys === 0;
    if (position && isAsSaved && position.dbIndex < keyspace.databases.length) {
      history.begin(position);
      if (!upstream) this.lead();
    }
    this.isOpen = true;
    this.applyExpiryMode();
    upstream?.connect();
    if (upstream || history.isRecording) this.startBeat();
  }

  close(): void {
    this.isOpen = false;
    this.upstream?.stop();
    this.beatTimer?.cancel();
  }

  /** Whether it is a replica of `primary`, and has not halted. */
  isFollowing({ host, port }: Endpoint): boolean {
    const { primary, isHalted } = this.upstream ?? {};
    return primary?.host.toLowerCase() === host.toLowerCase() && primary.port === port && !isHalted;
  }

  /**
   * Becomes a replica of `primary`, resuming if their histories allow. Before the data is loaded, it only takes the
   * role. With `tookOver`, `primary` is a replica of this server, and is asked to take its place.
   */
  follow(primary: Endpoint, tookOver?: UpstreamEvents["tookOver"]): void {
    const { engine, history, replicas } = this;
    if (this.isFollowing(primary)) return;
    if (this.upstream) this.upstream.stop();
    else this.stepDown(primary);
    const changed = (): void => this.checkStaleness();
    this.upstream = new following.Upstream(engine, history, replicas, primary, { changed, tookOver });
    this.applyRole();
    engine.host.log("notice", `Now a replica of ${formatEndpoint(primary)}`);
    if (!this.isOpen) return;
    this.upstream.connect();
    this.startBeat();
  }

  /** Becomes a primary. Those who followed the same stream can resume from it. */
  promote(): void {
    if (!this.upstream) return;
    this.upstream.stop();
    this.upstream = undefined;
    this.replicas.dropAll();
    // Others who followed the same stream may have other data.
    if (this.history.divergence !== undefined) this.history.forget();
    if (this.history.isRecording) this.lead();
    this.applyRole();
    this.engine.host.log("notice", "Now a primary");
  }

  /** Holds writes, expiry and pings back, so that `offset` stands still. `endMs` may be infinite. */
  pauseWrites(purpose: string, endMs: number): void {
    this.writePauses.add(purpose);
    this.engine.scheduler.pauses.begin(purpose, PauseMode.write, endMs, () => {
      this.writePauses.delete(purpose);
      this.replicas.isFrozen = this.writePauses.size > 0;
    });
    this.engine.keyspace.propagation.flush();
    // Asked now, they need not wait for their next beat to show that they have it all.
    this.replicas.askForAcks();
    this.replicas.isFrozen = true;
  }

  resumeWrites(purpose: string): void {
    this.engine.scheduler.pauses.end(purpose);
  }

  /** It beats for as long as there is a link or a history to keep. */
  startBeat(): void {
    this.beatTimer ??= this.engine.scheduler.every(BEAT_MS, () => {
      this.applyExpiryMode();
      this.upstream?.beat();
      this.replicas.beat();
      this.checkReplicaCount();
      if (this.upstream || this.history.isRecording || this.replicas.all.length > 0) return;
      this.beatTimer?.cancel();
      this.beatTimer = undefined;
    });
  }

  /** A primary's AOF names no position, since it may lack writes that replicas have, or have some that they lack. */
  private knowsPosition(file: "rdb" | "aof"): boolean {
    const { history, upstream } = this;
    return history.divergence === undefined && (upstream ? !upstream.session?.isApplying : file === "rdb");
  }

  /** Goes on from the recorded history with changes of its own. */
  private lead(): void {
    this.history.branch(this.engine.randomId());
    this.replicas.setOrigin(true);
  }

  private stepDown(primary: Endpoint): void {
    const { keyspace, blocking, scheduler } = this.engine;
    this.replicas.setOrigin(false);
    // A transaction or a script is under way, whose changes will never be in the stream.
    if (keyspace.propagation.pendingBytes > 0 || scheduler.isSuspended) {
      this.replicas.dropAll();
      this.history.forget();
    }
    for (const { client, subscriptions } of blocking.waiters) {
      const isRedirected = !keyspace.isSharded && subscriptions.length > 0 && this.redirects.followers.has(client);
      blocking.fail(client, isRedirected ? redirectTo(primary) : ROLE_CHANGED);
      if (!isRedirected) client.closeAfterReply();
    }
  }

  private applyRole(): void {
    const { engine, upstream } = this;
    engine.role = upstream ? "replica" : "master";
    this.applyExpiryMode();
    this.checkWritability();
    this.redirects.setPrimary(upstream && (() => (upstream.isFailover ? POSTPONE : upstream.primary)));
    // A cluster keeps its roles in a file of its own.
    if (!engine.keyspace.isSharded) engine.config.set(replicaOf, upstream?.primary);
    this.checkStaleness();
    this.checkReplicaCount();
  }

  /** An AOF that is being replayed has a mode of its own, and afterwards puts back the one that it found. */
  private applyExpiryMode(): void {
    const { keyspace } = this.engine;
    if (keyspace.expiryMode === ExpiryMode.ignore) return;
    keyspace.expiryMode = this.upstream ? ExpiryMode.hide : ExpiryMode.delete;
  }

  private checkWritability(): void {
    const { engine, upstream } = this;
    const isWritable = upstream !== undefined && !engine.config.get(readOnly);
    engine.dispatcher.setGate(READ_ONLY, upstream !== undefined && !isWritable);
    if (isWritable) this.localWrites ??= new LocalWrites(engine);
    if (this.localWrites) engine.dispatcher.setTracer(this.localWrites, isWritable);
  }

  private checkStaleness(): void {
    const { dispatcher, config } = this.engine;
    dispatcher.setGate(STALE, this.upstream?.isUp === false && !config.get(serveStaleData));
  }

  private checkReplicaCount(): void {
    const { dispatcher, config } = this.engine;
    const lacksReplicas = !this.upstream && (this.goodReplicaCount ?? Infinity) < config.get(minReplicas);
    if (lacksReplicas !== this.lacksReplicas) dispatcher.setGate(TOO_FEW_REPLICAS, lacksReplicas);
    this.lacksReplicas = lacksReplicas;
  }
}
