import { eventually } from "../../test/support/eventually.ts";
import { info } from "../../test/support/info.ts";
import type { Command } from "../../test/support/resp.ts";
import type { Server } from "../../test/support/servers.ts";
import { fill, pingDuring } from "../load.ts";
import { knowsCommands } from "../measure.ts";
import { settledBytes } from "../memory.ts";
import type { Context, Fill, Measurement, Suite } from "../suite.ts";
import { again, between, random, sequence } from "../template.ts";
import { peakResidentBytes, resetPeak, residentBytes } from "../usage.ts";

type Figures = Promise<Record<string, number>>;

const MB = 1e6;
const SAVE_TIMEOUT_MS = 120_000;

const members = (count: number): string[] =>
  Array.from({ length: count }, () => `0190b7e2-5c1a-7d3e-9f4b-000${random(1e9)}`);

/** Enough of one request to write `sizeBytes`. */
function writing(sizeBytes: number, send: Command | Command[]): Fill {
  const requestBytes = send.flat().join("").replace(/<.*?>/g, "123456789").length;
  const isLarge = requestBytes > 10_000;
  return { send, count: Math.ceil(sizeBytes / requestBytes), ...(isLarge ? { pipeline: 1, connections: 4 } : {}) };
}

const stringsOf = (length: number): Command => ["SET", `${length}:${sequence(1e9)}`, "v".repeat(length)];

async function hasSaved(server: Server): Promise<void> {
  const client = await server.connect();
  await eventually(async () => (await info(client, "persistence")).rdb_bgsave_in_progress === "0", SAVE_TIMEOUT_MS);
}

const documentsOf = (count: number): Command => [
  "JSON.SET",
  `${count}:${sequence(1e9)}`,
  "$",
  JSON.stringify(members(count).map((id) => ({ id, tags: ["new", "boxed"] }))),
];

const arraysOf = (count: number): Command => ["ARSET", `${count}:${sequence(1e9)}`, 0, ...members(count)];

/** Sets of `size` vectors. A vector is stored as it is sent, with links that take little beside it. */
function vectorSetsOf(size: number, dimension: number): Command[] {
  const vector = `${random(1e9)}???`.repeat(4) + "????".repeat(dimension - 12);
  const options = ["NOQUANT", "M", 4, "EF", 4];
  const add = (_: unknown, index: number): Command => [
    "VADD",
    `${size}:${sequence(1e9)}`,
    "FP32",
    vector,
    index,
    ...options,
  ];
  return Array.from({ length: size }, add);
}

const indexedHashesOf = (length: number): Command => [
  "HSET",
  `indexed:${length}:${sequence(1e9)}`,
  ...["title", `w${between(1000, 9999)} w${random(1e9)} boxed`, "shop", `s${between(100, 999)}`, "price", again()],
  ...["notes", "v".repeat(length)],
];
const INDEX = "FT.CREATE index PREFIX 1 indexed: SCHEMA title TEXT shop TAG price NUMERIC SORTABLE".split(" ");

interface Conditions {
  limitMb?: number;
  isSaving?: boolean;
  /** Random eviction leaves gaps everywhere, where LRU clears the oldest memory. */
  policy?: string;
  setUp?: Command;
}

const AT_RANDOM: Conditions = { policy: "allkeys-random" };

/** Writes each load until it has replaced most of what was there. A peer's forked child is not counted. */
function underLimit(name: string, loads: (Command | Command[])[], conditions: Conditions = {}): Measurement {
  const { limitMb = 1000, isSaving = false, policy = "allkeys-lru", setUp = ["PING"] } = conditions;
  async function measure({ start, scaled }: Context): Figures {
    const limitBytes = scaled(limitMb * MB);
    const server = await start(["--maxmemory", limitBytes, "--maxmemory-policy", policy]);
    if (!(await knowsCommands(server, { name, send: loads[0], needs: String(setUp[0]) }))) return {};
    const client = await server.connect();
    await client.call(...setUp);
    let refusals = 0;
    for (const send of loads) {
      if (isSaving) await client.raw("BGSAVE");
      // Redis can refuse a write although it may evict.
      await fill(server.port, writing(limitBytes * 1.2, send)).catch((error: Error) => {
        if (!error.message.includes("OOM command")) throw error;
        refusals++;
      });
    }
    return { "peak MB": peakResidentBytes(server.pid) / MB, "loads cut short by OOM": refusals };
  }
  return { name: `limit ${limitMb.toLocaleString("en")} MB, ${name}`, measure };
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

export default {
  title: "Resident memory under a limit, after a flush and during a snapshot",
  target: "a peak within 1.15 × maxmemory + 100 MB, and no pause over 10 ms",
  measurements: [
    underLimit("strings whose sizes shift", [200, 1000, 5000, 300].map(stringsOf)),
    underLimit("large strings whose sizes shift", [30_000, 100_000, 700_000, 3_000_000].map(stringsOf)),
    underLimit("strings whose sizes shift", [1000, 5000, 100_000, 300].map(stringsOf), { limitMb: 100 }),
    underLimit("strings during BGSAVE", [1000, 2000, 200_000].map(stringsOf), { isSaving: true }),
    underLimit("sets of 130", [["SADD", `key:${sequence(1e9)}`, ...members(130)]]),
    underLimit("JSON documents whose sizes shift", [10, 3000, 100].map(documentsOf), AT_RANDOM),
    underLimit("arrays whose sizes shift", [20, 5000, 300].map(arraysOf), AT_RANDOM),
    underLimit(
      "small vector sets, then strings",
      [vectorSetsOf(2, 384), vectorSetsOf(40, 768), stringsOf(5000)],
      AT_RANDOM,
    ),
    underLimit("large vector sets during BGSAVE", [vectorSetsOf(1000, 1536), stringsOf(5000)], { isSaving: true }),
    underLimit("indexed hashes, then strings", [indexedHashesOf(500), stringsOf(5000)], { ...AT_RANDOM, setUp: INDEX }),
    { name: "FLUSHALL of 50,000 sets of 400", measure: flushSets },
    { name: "2,000 connections that once moved 500 KB", measure: pooledConnections },
    savingHash("150 fields of 5 MB", 150, 5 * MB),
    savingHash("3 million fields of 200 bytes", 3e6, 200),
  ],
} satisfies Suite;
