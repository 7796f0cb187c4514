/*
 * The source needs no snapshot of the whole keyspace, since no command spans two slots. It sends one slot after another,
 * and passes on the writes to a slot from the moment that it begins on it. It walks the slot in the table's order, and a
 * key ahead of the walk that is about to change is sent first. So each slot is sent as it was at that moment.
 */

import { Libraries } from "../../commands/scripting/libraries.ts";
import { respell } from "../../commands/server/renaming.ts";
import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import type { Tracer } from "../../engine/gate.ts";
import type { Database } from "../../keyspace/database.ts";
import type { Entry } from "../../keyspace/entry.ts";
import type { PropagationSink } from "../../keyspace/propagation.ts";
import type { Block } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Ref } from "../../memory/heap.ts";
import { payloadOf } from "../../persistence/commands/dump.ts";
import { payloadOfSources } from "../../persistence/commands/functions.ts";
import type { Args } from "../../protocol/args.ts";
import { type Request, writeRequest } from "../../replication/peer.ts";
import { Replication } from "../../replication/replication.ts";
import { StreamRewriter } from "../../replication/stream-rewriter.ts";
import { slotOfKey } from "../../structures/key-slot.ts";
import { MigrationTask, ownerOf } from "./task.ts";

const PAUSE_PURPOSE = "slot handoff";
const STEP_KEYS = 64;
/** With this much on its way over the RDB channel, the walk waits. */
const BUSY_BYTES = 1 << 20;

/** The source's side. */
export class ExportTask extends MigrationTask implements PropagationSink, Tracer {
  readonly operation = "migrate";
  readonly takesMessages = true;
  private main: Client | undefined;
  private snapshot: Client | undefined;
  private readonly rewriter = new StreamRewriter(this.engine);
  /** The slots that have not been begun, the highest first. */
  private slotsLeft: number[] = [];
  private slot = -1;
  /** The positions of that slot's keys that the walk has yet to reach. */
  private ahead: Uint32Array = new Uint32Array(0);
  private readonly sentEarly = new Set<string>();
  /** Keys ahead of the walk that changed without being named by a command. They are sent again at the handoff. */
  private readonly unsure = new Set<string>();
  private streamedBytes = 0;
  /** When the destination had applied the snapshot, and when writes were paused. */
  private firstAckMs = Number.NaN;
  private pausedMs = 0;

  has(client: Client): boolean {
    return client === this.main || client === this.snapshot;
  }

  /** SYNC. */
  start(main: Client): void {
    this.main = main;
    this.slotsLeft = this.slots.list().reverse();
    [this.slot, this.streamedBytes, this.firstAckMs] = [-1, 0, Number.NaN];
    this.begin("wait-rdbchannel");
  }

  /** RDBCHANNEL. */
  sendSnapshot(client: Client): void {
    const { keyspace, dispatcher, scheduler } = this.engine;
    this.snapshot = client;
    this.state = "send-bulk-and-stream";
    client.takeOver({ outputBytes: 0, receive() {}, drained: () => scheduler.run(this.step) });
    this.send(client, ["FUNCTION", "RESTORE", payloadOfSources(this.engine.service(Libraries).sources), "REPLACE"]);
    keyspace.propagation.subscribe(this);
    dispatcher.setTracer(this, true);
  }

  /** ACK. */
  acknowledge(client: Client, appliedBytes: number): void {
    const { host, keyspace } = this.engine;
    if (client !== this.main || this.state !== "send-stream") return;
    this.noteHeard();
    this.firstAckMs ||= host.nowMs();
    keyspace.propagation.flush();
    if (this.streamedBytes - appliedBytes > this.cluster.host.options.handoffLagBytes) return;
    if (keyspace.isPaused) return void this.cancel("client pause requested");
    this.pausedMs = host.nowMs();
    this.engine.service(Replication).pauseWrites(PAUSE_PURPOSE, Infinity);
    for (const key of this.unsure) this.sendKey(client, Bytes.from(key));
    this.send(client, ["CLUSTER", "SYNCSLOTS", "STREAM-EOF"]);
    this.state = "stream-eof";
  }

  noteClosed(client: Client): void {
    const isNeeded = client === this.main ? this.state !== "stream-eof" : this.state === "send-bulk-and-stream";
    if (this.has(client) && isNeeded) this.fail("The destination closed a channel");
  }

  /** After STREAM-EOF the destination may claim the slots at any moment, so writes must stay paused. */
  override cancel(reason: string): boolean {
    return this.state !== "stream-eof" && super.cancel(reason);
  }

  review(): void {
    const { myself, topology, host } = this.cluster;
    const nowMs = this.engine.host.nowMs();
    if (this.state === "stream-eof") {
      if (this.slots.list().every((slot) => topology.owners[slot]?.id === this.destinationId)) {
        this.pauseMs = nowMs - this.pausedMs;
        this.complete();
      } else if (nowMs - this.pausedMs >= host.options.handoffTimeoutMs) this.fail("Server paused timeout");
    } else if (ownerOf(this.cluster, this.slots) !== myself) this.cancel("slots configuration updated");
    else if (!topology.nodes.has(this.destinationId)) this.cancel("node deleted");
    else if (this.isSilent) this.fail("Connection timeout");
    else if (nowMs - this.firstAckMs > Math.max(host.options.drainTimeoutMs, 2 * (this.firstAckMs - this.startedMs))) {
      this.fail("Sync buffer drain timeout");
    }
  }

