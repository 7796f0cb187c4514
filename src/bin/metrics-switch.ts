import type { Server } from "node:http";
import { infoFields } from "../commands/server/info.ts";
import type { Engine } from "../engine/engine.ts";
import { metricsPort } from "../server/program.ts";

/** Keeps the Prometheus endpoint on the port that `metrics-port` names. */
export class MetricsSwitch {
  private server: Server | undefined = undefined;
  private port = 0;
  private moves: Promise<void> = Promise.resolve();

  constructor(private readonly engine: Engine) {}

  /** Rejects if the port is taken. After CONFIG SET that is known too late to reply, so the setting goes back instead. */
  async start(): Promise<void> {
    const { config } = this.engine;
    await this.moveTo(config.get(metricsPort));
    config.watch(metricsPort, () => {
      this.moves = this.moves
        .then(() => this.moveTo(config.get(metricsPort)))
        .catch((error: Error) => {
          this.warn(`'metrics-port' stays ${this.port}: ${error.message}`);
          config.set(metricsPort, this.port);
        });
    });
  }

  async stop(): Promise<void> {
    await this.moves;
    await this.moveTo(0);
  }

  private async moveTo(port: number): Promise<void> {
    if (port === this.port) return;
    const next = port === 0 ? undefined : await this.listen(port);
    this.server?.close().closeAllConnections();
    this.server = next;
    this.port = port;
  }

  private listen(port: number): Promise<Server> {
    const { serveMetrics }: typeof import("../server/metrics.ts") = require(`${__dirname}/metrics.cjs`);
    return serveMetrics(port, (section) => infoFields(this.engine, section), this.warn);
  }

  private readonly warn = (message: string): void => this.engine.host.log("warning", message);
}
