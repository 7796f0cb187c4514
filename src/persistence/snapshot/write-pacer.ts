import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Gate, GateOrder, mayWrite, POSTPONE } from "../../engine/gate.ts";
import type { Snapshot } from "./snapshot.ts";

/** Copying this much takes about two milliseconds. */
const BUDGET_BYTES = 3 * 1024 * 1024;

/**
 * A write during a snapshot first has what it changes saved or copied. Each does little of that, but a turn of the loop
 * can bring thousands. So once writes have used up a budget, the rest wait for the snapshot's next step, and reads go on.
 */
export class WritePacer implements Gate {
  readonly order = GateOrder.pause;
  private limitBytes = 0;
  private hasWaiters = false;

  constructor(
    private readonly engine: Engine,
    private readonly snapshot: Snapshot,
  ) {
    engine.dispatcher.setGate(this, true);
    this.renew();
  }

  check(call: Call): typeof POSTPONE | undefined {
    if (this.spentBytes <= this.limitBytes || call.origin !== "client" || call.client.isInternal) return undefined;
    if (!mayWrite(call)) return undefined;
    this.hasWaiters = true;
    return POSTPONE;
  }

  renew(): void {
    this.limitBytes = this.spentBytes + BUDGET_BYTES;
    if (this.hasWaiters) this.engine.scheduler.retryPostponed();
    this.hasWaiters = false;
  }

  end(): void {
    this.engine.dispatcher.setGate(this, false);
    this.renew();
  }

  private get spentBytes(): number {
    return this.snapshot.savedBytes + this.engine.memory.pool.copiedBytes;
  }
}
