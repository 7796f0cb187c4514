// What a process costs, from Linux's /proc. See proc(5).
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;
// Fields of /proc/PID/stat, counted from the one after the name.
const PARENT_FIELD = 1;
const OWN_FIELDS = [11, 12];
const ENDED_CHILDREN_FIELDS = [13, 14];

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

/** The scheduler's count, which unlike user and system time is not in whole ticks. */
function threadSeconds(pid: number, isCounted: (id: number) => boolean = () => true): number {
  try {
    const ids = readdirSync(`/proc/${pid}/task`).map(Number).filter(isCounted);
    return (
      ids.reduce(
        (sum, id) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "latin1"), 10),
        0,
      ) / 1e9
    );
  } catch {
    return 0; // It ended meanwhile, and its parent has its time.
  }
}

/** Processor time of all threads, and of all children, running or ended. */
export function cpuSeconds(pid: number): number {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const stats = new Map(pids.map((name) => [Number(name), statOf(name)]));
  const secondsOf = (parent: number): number => {
    const inTicks = (fields: number[]): number =>
      fields.reduce((sum, field) => sum + (stats.get(parent) as number[])[field], 0) / TICKS_PER_SECOND;
    // Only the ticks remember threads that have ended, such as the one that Redis starts for each VSIM.
    let seconds = Math.max(threadSeconds(parent), inTicks(OWN_FIELDS)) + inTicks(ENDED_CHILDREN_FIELDS);
    for (const [child, stat] of stats) if (stat[PARENT_FIELD] === parent) seconds += secondsOf(child);
    return seconds;
  };
  return secondsOf(pid);
}

/** Time of all threads but the main one. In Node they compile and collect. */
export function helperSeconds(pid: number): number {
  return threadSeconds(pid, (id) => id !== pid);
}

function statusBytes(pid: number, field: string): number {
  return (
    Number(new RegExp(`^${field}:\\s*(\\d+) kB`, "m").exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1]) * 1024
  );
}

export const residentBytes = (pid: number): number => statusBytes(pid, "VmRSS");

/** The most that has been resident since the start, or since `resetPeak`. */
export const peakResidentBytes = (pid: number): number => statusBytes(pid, "VmHWM");

export const resetPeak = (pid: number): void => writeFileSync(`/proc/${pid}/clear_refs`, "5");
