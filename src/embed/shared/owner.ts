import type { Server, Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { Persistence } from "../../persistence/persistence.ts";
import { serveAccepted } from "../../server/socket-transport.ts";
import type { Merzdb } from "../database.ts";
import { type Guest, type OpenOptions, startGuest } from "../guest.ts";
import { type Address, listenAt } from "./address.ts";
import { type Request, receive, send, type Task } from "./control.ts";

/** How long a closing owner waits for the others to finish their calls. */
const LEAVING_MS = 250;

export type Wrap = (guest: Guest) => Merzdb;

/** The opener that holds the data, and serves it to the others. They do not keep its process alive. */
export class Owner {
  db!: Merzdb;
  private guest: Guest | undefined = undefined;
  private readonly servers: Server[] = [];
  private readonly followers = new Set<Socket>();
  /** The URL for each address that some opener has asked for. */
  private readonly listeners = new Map<string, Promise<string>>();
  private onDeserted = (): void => {};
  private closing: Promise<void> | undefined = undefined;

  constructor(
    private readonly address: Address,
    private readonly unlock: () => Promise<void>,
  ) {}

  async start(options: OpenOptions, wrap: Wrap, onShutdown: () => void): Promise<this> {
    const { controlPath, dataPath } = this.address;
    try {
      // The others wait on this socket while the data loads.
      await this.serve(controlPath, (socket) => this.welcome(socket));
      const guest = await startGuest(options);
      const { engine } = guest.instance;
      this.db = wrap(guest);
      engine.hooks.shutdown.add(onShutdown);
      await this.serve(dataPath, (socket) => serveAccepted(engine, socket, dataPath).socket.unref());
      this.guest = guest;
    } catch (error) {
      await this.close();
      throw error;
    }
    for (const socket of this.followers) send(socket, { kind: "ready" });
    return this;
  }

  async run(task: Task): Promise<string | undefined> {
    if (task.kind === "backup") return this.db.backup(task.file).then(() => undefined);
    const { host = "127.0.0.1", port = 0 } = task.options;
    const known = this.listeners.get(`${host} ${port}`);
    if (known) return known;
    const listening = this.db.listen({ host, port });
    this.listeners.set(`${host} ${port}`, listening);
    try {
      const url = await listening;
      this.listeners.set(`${host} ${new URL(url).port}`, listening);
      return url;
    } catch (error) {
      this.listeners.delete(`${host} ${port}`);
      throw error;
    }
  }

  close(): Promise<void> {
    this.closing ??= this.leave();
    return this.closing;
  }

  private async leave(): Promise<void> {
    // Closing a server removes its socket, which must not be the next owner's yet.
    for (const server of this.servers) server.close();
    try {
      if (this.guest && this.followers.size > 0) await this.handOver(this.guest);
      await this.db?.close();
    } finally {
      await this.unlock();
      for (const socket of this.followers) socket.destroy();
    }
  }

  private async handOver({ instance }: Guest): Promise<void> {
    const deserted = new AbortController();
    this.onDeserted = () => deserted.abort();
    for (const socket of this.followers) send(socket, { kind: "leaving" });
    await delay(LEAVING_MS, undefined, { signal: deserted.signal }).catch(() => {});
    const persistence = instance.engine.service(Persistence);
    // The others would wait for an RDB file that the next owner does not load. A failure comes again at the close.
    if (persistence.aof.isEnabled) await persistence.stop(false).catch(() => {});
  }

  private async serve(path: string, accept: (socket: Socket) => void): Promise<void> {
    const server = await listenAt(path, accept);
    server.on("error", (error) => this.guest?.instance.engine.host.log("warning", `Cannot accept: ${error.message}`));
    this.servers.push(server);
  }

  private welcome(socket: Socket): void {
    this.followers.add(socket.unref());
    socket.on("close", () => {
      this.followers.delete(socket);
      if (this.followers.size === 0) this.onDeserted();
    });
    receive<Request>(socket, ({ id, task }) =>
      this.run(task).then(
        (result) => send(socket, { kind: "done", id, result }),
        ({ message, code }) => send(socket, { kind: "done", id, error: { message, code } }),
      ),
    );
    socket.on("error", () => {});
    if (this.guest) send(socket, { kind: "ready" });
  }
}
