/*
 * For commands that cover the whole cluster, such as a search. The node that gets one asks every shard, and merges:
 *
 *   if (!spansShards(call)) return replyForThisShard(call);
 *   const replies = await askShards(call, ["TS.QUERYINDEX", ...filters]);
 */
import type { Call } from "../engine/call.ts";
import type { Engine } from "../engine/engine.ts";
import { type Link, type LinkListener, silentTransport } from "../engine/transport.ts";
import { allocateBlock, Block, copyBytes } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { ReplyError } from "../protocol/errors.ts";
import { Peer, type PeerReply, type Request } from "../replication/peer.ts";
import type { Cluster } from "./cluster.ts";
import { loginRequest, NodeConnections } from "./node-connections.ts";
import { runningOf } from "./service.ts";
import type { ClusterNode } from "./state/node.ts";

export type { PeerReply as ShardReply };

const LOGIN_ATTEMPTS = 5;
const LOGIN_RETRY_MS = 100;
const DOWN = new ReplyError("CLUSTERDOWN The cluster is down");

/** True in a cluster, unless the command comes from another node's `askShards`, a primary or the AOF. */
export function spansShards({ engine, client }: Call): boolean {
  return engine.keyspace.isSharded && !client.isInternal && !engine.service(NodeConnections).has(client);
}

/** False for a key that this shard holds but does not answer for, as while its slot is moved. */
export function servesKey(engine: Engine, key: Bytes): boolean {
  return !engine.keyspace.hiddenKeys?.has(key);
}

/**
 * Runs a command on the primary of every shard, this one's too, under the caller's user as each node defines it.
 * It gives their RESP2 replies, or rejects with a `ReplyError` if any shard refuses or cannot answer in time.
 * Without a client, no user's rules apply. This node must go on serving meanwhile.
 */
export async function askShards(
  call: Pick<Call, "engine"> & Partial<Pick<Call, "client">>,
  request: Request,
  timeoutMs?: number,
): Promise<PeerReply[]> {
  const { engine, client } = call;
  const cluster = runningOf(engine)?.cluster;
  if (!cluster?.health.isUp) throw DOWN;
  const { voters } = cluster.topology;
  if (voters.reduce((sum, node) => sum + node.slotCount, 0) < cluster.topology.owners.length) throw DOWN;
  const [name, ...words] = request;
  const owned: Request = [name, ...words.map((word) => (typeof word === "object" ? word.copy() : word))];
  const limitMs = timeoutMs ?? cluster.host.options.nodeTimeoutMs;
  return Promise.all(voters.map((node) => askNode(engine, cluster, node, client?.user?.name, owned, limitMs)));
}

async function askNode(
  engine: Engine,
  cluster: Cluster,
  node: ClusterNode,
  userName: string | undefined,
  request: Request,
  timeoutMs: number,
): Promise<PeerReply> {
  const pool = engine.service(NodeConnections);
  const name = `${node.id} ${userName}`;
  const kept = pool.take(name);
  const isOwn = node === cluster.myself;
  const peer = kept ?? (isOwn ? new Peer(engine, (own) => linkToSelf(engine, own)) : pool.dial(node.address));
  // The request waits for the login, since it would otherwise run as the default user.
  const login = kept ? "OK" : await logIn(engine, cluster, peer, userName, timeoutMs);
  if (login instanceof ReplyError) peer.closed("it refused the login");
  const [reply] = login === "OK" ? await peer.ask([request], timeoutMs) : [login];
  pool.keep(name, peer);
  if (reply === undefined) throw new ReplyError(`CLUSTERDOWN Node ${node.id} did not answer: ${peer.failure}`);
  if (isWrongSecret(login)) throw new ReplyError(`ERR Node ${node.id} cannot be asked: it is not a current merzdb`);
  if (reply instanceof ReplyError) throw reply;
  return reply;
}

const isWrongSecret = (reply?: PeerReply): boolean =>
  reply instanceof ReplyError && reply.message.startsWith("WRONGPASS");

/** Just after a node has joined, the secret may still be on its way. */
async function logIn(
  { host }: Engine,
  cluster: Cluster,
  peer: Peer,
  userName: string | undefined,
  timeoutMs: number,
): Promise<PeerReply | undefined> {
  for (let attempt = 1; ; attempt++) {
    const [reply] = await peer.ask([loginRequest(cluster.secret, userName)], timeoutMs);
    if (!isWrongSecret(reply) || attempt === LOGIN_ATTEMPTS) return reply;
    await new Promise<void>((resolve) => host.setTimer(LOGIN_RETRY_MS, resolve));
  }
}

function linkToSelf(engine: Engine, listener: LinkListener): Link {
  const { host, networking } = engine;
  let isClosed = false;
  const later = (task: () => void): void => host.defer(() => isClosed || task());
  const client = engine.connect({
    ...silentTransport(),
    send(output) {
      const { length } = output;
      const block = allocateBlock(length);
      copyBytes(block, 0, output.block, 0, length);
      output.length = 0;
      later(() => listener.received(block, length));
    },
    close: () => later(() => listener.closed("its client was closed")),
  });
  return {
    ...silentTransport(undefined, () => {
      isClosed = true;
      client.close();
    }),
    lend: (bytes) => later(() => networking.receive(client, new Block(bytes), bytes.length)),
    setPaused() {},
    setIdle() {},
  };
}
