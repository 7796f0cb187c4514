// Writes the names of the commands and settings as types, so that a misspelt one does not compile.
import { writeFileSync } from "node:fs";

const quote = JSON.stringify;

export function writeNames({ commands, settings }) {
  const fields = settings.flatMap(({ name, aliases = [], summary }) =>
    [name, ...aliases].map(
      (each) => `  /** ${summary.replaceAll("*/", "* /")} */\n  readonly ${quote(each)}?: string | number;`,
    ),
  );
  const lines = [
    "// Written by scripts/build-names.js from the declarations.",
    '/** In lower case.\n * @example\n * const name: CommandName = "get";\n */',
    `export type CommandName = ${commands.commands.map(({ name }) => quote(name)).join(" | ")};`,
    `interface DeclaredSettings {\n${fields.join("\n")}\n}`,
    '/** Settings under their redis.conf names.\n * @example\n * const config: Settings = { maxmemory: "100mb" };\n */',
    "export type Settings = DeclaredSettings & { readonly [Name in Uppercase<keyof DeclaredSettings>]?: string | number };",
  ];
  writeFileSync("src/embed/declared.ts", `${lines.join("\n")}\n`);
}
