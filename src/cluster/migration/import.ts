import { respell } from "../../commands/server/renaming.ts";
import type { Client } from "../../engine/client.ts";
import { silentTransport } from "../../engine/transport.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { encodeRequests, type Peer, printableReply, type Request } from "../../replication/peer.ts";
import { Applier, BrokenStreamError } from "../../replication/replica/applier.ts";
import { timeout } from "../../replication/settings.ts";
import { loginRequest, NodeConnections } from "../node-connections.ts";
import type { ClusterNode } from "../state/node.ts";
import { MigrationTask, ownerOf } from "./task.ts";

const RETRY_MS = 1000;
/** Past this, what cannot be applied yet is left with the source. */
const MAX_HELD_BYTES = 64 << 20;

/** A connection to the source, and the commands that have come over it. */
interface Channel {
  readonly peer: Peer;
  readonly input: ByteBuilder;
  readonly applier: Applier;
  appliedBytes: number;
  /** Its EOF command has run. */
  hasEnded: boolean;
}

/** The destination's side. Its keys are ordinary ones, logged and replicated, but hidden until the slots are its own. */
export class ImportTask extends MigrationTask {
  readonly operation = "import";
  private main: Channel | undefined;
  private snapshot: Channel | undefined;
  /** The acknowledgements that may have made the source pause, the earliest first. */
  private acks: { appliedBytes: number; sentMs: number }[] = [];

  get isApplying(): boolean {
    return this.main?.applier.isApplying === true;
  }

  /** Whether it is one of the clients that run what the source sends. */
  has(client: Client): boolean {
    return client === this.main?.applier.client || client === this.snapshot?.applier.client;
  }

  /** SNAPSHOT-EOF or STREAM-EOF has run. */
  noteEnd(client: Client): void {
    for (const channel of [this.main, this.snapshot]) if (channel?.applier.client === client) channel.hasEnded = true;
  }

  review(): void {
    const { engine, cluster, state } = this;
    const source = ownerOf(cluster, this.slots);
    if (typeof source === "string") this.cancel(source);
    else if (source === cluster.myself) this.cancel("slots owned by myself now");
    else if (!this.isRunning) {
      const isDue = state === "none" || engine.host.elapsedMs() - this.heardMs >= RETRY_MS;
      if (isDue && !engine.keyspace.isPaused) this.start(source);
    } else if (source.id !== this.sourceId) this.fail("The slots have another owner");
    else if (this.isSilent) this.fail("Connection timeout");
    else this.advance();
  }

  protected release(): void {
    const channels = [this.main, this.snapshot];
    this.main = this.snapshot = undefined;
    this.acks = [];
    for (const channel of channels) {
      channel?.peer.closed("it is no longer needed");
      channel?.applier.client.close();
    }
  }

  private start(source: ClusterNode): void {
    const { topology } = this.cluster;
    const { store } = this.engine.keyspace.databases[0];
    // Keys that an earlier attempt or move has left here are trimmed first.
    const slots = this.slots.list();
    topology.setInTransit(slots, true);
    if (slots.some((slot) => store.countKeysInSlot(slot) > 0)) return;
    if (this.state === "failed") this.retries++;
    this.sourceId = source.id;
    const main = this.open(source);
    this.main = main;
    this.begin("connecting");
    this.connect(main, source).catch((error) => this.main === main && this.fail(`Failed to sync: ${error.message}`));
  }

  private open({ address }: ClusterNode): Channel {
    const { engine } = this;
    const peer = engine.service(NodeConnections).dial(address);
    const client = engine.connect(silentTransport(undefined, () => peer.closed("its client was closed")));
    const applier = new Applier(engine, client, {
      applied(_, length) {
        channel.appliedBytes += length;
      },
      commandFailed(reason) {
        throw new BrokenStreamError(reason);
      },
    });
    const channel = { peer, applier, input: new ByteBuilder(), appliedBytes: 0, hasEnded: false };
    return channel;
  }

