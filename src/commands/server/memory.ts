import { family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import { infoFields } from "./info.ts";
import { humanBytes } from "./units.ts";

const command = family("server");
const REPORT_TIPS = ["nondeterministic_output", "request_policy:all_shards", "response_policy:special"];
/** Smaller amounts are lost in the noise of Node's own memory. */
const NOTABLE_BYTES = 32 * 1024 * 1024;

export const usage = command({
  name: "memory|usage",
  summary: "Returns the bytes that a key and its value take. The figure is exact, so SAMPLES changes nothing.",
  since: "4.0.0",
  complexity: "O(1)",
  arguments: "key [SAMPLES count]",
  arity: -3,
  flags: ["readonly"],
  keys: [keyAt(2, "RO")],
  run({ args, db, reply }) {
    for (let index = 3; index < args.count; index += 2) {
      if (!args.is(index, "samples") || args.integer(args.require(index + 1)) < 0) throw SYNTAX_ERROR;
    }
    reply.value(db.peek(args.at(2))?.sizeBytes ?? null);
  },
});

/** Reads INFO's memory and persistence sections, to which several features add. */
function memoryFigures(engine: Engine): (field: string) => number {
  const fields = { ...infoFields(engine, "memory"), ...infoFields(engine, "persistence") };
  return (field) => Number.parseFloat(String(fields[field] ?? 0));
}

/** MEMORY STATS's names for INFO's fields. */
const BYTE_FIELDS = {
  "peak.allocated": "used_memory_peak",
  "total.allocated": "used_memory",
  "startup.allocated": "used_memory_startup",
  "replication.backlog": "mem_replication_backlog",
  "clients.slaves": "mem_clients_slaves",
  "clients.normal": "mem_clients_normal",
  "cluster.links": "mem_cluster_links",
  "aof.buffer": "aof_buffer_length",
  "lua.caches": "used_memory_vm_eval",
  "functions.caches": "used_memory_vm_functions",
  "script.VMs": "used_memory_vm_total",
  "overhead.total": "used_memory_overhead",
  "dataset.bytes": "used_memory_dataset",
  "allocator.allocated": "allocator_allocated",
  "allocator.active": "allocator_active",
  "allocator.resident": "allocator_resident",
  "allocator.muzzy": "allocator_muzzy",
  "allocator-fragmentation.bytes": "allocator_frag_bytes",
  "allocator-rss.bytes": "allocator_rss_bytes",
  "rss-overhead.bytes": "rss_overhead_bytes",
  "fragmentation.bytes": "mem_fragmentation_bytes",
};
const RATIO_FIELDS = {
  "dataset.percentage": "used_memory_dataset_perc",
  "peak.percentage": "used_memory_peak_perc",
  "allocator-fragmentation.ratio": "allocator_frag_ratio",
  "allocator-rss.ratio": "allocator_rss_ratio",
  "rss-overhead.ratio": "rss_overhead_ratio",
  fragmentation: "mem_fragmentation_ratio",
};

export const stats = command({
  name: "memory|stats",
  summary: "Returns figures on the use of memory.",
  since: "4.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: [],
  tips: REPORT_TIPS,
  run({ engine, reply }) {
    const figure = memoryFigures(engine);
    const keyCount = engine.keyspace.databases.reduce((sum, { store }) => sum + store.size, 0);
    const counts = Object.entries(BYTE_FIELDS).map(([name, field]) => [name, figure(field)]);
    counts.push(["keys.count", keyCount]);
    counts.push(["keys.bytes-per-key", keyCount && Math.floor(figure("used_memory_dataset") / keyCount)]);
    reply.map(counts.length + Object.keys(RATIO_FIELDS).length);
    for (const value of counts.flat()) reply.value(value);
    for (const [name, field] of Object.entries(RATIO_FIELDS)) {
      reply.text(name);
      reply.double(figure(field));
    }
  },
});

export const doctor = command({
  name: "memory|doctor",
  summary: "Describes anything unusual in the use of memory.",
  since: "4.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: [],
  tips: REPORT_TIPS,
  run({ engine, reply }) {
    const figure = memoryFigures(engine);
    const usedBytes = figure("used_memory");
    const suspects: [number, string][] = [
      [figure("used_memory_peak") - usedBytes, "more were in use at the peak. Leave room for that to happen again."],
      [figure("allocator_frag_bytes"), "are free between values. Compaction gives them back in the background."],
      [figure("mem_clients_normal"), "are in clients' buffers. CLIENT LIST shows whose."],
      [figure("mem_clients_slaves"), "wait to be sent to replicas. INFO replication shows their lag."],
    ];
    const findings = suspects
      .filter(([sizeBytes]) => sizeBytes > Math.max(NOTABLE_BYTES, usedBytes / 2))
      .map(([sizeBytes, advice]) => `${humanBytes(sizeBytes)} ${advice}\n`);
    reply.verbatim(`${humanBytes(usedBytes)} are in use.\n${findings.join("") || "Nothing is unusual.\n"}`);
  },
});

export const mallocStats = command({
  name: "memory|malloc-stats",
  summary: "Describes the allocator's state.",
  since: "4.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: [],
  tips: REPORT_TIPS,
  run({ engine: { memory }, reply }) {
    const { usedBytes, reservedBytes, garbageBytes, fragmented } = memory;
    reply.verbatim(
      `Allocated: ${usedBytes}\nReserved: ${reservedBytes}\nAwaiting collection: ${garbageBytes}\nHeaps awaiting compaction: ${fragmented.size}\n`,
    );
  },
});

export const purge = command({
  name: "memory|purge",
  summary: "Gives freed memory back to the system now.",
  since: "4.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: [],
  tips: ["request_policy:all_shards", "response_policy:all_succeeded"],
  run({ engine, reply }) {
    engine.memory.pool.trim();
    engine.host.collectGarbage(true);
    reply.ok();
  },
});
