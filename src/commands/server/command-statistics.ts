import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import type { Histogram } from "../../engine/histogram.ts";
import { type Kind, SettingError, wordList, yesNo } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { CommandLogs } from "./command-log.ts";

export const latencyTracking = setting({
  name: "latency-tracking",
  summary: "Reports the distribution of commands' durations, in INFO latencystats and LATENCY HISTOGRAM.",
  kind: yesNo,
  default: "yes",
});

const percentages: Kind<number[]> = {
  parse: (text) =>
    wordList.parse(text).map((word) => {
      const percent = Number(word);
      if (Number.isNaN(percent)) throw new SettingError("Invalid latency-tracking-info-percentiles parameters");
      if (percent >= 0 && percent <= 100) return percent;
      throw new SettingError("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }),
  format: (percents) => percents.join(" "),
  takesWords: true,
};

export const latencyPercentiles = setting({
  name: "latency-tracking-info-percentiles",
  summary: "The percentiles of INFO latencystats.",
  kind: percentages,
  default: "50 99 99.9",
});

/** The commands whose distributions are reported. */
export function timedCommands(engine: Engine): { name: string; calls: number; durations: Histogram }[] {
  if (!engine.config.get(latencyTracking)) return [];
  return [...engine.commands.byName.values()].flatMap(({ name, id }) => {
    const durations = engine.dispatcher.timing.histograms[id];
    return durations ? { name, calls: engine.statistics.calls[id], durations } : [];
  });
}

export function commandstats(engine: Engine): InfoFields {
  const { commands, statistics, dispatcher } = engine;
  const fields: InfoFields = {};
  for (const { name, id } of commands.byName.values()) {
    const [calls, rejected, failed] = [statistics.calls[id], statistics.rejectedCalls[id], statistics.failedCalls[id]];
    if (calls + rejected + failed === 0) continue;
    const meanUs = dispatcher.timing.histograms[id]?.meanUs ?? 0;
    const times = `usec=${Math.round(meanUs * calls)},usec_per_call=${meanUs.toFixed(2)}`;
    fields[`cmdstat_${name}`] = `calls=${calls},${times},rejected_calls=${rejected},failed_calls=${failed}`;
    const slow = engine.service(CommandLogs).slowTotalsByName.get(name);
    if (!slow) continue;
    fields[`cmdstat_${name}`] +=
      `,slowlog_count=${slow.count},slowlog_time_ms_sum=${slow.sumMs.toFixed(2)},slowlog_time_ms_max=${slow.maxMs.toFixed(2)}`;
  }
  return fields;
}

export function latencystats(engine: Engine): InfoFields {
  const percents = engine.config.get(latencyPercentiles);
  const fields: InfoFields = {};
  for (const { name, durations } of percents.length > 0 ? timedCommands(engine) : []) {
    const values = percents.map((percent) => `p${percent}=${durations.percentileUs(percent).toFixed(3)}`);
    fields[`latency_percentiles_usec_${name}`] = values.join(",");
  }
  return fields;
}

export function totalCommandUs({ statistics, dispatcher }: Engine): number {
  return dispatcher.timing.histograms.reduce((sum, each, id) => sum + (each?.meanUs ?? 0) * statistics.calls[id], 0);
}
