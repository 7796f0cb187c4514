import { clientType } from "../../engine/client-facts.ts";
import { Flag } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Feature } from "../../engine/feature.ts";
import type { Setting } from "../../settings/setting.ts";
import { CommandLogs, commandLogCommands, commandLogSettings, THRESHOLDS } from "./command-log.ts";
import {
  commandstats,
  latencyPercentiles,
  latencystats,
  latencyTracking,
  totalCommandUs,
} from "./command-statistics.ts";
import { LatencyMonitor, latencyCommands, latencyMonitorThreshold } from "./latency.ts";
import { Monitors, monitor } from "./monitor.ts";

function followSlowCommands(engine: Engine): void {
  const { config, dispatcher } = engine;
  const least = (setting: Setting<number>): number => (config.get(setting) < 0 ? Infinity : config.get(setting));
  const setThresholds = (): void =>
    dispatcher.timing.setThresholds({
      durationUs: Math.min(least(THRESHOLDS.slow), config.get(latencyMonitorThreshold) * 1000 || Infinity),
      requestBytes: least(THRESHOLDS["large-request"]),
      replyBytes: least(THRESHOLDS["large-reply"]),
    });
  for (const setting of [...Object.values(THRESHOLDS), latencyMonitorThreshold]) config.watch(setting, setThresholds);
  dispatcher.timing.notable.add((measurement) => {
    const { call, durationUs } = measurement;
    // The commands of an AOF ran long ago.
    if (call.client.isInternal && clientType(call.client) !== "master") return;
    engine.service(CommandLogs).note(measurement);
    engine.service(LatencyMonitor).note(call.command.has(Flag.fast) ? "fast-command" : "command", durationUs / 1000);
  });
}

/** What shows the commands that run, and how long they take. */
export const monitoring: Feature = {
  commands: [monitor, ...commandLogCommands, ...latencyCommands],
  settings: [...commandLogSettings, latencyMonitorThreshold, latencyTracking, latencyPercentiles],
  info: {
    commandstats,
    latencystats,
    stats(engine) {
      const { count, maxMs, sumMs } = engine.service(CommandLogs).slowTotals;
      return {
        eventloop_duration_cmd_sum: Math.round(totalCommandUs(engine)),
        slowlog_commands_count: count,
        slowlog_commands_time_ms_max: maxMs.toFixed(2),
        slowlog_commands_time_ms_sum: sumMs.toFixed(2),
      };
    },
  },
  describeClient: (client) => (client.engine.service(Monitors).clients.has(client) ? { flags: "O" } : undefined),
  start: followSlowCommands,
};
