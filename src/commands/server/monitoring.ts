import { Flag } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Feature } from "../../engine/feature.ts";
import { commandstats, latencyPercentiles, latencystats, latencyTracking } from "./command-statistics.ts";
import { LatencyMonitor, latencyCommands, latencyMonitorThreshold } from "./latency.ts";
import { Monitors, monitor } from "./monitor.ts";
import { SlowLog, slowlogCommands, slowlogLogSlowerThan, slowlogMaxLen } from "./slowlog.ts";

function followSlowCommands(engine: Engine): void {
  const { config, dispatcher } = engine;
  const setThreshold = (): void => {
    const slowlogUs = config.get(slowlogLogSlowerThan);
    const latencyUs = config.get(latencyMonitorThreshold) * 1000;
    const never = Number.POSITIVE_INFINITY;
    dispatcher.timing.setThreshold(Math.min(slowlogUs < 0 ? never : slowlogUs, latencyUs || never));
  };
  config.watch(slowlogLogSlowerThan, setThreshold);
  config.watch(latencyMonitorThreshold, setThreshold);
  dispatcher.timing.slow.add(({ call, durationUs }) => {
    engine.service(SlowLog).note(call, durationUs);
    engine.service(LatencyMonitor).note(call.command.has(Flag.fast) ? "fast-command" : "command", durationUs / 1000);
  });
}

/** What shows the commands that run, and how long they take. */
export const monitoring: Feature = {
  commands: [monitor, ...slowlogCommands, ...latencyCommands],
  settings: [slowlogLogSlowerThan, slowlogMaxLen, latencyMonitorThreshold, latencyTracking, latencyPercentiles],
  info: { commandstats, latencystats },
  describeClient: (client) => (client.engine.service(Monitors).clients.has(client) ? { flags: "O" } : undefined),
  start: followSlowCommands,
};
