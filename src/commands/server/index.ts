import type { Feature } from "../../engine/feature.ts";
import { inertSettings, limitedSettings } from "../../settings/inert.ts";
import * as about from "./about.ts";
import * as command from "./command.ts";
import * as config from "./config.ts";
import { debug, debugCommands } from "./debug.ts";
import { info } from "./info.ts";
import * as memory from "./memory.ts";
import { Meters } from "./meters.ts";
import * as object from "./object.ts";
import { enableDebugCommand, enableProtectedConfigs } from "./protection.ts";
import { sections } from "./sections.ts";
import { time } from "./time.ts";

export const administration: Feature = {
  commands: [info, time, debug, ...[about, command, config, memory, object].flatMap((file) => Object.values(file))],
  debugCommands,
  settings: [enableDebugCommand, enableProtectedConfigs, ...limitedSettings, ...inertSettings],
  info: sections,
  start(engine) {
    engine.service(Meters);
  },
};
