import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Replicas } from "./replicas.ts";

const NO_LOG = new ReplyError("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");

export interface Demand {
  readonly replicaCount: number;
  /** For WAITAOF, which counts logs on disk: whether this server's own must be one. */
  readonly needsOwnLog?: boolean;
  readonly timeoutMs: number;
}

/** A client waits for every change that was made before it asked, its own among them. */
interface Goal extends Demand {
  readonly offset: number;
  readonly changes: number;
}

/** The clients in WAIT and WAITAOF. */
export class Waits {
  private readonly goals = new Map<Client, { goal: Goal; waiter: Client["waiter"] }>();
  /** The count of changes that the log is known to have on disk. */
  private syncedChanges = -1;
  private isSyncing = false;
  private isAskDeferred = false;

  constructor(
    private readonly engine: Engine,
    private readonly replicas: Replicas,
  ) {
    replicas.progressed.add(() => this.review());
    engine.hooks.tick.add(() => {
      if (this.goals.size > 0) this.review();
    });
  }

  private get hasLog(): boolean {
    return this.engine.service(Persistence).aof.isEnabled;
  }

  wait(call: Call, demand: Demand): void {
    const { client } = call;
    const { keyspace, blocking } = this.engine;
    if (demand.needsOwnLog && !this.hasLog) throw NO_LOG;
    keyspace.propagation.flush();
    const goal = { ...demand, offset: this.replicas.changedOffset, changes: keyspace.changes };
    if (this.isMet(goal) || !call.mayBlock) return this.answer(call, goal);
    blocking.block(call, { keys: [], timeoutMs: goal.timeoutMs, onTimeout: () => this.answer(client.call, goal) });
    if (client.waiter) this.goals.set(client, { goal, waiter: client.waiter });
    this.deferAsking();
  }

  /** One request, and one sync of the log, serve all who began to wait in this turn of the loop. */
  private deferAsking(): void {
    if (this.isAskDeferred) return;
    this.isAskDeferred = true;
    this.engine.host.defer(() => {
      this.isAskDeferred = false;
      this.review();
    });
  }

  private review(): void {
    for (const [client, { goal, waiter }] of this.goals) {
      if (client.waiter !== waiter) this.goals.delete(client);
      else if (goal.needsOwnLog && !this.hasLog) this.engine.blocking.fail(client, NO_LOG.message);
      else if (this.isMet(goal)) {
        this.goals.delete(client);
        this.answer(client.call, goal);
        this.engine.blocking.end(client);
      } else {
        if (goal.replicaCount > 0) this.replicas.askForAcks();
        if (goal.needsOwnLog && !this.isLogged(goal)) this.syncLog();
      }
    }
  }

  private async syncLog(): Promise<void> {
    const { changes } = this.engine.keyspace;
    if (this.isSyncing || this.engine.dispatcher.suspendedClient) return;
    this.isSyncing = true;
    const isDurable = await this.engine.service(Persistence).aof.sync();
    this.isSyncing = false;
    // After a failure, the next tick tries again.
    if (!isDurable) return;
    this.syncedChanges = changes;
    this.review();
  }

  private isLogged({ changes }: Goal): boolean {
    return this.syncedChanges >= changes && this.hasLog;
  }

  private countReplicas({ offset, needsOwnLog }: Goal): number {
    const field = needsOwnLog === undefined ? "ackedOffset" : "syncedOffset";
    return this.replicas.all.reduce((count, replica) => count + Number(replica[field] >= offset), 0);
  }

  private isMet(goal: Goal): boolean {
    return this.countReplicas(goal) >= goal.replicaCount && (!goal.needsOwnLog || this.isLogged(goal));
  }

  private answer({ reply }: Call, goal: Goal): void {
    if (goal.needsOwnLog !== undefined) {
      reply.array(2);
      reply.flag(this.isLogged(goal));
    }
    reply.integer(this.countReplicas(goal));
  }
}
