/*
 * Atomic slot migration, by Redis 8.4's protocol. The destination opens two connections to the source's client port:
 *
 *   main channel   > CLUSTER SYNCSLOTS SYNC id ranges    < every write to those slots, from the snapshot on
 *   RDB channel    > CLUSTER SYNCSLOTS RDBCHANNEL id     < commands that make the keys, then SNAPSHOT-EOF
 *
 * It applies the snapshot, then the writes, and acknowledges them. Once it is nearly level, the source pauses writes and
 * sends STREAM-EOF. The destination claims the slots in a new epoch, and the source then deletes its copy.
 */
import type { Engine } from "../../engine/engine.ts";
import type { KeyspaceObserver } from "../../keyspace/observer.ts";
import type { ReplyValue } from "../../protocol/reply.ts";
import { timeout } from "../../replication/settings.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../state/node.ts";
import type { SlotSet } from "../state/slot-set.ts";

/** By the names that CLUSTER MIGRATION STATUS gives them. */
export type TaskState =
  | "none"
  | "connecting"
  | "accumulate-buffer"
  | "wait-stream-eof"
  | "takeover"
  | "wait-rdbchannel"
  | "send-bulk-and-stream"
  | "send-stream"
  | "stream-eof"
  | "failed"
  | "canceled"
  | "completed";

/** Why slots cannot be moved now, or else their one owner. */
export function ownerOf({ topology, myself }: Cluster, slots: SlotSet): ClusterNode | string {
  if (myself.isReplica) return "slot migration not allowed on replica.";
  if (topology.importing.size + topology.migrating.size > 0) {
    return "all slot states must be STABLE to start a slot migration task.";
  }
  const list = slots.list();
  const owner = topology.owners[list[0]];
  const odd = list.find((slot) => !owner || topology.owners[slot] !== owner);
  if (odd === undefined) return owner as ClusterNode;
  return topology.owners[odd] ? "slots belong to different source nodes" : `slot has no owner: ${odd}`;
}

/** One node's side of one migration. After a failure the destination tries again, under the same id. */
export abstract class MigrationTask implements KeyspaceObserver {
  abstract readonly operation: "import" | "migrate";
  state: TaskState = "none";
  retries = 0;
  protected lastError = "";
  protected startedMs = -1;
  protected pauseMs = 0;
  /** When the other node last showed progress, by `Host.elapsedMs`. */
  protected heardMs = 0;
  private readonly createdMs: number;
  private endedMs = -1;

  constructor(
    protected readonly engine: Engine,
    protected readonly cluster: Cluster,
    readonly id: string,
    readonly slots: SlotSet,
    public sourceId: string,
    readonly destinationId: string,
    private readonly onChange: () => void,
  ) {
    this.createdMs = engine.host.nowMs();
  }

  get isOver(): boolean {
    return this.endedMs >= 0;
  }

  get isRunning(): boolean {
    return !this.isOver && this.state !== "none" && this.state !== "failed";
  }

  /** Looks at the clock and the topology. It is called ten times a second, and when the topology has changed. */
  abstract review(): void;

  /** Closes the channels, and undoes all that `begin` and the transfer installed. */
  protected abstract release(): void;

  fail(reason: string): void {
    if (!this.isRunning) return;
    this.lastError = `${reason} (state: ${this.state})`;
    this.engine.host.log("warning", `The migration of slots ${this.slots} failed: ${this.lastError}`);
    this.stop("failed");
  }

  /** Tells whether it could. */
  cancel(reason: string): boolean {
    if (this.isOver) return false;
    this.lastError = `Cancelled due to ${reason} (state: ${this.state})`;
    this.engine.host.log("warning", `The migration of slots ${this.slots} ended: ${this.lastError}`);
    this.endedMs = this.engine.host.nowMs();
    this.stop("canceled");
    return true;
  }

  storeReplaced(): void {
    this.cancel("a flush");
  }

  status(): ReplyValue {
    return {
      id: this.id,
      slots: String(this.slots),
      source: this.sourceId,
      dest: this.destinationId,
      operation: this.operation,
      state: this.state,
      last_error: this.lastError,
      retries: this.retries,
      create_time: this.createdMs,
      start_time: this.startedMs,
      end_time: this.endedMs,
      write_pause_ms: this.pauseMs,
    };
  }

  protected begin(state: TaskState): void {
    const { host, keyspace } = this.engine;
    this.state = state;
    this.startedMs = host.nowMs();
    this.noteHeard();
    keyspace.setObserving(this, true);
    host.log("notice", `Moving slots ${this.slots} from ${this.sourceId} to ${this.destinationId}`);
    this.onChange();
  }

  protected complete(): void {
    this.engine.host.log("notice", `Slots ${this.slots} have moved to ${this.destinationId}`);
    this.lastError = "";
    this.endedMs = this.engine.host.nowMs();
    this.stop("completed");
  }

  protected noteHeard(): void {
    this.heardMs = this.engine.host.elapsedMs();
  }

  protected get isSilent(): boolean {
    return this.engine.host.elapsedMs() - this.heardMs > this.engine.config.get(timeout) * 1000;
  }

  private stop(state: TaskState): void {
    this.state = state;
    this.noteHeard();
    this.engine.keyspace.setObserving(this, false);
    this.release();
    this.onChange();
  }
}
