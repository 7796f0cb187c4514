import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../engine/host.ts";
import type { ShutdownDelay } from "../persistence/persistence.ts";
import type { Replication } from "./replication.ts";
import { shutdownTimeout } from "./settings.ts";

const PURPOSE = "shutdown";

/** Before a primary shuts down, it holds writes back and gives its replicas time to get them all. */
export class ShutdownWait implements ShutdownDelay {
  private waiting: Promise<boolean> | undefined;
  private resolve: ((goesAhead: boolean) => void) | undefined;
  private timer: Timer | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly replication: Replication,
  ) {
    replication.replicas.progressed.add(() => this.resolve && this.laggardCount === 0 && this.settle(true));
  }

  private get laggardCount(): number {
    const { replicas, offset } = this.replication;
    return replicas.online.filter(({ acknowledges, ackedOffset }) => acknowledges && ackedOffset < offset).length;
  }

  begin(): Promise<boolean> | undefined {
    const { engine, replication } = this;
    const timeoutMs = engine.config.get(shutdownTimeout) * 1000;
    if (this.waiting || replication.upstream || replication.replicas.all.length === 0) return this.waiting;
    replication.pauseWrites(PURPOSE, Infinity);
    if (timeoutMs === 0 || this.laggardCount === 0) return undefined;
    engine.host.log("notice", "Waiting for replicas before shutting down");
    this.timer = engine.host.setTimer(timeoutMs, () => {
      engine.host.log("warning", `Shutting down, though ${this.laggardCount} of the replicas may lack writes`);
      this.settle(true);
    });
    this.waiting = new Promise((resolve) => {
      this.resolve = resolve;
    });
    return this.waiting;
  }

  cancel(): boolean {
    const wasWaiting = this.waiting !== undefined;
    this.settle(false);
    this.replication.resumeWrites(PURPOSE);
    return wasWaiting;
  }

  private settle(goesAhead: boolean): void {
    this.timer?.cancel();
    this.resolve?.(goesAhead);
    this.waiting = this.resolve = undefined;
  }
}
