import type { Call } from "../engine/call.ts";
import { Flag } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { type Gate, GateOrder } from "../engine/gate.ts";

/** From about here on V8 gives up when collections free little, and ends the process. */
const COLLECT_ABOVE_FILL = 0.8;
/** Lower, so that a heap near the limit does not force one collection after another. */
const REFUSE_ABOVE_FILL = 0.75;

const HEAP_IS_FULL = "OOM Node's heap is full. Delete keys, or raise --max-old-space-size in NODE_OPTIONS.";

/** Values over 64 KB, and what features keep in objects, take a little of V8's heap. This refuses more data before that is full. */
export class HeapGuard implements Gate {
  readonly order = GateOrder.memory;
  private isFull = false;

  constructor(
    private readonly engine: Engine,
    private readonly measureHeap: () => { usedBytes: number; limitBytes: number },
  ) {
    engine.hooks.tick.add(() => this.watch());
  }

  check({ client, command, origin }: Call): string | undefined {
    // A transaction's commands were judged as they were queued.
    if (client.isInternal || origin === "transaction") return undefined;
    return command.has(Flag.denyoom) ? HEAP_IS_FULL : undefined;
  }

  private get fill(): number {
    const { usedBytes, limitBytes } = this.measureHeap();
    return usedBytes / limitBytes;
  }

  private watch(): void {
    const { host, dispatcher } = this.engine;
    if (!this.isFull) {
      if (this.fill < COLLECT_ABOVE_FILL) return;
      host.collectGarbage();
    }
    const isFull = this.fill > REFUSE_ABOVE_FILL;
    if (isFull === this.isFull) return;
    this.isFull = isFull;
    dispatcher.setGate(this, isFull);
    host.log(
      "warning",
      isFull ? "Node's heap is full, so commands that add data are refused" : "Node's heap has room again",
    );
  }
}
