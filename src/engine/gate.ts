import type { Call } from "./call.ts";
import { Flag } from "./command.ts";

/** The order in which gates are asked, which decides the error when several would refuse. */
export enum GateOrder {
  /** In a browser, where code is fetched before it can run. */
  code,
  authentication,
  permissions,
  cluster,
  memory,
  disk,
  replicas,
  readOnly,
  subscriber,
  staleReplica,
  loading,
  pause,
  /** An error that a test has asked for. */
  fault,
}

/** A gate's answer that leaves the request unread and the client held. The gate later calls `scheduler.retryPostponed`. */
export const POSTPONE = Symbol("postpone");

/** A check before every command, nested ones too (see `call.origin`). It is installed only while it can refuse something. */
export interface Gate {
  readonly order: GateOrder;
  /** Returns an error reply to refuse the command. Only a call from a client can be postponed. */
  check(call: Call): string | typeof POSTPONE | undefined;
}

/** The flags that a gate judges a command by. Those of EXEC include the flags of all that it will run. */
export function flagsAtStake({ client, command }: Call): number {
  return command.name === "exec" ? command.flags | (client.transaction?.flags ?? 0) : command.flags;
}

export const mayWrite = (call: Call): boolean => (flagsAtStake(call) & (Flag.write | Flag.may_replicate)) !== 0;

/** Sees every command that runs, nested ones too. It is installed only while needed. */
export interface Tracer {
  before?(call: Call): void;
  after?(call: Call): void;
}
