import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { integer, wordList } from "../settings/kinds.ts";
import { setting } from "../settings/setting.ts";
import { serveAccepted } from "./socket-transport.ts";

export const port = setting({
  name: "port",
  summary: "The TCP port. 0 turns TCP off.",
  kind: integer(0, 65535),
  default: "6379",
  isFixed: true,
});

export const bind = setting({
  name: "bind",
  summary: "The addresses to listen on. One that starts with `-` is skipped if the machine lacks it.",
  kind: wordList,
  default: "127.0.0.1 -::1",
  isFixed: true,
});

const tcpBacklog = setting({
  name: "tcp-backlog",
  summary: "How many connections may wait to be accepted.",
  kind: integer(),
  default: "511",
  isFixed: true,
});

const WILDCARDS: Record<string, string> = { "*": "0.0.0.0", "::*": "::" };
const MISSING_ADDRESS_CODES = ["EADDRNOTAVAIL", "EAFNOSUPPORT", "EPROTONOSUPPORT"];

/** The listening sockets of one engine. */
export class Network {
  /** The first TCP port that it listens on, or 0. */
  port = 0;
  private readonly servers: Server[] = [];

  constructor(private readonly engine: Engine) {}

  /** Port 0 takes a free one. */
  async listen(host: string, tcpPort: number): Promise<AddressInfo> {
    const { engine } = this;
    const server = createServer({ pauseOnConnect: true }, (socket) => serveAccepted(engine, socket));
    server.listen({ host, port: tcpPort, backlog: engine.config.get(tcpBacklog), ipv6Only: true });
    await once(server, "listening");
    server.on("error", (error) => engine.host.log("warning", `Cannot accept a connection: ${error.message}`));
    this.servers.push(server);
    const address = server.address() as AddressInfo;
    this.port ||= address.port;
    return address;
  }

  /** Listens where the settings say. */
  async listenAsConfigured(): Promise<void> {
    const { config } = this.engine;
    if (config.get(port) === 0) return;
    for (const word of config.get(bind)) {
      const address = word.replace(/^-/, "");
      await this.listen(WILDCARDS[address] ?? address, config.get(port)).catch((error: NodeJS.ErrnoException) => {
        if (word === address || !MISSING_ADDRESS_CODES.includes(error.code ?? "")) throw error;
      });
    }
  }

  get isListening(): boolean {
    return this.servers.length > 0;
  }

  stopListening(): void {
    for (const server of this.servers.splice(0)) server.close();
  }
}

export const network: Feature = {
  settings: [port, bind, tcpBacklog],
  info: { server: (engine) => ({ process_id: process.pid, tcp_port: engine.service(Network).port }) },
};
