// The REST API on a port.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { formatEndpoint } from "../engine/transport.ts";
import type { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { type Accepted, METHODS, RestApi } from "./api.ts";
import type { Requester } from "./exchange.ts";

/** Longer than the minute for which proxies keep a connection, or they would send into one that is closing. */
const KEEP_ALIVE_MS = 75_000;
/** Node joins a string to the head, and sends both in one write. */
const MAX_STRING_BYTES = 16 * 1024;

/** Holds a client to `maxclients` and protected mode. */
type Admit = (client: Client) => void;

/** What the requests on one socket share. */
class Connection {
  readonly address: string;
  readonly localAddress: string;
  /** There are several if requests are sent ahead, and Node tells only the first response of the socket's end. */
  readonly clients: Client[] = [];

  constructor(
    readonly socket: Socket,
    readonly admit: Admit,
  ) {
    this.address = formatEndpoint({ host: socket.remoteAddress, port: socket.remotePort });
    this.localAddress = formatEndpoint({ host: socket.localAddress, port: socket.localPort });
    const leave = (): void => {
      for (const client of this.clients.splice(0)) client.close();
    };
    socket.on("end", leave).on("close", leave);
  }
}

class SocketRequester implements Requester {
  readonly address: string;
  readonly localAddress: string;
  private client: Client | undefined = undefined;
  private isStreaming = false;

  constructor(
    private readonly connection: Connection,
    private readonly response: ServerResponse,
  ) {
    this.address = connection.address;
    this.localAddress = connection.localAddress;
  }

  get backlogBytes(): number {
    return this.isStreaming ? this.response.writableLength : 0;
  }

  adopt(client: Client): void {
    const { clients, admit, socket } = this.connection;
    this.client = client;
    clients.push(client);
    if (socket.destroyed) client.close();
    else admit(client);
  }

  submit(client: Client, block: Block, length: number): void {
    client.engine.networking.receive(client, block, length);
  }

  respond(status: number, contentType: string, { block, length }: ByteBuilder, isLast: boolean): void {
    const { response } = this;
    if (!this.isStreaming) {
      // GET can write, and what it reads changes.
      const headers = ["Content-Type", contentType, "Cache-Control", "no-store"];
      if (isLast) headers.push("Content-Length", String(length));
      if (status === 401) headers.push("WWW-Authenticate", "Bearer");
      if (status === 405) headers.push("Allow", METHODS.join(", "));
      response.writeHead(status, headers);
    }
    const { bytes } = block;
    const chunk =
      length <= MAX_STRING_BYTES ? bytes.toString("latin1", 0, length) : Buffer.from(bytes.subarray(0, length));
    this.isStreaming = !isLast;
    if (!isLast) return void response.write(chunk, "latin1", () => this.client?.wake());
    response.end(chunk, "latin1");
    const { clients } = this.connection;
    const index = clients.indexOf(this.client as Client);
    if (index >= 0) clients.splice(index, 1);
  }

  abort(): void {
    this.connection.socket.destroy();
  }
}

function serve(api: RestApi, request: IncomingMessage, requester: Requester): void {
  let accepted: Accepted | undefined;
  const refuse = (error: unknown): void => {
    accepted = undefined;
    api.refuse(error, requester);
  };
  try {
    accepted = api.accept(request.method as string, request.url as string, request.headers);
  } catch (error) {
    return refuse(error);
  }
  request.on("data", (chunk: Buffer) => {
    try {
      if (accepted) api.addToBody(accepted, chunk);
    } catch (error) {
      refuse(error);
    }
  });
  request.on("end", () => {
    try {
      if (accepted) api.run(accepted, requester);
    } catch (error) {
      refuse(error);
    }
  });
}

export function createRestServer(engine: Engine, admit: Admit): Server {
  const api = engine.service(RestApi);
  const connections = new WeakMap<Socket, Connection>();
  return createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    const { socket } = request;
    let connection = connections.get(socket);
    if (connection === undefined) {
      connection = new Connection(socket, admit);
      connections.set(socket, connection);
    }
    serve(api, request, new SocketRequester(connection, response));
  });
}
