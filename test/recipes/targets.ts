// The clients and servers that the recipe suite runs on.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";
import { createClient, createCluster } from "redis";
import { eventually } from "../support/eventually.ts";
import type { Server } from "../support/servers.ts";

/** One competing process. */
export interface Peer {
  client: object;
  /** A single-key command, with the key as the client's user would write it. */
  call(command: string, key: string, ...args: string[]): Promise<unknown>;
  /** Drops every connection and says nothing to the server, as a killed process would. Await it to be sure. */
  die(): unknown;
}

export interface Target {
  connect(): Promise<Peer>;
  /** Lets time pass on the server's clock. */
  pass(durationMs: number): Promise<unknown>;
  hasBloom: boolean;
}

const host = "127.0.0.1";
const ignore = () => {};

async function ioredisPeer(client): Promise<Peer> {
  await client.on("error", ignore).connect();
  const die = () => {
    const nodes = client.isCluster ? client.nodes() : [client];
    const ended = Promise.all(nodes.map((node) => new Promise((resolve) => node.once("end", resolve))));
    client.disconnect();
    return ended;
  };
  return { client, call: (...words) => client.call(...words), die };
}

async function nodeRedisPeer(client, send, prefix = ""): Promise<Peer> {
  await client.on("error", ignore).connect();
  return {
    client,
    call: (command, key, ...args) => send([command, prefix + key, ...args]),
    die: () => client.isOpen && client.destroy(),
  };
}

const ioredis = (options) => (port) => ioredisPeer(new Redis({ host, port, lazyConnect: true, ...options }));

const nodeRedis = (options) => (port) => {
  const client = createClient({ socket: { host, port }, ...options });
  return nodeRedisPeer(client, (words) => client.sendCommand(words), options.keyPrefix);
};

// Each has keys of its own, since the examples use fixed names.
export const STANDALONE_CLIENTS = {
  "ioredis, RESP2": ioredis({ protocol: 2 }),
  "ioredis, RESP3, keyPrefix": ioredis({
    protocol: 3,
    replyMapping: "resp3",
    keyPrefix: "io:",
    db: 3,
    stringNumbers: true,
    enableAutoPipelining: true,
  }),
  "node-redis, RESP2": nodeRedis({ RESP: 2, database: 2 }),
  "node-redis, RESP3, keyPrefix": nodeRedis({ RESP: 3, keyPrefix: "node:", database: 4 }),
};

export const CLUSTER_CLIENTS = {
  "ioredis cluster": (port) =>
    ioredisPeer(new Cluster([{ host, port }], { lazyConnect: true, keyPrefix: "io:", slotsRefreshTimeout: 30_000 })),
  "node-redis cluster": (port) => {
    const client = createCluster({ rootNodes: [{ socket: { host, port } }], keyPrefix: "node:" });
    return nodeRedisPeer(client, (words) => client.sendCommand(words[1], false, words), "node:");
  },
};

export function serverTarget(connect: (port: number) => Promise<Peer>, server: Server, hasBloom: boolean): Target {
  // A timer may fire a millisecond early by another process's clock.
  return { connect: () => connect(server.port), pass: (durationMs) => sleep(durationMs + 2), hasBloom };
}

/** Two primaries with half of the slots each. */
export async function startCluster(start: (args: string[]) => Promise<Server>): Promise<Server[]> {
  const servers = await Promise.all([0, 1].map(() => start(["--cluster-enabled", "yes"])));
  const admins = await Promise.all(servers.map((server) => server.connect()));
  for (const [index, admin] of admins.entries()) {
    await admin.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    await admin.call("CLUSTER", "ADDSLOTSRANGE", index * 8192, index * 8192 + 8191);
  }
  await admins[0].call("CLUSTER", "MEET", host, servers[1].port);
  for (const admin of admins) {
    await eventually(async () => assert.match(await admin.raw("CLUSTER", "INFO"), /cluster_state:ok/));
  }
  return servers;
}

/** Each peer is a view of the one instance, through connections that it can lose. */
export function embeddedTarget(db): Target {
  const connect = async () => {
    const connections = [];
    let dead = false;
    const open = () => {
      if (dead) throw new Error("This peer is dead");
      connections.push(db.connect());
      return connections.at(-1);
    };
    const main = open();
    const call = (...words) => main.call(...words);
    const die = () => {
      dead = true;
      for (const connection of connections.splice(0)) connection.close();
    };
    return { client: { call, connect: open }, call, die };
  };
  return { connect, pass: (durationMs) => db.advance(durationMs), hasBloom: true };
}
