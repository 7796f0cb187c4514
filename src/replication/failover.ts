import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../engine/host.ts";
import type { Endpoint } from "../engine/transport.ts";
import { ReplyError } from "../protocol/errors.ts";
import type { Replica } from "./primary/replica.ts";
import { Replication } from "./replication.ts";

const PURPOSE = "failover";

export interface FailoverOptions {
  /** By default, the first replica to catch up. */
  target?: Endpoint;
  timeoutMs?: number;
  /** At the timeout, goes ahead with the target instead of giving up. */
  isForced?: boolean;
}

/** FAILOVER: a primary holds writes back until a replica has them all, and then swaps roles with it. */
export class Failover {
  state: "no-failover" | "waiting-for-sync" | "failover-in-progress" = "no-failover";
  private target: Endpoint | undefined;
  private timer: Timer | undefined;
  private readonly replication: Replication;

  constructor(private readonly engine: Engine) {
    this.replication = engine.service(Replication);
    this.replication.replicas.progressed.add(() => this.review());
  }

  get isRunning(): boolean {
    return this.state !== "no-failover";
  }

  start(options: FailoverOptions): void {
    const { target, timeoutMs, isForced } = options;
    this.check(options);
    this.state = "waiting-for-sync";
    this.target = target;
    this.replication.pauseWrites(PURPOSE, Infinity);
    if (timeoutMs === undefined) return;
    this.timer = this.engine.host.setTimer(timeoutMs, () => {
      if (isForced) this.handOver(target as Endpoint);
      else this.abort("no replica caught up in time");
    });
  }

  abort(reason: string): void {
    this.engine.host.log("warning", `The failover was given up: ${reason}`);
    this.replication.promote();
    this.end();
  }

  private check({ target, timeoutMs, isForced }: FailoverOptions): void {
    const { upstream, replicas } = this.replication;
    if (this.isRunning) throw new ReplyError("ERR FAILOVER already in progress.");
    if (upstream) throw new ReplyError("ERR FAILOVER is not valid when server is a replica.");
    if (replicas.all.length === 0) throw new ReplyError("ERR FAILOVER requires connected replicas.");
    if (isForced && !(timeoutMs && target)) {
      throw new ReplyError("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
    }
    if (!target) return;
    const replica = replicas.all.find((each) => isAt(each, target));
    if (!replica) throw new ReplyError("ERR FAILOVER target HOST and PORT is not a replica.");
    if (replica.state !== "online") throw new ReplyError("ERR FAILOVER target replica is not online.");
  }

  private review(): void {
    if (this.state !== "waiting-for-sync" || this.engine.scheduler.isSuspended) return;
    const { target } = this;
    const { replicas, offset } = this.replication;
    const ready = replicas.online.find((each) => each.ackedOffset === offset && (!target || isAt(each, target)));
    if (ready) this.handOver(ready);
  }

  private handOver({ host, port }: Endpoint): void {
    this.timer?.cancel();
    this.state = "failover-in-progress";
    this.replication.follow({ host, port }, (didTakeOver) => {
      if (didTakeOver) this.end();
      else this.abort("the replica refused to take over");
    });
  }

  private end(): void {
    this.timer?.cancel();
    this.state = "no-failover";
    this.replication.resumeWrites(PURPOSE);
  }
}

function isAt(replica: Replica, { host, port }: Endpoint): boolean {
  return replica.host.toLowerCase() === host.toLowerCase() && replica.port === port;
}
