// One step of a scan over every node that holds keys.
import { describeError, Failure } from "../client/failure.ts";
import { type Batcher, byMemory, measureKeys, SCAN_START, scanBriefly } from "../client/scan.ts";
import type { Bytes } from "../client/text.ts";
import type { ClusterNode } from "./cluster-nodes.ts";
import { type Cursors, HOME, type KeyEntry, type RequestOf, type ResultOf } from "./protocol.ts";
import { type Servers, within } from "./servers.ts";

const KEYS_PER_PAGE = 500;
const KEYS_PER_MEMORY_PAGE = 5000;
const NODE_TIMEOUT_MS = 10_000;

async function withTtls(node: Batcher, keys: Bytes[]): Promise<KeyEntry[]> {
  const entries = await measureKeys(node, keys, (key) => ["PTTL", key]);
  return entries.map(({ key, type, size: ttlMs }) => ({ key, type, size: 0, ttlMs: ttlMs === -1 ? undefined : ttlMs }));
}

/** A new primary gets keys before it gets their slot. */
const mayHoldKeys = ({ slots, primaryId, state }: ClusterNode): boolean =>
  slots.length > 0 || (primaryId === undefined && state === "connected");

async function firstCursors(servers: Servers): Promise<Cursors> {
  const cluster = await servers.survey();
  const nodes = cluster?.nodes.filter(mayHoldKeys).map(({ address }) => address) ?? [HOME];
  return nodes.map((node) => [node, SCAN_START]);
}

export async function scanKeys(servers: Servers, request: RequestOf<"keys">): Promise<ResultOf<"keys">> {
  const { db, pattern, withMemory } = request;
  const scanOne = async (node: string, from: string): Promise<ResultOf<"keys">> => {
    const target = servers.targetOf({ db, node });
    const connection = await servers.connect(target);
    // While a slot moves, the node that has taken a key tells of it only by way of a redirection.
    const following: Batcher = { batch: (commands) => servers.batch(target, commands) };
    const { cursor, keys } = await scanBriefly(
      connection,
      from,
      pattern,
      withMemory ? KEYS_PER_MEMORY_PAGE : KEYS_PER_PAGE,
    );
    return {
      cursors: cursor === SCAN_START ? [] : [[node, cursor]],
      keys: await (withMemory ? measureKeys(following, keys, byMemory()) : withTtls(following, keys)),
      total: request.cursors ? 0 : Number((await connection.batch([["DBSIZE"]]))[0]) || 0,
      gaps: [],
    };
  };
  // A node that is down must not hide the keys of the others.
  const scanOrPass = async ([node, from]: Cursors[number]): Promise<ResultOf<"keys">> => {
    if (node === HOME) return scanOne(node, from);
    try {
      return await within(NODE_TIMEOUT_MS, servers.targetOf({ db, node }), scanOne(node, from));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { cursors: [], keys: [], gaps: [`The keys of ${node} are missing. ${describeError(error)}`] };
    }
  };
  const pages = await Promise.all((request.cursors ?? (await firstCursors(servers))).map(scanOrPass));
  return {
    cursors: pages.flatMap((page) => page.cursors),
    keys: pages.flatMap((page) => page.keys),
    total: request.cursors ? undefined : pages.reduce((sum, page) => sum + (page.total ?? 0), 0),
    gaps: pages.flatMap((page) => page.gaps),
  };
}
