import type { Socket } from "node:net";
import { Access } from "../engine/acl/access.ts";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { SettingError } from "../settings/kinds.ts";
import { maxClients, protectedMode } from "./network-settings.ts";
import { readProc } from "./proc.ts";

/** For Node itself, the listeners and the data's files, so that no number of clients can stop a save. */
const RESERVED_DESCRIPTORS = 64;
/** Of those, how many may go to connections that are being told why they are refused. */
const REFUSAL_DESCRIPTORS = 16;

const TOO_MANY_CLIENTS = "ERR max number of clients reached";
const PROTECTED =
  "DENIED merzdb is running in protected mode: the default user has no password, so only clients on this machine may connect. " +
  "To let others in, set a password with 'requirepass' or ACL SETUSER. " +
  "If everyone who can reach this port is trusted, set 'protected-mode no' instead. " +
  "Set either in the config file, as a flag such as '--requirepass', or by CONFIG SET from this machine.";

/** Node has raised it as far as it may. Only Linux tells it cheaply. */
function descriptorLimit(): number {
  return Number(/^Max open files +(\d+)/m.exec(readProc("self/limits"))?.[1] ?? Infinity);
}

/** Decides which connections over sockets become clients. */
export class Admission {
  /** In-process connections are not among them. */
  readonly clients = new Set<Client>();
  rejectedConnections = 0;
  /** Those that are shaking hands or sending their last replies too. */
  private readonly sockets = new Set<Socket>();
  private capacity: number | undefined = undefined;

  constructor(private readonly engine: Engine) {
    engine.hooks.clientClosed.add((client) => this.clients.delete(client));
    engine.hooks.statisticsReset.add(() => {
      this.rejectedConnections = 0;
    });
  }

  /** Keeps `maxclients` within the limit on open files from now on. Call it before listening. */
  fitDescriptors(): void {
    if (this.capacity !== undefined) return;
    const { config, host } = this.engine;
    const limit = descriptorLimit();
    const capacity = limit - RESERVED_DESCRIPTORS;
    if (capacity < 1) throw new SettingError(`a limit of ${limit} open files is too low: raise it with 'ulimit -n'`);
    this.capacity = capacity;
    if (config.get(maxClients) > capacity) {
      host.log("warning", `maxclients is lowered to ${capacity}, as only ${limit} files may be open. See 'ulimit -n'`);
      config.set(maxClients, capacity);
    }
    config.watch(maxClients, (count) => {
      if (count <= capacity) return;
      throw new SettingError(
        `The operating system is not able to handle the specified number of clients, try with ${capacity}`,
      );
    });
  }

  /** Whether a new connection may have a descriptor at all. If not, the caller drops it without a word. */
  hasRoom(): boolean {
    const hasRoom = this.sockets.size < (this.capacity ?? Infinity) + REFUSAL_DESCRIPTORS;
    if (!hasRoom) this.rejectedConnections++;
    return hasRoom;
  }

  /** Counts the socket's descriptor until it closes. */
  track(socket: Socket): void {
    this.sockets.add(socket);
    socket.once("close", () => this.sockets.delete(socket));
  }

  /** Call it before the client has been read from. One that is refused is told why, and runs nothing. */
  admit(client: Client): void {
    const refusal = this.refusalOf(client);
    if (refusal === undefined) return void this.clients.add(client);
    this.rejectedConnections++;
    this.engine.statistics.connections--;
    client.reply.error(refusal);
    client.closeAfterReply();
  }

  destroySockets(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  private refusalOf(client: Client): string | undefined {
    const { config } = this.engine;
    if (this.clients.size >= config.get(maxClients)) return TOO_MANY_CLIENTS;
    const isExposed = !client.isLocal && !this.engine.service(Access).isRequired;
    return isExposed && config.get(protectedMode) ? PROTECTED : undefined;
  }
}
