import { machine, release, totalmem, type } from "node:os";
import { performance } from "node:perf_hooks";
import { ratio, sizeFields } from "../commands/server/units.ts";
import type { Feature, InfoFields } from "../engine/feature.ts";
import { bytesOfText } from "../settings/text.ts";
import { readProc } from "./proc.ts";
import { socketMethods } from "./shared-read.ts";

const CLOCK_TICKS_PER_SECOND = 100;

/** Only Linux tells. The times are the 12th and 13th fields after the thread's name. */
function mainThreadTimes(): InfoFields {
  const stat = readProc("thread-self/stat");
  if (stat === "") return {};
  const fields = stat.replace(/.*\) /s, "").split(" ");
  const [user, system] = fields.slice(11, 13).map((ticks) => (Number(ticks) / CLOCK_TICKS_PER_SECOND).toFixed(6));
  return { used_cpu_sys_main_thread: system, used_cpu_user_main_thread: user };
}

/** INFO's figures on the process, which an embedded engine shares with its host. */
export const processInfo: Feature = {
  info: {
    server: () => ({
      os: `${type()} ${release()} ${machine()}`,
      arch_bits: /64|s390x/.test(process.arch) ? 64 : 32,
      multiplexing_api: "libuv",
      ...socketMethods(),
      node_version: process.versions.node,
      executable: bytesOfText(process.argv[1] ?? process.execPath),
    }),
    memory({ memory }) {
      const { rss, heapUsed } = process.memoryUsage();
      const heldBytes = memory.reservedBytes + memory.garbageBytes;
      return {
        ...sizeFields("used_memory_rss", rss),
        ...sizeFields("used_memory_js_heap", heapUsed),
        ...sizeFields("total_system_memory", totalmem()),
        allocator_resident: heldBytes,
        allocator_rss_ratio: ratio(heldBytes, memory.reservedBytes),
        allocator_rss_bytes: memory.garbageBytes,
        rss_overhead_ratio: ratio(rss, heldBytes),
        rss_overhead_bytes: rss - heldBytes,
        mem_fragmentation_ratio: ratio(rss, memory.usedBytes + heapUsed),
        mem_fragmentation_bytes: rss - memory.usedBytes - heapUsed,
      };
    },
    cpu() {
      const { system, user } = process.cpuUsage();
      const seconds = (microseconds: number): string => (microseconds / 1e6).toFixed(6);
      return {
        used_cpu_sys: seconds(system),
        used_cpu_user: seconds(user),
        used_cpu_sys_children: seconds(0),
        used_cpu_user_children: seconds(0),
        ...mainThreadTimes(),
      };
    },
    stats: () => ({
      // Node 22 counts them only from 22.8.
      ...(performance.nodeTiming.uvMetricsInfo && { eventloop_cycles: performance.nodeTiming.uvMetricsInfo.loopCount }),
      eventloop_duration_sum: Math.round(performance.eventLoopUtilization().active * 1000),
    }),
  },
};
