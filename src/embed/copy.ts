import { Libraries } from "../commands/scripting/libraries.ts";
import * as scripts from "../commands/scripting/script-cache.ts"; // on first use
import { Access } from "../engine/acl/access.ts";
import type { Engine } from "../engine/engine.ts";
import { Persistence } from "../persistence/persistence.ts";
import { copyStates } from "../persistence/rdb/copy-states.ts";
import { persistenceSettings } from "../persistence/settings.ts";

/** Gives `target`, a new engine with the same hash key, the data, scripts, users and settings that `source` has at one instant. */
export function copyEngine(source: Engine, target: Engine): Promise<void> {
  // The queue keeps snapshots out: a store that is being walked has entries of two epochs.
  return source.service(Persistence).queue.run(() =>
    source.scheduler.betweenCommands(() => {
      for (const setting of source.catalog.settings) {
        if (setting.isFixed || persistenceSettings.includes(setting)) continue;
        if (source.config.text(setting) !== target.config.text(setting))
          target.config.set(setting, source.config.get(setting));
      }
      for (const { index, store } of source.keyspace.databases) {
        if (store.size > 0) target.keyspace.databases[index].replaceStore(store.clone(target.memory)).release();
      }
      for (const install of copyStates(source)) install(target);
      target.service(Access).replaceAll(source.service(Access).all);
      target.service(Libraries).restore(source.service(Libraries).sources, "flush");
      target.service(scripts.ScriptCache).copyFrom(source.service(scripts.ScriptCache));
    }),
  );
}
