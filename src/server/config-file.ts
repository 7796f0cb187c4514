import { readFileSync } from "node:fs";
import { splitWords } from "../protocol/words.ts";
import type { Directive } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";

/** Reads a file in redis.conf's format. */
export function readConfigFile(path: string): Directive[] {
  const lines = new TextDecoder().decode(readFileSync(path)).split("\n");
  return lines.flatMap((line, index) => {
    if (line.trimStart().startsWith("#")) return [];
    const source = `${path}, line ${index + 1}`;
    const parts = splitWords(line);
    if (!parts) throw new SettingError(`${source}: unbalanced quotes`);
    const [name, ...words] = parts;
    return name === undefined ? [] : [{ name, words, source }];
  });
}
