/*
 * Nodes log in to each other's client ports with a secret that they share over the bus, as in Redis 8:
 *
 *   AUTH "internal connection" secret         may do everything
 *   AUTH "internal connection USER" secret    is held to that user's rules, and runs one shard's part of a command
 */
import { Access } from "../engine/acl/access.ts";
import { User } from "../engine/acl/user.ts";
import type { Call } from "../engine/call.ts";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import type { Endpoint } from "../engine/transport.ts";
import { ReplyError } from "../protocol/errors.ts";
import { Peer, PeerPool, type Request } from "../replication/peer.ts";
import { tlsReplication } from "../replication/settings.ts";
import type { NodeAddress } from "./state/node.ts";

/** No user's name has a space. */
const LOGIN = /^internal connection(?: (.+))?$/s;

export function loginRequest(secret: string, userName?: string): Request {
  return ["AUTH", userName === undefined ? "internal connection" : `internal connection ${userName}`, secret];
}

/** Where a node serves its replicas and other nodes. */
export function endpointOf({ config }: Engine, { ip, tcpPort, tlsPort }: NodeAddress): Endpoint {
  return { host: ip, port: (config.get(tlsReplication) ? tlsPort : tcpPort) || tlsPort || tcpPort };
}

/** The connections between this node's client port and other nodes, in both directions. */
export class NodeConnections extends PeerPool {
  /** The clients that are nodes, with the user that each has logged in for. */
  private readonly logins = new WeakMap<Client, { userName: string | undefined }>();

  /** Those that have said which node they are. */
  readonly nodeIds = new WeakMap<Client, string>();

  dial(address: NodeAddress): Peer {
    return new Peer(this.engine, endpointOf(this.engine, address), this.engine.config.get(tlsReplication));
  }

  /** Whether it is a node, and has not logged in as someone else since. */
  has(client: Client): boolean {
    const login = this.logins.get(client);
    return login !== undefined && login.userName === client.user?.name;
  }

  /** False if the name is not a node's. Throws if the secret is wrong. */
  authenticate({ client }: Call, name: string, password: string, secret: string | undefined): boolean {
    const [isNode, userName] = LOGIN.exec(name) ?? [];
    if (!isNode) return false;
    if (!secret) throw new ReplyError("ERR Cannot authenticate as an internal connection on non-cluster instances");
    if (!User.isSamePassword(password, secret)) throw new ReplyError("WRONGPASS invalid internal password");
    const access = this.engine.service(Access);
    const user = userName === undefined ? undefined : access.find(userName);
    if (userName !== undefined && !user?.isEnabled) {
      throw new ReplyError(`NOPERM User ${userName} is missing or disabled on another shard`);
    }
    access.logIn(client, user);
    this.logins.set(client, { userName });
    return true;
  }
}
