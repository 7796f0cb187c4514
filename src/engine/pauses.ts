import type { Call } from "./call.ts";
import { clientType } from "./client-facts.ts";
import type { Engine } from "./engine.ts";
import { type Gate, GateOrder, mayWrite, POSTPONE } from "./gate.ts";
import type { Timer } from "./host.ts";

/** Each holds back more than the one before. */
export enum PauseMode {
  none,
  write,
  all,
  /** Replicas, the primary and blocked clients wait too. Only SHUTDOWN goes through. */
  shutdown,
}

interface Pause {
  readonly mode: PauseMode;
  readonly endMs: number;
  readonly timer: Timer | undefined;
  readonly onEnd: (() => void) | undefined;
}

/** Holds back clients' commands, and keeps the data still. CLIENT PAUSE, failover and shutdown each have a purpose. */
export class Pauses implements Gate {
  readonly order = GateOrder.pause;
  private readonly byPurpose = new Map<string, Pause>();
  private mode = PauseMode.none;

  constructor(private readonly engine: Engine) {}

  /** A further pause for one purpose can only make it longer or stricter. */
  begin(purpose: string, wantedMode: PauseMode, wantedEndMs = Infinity, onEnd?: () => void): void {
    const { host } = this.engine;
    const running = this.byPurpose.get(purpose);
    running?.timer?.cancel();
    const endMs = Math.max(wantedEndMs, running?.endMs ?? 0);
    const timer = Number.isFinite(endMs) ? host.setTimer(endMs - host.nowMs(), () => this.end(purpose)) : undefined;
    this.byPurpose.set(purpose, { mode: Math.max(wantedMode, running?.mode ?? 0), endMs, timer, onEnd });
    this.install();
  }

  end(purpose: string): void {
    const pause = this.byPurpose.get(purpose);
    if (pause === undefined) return;
    pause.timer?.cancel();
    this.byPurpose.delete(purpose);
    this.install();
    pause.onEnd?.();
    this.engine.scheduler.retryPostponed();
  }

  check(call: Call): typeof POSTPONE | undefined {
    const { client, command, origin } = call;
    if (origin !== "client") return undefined;
    if (this.mode === PauseMode.shutdown) return command.name === "shutdown" ? undefined : POSTPONE;
    // A waiting client's command was admitted before the pause.
    if (client.isInternal || client.waiter) return undefined;
    return (mayWrite(call) || this.mode === PauseMode.all) && clientType(client) !== "replica" ? POSTPONE : undefined;
  }

  private install(): void {
    const { keyspace, dispatcher } = this.engine;
    this.mode = Math.max(PauseMode.none, ...Array.from(this.byPurpose.values(), ({ mode }) => mode));
    keyspace.isPaused = this.mode !== PauseMode.none;
    dispatcher.setGate(this, keyspace.isPaused);
  }
}
