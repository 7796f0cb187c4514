// Clusters of real processes, managed as an operator would.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Client } from "./client.ts";
import { eventually } from "./eventually.ts";
import { info } from "./info.ts";
import type { Server, ServerArguments } from "./servers.ts";

export const NODE_ARGUMENTS = [
  "--cluster-enabled",
  "yes",
  "--cluster-node-timeout",
  2000,
  "--repl-diskless-sync-delay",
  0,
];

export interface Node {
  server: Server;
  admin: Client;
  id: string;
  address: string;
}

export async function startNode(
  t,
  start: (args: ServerArguments) => Promise<Server>,
  args: ServerArguments = [],
): Promise<Node> {
  const server = await start([...NODE_ARGUMENTS, ...args]);
  t.after(() => server.stop("SIGKILL"));
  const admin = await server.connect();
  return { server, admin, id: String(await admin.call("CLUSTER", "MYID")), address: `127.0.0.1:${server.port}` };
}

export async function restartNode(node: Node) {
  await node.server.restart();
  node.admin = await node.server.connect();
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
export async function layoutOf({ admin }: Node): Promise<string[]> {
  const lines = String(await admin.call("CLUSTER", "NODES"))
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
      assert.match(await node.admin.raw("CLUSTER", "INFO"), /cluster_state:ok/);
      assert.deepEqual(layouts[index], layouts[0]);
      assert.ok(layouts[0].some((line) => line.startsWith(node.id) && !line.includes("fail")));
      const role = (await info(node.admin, "replication")).role;
      assert.ok(layouts[0].some((line) => line.startsWith(`${node.id} ${role}`)));
    }
  });
}

export const synced = ({ admin }: Node) =>
  eventually(async () => (await info(admin, "replication")).master_link_status === "up");
export const promoted = ({ admin }: Node) =>
  eventually(async () => (await info(admin, "replication")).role === "master");