  private async connect(main: Channel, source: ClusterNode): Promise<void> {
    const { id, slots, destinationId } = this;
    await this.ask(main, loginRequest(this.cluster.secret), "OK");
    await this.ask(main, ["CLUSTER", "SYNCSLOTS", "CONF", "NODE-ID", destinationId], "OK");
    this.listen(main);
    await this.ask(main, ["CLUSTER", "SYNCSLOTS", "SYNC", id, ...slots.ranges().flat()], "RDBCHANNELSYNCSLOTS");
    const snapshot = this.open(source);
    this.snapshot = snapshot;
    await this.ask(snapshot, loginRequest(this.cluster.secret), "OK");
    this.listen(snapshot);
    await this.ask(snapshot, ["CLUSTER", "SYNCSLOTS", "RDBCHANNEL", id], "SLOTSSNAPSHOT");
    this.state = "accumulate-buffer";
    this.advance();
  }

  private async ask(channel: Channel, request: Request, expected: string): Promise<void> {
    const reply = await channel.peer.call(request, this.engine.config.get(timeout) * 1000);
    if (reply !== expected) throw new Error(`the source answered ${printableReply(reply)}`);
    if (!this.has(channel.applier.client)) throw new Error("the attempt is over");
    this.noteHeard();
  }

  private listen(channel: Channel): void {
    channel.peer.stream = {
      received: (block, length) => {
        this.noteHeard();
        channel.input.append(block, 0, length);
        this.advance();
      },
      // The source may close the RDB channel while its last commands still wait here.
      closed: (reason) => {
        if (channel === this.main) this.fail(`Main channel - ${reason}`);
        else if (channel === this.snapshot) this.advance();
      },
    };
  }

  private advance(): void {
    const { main, snapshot } = this;
    if (!main || !snapshot || this.state === "connecting" || this.state === "takeover") return;
    if (this.engine.keyspace.isPaused) return void this.cancel("client pause requested");
    try {
      if (!snapshot.hasEnded) this.applySnapshot(snapshot);
      if (snapshot.hasEnded && this.isRunning) this.applyWrites(main);
      for (const { peer, input, applier } of [main, snapshot]) {
        const isWaiting = !applier.mayApply || (applier === main.applier && !snapshot.hasEnded);
        peer.link.setPaused(isWaiting && input.length > MAX_HELD_BYTES);
      }
    } catch (error) {
      this.fail((error as Error).message);
    }
  }

  private applySnapshot(snapshot: Channel): void {
    const { applier, input, peer } = snapshot;
    applier.apply(input);
    if (snapshot.hasEnded) peer.link.close(true);
    else if (peer.failure && applier.mayApply) throw new Error(`RDB channel - ${peer.failure}`);
  }

  private applyWrites(main: Channel): void {
    if (!main.applier.mayApply) return;
    this.state = "wait-stream-eof";
    main.applier.apply(main.input);
    if (main.hasEnded) return void this.takeOver(main);
    const { acks } = this;
    const { appliedBytes } = main;
    if (acks.at(-1)?.appliedBytes !== appliedBytes) acks.push({ appliedBytes, sentMs: this.engine.host.elapsedMs() });
    while (acks[0].appliedBytes + this.cluster.host.options.handoffLagBytes < appliedBytes) acks.shift();
    const ack = respell(this.engine, ["CLUSTER", "SYNCSLOTS", "ACK", this.state, appliedBytes]);
    main.peer.link.lend(encodeRequests(ack));
  }

  /** The source deletes its copy once it hears of the claim, so this one goes to the disk first. */
  private async takeOver(main: Channel): Promise<void> {
    const { engine, cluster } = this;
    const { topology, myself } = cluster;
    const { aof } = engine.service(Persistence);
    this.state = "takeover";
    const isDurable = !aof.isEnabled || (await aof.sync());
    await engine.scheduler.betweenCommands(() => {
      this.review();
      if (main !== this.main) return;
      if (engine.keyspace.isPaused) return this.fail("Writes are paused");
      if (!isDurable) return this.fail("The AOF cannot be synced");
      // The source may have given up and taken writes again, which the claim would lose.
      const isLate =
        engine.host.elapsedMs() - (this.acks[0]?.sentMs ?? this.heardMs) > cluster.host.options.handoffTimeoutMs / 2;
      if (isLate) return this.fail("The takeover came too late");
      for (const slot of this.slots.list()) topology.assign(slot, myself);
      topology.bumpEpoch();
      cluster.gossip.announce();
      this.complete();
      cluster.settle();
    });
  }
}
