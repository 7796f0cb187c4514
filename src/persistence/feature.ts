import type { Feature } from "../engine/feature.ts";
import { Backup } from "./backup.ts";
import { backupCommands } from "./commands/backup.ts";
import { dumpCommands } from "./commands/dump.ts";
import { functionCommands } from "./commands/functions.ts";
import { debugCommands, savingCommands } from "./commands/saving.ts";
import { optionsBySignal, shutdownCommand } from "./commands/shutdown.ts";
import { Persistence } from "./persistence.ts";
import { restateKeys } from "./restate.ts";
import { persistenceSettings } from "./settings.ts";

export const persistence: Feature = {
  commands: [...savingCommands, ...backupCommands, ...dumpCommands, ...functionCommands, shutdownCommand],
  debugCommands,
  settings: [...persistenceSettings, ...Object.values(optionsBySignal)],
  info: {
    memory: (engine) => ({ mem_aof_buffer: engine.service(Persistence).aof.unwrittenBytes }),
    persistence: (engine) => ({
      ...engine.service(Persistence).info(),
      backup_in_progress: Number(engine.service(Backup).isInProgress),
    }),
  },
  start(engine) {
    engine.service(Persistence);
    engine.hooks.writeBrokeOff.add(restateKeys);
  },
  open: (engine) => engine.service(Persistence).open(),
  async close(engine) {
    await engine.service(Backup).close();
    await engine.service(Persistence).close();
  },
};
