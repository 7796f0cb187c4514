import { once } from "node:events";
import type { Server } from "node:http";
import { infoFields } from "../commands/server/info.ts";
import type { Engine } from "../engine/engine.ts";
import { listenNow } from "../server/bind-now.ts";
import { metricsPort } from "../server/program.ts";
import { SettingError } from "../settings/kinds.ts";

const HOST = "127.0.0.1";
const BACKLOG = 511;

/** Keeps the Prometheus endpoint on the port that `metrics-port` names. */
export class MetricsSwitch {
  private server: Server | undefined = undefined;
  private port = 0;

  constructor(private readonly engine: Engine) {}

  /** Rejects if the port is taken. */
  async start(): Promise<void> {
    const { config } = this.engine;
    this.port = config.get(metricsPort);
    if (this.port !== 0) {
      this.server = this.createServer();
      await once(this.server.listen(this.port, HOST), "listening");
    }
    config.watch(metricsPort, () => this.moveTo(config.get(metricsPort)));
  }

  async stop(): Promise<void> {
    this.moveTo(0);
  }

  private moveTo(port: number): void {
    if (port === this.port) return;
    const next = port === 0 ? undefined : this.createServer();
    if (next && listenNow(next, HOST, port, BACKLOG) !== 0) {
      throw new SettingError(`Unable to listen on this port. ${HOST}:${port} is not available.`);
    }
    this.server?.close().closeAllConnections();
    this.server = next;
    this.port = port;
  }

  private createServer(): Server {
    const { createMetricsServer }: typeof import("../server/metrics.ts") = require(`${__dirname}/metrics.cjs`);
    const { engine } = this;
    return createMetricsServer(
      (section) => infoFields(engine, section),
      (message) => engine.host.log("warning", message),
    );
  }
}
