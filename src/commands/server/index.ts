import type { Feature } from "../../engine/feature.ts";
import { localeCollate } from "../../settings/collation.ts";
import { inertSettings, limitedSettings } from "../../settings/inert.ts";
import * as about from "./about.ts";
import * as command from "./command.ts";
import * as config from "./config.ts";
import { debug, debugCommands } from "./debug.ts";
import { info } from "./info.ts";
import * as memory from "./memory.ts";
import { Meters } from "./meters.ts";
import { loadModule, moduleCommands } from "./modules.ts";
import * as object from "./object.ts";
import { enableDebugCommand, enableModuleCommand, enableProtectedConfigs } from "./protection.ts";
import { availabilityZone, sections } from "./sections.ts";

export const administration: Feature = {
  commands: [
    info,
    debug,
    ...[about, command, config, memory, object].flatMap((file) => Object.values(file)),
    ...moduleCommands,
  ],
  debugCommands,
  settings: [
    enableDebugCommand,
    enableProtectedConfigs,
    enableModuleCommand,
    loadModule,
    availabilityZone,
    localeCollate,
    ...limitedSettings,
    ...inertSettings,
  ],
  info: sections,
  start(engine) {
    engine.service(Meters);
    for (const setting of inertSettings) {
      if (!setting.warning || engine.config.text(setting) === setting.default) continue;
      engine.host.log("warning", `'${setting.name}' has no effect: ${setting.warning}`);
    }
  },
};
