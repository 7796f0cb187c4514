import { Flag } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import { type Gate, GateOrder } from "../../engine/gate.ts";

const REPORT_EVERY_MS = 2000;

const LOADING_GATE: Gate = {
  order: GateOrder.loading,
  check: ({ client, command }) =>
    client.isInternal || command.has(Flag.loading) ? undefined : "LOADING Redis is loading the dataset in memory",
};

/** While a load runs, clients get LOADING, and INFO and the server's log show how far it is. */
export class Loading {
  isActive = false;
  /** Zero when the size is not known. */
  totalBytes = 0;
  private loadedBytes = 0;
  private startedMs = 0;
  private reportedMs = 0;

  constructor(private readonly engine: Engine) {}

  begin(totalBytes = 0): void {
    this.isActive = true;
    this.totalBytes = totalBytes;
    this.loadedBytes = 0;
    this.startedMs = this.reportedMs = this.engine.host.nowMs();
    this.engine.dispatcher.setGate(LOADING_GATE, true);
  }

  advance(sizeBytes: number): void {
    const { host } = this.engine;
    this.loadedBytes += sizeBytes;
    if (host.nowMs() - this.reportedMs < REPORT_EVERY_MS) return;
    this.reportedMs = host.nowMs();
    const share = this.totalBytes > 0 ? ` (${this.percent.toFixed(0)}%)` : "";
    host.log("notice", `Loading: ${Math.round(this.loadedBytes / 2 ** 20)} MB${share}`);
  }

  end(): void {
    this.isActive = false;
    this.engine.dispatcher.setGate(LOADING_GATE, false);
  }

  info(): InfoFields {
    if (!this.isActive) return {};
    const { loadedBytes, totalBytes, startedMs } = this;
    const secondsPerByte = (this.engine.host.nowMs() - startedMs) / 1000 / Math.max(loadedBytes, 1);
    return {
      loading_start_time: Math.floor(startedMs / 1000),
      loading_total_bytes: totalBytes,
      loading_loaded_bytes: loadedBytes,
      loading_loaded_perc: this.percent.toFixed(2),
      loading_eta_seconds: loadedBytes === 0 ? 1 : Math.ceil(Math.max(totalBytes - loadedBytes, 0) * secondsPerByte),
    };
  }

  private get percent(): number {
    return this.totalBytes === 0 ? 0 : Math.min(this.loadedBytes / this.totalBytes, 1) * 100;
  }
}
