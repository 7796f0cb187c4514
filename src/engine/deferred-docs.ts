import type { CommandDocs } from "./command.ts";

/** What only COMMAND DOCS and HELP read. The build takes it out of the outlines of features, and puts it here. */
export const docsByCommand: Record<string, CommandDocs | undefined> = {};
