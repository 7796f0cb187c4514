import type { ChildProcess } from "node:child_process";
import { Connection } from "../client/connection.ts";
import { Failure } from "../client/failure.ts";
import { bytesOf } from "../client/reply.ts";
import { toBytes } from "../client/text.ts";
import type { Recruit } from "../cluster/formation.ts";
import { BUS_PORT_OFFSET } from "../cluster/state/node.ts";
import type { Directive } from "../settings/config.ts";
import { askToStop, handOver, spawnServer } from "./daemon.ts";

export const HOST = "127.0.0.1";

/** One server process of `merzdb cluster`. */
export class NodeProcess implements Recruit {
  readonly host = HOST;
  readonly busPort: number;
  /** Resolves when the process has ended, with whether it ended well. */
  readonly ended: Promise<boolean>;
  private readonly child: ChildProcess;
  private connection: Connection | undefined = undefined;

  constructor(readonly port: number) {
    this.busPort = port + BUS_PORT_OFFSET;
    this.child = spawnServer();
    this.ended = new Promise((resolve) => {
      this.child.once("exit", (code) => resolve(code === 0)).on("error", () => resolve(false));
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  /** It connects only once its own process has the port, so it never configures a server that was there before. */
  async start(directives: readonly Directive[], password: string | undefined): Promise<void> {
    await handOver(this.child, { directives, filePath: undefined }).catch((error: Error) => {
      throw new Failure(`The node on port ${this.port} did not start: ${error.message}`);
    });
    this.connection = await Connection.open({
      host: HOST,
      port: this.port,
      password: password && toBytes(password),
      db: 0,
      protocol: 2,
    });
  }

  async call(...words: (string | number)[]): Promise<string> {
    return bytesOf(await (this.connection as Connection).call(...words.map(String)));
  }

  disconnect(): void {
    this.connection?.close();
  }

  stop(): void {
    this.disconnect();
    askToStop(this.child);
  }
}
