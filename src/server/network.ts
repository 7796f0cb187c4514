import { once } from "node:events";
import { type AddressInfo, createServer, isIP, type Server, type Socket } from "node:net";
import { getSystemErrorName } from "node:util";
import { Access } from "../engine/acl/access.ts";
import { certificateUserField } from "../engine/acl/settings.ts";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import * as rest from "../http/server.ts"; // on first use
import { httpToken, httpUser } from "../http/settings.ts";
import { SettingError } from "../settings/kinds.ts";
import { bytesOfText } from "../settings/text.ts";
import { reloadTlsFiles } from "../tls/reload.ts";
import { tlsSettings } from "../tls/settings.ts";
import { Admission } from "./admission.ts";
import { listenNow } from "./bind-now.ts";
import { ClientLimits } from "./client-limits.ts";
import {
  bind,
  maxClients,
  networkSettings,
  port,
  tcpBacklog,
  tcpKeepAlive,
  tlsPort,
  unixSocket,
  unixSocketGroup,
  unixSocketPerm,
} from "./network-settings.ts";
import { httpPort, pathOf } from "./program.ts";
import { refuseToShadow } from "./shadowing.ts";
import { trySharedRead } from "./shared-read.ts";
import { serveAccepted, serveSecured } from "./socket-transport.ts";
import { certifiedNames, TlsAcceptor } from "./tls-acceptor.ts";
import { giveToGroup, listenOnPath } from "./unix-socket.ts";

const WILDCARDS = new Map([
  ["*", "0.0.0.0"],
  ["::*", "::"],
]);
const MISSING_ADDRESS_CODES = ["EADDRNOTAVAIL", "EAFNOSUPPORT", "EPROTONOSUPPORT"];
/** The most that Linux takes. */
const MAX_KEEPALIVE_SECONDS = 32767;

const PORTS = { resp: port, tls: tlsPort, http: httpPort };
type Protocol = keyof typeof PORTS;

/** A place that the settings say to listen at. */
interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly protocol: Protocol;
  readonly isOptional: boolean;
}

/** The listening sockets of one engine. */
export class Network {
  /** The plain TCP port that it listens on, or 0. With several, the first. */
  port = 0;
  private readonly servers = new Set<Server>();
  private readonly configured = new Map<string, Server>();
  /** The addresses of the host names in `bind`, as they were at start. */
  private readonly addresses = new Map<string, string>();
  private readonly admission: Admission;
  private tls: TlsAcceptor | undefined = undefined;
  private followsSettings = false;
  private isStopped = false;

  constructor(private readonly engine: Engine) {
    const { config } = engine;
    this.admission = engine.service(Admission);
    const initial = JSON.stringify(this.endpoints());
    for (const setting of [port, tlsPort, httpPort, bind]) {
      config.watch<unknown>(setting, () => {
        if (this.followsSettings) this.rebind();
        else if (JSON.stringify(this.endpoints()) !== initial) {
          throw new SettingError("this server listens only where its program tells it to");
        }
      });
    }
    for (const setting of tlsSettings) config.watch(setting, () => this.followsSettings && this.loadTls());
    reloadTlsFiles(engine);
  }

  get isListening(): boolean {
    return this.servers.size > 0;
  }

  /** The addresses where it listens for TCP or TLS. */
  get hosts(): string[] {
    const addresses = [...this.servers].map((server) => server.address());
    return [...new Set(addresses.flatMap((each) => (typeof each === "object" && each ? each.address : [])))];
  }

  /** Listens whatever the settings say. Port 0 takes a free one. */
  async listen(host: string, tcpPort: number, protocol: "resp" | "http" = "resp"): Promise<AddressInfo> {
    const address = (await this.open({ host, port: tcpPort, protocol, isOptional: false })).address() as AddressInfo;
    if (protocol === "resp") this.port ||= address.port;
    return address;
  }

  /** Listens where the settings say, now and as they change. */
  async listenAsConfigured(): Promise<void> {
    const { config } = this.engine;
    this.loadTls();
    for (const [key, endpoint] of this.endpointsByKey()) {
      try {
        const server = await this.open(endpoint);
        this.configured.set(key, server);
        this.addresses.set(endpoint.host, (server.address() as AddressInfo).address);
      } catch (error) {
        if (!isExcused(endpoint, (error as NodeJS.ErrnoException).code)) throw error;
      }
    }
    if (config.get(unixSocket) !== "") {
      const path = pathOf(config, unixSocket);
      const server = this.createServer((socket) => this.welcome(serveAccepted(this.engine, socket, bytesOfText(path))));
      await listenOnPath(server, path, config.get(unixSocketPerm), config.get(tcpBacklog));
      this.servers.add(server);
      if (config.get(unixSocketGroup) !== "") giveToGroup(path, config.get(unixSocketGroup));
    }
    this.port = config.get(port);
    this.followsSettings = true;
  }

  stopListening(): void {
    this.followsSettings = false;
    this.isStopped = true;
    for (const server of this.servers) this.close(server);
  }

  private endpoints(): Endpoint[] {
    const { config } = this.engine;
    const protocols = (Object.keys(PORTS) as Protocol[]).filter((protocol) => config.get(PORTS[protocol]) !== 0);
    return protocols.flatMap((protocol) =>
      config.get(bind).map((word) => {
        const host = word.replace(/^-/, "");
        const isOptional = host !== word;
        return { host: WILDCARDS.get(host) ?? host, port: config.get(PORTS[protocol]), protocol, isOptional };
      }),
    );
  }

