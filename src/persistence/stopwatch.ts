import type { Host } from "../engine/host.ts";

/** Time since a start, by whichever clock has gone further. A wall clock that is frozen or set back puts nothing off. */
export class Stopwatch {
  private wallMs = 0;
  private steadyMs = 0;

  constructor(private readonly host: Host) {
    this.restart();
  }

  get elapsedMs(): number {
    return Math.max(this.host.nowMs() - this.wallMs, this.host.elapsedMs() - this.steadyMs);
  }

  restart(): void {
    this.wallMs = this.host.nowMs();
    this.steadyMs = this.host.elapsedMs();
  }
}
