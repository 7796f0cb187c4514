import type { Directive } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import { readConfigFile } from "./config-file.ts";

/** Reads redis-server's arguments: an optional config file, then `--name value ...` for any setting. */
export function readCommandLine(argv: readonly string[]): Directive[] {
  const hasFile = argv.length > 0 && !argv[0].startsWith("--");
  const flags: { name: string; words: string[]; source: string }[] = [];
  for (const word of argv.slice(hasFile ? 1 : 0)) {
    const flag = flags.at(-1);
    if (word.startsWith("--")) flags.push({ name: word.slice(2), words: [], source: "the command line" });
    else if (flag) flag.words.push(word);
    else throw new SettingError(`the command line: expected a setting such as --port, not '${word}'`);
  }
  return [...(hasFile ? readConfigFile(argv[0]) : []), ...flags];
}
