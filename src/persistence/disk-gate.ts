import type { Call } from "../engine/call.ts";
import { Flag } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { flagsAtStake, type Gate, GateOrder } from "../engine/gate.ts";

/** Refuses writes while the disk is failing. Reads go on. */
export class DiskGate implements Gate {
  readonly order = GateOrder.disk;
  private refusal: string | undefined;
  private isAofFailing = false;

  constructor(private readonly engine: Engine) {}

  check(call: Call): string | undefined {
    // A transaction is judged whole, at its EXEC.
    if (call.client.isInternal || call.origin === "transaction") return undefined;
    return flagsAtStake(call) & Flag.write ? this.refusal : undefined;
  }

  update(aofFailure: Error | undefined, saveRefusal: string | undefined): void {
    const { engine } = this;
    const refusal = aofFailure ? `MISCONF Errors writing to the AOF file: ${aofFailure.message}` : saveRefusal;
    if ((refusal === undefined) !== (this.refusal === undefined)) {
      engine.dispatcher.setGate(this, refusal !== undefined);
    }
    this.refusal = refusal;
    if (this.isAofFailing === (aofFailure !== undefined)) return;
    this.isAofFailing = aofFailure !== undefined;
    if (!aofFailure) return engine.host.log("warning", "The AOF no longer blocks writes");
    engine.host.log("warning", `Refusing writes, because the AOF cannot be written: ${aofFailure.message}`);
    this.dropUnsentReplies();
  }

  /** These may acknowledge writes that the AOF does not have. A lost connection says truly that the outcome is unknown. */
  private dropUnsentReplies(): void {
    for (const client of this.engine.clients.values()) {
      const isOwedReply = client.reply.length > 0 || client.isRunning;
      if (!isOwedReply || client.isInternal) continue;
      // This may be inside a flush of propagation, so the engine's side is closed afterwards.
      client.transport.close(true);
      client.closeAfterReply();
    }
  }
}
