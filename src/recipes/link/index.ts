import { Turns } from "../turns.ts";
import type { Connection, Driver } from "./driver.ts";
import { type EmbeddedClient, embeddedDriver } from "./embedded.ts";
import { type IoredisClient, ioredisDriver } from "./ioredis.ts";
import { type NodeRedisClient, nodeRedisDriver } from "./node-redis.ts";
import { Pool } from "./pool.ts";

/** An ioredis or node-redis client, standalone or cluster, or an embedded merzdb instance. */
export type RecipeClient = IoredisClient | NodeRedisClient | EmbeddedClient;

/** What all the recipes on one client share. */
export class Link {
  readonly driver: Driver;
  /** Callers that wait for the same thing line up here, and only the first of them blocks on the server. */
  readonly waiters = new Turns(1);
  private readonly pools = new WeakMap<object, Pool>();

  constructor(driver: Driver) {
    this.driver = driver;
  }

  /**
   * Lends a connection to the key's server, for WATCH and blocking commands, which cannot share the user's.
   * `work` gets none if no copy of the client can be the user that the client is now.
   */
  async withConnection<T>(fullKey: string, work: (connection: Connection | undefined) => Promise<T>): Promise<T> {
    const server = await this.driver.serverFor(fullKey);
    const pool = this.pools.get(server.identity) ?? new Pool(server);
    this.pools.set(server.identity, pool);
    return pool.lend(work);
  }
}

const links = new WeakMap<RecipeClient, Link>();

export function linkTo(client: RecipeClient): Link {
  const link = links.get(client) ?? new Link(driverFor(client));
  links.set(client, link);
  return link;
}

function driverFor(client: RecipeClient): Driver {
  const has = (method: string): boolean => typeof Object(client)[method] === "function";
  if (has("call") && has("duplicate")) return ioredisDriver(client as IoredisClient);
  if (has("call") && has("connect")) return embeddedDriver(client as EmbeddedClient);
  // node-redis's pools have no `duplicate`, and its Sentinel client has another `sendCommand`.
  if (has("sendCommand") && has("duplicate") && !has("getMasterNode"))
    return nodeRedisDriver(client as NodeRedisClient);
  throw new TypeError(
    "A recipe takes an ioredis Redis or Cluster, the result of node-redis's createClient or createCluster, or an embedded merzdb instance",
  );
}
