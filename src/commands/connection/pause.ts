import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { clientType } from "../../engine/client-facts.ts";
import { Flag, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { flagsAtStake, type Gate, GateOrder, POSTPONE } from "../../engine/gate.ts";
import type { Timer } from "../../engine/host.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";
import { ADMIN_FLAGS } from "../traits.ts";

const command = family("connection", "connection");

export type PauseMode = "write" | "all";

/** Holds back clients' commands, and keeps the data still. Failover and shutdown pause for their own purposes. */
export class Pauses implements Gate {
  readonly order = GateOrder.pause;
  private readonly byPurpose = new Map<string, { mode: PauseMode; endMs: number; timer: Timer | undefined }>();
  private readonly held = new Set<Client>();

  constructor(private readonly engine: Engine) {
    engine.hooks.clientClosed.add((client) => this.held.delete(client));
  }

  /** A further pause for one purpose can only make it longer or stricter. `endMs` may be infinite. */
  begin(purpose: string, wantedMode: PauseMode, wantedEndMs: number): void {
    const { host } = this.engine;
    const running = this.byPurpose.get(purpose);
    running?.timer?.cancel();
    const endMs = Math.max(wantedEndMs, running?.endMs ?? 0);
    const timer = Number.isFinite(endMs) ? host.setTimer(endMs - host.nowMs(), () => this.end(purpose)) : undefined;
    this.byPurpose.set(purpose, { mode: running?.mode === "all" ? "all" : wantedMode, endMs, timer });
    this.install();
  }

  end(purpose: string): void {
    this.byPurpose.get(purpose)?.timer?.cancel();
    this.byPurpose.delete(purpose);
    this.install();
    for (const client of this.held) client.release();
    this.held.clear();
  }

  check(call: Call): typeof POSTPONE | undefined {
    const { client, origin } = call;
    // A waiting client's command was admitted before the pause.
    if (origin !== "client" || client.isInternal || client.waiter) return undefined;
    const mayWrite = (flagsAtStake(call) & (Flag.write | Flag.may_replicate)) !== 0;
    if (!mayWrite && ![...this.byPurpose.values()].some(({ mode }) => mode === "all")) return undefined;
    if (clientType(client) === "replica") return undefined;
    this.held.add(client);
    return POSTPONE;
  }

  private install(): void {
    const { keyspace, dispatcher } = this.engine;
    keyspace.isPaused = this.byPurpose.size > 0;
    dispatcher.setGate(this, keyspace.isPaused);
  }
}

export const pause = command({
  name: "client|pause",
  summary: "Holds back all commands, or only writes, for a time. No key expires or is evicted meanwhile.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "milliseconds [WRITE | ALL]",
  arity: -3,
  flags: ADMIN_FLAGS,
  run(call) {
    const { args, engine, reply } = call;
    checkArgumentLimit(args, 4);
    const badMode = new ReplyError("ERR CLIENT PAUSE mode must be WRITE or ALL");
    const mode = args.count === 4 ? args.option(3, ["write", "all"], badMode) : "all";
    engine.service(Pauses).begin("client", mode, call.nowMs + readTimeoutMs(call, 2, "milliseconds"));
    reply.ok();
  },
});

export const unpause = command({
  name: "client|unpause",
  summary: "Ends a pause.",
  since: "6.2.0",
  complexity: "O(1)",
  arity: 2,
  flags: ADMIN_FLAGS,
  run({ engine, reply }) {
    engine.service(Pauses).end("client");
    reply.ok();
  },
});
