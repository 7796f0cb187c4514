import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { eventually } from "../test/support/eventually.ts";
import type { Server } from "../test/support/servers.ts";

const TOP_COUNT = 20;
const handoverPath = resolve(`bench-${process.pid}.cpuprofile`);

/** Options for a merzdb that can be profiled. */
export const PROFILING = {
  nodeFlags: ["--require", fileURLToPath(new URL("profile-hook.cjs", import.meta.url))],
  env: { BENCH_PROFILE_PATH: handoverPath },
};

async function toggle(server: Server): Promise<void> {
  rmSync(handoverPath, { force: true });
  process.kill(server.pid, "SIGUSR2");
  await eventually(() => existsSync(handoverPath));
}

/** Starts a profile. The function it gives ends it, saves it in the current folder and prints its top functions. */
export async function startProfile(server: Server, name: string): Promise<() => Promise<void>> {
  await toggle(server);
  return async () => {
    await toggle(server);
    const path = `${name.replace(/\W+/g, "-")}.cpuprofile`;
    renameSync(handoverPath, path);
    console.log(`Self time in ${name} (${path}):\n\n${topFunctions(JSON.parse(readFileSync(path, "utf8")))}\n`);
  };
}

function topFunctions({ nodes }: Profiler.Profile): string {
  const hits = new Map<string, number>();
  for (const { callFrame, hitCount = 0 } of nodes) {
    if (callFrame.functionName === "(idle)") continue;
    const place = callFrame.url && ` ${basename(callFrame.url)}:${callFrame.lineNumber + 1}`;
    const label = (callFrame.functionName || "(anonymous)") + place;
    hits.set(label, (hits.get(label) ?? 0) + hitCount);
  }
  const total = [...hits.values()].reduce((sum, count) => sum + count, 0);
  return [...hits]
    .sort(([, a], [, b]) => b - a)
    .slice(0, TOP_COUNT)
    .map(([label, count]) => `${((100 * count) / total).toFixed(1).padStart(8)}%  ${label}`)
    .join("\n");
}