  private endpointsByKey(): Map<string, Endpoint> {
    return new Map(this.endpoints().map((each) => [`${each.protocol} ${each.port} ${each.host}`, each]));
  }

  private async open(endpoint: Endpoint): Promise<Server> {
    const { host, port: tcpPort } = endpoint;
    // An empty host would mean every address.
    if (host === "") throw new SettingError("an address to listen on is empty");
    await Promise.all([trySharedRead(), refuseToShadow(host, tcpPort)]);
    const server = this.createTcpServer(endpoint);
    // Workers of node:cluster would otherwise share the port, each with data of its own.
    server.listen({
      host,
      port: tcpPort,
      backlog: this.engine.config.get(tcpBacklog),
      ipv6Only: true,
      exclusive: true,
    });
    await once(server, "listening");
    if (this.isStopped) {
      server.close();
      throw new Error("The merzdb instance is closed");
    }
    this.servers.add(server);
    return server;
  }

  /** After a failure, CONFIG SET restores the settings, and so the earlier listeners. */
  private rebind(): void {
    const { config } = this.engine;
    const wanted = this.endpointsByKey();
    this.loadTls();
    for (const [key, server] of this.configured) {
      if (wanted.has(key)) continue;
      this.close(server);
      this.configured.delete(key);
    }
    for (const [key, endpoint] of wanted) {
      if (this.configured.has(key)) continue;
      const address = this.addresses.get(endpoint.host) ?? endpoint.host;
      if (!isIP(address)) throw new SettingError(`'${address}' is not an IP address`);
      const server = this.createTcpServer(endpoint);
      const failure = listenNow(server, address, endpoint.port, config.get(tcpBacklog));
      if (failure === 0) {
        this.configured.set(key, server);
        this.servers.add(server);
      } else if (!isExcused(endpoint, getSystemErrorName(failure))) {
        throw new SettingError(`Unable to listen on this port. ${address}:${endpoint.port} is not available.`);
      }
    }
    this.port = config.get(port);
  }

  private loadTls(): void {
    const { engine, admission } = this;
    if (engine.config.get(tlsPort) === 0) return;
    this.tls = new TlsAcceptor(engine, (socket) => {
      const client = serveSecured(engine, socket);
      admission.admit(client);
      engine
        .service(Access)
        .logInByCertificate(client, certifiedNames(socket, engine.config.get(certificateUserField)));
    });
  }

  private createTcpServer({ protocol }: Endpoint): Server {
    if (protocol === "http") return this.createHttpServer();
    return this.createServer((socket) => {
      this.keepAlive(socket);
      if (protocol === "resp") return this.welcome(serveAccepted(this.engine, socket));
      this.admission.track(socket);
      this.tls?.accept(socket);
    });
  }

  private createHttpServer(): Server {
    const { admission, engine } = this;
    if (engine.config.get(httpToken) === "") throw new SettingError("the REST API needs a token: set 'http-token'");
    const accept = (socket: Socket): void => {
      this.keepAlive(socket);
      admission.track(socket);
    };
    return this.createServer(
      accept,
      rest.createRestServer(engine, (client) => admission.admit(client)),
    );
  }

  private keepAlive(socket: Socket): void {
    const seconds = Math.min(this.engine.config.get(tcpKeepAlive), MAX_KEEPALIVE_SECONDS);
    if (seconds > 0) socket.setKeepAlive(true, seconds * 1000);
  }

  private createServer(
    accept: (socket: Socket) => void,
    server = createServer({ pauseOnConnect: true, allowHalfOpen: true }),
  ): Server {
    const { admission, engine } = this;
    admission.fitDescriptors();
    server.on("connection", (socket) => (admission.hasRoom() ? accept(socket) : socket.destroy()));
    return server.on("error", (error) => {
      if (server.listening) engine.host.log("warning", `Cannot accept a connection: ${error.message}`);
    });
  }

  private welcome({ socket, client }: ReturnType<typeof serveAccepted>): void {
    this.admission.track(socket);
    this.admission.admit(client);
  }

  private close(server: Server): void {
    server.close();
    this.servers.delete(server);
  }
}

function isExcused({ isOptional }: Endpoint, code = ""): boolean {
  return isOptional && MISSING_ADDRESS_CODES.includes(code);
}

export const network: Feature = {
  settings: [...networkSettings, ...tlsSettings, httpToken, httpUser],
  info: {
    server: (engine) => ({
      process_id: process.pid,
      tcp_port: engine.service(Network).port || engine.config.get(tlsPort),
    }),
    clients: ({ config }) => ({ maxclients: config.get(maxClients) }),
    stats: (engine) => ({
      rejected_connections: engine.service(Admission).rejectedConnections,
      evicted_clients: engine.service(ClientLimits).evictedClients,
    }),
  },
  describeClient: ({ transport }) => (/^[/\\]/.test(transport.address) ? { flags: "U" } : undefined),
  start: (engine) => void engine.service(ClientLimits),
  close: async (engine) => engine.service(Admission).destroySockets(),
};
