import { eventually } from "../../test/support/eventually.ts";
import { info } from "../../test/support/info.ts";
import type { Command } from "../../test/support/resp.ts";
import type { Server } from "../../test/support/servers.ts";
import { fill, pingDuring } from "../load.ts";
import { settledBytes } from "../memory.ts";
import type { Context, Fill, Measurement, Suite } from "../suite.ts";
import { random, sequence } from "../template.ts";
import { peakResidentBytes, resetPeak, residentBytes } from "../usage.ts";

type Figures = Promise<Record<string, number>>;

const MB = 1e6;
const LIMIT_BYTES = 1000 * MB;
const SAVE_TIMEOUT_MS = 120_000;

const members = (count: number): string[] => Array.from({ length: count }, () => `0190b7e2-5c1a-7d3e-9f4b-000${random(1e9)}`);

/** Enough of one request to write `sizeBytes`. */
function writing(sizeBytes: number, send: Command): Fill {
  const requestBytes = send.join("").replace(/<.*?>/g, "123456789").length;
  const isLarge = requestBytes > 10_000;
  return { send, count: Math.ceil(sizeBytes / requestBytes), ...(isLarge ? { pipeline: 1, connections: 4 } : {}) };
}

const stringsOf = (length: number): Command => ["SET", `${length}:${sequence(1e9)}`, "v".repeat(length)];

async function hasSaved(server: Server): Promise<void> {
  const client = await server.connect();
  await eventually(async () => (await info(client, "persistence")).rdb_bgsave_in_progress === "0", SAVE_TIMEOUT_MS);
}

/** Writes each load until it has replaced most of what was there. A peer's forked child is not counted. */
function underLimit(name: string, loads: Command[], isSaving = false): Measurement {
  async function measure({ start, scaled }: Context): Figures {
    const limitBytes = scaled(LIMIT_BYTES);
    const server = await start(["--maxmemory", limitBytes, "--maxmemory-policy", "allkeys-lru"]);
    const client = await server.connect();
    for (const send of loads) {
      if (isSaving) await client.raw("BGSAVE");
      await fill(server.port, writing(limitBytes * 1.2, send));
    }
    return { "peak MB": peakResidentBytes(server.pid) / MB };
  }
  return { name: `limit 1,000 MB, ${name}`, measure };
}

async function flushSets({ start, scaled }: Context): Figures {
  const server = await start();
  const count = scaled(50_000);
  await fill(server.port, { send: ["SADD", `key:${sequence(count)}`, ...members(400)], count, pipeline: 1 });
  await (await server.connect()).call("FLUSHALL");
  return { "MB after 5 s": (await settledBytes(server, 5000)) / MB };
}

async function pooledConnections({ start, scaled }: Context): Figures {
  const server = await start();
  const value = "v".repeat(500_000);
  for (let left = scaled(2000); left > 0; left--) {
    const client = await server.connect();
    await client.pipeline([
      ["SET", "key", value],
      ["GET", "key"],
    ]);
  }
  return { "MB after 5 s": (await settledBytes(server, 5000)) / MB, "peak MB": peakResidentBytes(server.pid) / MB };
}

/** Saves one hash, and changes a field of it as the save begins. */
function savingHash(name: string, count: number, valueBytes: number): Measurement {
  async function measure({ start, scaled }: Context): Figures {
    const server = await start();
    const send = ["HSET", "key", `field:${sequence(scaled(count))}`, "0123456789".repeat(valueBytes / 10)];
    await fill(server.port, { ...writing(0, send), count: scaled(count) });
    const client = await server.connect();
    await settledBytes(server);
    resetPeak(server.pid);
    const beforeBytes = residentBytes(server.pid);
    const pings = await pingDuring(server.port, async () => {
      await client.call("BGSAVE");
      await client.call("HSET", "key", "field:000000001", "changed");
      await hasSaved(server);
    });
    return { "more MB": (peakResidentBytes(server.pid) - beforeBytes) / MB, "longest PING, ms": pings.max / 1000 };
  }
  return { name: `BGSAVE and an HSET, ${name}`, measure };
}

async function createConsumers({ start, scaled }: Context): Figures {
  const server = await start();
  await (await server.connect()).call("XGROUP", "CREATE", "key", "group", 0, "MKSTREAM");
  const startMs = performance.now();
  await fill(server.port, { send: ["XGROUP", "CREATECONSUMER", "key", "group", random(1e9)], count: scaled(1e5) });
  return { ms: performance.now() - startMs };
}

export default {
  title: "Resident memory under a limit, after a flush and during a snapshot",
  target: "a peak within 1.15 × maxmemory + 100 MB, and no pause over 10 ms",
  measurements: [
    underLimit("strings whose sizes shift", [200, 1000, 5000, 300].map(stringsOf)),
    underLimit("large strings whose sizes shift", [30_000, 100_000, 700_000, 3_000_000].map(stringsOf)),
    underLimit("strings during BGSAVE", [1000, 2000, 200_000].map(stringsOf), true),
    underLimit("sets of 130", [["SADD", `key:${sequence(1e9)}`, ...members(130)]]),
    { name: "FLUSHALL of 50,000 sets of 400", measure: flushSets },
    { name: "2,000 connections that once moved 500 KB", measure: pooledConnections },
    savingHash("150 fields of 5 MB", 150, 5 * MB),
    savingHash("3 million fields of 200 bytes", 3e6, 200),
    { name: "creating 100,000 consumers", measure: createConsumers },
  ],
} satisfies Suite;
