import { setTimeout as delay } from "node:timers/promises";
import { FolderInUseError } from "../../engine/file-system.ts";
import { nodeHost } from "../../server/node-host.ts";
import type { ListenOptions } from "../database.ts";
import { emitWarnings, type OpenOptions } from "../guest.ts";
import { type Address, connectTo } from "./address.ts";
import type { Task } from "./control.ts";
import { CLOSED } from "./errors.ts";
import { Follower } from "./follower.ts";
import { Owner, type Wrap } from "./owner.ts";
import { type Link, linkWithin, Wire, type WireUser } from "./wire.ts";

const RETRY_MS = 5;
/** The pause before a takeover that has failed is tried again, unless a call asks for it. */
export const AFTER_FAILURE_MS = 1000;
/** An owner that has the lock and no socket is saving its data at a close, or is out of this process's reach. */
const MAX_UNREACHABLE_MS = 60_000;

export type Role = Owner | Follower;

/** One opener's place at a shared folder: it follows the owner, and stands for election when there is none. */
export class Seat {
  isClosed = false;
  owner: Owner | undefined = undefined;
  /** What `close` closes. */
  readonly connections = new Set<{ close(): void }>();
  private taking: Promise<Role> | undefined = undefined;
  /** Each later owner is asked to listen there too. */
  private readonly listens = new Map<string, ListenOptions>();
  private closing: Promise<void> | undefined = undefined;

  constructor(
    readonly address: Address,
    private readonly options: OpenOptions,
    private readonly wrap: Wrap,
  ) {}

  /** Waits until the folder has an owner that serves. After a failure, the next call tries again. */
  async role(): Promise<Role> {
    for (;;) {
      if (this.isClosed) throw new Error(CLOSED);
      this.taking ??= this.take();
      const { taking } = this;
      const role = await taking.catch((error) => {
        if (this.taking === taking) this.taking = undefined;
        throw error;
      });
      if (!this.isClosed && (role instanceof Owner || !role.isEnding)) return role;
      if (this.taking === taking && !this.isClosed) this.taking = undefined;
    }
  }

  /** A connection to the owner, or the owner itself if that is this opener. */
  async reach(user: WireUser): Promise<Wire | Owner> {
    const startedMs = nodeHost.elapsedMs();
    while (nodeHost.elapsedMs() - startedMs < MAX_UNREACHABLE_MS) {
      const role = await this.role();
      if (role instanceof Owner) return role;
      const socket = await connectTo(this.address.dataPath);
      if (socket && !role.isEnding) return new Wire(socket, role, user);
      socket?.destroy();
      await delay(RETRY_MS);
    }
    throw new Error(`The folder's owner does not answer at ${this.address.dataPath}`);
  }

  async link(user: WireUser): Promise<Link> {
    const reached = await this.reach(user);
    return reached instanceof Owner ? linkWithin(reached.db, user) : reached;
  }

  async run(task: Task): Promise<string | undefined> {
    return (await this.role()).run(task);
  }

  async listen(options: ListenOptions): Promise<string> {
    const url = (await this.run({ kind: "listen", options })) as string;
    this.listens.set(url, { host: options.host, port: Number(new URL(url).port) });
    return url;
  }

  /** Finds the next owner without waiting for a call, since client libraries and TCP clients need one too. */
  readonly rejoin = (): void => {
    this.role().catch((error) => this.warn(`Cannot take over ${this.address.folder}`, error));
  };

  close(): Promise<void> {
    this.isClosed = true;
    this.closing ??= this.leave();
    return this.closing;
  }

  private async leave(): Promise<void> {
    // An owner's instance answers what it can before it closes its own connections.
    if (this.owner) await this.owner.close().finally(() => this.closeConnections());
    else {
      this.closeConnections();
      await (await this.taking?.catch(() => undefined))?.close();
    }
  }

  private closeConnections(): void {
    for (const connection of this.connections) connection.close();
  }

  private async take(): Promise<Role> {
    const role = await this.elect();
    if (role instanceof Owner) this.owner = role;
    for (const [url, options] of this.listens) {
      role.run({ kind: "listen", options }).catch((error) => this.warn(`Cannot listen at ${url} again`, error));
    }
    return role;
  }

  private async elect(): Promise<Role> {
    const { address } = this;
    let reachedMs = nodeHost.elapsedMs();
    while (!this.isClosed) {
      const socket = await connectTo(address.controlPath);
      if (socket) {
        const follower = new Follower(socket, this.rejoin);
        this.connections.add(follower);
        socket.on("close", () => this.connections.delete(follower));
        if (this.isClosed) follower.close();
        if (await follower.isReady) return follower;
        reachedMs = nodeHost.elapsedMs();
      } else {
        const unlock = await nodeHost.fileSystem.lock(address.folder, address.lockName).catch((error) => {
          if (!(error instanceof FolderInUseError) || nodeHost.elapsedMs() - reachedMs > MAX_UNREACHABLE_MS)
            throw error;
        });
        if (unlock && this.isClosed) await unlock();
        else if (unlock) return new Owner(address, unlock).start(this.options, this.wrap, this.onShutdown);
      }
      await delay(RETRY_MS);
    }
    throw new Error(CLOSED);
  }

  private readonly onShutdown = (): void => void this.close().catch(() => {});

  warn(what: string, error: Error): void {
    if (!this.isClosed) (this.options.log ?? emitWarnings)("warning", `${what}: ${error.message}`);
  }
}
