import type { Args } from "../../protocol/args.ts";
import type { Call } from "../call.ts";
import type { Command } from "../command.ts";
import { type Gate, GateOrder } from "../gate.ts";
import type { Hook } from "../hook.ts";
import type { Denial } from "./selector.ts";
import type { User } from "./user.ts";

/** A refused command or log-in, for ACL LOG. */
export interface Refusal {
  readonly call: Call;
  readonly reason: Denial["reason"] | "auth" | "tls-cert";
  readonly object: string;
  readonly userName: string;
}

/** A key or a channel is named by this much of its start. */
const MAX_OBJECT_BYTES = 1024;

const RULES_CHANGED =
  "ACLs rules changed between the moment the transaction was accumulated and the EXEC call. This command is no longer allowed for the following reason:";
const LOST_PERMISSIONS = {
  command: "no permission to execute the command or subcommand",
  key: "no permission to touch the specified keys",
  channel: "no permission to access one of the channels used as arguments",
};

function objectOf({ reason, index }: Denial, command: Command, args: Args): string {
  return reason === "command" ? command.name : args.at(index).asBuffer().toString("latin1", 0, MAX_OBJECT_BYTES);
}

export function explainDenial(user: User, denial: Denial, command: Command, args: Args): string {
  const verb = denial.reason === "command" ? "run" : "access";
  return `User ${user.name} has no permissions to ${verb} the '${objectOf(denial, command, args)}' ${denial.reason}`;
}

/** Holds each command, nested ones too, to the rules of the client's user. */
export class PermissionGate implements Gate {
  readonly order = GateOrder.permissions;

  constructor(private readonly refused: Hook<Refusal>) {}

  check(call: Call): string | undefined {
    const { user, isInternal } = call.client;
    if (user === undefined || user.isUnrestricted || isInternal) return undefined;
    const denial = user.check(call.command, call.args);
    return denial && this.refuse(call, user, denial);
  }

  private refuse(call: Call, user: User, denial: Denial): string {
    const { command, args } = call;
    const { reason } = denial;
    if (!call.isProbe) this.refused.run({ call, reason, object: objectOf(denial, command, args), userName: user.name });
    if (call.origin === "transaction") return `NOPERM ${RULES_CHANGED} ${LOST_PERMISSIONS[reason]}`;
    return `NOPERM ${reason === "command" ? explainDenial(user, denial, command, args) : `No permissions to access a ${reason}`}`;
  }
}
