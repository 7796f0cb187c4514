// Real servers of several kinds, joined by replication or in a cluster, and managed as an operator would.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Cluster } from "ioredis";
import type { Client } from "./client.ts";
import { eventually } from "./eventually.ts";
import { info } from "./info.ts";
import { type Server, type ServerArguments, type ServerOptions, startMerzdb, startRedis } from "./servers.ts";

/** The variables that name the binaries which only test/peers needs. */
const BINARIES = { "redis 8": "REDIS_SERVER", valkey: "VALKEY_SERVER", "merzdb 0.1.0": "RELEASED_SERVER" };

export type Kind = "merzdb" | "redis" | keyof typeof BINARIES;

export interface Node {
  kind: Kind;
  server: Server;
  client: Client;
  port: number;
  address: string;
  /** In a cluster. */
  id?: string;
}

export async function start(t: TestContext, kind: Kind, args: ServerArguments = [], options?: ServerOptions) {
  const binary = kind in BINARIES ? process.env[BINARIES[kind]] : undefined;
  assert.ok(binary || !(kind in BINARIES), `${BINARIES[kind]} must name a binary of ${kind}`);
  const all = [...args, "--repl-diskless-sync-delay", 0];
  const server = await (kind === "merzdb" ? startMerzdb(all, options) : startRedis(all, { ...options, binary }));
  t.after(() => server.stop("SIGKILL"));
  const { port } = server;
  return { kind, server, client: await server.connect(), port, address: `127.0.0.1:${port}` } as Node;
}

export const NODE_ARGUMENTS = ["--cluster-enabled", "yes", "--cluster-node-timeout", 2000];

export async function startNode(t: TestContext, kind: Kind, args: ServerArguments = [], options?: ServerOptions) {
  const node = await start(t, kind, [...NODE_ARGUMENTS, ...args], options);
  return { ...node, id: String(await node.client.call("CLUSTER", "MYID")) };
}

export async function restart(node: Node, signal: NodeJS.Signals = "SIGKILL") {
  await node.server.kill(signal);
  await node.server.restart();
  node.client = await node.server.connect();
}

export const follow = (replica: Node, { port }: { port: number }) =>
  replica.client.call("REPLICAOF", "127.0.0.1", port);

/** Waits until each replica has the primary's history, to its last byte. */
export function caughtUp(primary: Node, ...replicas: Node[]) {
  return eventually(async () => {
    for (const { client } of replicas) {
      const theirs = await info(client, "replication");
      const ours = await info(primary.client, "replication");
      assert.equal(theirs.master_link_status, "up", theirs.master_link_error);
      assert.deepEqual([theirs.master_replid, theirs.slave_repl_offset], [ours.master_replid, ours.master_repl_offset]);
    }
  });
}

export async function syncCounts({ client }: Node) {
  const { sync_full, sync_partial_ok } = await info(client, "stats");
  return { full: Number(sync_full), partial: Number(sync_partial_ok) };
}

/** Forwards connections to a port on loopback, until they are cut. */
export async function startRelay(t: TestContext, targetPort: number) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: targetPort, noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => sockets.delete(from) && to.destroy());
      from.pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  t.after(() => {
    server.close();
    cut();
  });
  return { port: (server.address() as AddressInfo).port, cut };
}

/** `redis-cli --cluster`. It rejects, with the output, if the tool fails. */
export async function manage(...args: (string | number)[]): Promise<string> {
  const running = promisify(execFile)("redis-cli", ["--cluster", ...args.map(String), "--cluster-yes"], {
    timeout: 60_000,
  });
  running.child.stdin?.end("yes\n".repeat(5));
  return (await running.catch((error) => assert.fail(`${error.message}\n${error.stdout.slice(-2000)}`))).stdout;
}

/** Each node's identifier, role, primary and slots, as one node sees them. */
export async function layoutOf({ client }: Node): Promise<string[]> {
  const lines = String(await client.call("CLUSTER", "NODES"))
    .trim()
    .split("\n");
  return lines
    .map((line) => line.replace("myself,", "").split(" "))
    .map((words) => [words[0], words[2], words[3], ...words.slice(8)].join(" "))
    .sort();
}

/** Waits until the nodes are up, know each other and see one layout. */
export function agreed(nodes: Node[]): Promise<void> {
  return eventually(async () => {
    const layouts = await Promise.all(nodes.map(layoutOf));
    for (const [index, node] of nodes.entries()) {
      assert.match(await node.client.raw("CLUSTER", "INFO"), /cluster_state:ok/);
      assert.deepEqual(layouts[index], layouts[0]);
      assert.ok(layouts[0].some((line) => line.startsWith(node.id) && !line.includes("fail")));
      const role = (await info(node.client, "replication")).role;
      assert.ok(layouts[0].some((line) => line.startsWith(`${node.id} ${role}`)));
    }
  });
}

export const synced = ({ client }: Node) =>
  eventually(async () => (await info(client, "replication")).master_link_status === "up");
export const promoted = ({ client }: Node) =>
  eventually(async () => (await info(client, "replication")).role === "master");

export const KEYS = Array.from({ length: 1500 }, (_, index) => `key:${index}`);

/** Counters that a cluster client keeps raising, so that a lost, doubled or unreadable key shows. */
export class Counters {
  private readonly counts = KEYS.map(() => 0);
  private readonly client: Cluster;

  constructor(t, nodes: Node[]) {
    const seeds = nodes.map(({ server }) => ({ host: "127.0.0.1", port: server.port }));
    this.client = new Cluster(seeds, { slotsRefreshTimeout: 10_000, maxRedirections: 100 }).on("error", () => {});
    t.after(() => this.client.disconnect());
  }

  async raise(from = 0, count = KEYS.length) {
    const raiseOne = async (key, offset) =>
      assert.equal(await this.client.incr(key), ++this.counts[from + offset], key);
    await Promise.all(KEYS.slice(from, from + count).map(raiseOne));
  }

  async during(action: () => Promise<unknown>) {
    let isDone = false;
    const load = async () => {
      for (let from = 0; !isDone; from = (from + 50) % KEYS.length)
        await Promise.all([this.raise(from, 50), sleep(10)]);
    };
    await Promise.all([load(), action().finally(() => (isDone = true))]);
    await this.raise();
  }
}

export const reshard = (from: Node, to: Node, count: number) =>
  manage("reshard", from.address, "--cluster-from", from.id, "--cluster-to", to.id, "--cluster-slots", count);

export async function addNode(nodes: Node[], node: Node, primary?: Node) {
  await manage(
    "add-node",
    node.address,
    nodes[0].address,
    ...(primary ? ["--cluster-slave", "--cluster-master-id", primary.id] : []),
  );
  nodes.push(node);
  await agreed(nodes);
  if (primary) await synced(node);
}
