import type { Feature } from "../../engine/feature.ts";
import { aggregateCommands } from "./aggregate/commands.ts";
import { adoptCommand } from "./commands/adoption.ts";
import { configCommands } from "./commands/config.ts";
import { definitionCommands } from "./commands/definitions.ts";
import { documentCommands } from "./commands/documents.ts";
import { infoCommands } from "./commands/info.ts";
import { queryCommands } from "./commands/queries.ts";
import { infoSections } from "./commands/sections.ts";
import { savedDictionaries, savedIndexes } from "./saved-states.ts";
import { searchSettings } from "./settings.ts";
import { suggestionCommands } from "./suggestions/commands.ts";
import { spellingCommands } from "./suggestions/spelling.ts";
import { Suggestions } from "./suggestions/suggestions.ts";

export const search: Feature = {
  module: { name: "search", version: 80600 },
  commands: [
    ...definitionCommands,
    adoptCommand,
    ...queryCommands,
    ...aggregateCommands,
    ...infoCommands,
    ...documentCommands,
    ...configCommands,
    ...suggestionCommands,
    ...spellingCommands,
  ],
  info: infoSections,
  types: [Suggestions],
  settings: searchSettings,
  savedStates: [savedIndexes, savedDictionaries],
};
