import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { TestContext } from "node:test";
import type { Client } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import {
  type Server,
  type ServerArguments,
  type ServerOptions,
  startMerzdb,
  startRedis,
} from "../../support/servers.ts";

export type Kind = "merzdb" | "redis";

export interface Node {
  kind: Kind;
  server: Server;
  client: Client;
  port: number;
}

export async function start(t: TestContext, kind: Kind, args: ServerArguments = [], options?: ServerOptions) {
  const all = [...args, "--repl-diskless-sync-delay", 0];
  const server = await (kind === "merzdb" ? startMerzdb : startRedis)(all, options);
  t.after(() => server.stop("SIGKILL"));
  return { kind, server, client: await server.connect(), port: server.port };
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
