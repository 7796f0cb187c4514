import type { Fields } from "../../client/info.ts";

const HISTORY_SECONDS = 300;

export interface Sample {
  atSeconds: number;
  info: Fields;
  pingMs: number;
  /** Null when there is nothing to compare with, or the counters were reset. */
  requestsPerSecond: number | null;
  hitPercent: number | null;
}

export function withSample(history: Sample[], info: Fields, pingMs: number, atSeconds: number): Sample[] {
  const last = history.at(-1);
  const growth = (name: string): number => Number(info[name]) - Number(last?.info[name]);
  const [requests, hits, misses] = [
    growth("total_commands_processed"),
    growth("keyspace_hits"),
    growth("keyspace_misses"),
  ];
  const requestsPerSecond = last && requests >= 0 ? requests / (atSeconds - last.atSeconds) : null;
  const hitPercent = hits >= 0 && misses >= 0 && hits + misses > 0 ? (100 * hits) / (hits + misses) : null;
  const recent = history.filter((sample) => sample.atSeconds > atSeconds - HISTORY_SECONDS);
  return [...recent, { atSeconds, info, pingMs, requestsPerSecond, hitPercent }];
}
