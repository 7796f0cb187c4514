import type { Call } from "../engine/call.ts";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { type Gate, GateOrder, POSTPONE } from "../engine/gate.ts";

/** Makes clients wait, as they would for a Redis that is blocked. Only SHUTDOWN goes through. */
export class Pause implements Gate {
  readonly order = GateOrder.pause;
  private readonly held = new Set<Client>();

  constructor(private readonly engine: Engine) {
    engine.dispatcher.setGate(this, true);
  }

  check({ origin, client, command }: Call): typeof POSTPONE | undefined {
    if (origin !== "client" || command.name === "shutdown") return undefined;
    if (client.waiter === undefined) this.held.add(client);
    return POSTPONE;
  }

  end(): void {
    this.engine.dispatcher.setGate(this, false);
    for (const client of this.held) client.release();
  }
}
