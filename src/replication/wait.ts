import { readTimeoutMs } from "../engine/blocking.ts";
import type { Call } from "../engine/call.ts";
import type { Client } from "../engine/client.ts";
import { type Command, type CommandDeclaration, family } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { Persistence } from "../persistence/persistence.ts";
import { ReplyError } from "../protocol/errors.ts";
import type { Replicas } from "./primary/replicas.ts";
import { Replication } from "./replication.ts";

const NO_AOF = new ReplyError("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");

interface Demand {
  readonly replicaCount: number;
  /** For WAITAOF, which counts AOFs on disk: whether this server's own must be one. */
  readonly needsOwnAof?: boolean;
  readonly timeoutMs: number;
}

/** A client waits for every change that was made before it asked, its own among them. */
interface Goal extends Demand {
  readonly offset: number;
  readonly changes: number;
}

/** The clients in WAIT and WAITAOF. */
class Waits {
  private readonly goals = new Map<Client, { goal: Goal; waiter: Client["waiter"] }>();
  /** The count of changes that the AOF is known to have on disk. */
  private syncedChanges = -1;
  private isSyncing = false;
  private isAskDeferred = false;
  private readonly replicas: Replicas;

  constructor(private readonly engine: Engine) {
    this.replicas = engine.service(Replication).replicas;
    this.replicas.progressed.add(() => this.review());
    engine.hooks.tick.add(() => {
      if (this.goals.size > 0) this.review();
    });
  }

  private get hasAof(): boolean {
    return this.engine.service(Persistence).aof.isEnabled;
  }

  wait(call: Call, demand: Demand): void {
    const { client } = call;
    const { keyspace, blocking } = this.engine;
    if (demand.needsOwnAof && !this.hasAof) throw NO_AOF;
    keyspace.propagation.flush();
    const goal = { ...demand, offset: this.replicas.changedOffset, changes: keyspace.changes };
    if (this.isMet(goal) || !call.mayBlock) return this.answer(call, goal);
    blocking.block(call, { keys: [], timeoutMs: goal.timeoutMs, onTimeout: () => this.answer(client.call, goal) });
    if (client.waiter) this.goals.set(client, { goal, waiter: client.waiter });
    this.deferAsking();
  }

  /** One request, and one sync of the AOF, serve all who began to wait in this turn of the loop. */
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
      else if (goal.needsOwnAof && !this.hasAof) this.engine.blocking.fail(client, NO_AOF.message);
      else if (this.isMet(goal)) {
        this.goals.delete(client);
        this.answer(client.call, goal);
        this.engine.blocking.end(client);
      } else {
        if (goal.replicaCount > 0) this.replicas.askForAcks();
        if (goal.needsOwnAof && !this.isOnDisk(goal)) this.syncAof();
      }
    }
  }

  private async syncAof(): Promise<void> {
    const { changes } = this.engine.keyspace;
    if (this.isSyncing || this.engine.scheduler.isSuspended) return;
    this.isSyncing = true;
    const isDurable = await this.engine.service(Persistence).aof.sync();
    this.isSyncing = false;
    // After a failure, the next tick tries again.
    if (!isDurable) return;
    this.syncedChanges = changes;
    this.review();
  }

  private isOnDisk({ changes }: Goal): boolean {
    return this.hasAof && (this.syncedChanges >= changes || this.engine.service(Persistence).aof.isSynced);
  }

  private countReplicas({ offset, needsOwnAof }: Goal): number {
    const field = needsOwnAof === undefined ? "ackedOffset" : "syncedOffset";
    return this.replicas.all.reduce((count, replica) => count + Number(replica[field] >= offset), 0);
  }

  private isMet(goal: Goal): boolean {
    return this.countReplicas(goal) >= goal.replicaCount && (!goal.needsOwnAof || this.isOnDisk(goal));
  }

  private answer({ reply }: Call, goal: Goal): void {
    if (goal.needsOwnAof !== undefined) {
      reply.array(2);
      reply.flag(this.isOnDisk(goal));
    }
    reply.integer(this.countReplicas(goal));
  }
}

const command = family("generic", "connection");
const SHARED: Pick<CommandDeclaration, "flags" | "tips"> = {
  flags: ["blocking"],
  tips: ["request_policy:all_shards", "response_policy:agg_min"],
};

const wait = command({
  ...SHARED,
  name: "wait",
  summary: "Waits until that many replicas have all earlier writes, and returns how many do.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "numreplicas timeout",
  arity: 3,
  run(call) {
    const { upstream } = call.engine.service(Replication);
    if (upstream) {
      throw new ReplyError(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.",
      );
    }
    call.engine
      .service(Waits)
      .wait(call, { replicaCount: call.args.integer(1), timeoutMs: readTimeoutMs(call, 2, "milliseconds") });
  },
});

const waitAof = command({
  ...SHARED,
  name: "waitaof",
  summary: "Waits until all earlier writes are on disk in this server's AOF, and in those of that many replicas.",
  since: "7.2.0",
  complexity: "O(1)",
  arguments: "numlocal numreplicas timeout",
  arity: 4,
  run(call) {
    const { args, engine } = call;
    const { upstream } = engine.service(Replication);
    const needsOwnAof = args.integerBetween(1, 0, 1) === 1;
    const replicaCount = args.integerBetween(
      2,
      0,
      Infinity,
      new ReplyError("ERR value is out of range, must be positive"),
    );
    const timeoutMs = readTimeoutMs(call, 3, "milliseconds");
    if (upstream) {
      throw new ReplyError(
        "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and are not propagated.",
      );
    }
    call.engine.service(Waits).wait(call, { replicaCount, needsOwnAof, timeoutMs });
  },
});

export const waitCommands: Command[] = [wait, waitAof];
