import type { Call } from "../engine/call.ts";
import { Flag } from "../engine/command.ts";
import { flagsAtStake, type Gate, GateOrder } from "../engine/gate.ts";

function writes(call: Call): boolean {
  return (flagsAtStake(call) & Flag.write) !== 0 && !call.client.isInternal;
}

export const READ_ONLY: Gate = {
  order: GateOrder.readOnly,
  check: (call) => (writes(call) ? "READONLY You can't write against a read only replica." : undefined),
};

/** A transaction is judged whole, at its EXEC. */
export const TOO_FEW_REPLICAS: Gate = {
  order: GateOrder.replicas,
  check: (call) =>
    call.origin !== "transaction" && writes(call) ? "NOREPLICAS Not enough good replicas to write." : undefined,
};

export const STALE: Gate = {
  order: GateOrder.staleReplica,
  check: ({ client, command }) =>
    client.isInternal || command.has(Flag.stale)
      ? undefined
      : "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
};
