import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { Audience } from "../../keyspace/propagation.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Replication } from "../../replication/replication.ts";
import type { Cluster } from "../cluster.ts";
import { SlotSet } from "../state/slot-set.ts";
import { ExportTask } from "./export.ts";
import { ImportTask } from "./import.ts";
import { ownerOf } from "./task.ts";
import { Trimmer } from "./trimmer.ts";

/** A node's atomic slot migrations. It takes part in one at a time. */
export class Migrations {
  task: ImportTask | ExportTask | undefined;
  readonly trimmer: Trimmer;
  /** The newest first. */
  private readonly archive: (ImportTask | ExportTask)[] = [];
  /** On a replica: the slots that its primary is importing. */
  private primaryImport: SlotSet | undefined;
  /** What the replicas were last told, and which ones. */
  private told = "";
  private isStarted = false;

  constructor(
    private readonly engine: Engine,
    private readonly cluster: Cluster,
  ) {
    this.trimmer = new Trimmer(engine, cluster);
    // Until the data is loaded, an empty slot says nothing.
    if (cluster.topology.inTransit.list().length > 0) engine.keyspace.hiddenKeys = this.trimmer;
  }

  get all(): (ImportTask | ExportTask)[] {
    return this.task ? [this.task, ...this.archive] : this.archive;
  }

  /** The data has been loaded. */
  start(): void {
    const { hooks } = this.engine;
    this.isStarted = true;
    hooks.tick.add(() => this.review());
    hooks.clientClosed.add((client) => this.task instanceof ExportTask && this.task.noteClosed(client));
    hooks.mayDiverge.add((reason) => this.task instanceof ImportTask && this.task.isApplying && this.task.fail(reason));
    this.review();
  }

  review(): void {
    if (!this.isStarted) return;
    this.task?.review();
    this.settle();
  }

  /** CLUSTER MIGRATION IMPORT. */
  beginImport(slots: SlotSet): ImportTask {
    const { engine, cluster, task } = this;
    const source = ownerOf(cluster, slots);
    const imported = task instanceof ImportTask ? task.slots : undefined;
    const overlap = slots.ranges().find(([first, last]) => imported?.list().some((at) => at >= first && at <= last));
    if (typeof source === "string") throw new ReplyError(`ERR ${source}`);
    if (overlap) throw new ReplyError(`ERR overlapping import exists for slot range: ${overlap.join("-")}`);
    if (source === cluster.myself) throw new ReplyError("ERR this node is already the owner of the slot range");
    if (task && task.state !== "failed") throw new ReplyError("ERR another ASM task is already in progress");
    task?.cancel("new import requested");
    this.task = new ImportTask(engine, cluster, engine.randomId(), slots, source.id, cluster.myself.id, this.settle);
    engine.scheduler.betweenCommands(() => this.review());
    return this.task;
  }

  /** CLUSTER SYNCSLOTS SYNC. */
  beginExport(client: Client, id: string, slots: SlotSet, destinationId: string): void {
    const { engine, cluster, task } = this;
    const source = ownerOf(cluster, slots);
    if (typeof source === "string") throw new ReplyError(`ERR ${source}`);
    if (source !== cluster.myself) throw new ReplyError("ERR This node is not the owner of the slots");
    if (cluster.topology.nodes.get(destinationId)?.isReplica !== false) {
      throw new ReplyError(`ERR Destination node ${destinationId} is not a master`);
    }
    if (task && task.state !== "failed") throw new ReplyError("ERR Another ASM task is already in progress");
    const isRetry = task instanceof ExportTask && task.id === id && task.slots.equals(slots);
    if (isRetry) task.retries++;
    else task?.cancel("new migration requested");
    const next = isRetry ? task : new ExportTask(engine, cluster, id, slots, source.id, destinationId, this.settle);
    this.task = next;
    next.start(client);
  }

  /** On a replica: `id:source:destination:operation:state:ranges` from its primary. */
  hearPrimary(description: string): void {
    const [, , , operation, state, ranges = ""] = description.split(":");
    const slots = SlotSet.parse(ranges);
    if (operation !== "import" || !slots) return;
    this.cluster.topology.setInTransit(slots.list(), state !== "completed");
    this.primaryImport = ["completed", "failed", "canceled"].includes(state) ? undefined : slots;
    this.settle();
  }

  private readonly settle = (): void => {
    const { task, archive, cluster } = this;
    if (!this.engine.service(Replication).upstream?.isUp) this.primaryImport = undefined;
    const arriving = task instanceof ImportTask && task.isRunning ? task.slots : this.primaryImport;
    if (task instanceof ImportTask && task.state !== "none") this.tellReplicas(task);
    if (task?.isOver) {
      archive.unshift(task);
      archive.splice(cluster.host.options.archivedMigrations);
      this.task = undefined;
    }
    this.trimmer.review(arriving);
  };

  /** A replica that takes over in the middle of an import must know to drop its keys. */
  private tellReplicas(task: ImportTask): void {
    const { keyspace, networking } = this.engine;
    const { propagation } = keyspace;
    const { replicas } = this.engine.service(Replication);
    const state = task.isRunning ? "connecting" : task.state === "completed" ? "completed" : "failed";
    const description = [task.id, task.sourceId, task.destinationId, "import", state, task.slots].join(":");
    const told = `${description} ${replicas.online.length} ${replicas.counts.fullSyncs + replicas.counts.resumed}`;
    if (told === this.told || !propagation.isActive || replicas.isFrozen) return;
    this.told = told;
    const audience = propagation.setAudience(Audience.replicas);
    propagation.effect(0, ["CLUSTER", "SYNCSLOTS", "CONF", "ASM-TASK", description]);
    propagation.setAudience(audience);
    networking.deferFlush();
  }
}
