import type { Feature } from "../engine/feature.ts";
import { debugCommands } from "./commands/debug.ts";
import { dumpCommands } from "./commands/dump.ts";
import { functionCommands } from "./commands/functions.ts";
import { savingCommands } from "./commands/saving.ts";
import { shutdownCommand } from "./commands/shutdown.ts";
import { Persistence } from "./persistence.ts";
import { persistenceSettings } from "./settings.ts";
import { optionsBySignal } from "./shutdown-options.ts";

export const persistence: Feature = {
  commands: [...savingCommands, ...dumpCommands, ...functionCommands, shutdownCommand],
  debugCommands,
  settings: [...persistenceSettings, ...Object.values(optionsBySignal)],
  info: {
    persistence: (engine) => engine.service(Persistence).info(),
  },
  start: (engine) => void engine.service(Persistence),
  open: (engine) => engine.service(Persistence).open(),
  close: (engine) => engine.service(Persistence).close(),
};
