import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { Hook } from "../../engine/hook.ts";
import type { PropagationSink } from "../../keyspace/propagation.ts";
import { Block } from "../../memory/block.ts";
import { ReplicaDialect } from "../../persistence/rdb/dialect.ts";
import type { History } from "../history.ts";
import { encodeRequests } from "../peer.ts";
import { backlogTtl, pingPeriod, timeout } from "../settings.ts";
import { StreamRewriter } from "../stream-rewriter.ts";
import { sendFullSync } from "./full-sync.ts";
import { type Introduction, Replica } from "./replica.ts";

const PING = new Block(encodeRequests(["PING"]));
const GETACK = new Block(encodeRequests(["REPLCONF", "GETACK", "*"]));
const NO_COUNTS = { fullSyncs: 0, resumed: 0, refusedResumes: 0 };
/** The last two are a replica's, of its link to the primary. */
const NO_TRAFFIC = { sentBytes: 0, receivedBytes: 0, failedCommands: 0 };

/** The servers that follow this one. On a primary their stream comes from propagation, and on a replica from above. */
export class Replicas implements PropagationSink {
  readonly takesMessages = true;
  all: readonly Replica[] = [];
  /** A replica has acknowledged something, or gone. */
  readonly progressed = new Hook();
  readonly counts = { ...NO_COUNTS };
  readonly traffic = { ...NO_TRAFFIC };
  /** The offset after the latest change. Pings and requests for acknowledgements move only the history's. */
  changedOffset = 0;
  /** While true the offset must stand still, so that a replica can reach it and take over. */
  isFrozen = false;
  private isOrigin = false;
  private readonly introductions = new WeakMap<Client, Introduction>();
  private rewriter: StreamRewriter | undefined;
  private askedOffset = -1;
  private beatsSincePing = 0;
  private beatsAlone = 0;

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
  ) {
    engine.hooks.clientClosed.add(({ takeover }) => {
      if (takeover instanceof Replica) this.remove(takeover);
    });
    engine.hooks.statisticsReset.add(() => {
      Object.assign(this.counts, NO_COUNTS);
      Object.assign(this.traffic, NO_TRAFFIC);
    });
  }

  get online(): Replica[] {
    return this.all.filter(({ state }) => state === "online");
  }

  introductionOf(client: Client): Introduction {
    const introduction = this.introductions.get(client) ?? {};
    this.introductions.set(client, introduction);
    return introduction;
  }

  /** Makes this server's own changes the stream, or stops doing so. */
  setOrigin(isOrigin: boolean): void {
    const { propagation } = this.engine.keyspace;
    if (isOrigin === this.isOrigin) return;
    this.isOrigin = isOrigin;
    if (!isOrigin) return propagation.unsubscribe(this);
    this.rewriter ??= new StreamRewriter(this.engine);
    propagation.subscribe(this);
    this.changedOffset = this.history.offset;
    this.history.dbIndex = this.beatsAlone = 0;
  }

  /** PSYNC. It resumes the client's stream if it can. */
  resume(client: Client, id: string, nextByte: number): void {
    this.engine.keyspace.propagation.flush();
    const missing = this.history.since(id, nextByte);
    const replica = this.add(client);
    if (!missing) {
      if (id !== "?") this.counts.refusedResumes++;
      return this.syncFully(replica);
    }
    this.counts.resumed++;
    this.engine.host.log("notice", `Replica ${replica.name} resumes at offset ${nextByte - 1}`);
    replica.send(replica.introduction.takesNewId ? `+CONTINUE ${this.history.id}\r\n` : "+CONTINUE\r\n");
    for (const bytes of missing) replica.send(bytes);
    replica.state = "online";
    replica.startStream();
  }

  /** SYNC. */
  syncWithoutOffsets(client: Client): void {
    const replica = this.add(client);
    replica.acknowledges = false;
    this.syncFully(replica);
  }

  write(block: Block, length: number): void {
    this.originate(block, length);
    this.changedOffset = this.history.offset;
  }

  /** Nobody can follow the stream across lost effects, so every replica needs a full sync. */
  interrupt(cause: Error): void {
    this.engine.host.log("warning", `Replicas must sync in full: ${cause.message}`);
    this.dropAll();
    this.history.begin({ id: this.engine.randomId(), offset: this.history.offset, dbIndex: 0 });
  }

  /** Adds whole commands and transactions to the stream. */
  pass(block: Block, length: number): void {
    const { all } = this;
    this.history.append(block, length);
    for (let index = 0; index < all.length; index++) all[index].write(block, length);
  }

  /** Has the replicas acknowledge every change so far. */
  askForAcks(): void {
    if (!this.isOrigin || this.isFrozen || this.all.length === 0 || this.askedOffset >= this.changedOffset) return;
    this.askedOffset = this.history.offset;
    this.originate(GETACK, GETACK.bytes.length);
  }

  /** They will connect again, and learn of a new id or need a full sync. */
  dropAll(): void {
    for (const { client } of this.all) client.close();
    this.askedOffset = -1;
  }

  /** Once a second. */
  beat(): void {
    const { config } = this.engine;
    for (const replica of this.all) {
      const isSilent = replica.lagSeconds > config.get(timeout);
      if (replica.state === "wait_bgsave") replica.send("\n");
      else if (isSilent && (replica.acknowledges || replica.state === "send_bulk")) replica.drop("it timed out");
    }
    if (!this.isOrigin) return;
    this.beatsAlone = this.all.length === 0 ? this.beatsAlone + 1 : 0;
    if (this.beatsAlone > (config.get(backlogTtl) || Infinity)) {
      this.setOrigin(false);
      this.history.forget();
    } else if (this.all.length > 0 && !this.isFrozen && ++this.beatsSincePing >= config.get(pingPeriod)) {
      this.beatsSincePing = 0;
      this.originate(PING, PING.bytes.length);
    }
  }

  private originate(block: Block, length: number): void {
    const output = this.rewriter?.renames ? this.rewriter.rewrite(block, length) : undefined;
    this.pass(output?.block ?? block, output?.length ?? length);
  }

  private add(client: Client): Replica {
    const replica = new Replica(client, this.introductionOf(client), this.traffic, () => this.progressed.run());
    this.all = [...this.all, replica];
    if (replica.dialect) this.engine.service(ReplicaDialect).noteReplica(replica.dialect);
    return replica;
  }

  private remove(replica: Replica): void {
    this.all = this.all.filter((each) => each !== replica);
    replica.end();
    this.engine.host.log("notice", `Replica ${replica.name} has gone`);
    this.progressed.run();
  }

  private syncFully(replica: Replica): void {
    const { history } = this;
    const { host } = this.engine;
    // A backup needs no stream, so it does not make every later write pay for one.
    if (!history.isRecording && !replica.introduction.wantsOnlyDump) {
      history.begin({ id: this.engine.randomId(), offset: history.offset, dbIndex: 0 });
      this.setOrigin(true);
    }
    this.counts.fullSyncs++;
    host.log("notice", `Starting a full sync of replica ${replica.name}`);
    sendFullSync(replica, history).then(
      () => host.log("notice", `Replica ${replica.name} has been sent its full sync`),
      (error: Error) => replica.drop(`its full sync failed: ${error.message}`),
    );
  }
}
