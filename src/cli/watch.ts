// --stat and --latency.
import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "../client/connection.ts";
import { parseInfo, totalKeys } from "../client/info.ts";
import { bytesOf } from "../client/reply.ts";
import { formatCount, formatSize } from "../client/text.ts";
import { type Layout, paint, redrawLine } from "./output.ts";

const LINES_PER_HEADING = 20;
const PING_PAUSE_MS = 10;

const columns = (cells: string[]): string => cells.map((cell) => cell.padStart(13)).join("");

export async function runStat(
  connection: Connection,
  intervalMs: number,
  times: number,
  layout: Layout,
): Promise<number> {
  let previous: { requests: number; atMs: number } | undefined;
  for (let line = 0; line !== times; line++) {
    if (line > 0) await sleep(intervalMs);
    const info = parseInfo(bytesOf(await connection.call("INFO")));
    const now = { requests: Number(info.total_commands_processed), atMs: performance.now() };
    const perSecond = previous && (1000 * Math.max(0, now.requests - previous.requests)) / (now.atMs - previous.atMs);
    previous = now;
    const sample = {
      keys: totalKeys(info),
      memory: Number(info.used_memory),
      clients: Number(info.connected_clients),
      blocked: Number(info.blocked_clients),
      "requests/s": perSecond === undefined ? null : Math.round(perSecond),
      connections: Number(info.total_connections_received),
    };
    const cells = Object.entries(sample).map(([name, value]) =>
      value === null ? "-" : (name === "memory" ? formatSize : formatCount)(value),
    );
    if (layout !== "json" && line % LINES_PER_HEADING === 0) console.log(paint("bold", columns(Object.keys(sample))));
    console.log(layout === "json" ? JSON.stringify(sample) : columns(cells));
  }
  return 0;
}

/** Redraws its line on a terminal until Ctrl-C. Anywhere else it samples for `durationMs` and prints once. */
export async function runLatency(connection: Connection, durationMs: number, layout: Layout): Promise<number> {
  const isLive = layout === "readable" && process.stdout.isTTY;
  const endMs = performance.now() + durationMs;
  let [minMs, maxMs, totalMs] = [Number.POSITIVE_INFINITY, 0, 0];
  for (let samples = 1; ; samples++) {
    const startMs = performance.now();
    await connection.call("PING");
    const tookMs = performance.now() - startMs;
    [minMs, maxMs, totalMs] = [Math.min(minMs, tookMs), Math.max(maxMs, tookMs), totalMs + tookMs];
    const [min, max, avg] = [minMs, maxMs, totalMs / samples].map((ms) => ms.toFixed(3));
    const lines = {
      readable: `min: ${min} ms, max: ${max} ms, avg: ${avg} ms (${samples} samples)`,
      raw: `${min} ${max} ${avg} ${samples}`,
      json: `{"minMs":${min},"maxMs":${max},"avgMs":${avg},"samples":${samples}}`,
    };
    if (isLive) redrawLine(process.stdout, lines.readable);
    else if (performance.now() >= endMs) {
      console.log(lines[layout]);
      return 0;
    }
    await sleep(PING_PAUSE_MS);
  }
}
