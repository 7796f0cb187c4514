// What a process costs, from Linux's /proc. See proc(5).
import { readdirSync, readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;
// Fields of /proc/PID/stat, counted from the one after the name.
const PARENT_FIELD = 1;
const USER_FIELD = 11;
const TIME_FIELDS = [USER_FIELD, 12, 13, 14];

function statOf(pid: string): number[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    return stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
  } catch {
    return []; // It ended after /proc was listed.
  }
}

/** User and system time of all threads, and of all children, running or ended. */
export function cpuSeconds(pid: number): number {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const stats = new Map(pids.map((name) => [Number(name), statOf(name)]));
  const ticksOf = (parent: number): number => {
    let ticks = TIME_FIELDS.reduce((sum, field) => sum + (stats.get(parent) as number[])[field], 0);
    for (const [child, stat] of stats) if (stat[PARENT_FIELD] === parent) ticks += ticksOf(child);
    return ticks;
  };
  return ticksOf(pid) / TICKS_PER_SECOND;
}

/** Time of all threads but the main one. In Node they compile and collect. */
export function helperSeconds(pid: number): number {
  const helpers = readdirSync(`/proc/${pid}/task`).filter((id) => Number(id) !== pid);
  const stats = helpers.map((id) => statOf(`${pid}/task/${id}`));
  return stats.reduce((sum, stat) => sum + (stat[USER_FIELD] ?? 0), 0) / TICKS_PER_SECOND;
}

export function residentBytes(pid: number): number {
  return Number(/^VmRSS:\s*(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1]) * 1024;
}