  write(block: Block, length: number): void {
    const { main } = this;
    if (!main || this.state === "stream-eof") return;
    const output = this.rewriter.rewrite(block, length, (args) => this.isForBegunSlot(args));
    main.reply.append(output.block, 0, output.length);
    this.streamedBytes += output.length;
    if (output.length > 0) main.wake();
  }

  interrupt(): void {
    this.fail("Writes were lost to a lack of memory");
  }

  before({ command, args }: Call): void {
    if (this.ahead.length === 0 || !command.isWrite) return;
    command.visitKeys(args, (index) => {
      if (!this.isUnsent(args.at(index))) return;
      this.sentEarly.add(args.text(index));
      this.sendKey(this.snapshot as Client, args.at(index));
    });
  }

  keyChanged(_: Database, key: Bytes): void {
    if (this.ahead.length > 0 && this.isUnsent(key)) this.unsure.add(String(key));
  }

  protected release(): void {
    const { keyspace, dispatcher } = this.engine;
    const clients = [this.main, this.snapshot];
    this.main = this.snapshot = undefined;
    for (const client of clients) client?.close();
    this.ahead = new Uint32Array(0);
    this.sentEarly.clear();
    this.unsure.clear();
    dispatcher.setTracer(this, false);
    this.engine.service(Replication).resumeWrites(PAUSE_PURPOSE);
    // This may be inside a flush of propagation.
    this.engine.host.defer(() => this.snapshot || keyspace.propagation.unsubscribe(this));
  }

  private isUnsent(key: Bytes): boolean {
    const { table } = this.engine.keyspace.databases[0].store;
    return (
      slotOfKey(key) === this.slot && table.positionOf(key) >>> 0 >= this.ahead[0] && !this.sentEarly.has(String(key))
    );
  }

  private readonly step = (): boolean => {
    const { snapshot } = this;
    if (!snapshot || this.state !== "send-bulk-and-stream") return false;
    if (snapshot.reply.length + snapshot.transport.backlogBytes >= BUSY_BYTES) return false;
    this.noteHeard();
    if (this.ahead.length > 0 || this.beginNextSlot()) this.sendNextKeys(snapshot);
    else {
      this.send(snapshot, ["CLUSTER", "SYNCSLOTS", "SNAPSHOT-EOF"]);
      this.state = "send-stream";
    }
    return true;
  };

  private beginNextSlot(): boolean {
    const { databases, propagation } = this.engine.keyspace;
    const slot = this.slotsLeft.pop();
    if (slot === undefined) return false;
    // The keys hold the writes so far, so those must be passed over.
    propagation.flush();
    this.slot = slot;
    this.ahead = databases[0].store.positionsInSlot(slot);
    this.sentEarly.clear();
    return true;
  }

  private sendNextKeys(channel: Client): void {
    const { ahead, sentEarly } = this;
    const { databases, entries } = this.engine.keyspace;
    const [db] = databases;
    const found: Ref[] = [];
    let count = 0;
    for (; count < ahead.length && (count < STEP_KEYS || ahead[count] === ahead[count - 1]); count++) {
      if (ahead[count] !== ahead[count - 1]) db.store.table.collect(ahead[count], ahead[count] + 1, found);
    }
    this.ahead = ahead.subarray(count);
    for (const ref of found) {
      const entry = db.visit(ref);
      const isSent = sentEarly.size > 0 && sentEarly.has(String(entry.key));
      if (slotOfKey(entry.key) === this.slot && !isSent) this.sendEntry(channel, entry);
      entries.settle(0, undefined);
    }
  }

  private isForBegunSlot(args: Args): boolean {
    const command = this.engine.catalog.commands.resolve(args);
    let slot = -1;
    if (command?.isWrite) {
      command.visitKeys(args, (index) => {
        if (slot < 0) slot = slotOfKey(args.at(index));
      });
    }
    return slot >= 0 && slot <= this.slot && this.slots.has(slot);
  }

  private sendKey(channel: Client, key: Bytes): void {
    const entry = this.engine.keyspace.databases[0].peek(key);
    if (entry) this.sendEntry(channel, entry);
    else this.send(channel, ["DEL", key]);
  }

  private sendEntry(channel: Client, entry: Entry): void {
    const deadlineMs = entry.hasDeadline ? entry.exactDeadlineMs : 0;
    this.send(channel, ["RESTORE", entry.key, deadlineMs, payloadOf(this.engine, entry, "redis"), "REPLACE", "ABSTTL"]);
  }

  private send(channel: Client, request: Request): void {
    writeRequest(channel.reply, respell(this.engine, request));
    channel.wake();
  }
}
