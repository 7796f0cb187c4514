import type { Feature } from "../../engine/feature.ts";
import { configCommands } from "./commands/config.ts";
import { definitionCommands } from "./commands/definitions.ts";
import { documentCommands } from "./commands/documents.ts";
import { infoCommands } from "./commands/info.ts";
import { queryCommands } from "./commands/queries.ts";
import { savedDictionaries, savedIndexes } from "./saved-states.ts";
import { searchSettings } from "./settings.ts";

export const search: Feature = {
  module: { name: "search", version: 80600 },
  commands: [...definitionCommands, ...queryCommands, ...infoCommands, ...documentCommands, ...configCommands],
  settings: searchSettings,
  savedStates: [savedIndexes, savedDictionaries],
};
