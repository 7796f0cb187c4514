import type { Recruit } from "../cluster/formation.ts";
import * as formation from "../cluster/formation.ts"; // on first use
import * as clustering from "../cluster/service.ts"; // on first use
import { Merzdb } from "./database.ts";
import { type OpenOptions, startGuest } from "./guest.ts";

const HOST = "127.0.0.1";
const OPTION_NAMES = ["shards", "replicas", "config", "log"];

export interface OpenClusterOptions extends Pick<OpenOptions, "config" | "log"> {
  /** How many primaries share the slots. 3 by default. */
  readonly shards?: number;
  /** For each primary. 0 by default. */
  readonly replicas?: number;
}

/** A cluster inside this process, in memory, on free ports of 127.0.0.1. Get one from `openCluster`. */
export class MerzdbCluster implements AsyncDisposable {
  /** The primaries in slot order, and then their replicas in turn. Closing one is a failure of that node. */
  readonly nodes: Merzdb[] = [];
  /**
   * Where each node listens.
   *
   * @example
   * const redis = new Cluster(cluster.addresses); // ioredis
   */
  readonly addresses: { host: string; port: number }[] = [];

  /**
   * @example
   * const client = await createCluster({ rootNodes: cluster.urls.map((url) => ({ url })) }).connect(); // node-redis
   */
  get urls(): string[] {
    return this.addresses.map(({ host, port }) => `redis://${host}:${port}`);
  }

  async close(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function checkOptions(options: OpenClusterOptions, shards: number, replicas: number): void {
  if (typeof options !== "object") throw new TypeError("openCluster() takes options, such as { shards: 3 }");
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown) throw new TypeError(`openCluster() has no option '${unknown}'. It takes ${OPTION_NAMES.join(", ")}`);
  if (!Number.isInteger(shards) || shards < 1) throw new RangeError("'shards' must be a whole number from 1");
  if (!Number.isInteger(replicas) || replicas < 0) throw new RangeError("'replicas' must be a whole number from 0");
  if (shards * (replicas + 1) > formation.MAX_LOCAL_NODES)
    throw new RangeError(`openCluster() starts at most ${formation.MAX_LOCAL_NODES} nodes`);
  const fixed = Object.keys(options.config ?? {}).find((name) => /^(dir|cluster-(enabled|port))$/i.test(name));
  if (fixed) throw new TypeError(`openCluster() sets '${fixed}' itself`);
}

async function addNode(cluster: MerzdbCluster, { config, log }: OpenClusterOptions): Promise<Recruit> {
  const masterauth = config?.requirepass ?? "";
  const guest = await startGuest({
    log,
    config: { masterauth, "cluster-announce-ip": HOST, ...config, "cluster-enabled": "yes" },
  });
  const { engine, network } = guest.instance;
  const node = new Merzdb(guest);
  cluster.nodes.push(node);
  if (masterauth !== "") await node.call("AUTH", masterauth);
  const { port } = await network.listen(HOST, 0);
  cluster.addresses.push({ host: HOST, port });
  const service = engine.service(clustering.ClusterService);
  await service.listen([HOST], 0);
  return { host: HOST, port, busPort: service.busPort, call: async (...words) => String(await node.call(...words)) };
}

/**
 * Opens a cluster for tests, and resolves once every slot is served. The process stays alive until `close`.
 *
 * @example
 * await using cluster = await openCluster({ shards: 3 });
 */
export async function openCluster(options: OpenClusterOptions = {}): Promise<MerzdbCluster> {
  const { shards = 3, replicas = 0 } = options;
  checkOptions(options, shards, replicas);
  const cluster = new MerzdbCluster();
  try {
    const recruits: Recruit[] = [];
    while (recruits.length < shards * (replicas + 1)) recruits.push(await addNode(cluster, options));
    await formation.formCluster(recruits, shards);
    return cluster;
  } catch (error) {
    await cluster.close();
    throw error;
  }
}
