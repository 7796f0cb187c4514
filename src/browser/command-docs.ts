// What only COMMAND DOCS and HELP read. The build takes it out of the outlines of features, and puts it here.
import type { CommandTable } from "../engine/command-table.ts";

declare const DOCS_BY_COMMAND: Record<string, object | undefined>;

const docs = DOCS_BY_COMMAND;

export function completeDeclarations({ byName }: CommandTable): void {
  for (const [name, { declaration }] of byName) Object.assign(declaration, docs[name]);
}
