import { resolve } from "node:path";
import type { Directive } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import { bytesOfText } from "../settings/text.ts";
import { ConfigReader, wordsOfLine } from "./config-file.ts";

export const COMMAND_LINE = "the command line";

export interface CommandLine {
  readonly directives: readonly Directive[];
  /** Absolute. */
  readonly filePath: string | undefined;
}

/** One argument may hold a name and its value, as "port=7000" or "port 7000". */
function splitFlag(text: string): string[] {
  return /^([\w-]+)=(.*)$/s.exec(text)?.slice(1) ?? wordsOfLine(bytesOfText(text), COMMAND_LINE);
}

function readFlags(argv: readonly string[]): Directive[] {
  const flags: { name: string; words: string[]; source: string }[] = [];
  for (const word of argv) {
    const flag = flags.at(-1);
    // A flag's first value may itself start with "--", but a bare --save turns saving off, and --memory has none.
    const needsValue = flag?.words.length === 0 && !/^(save|memory)$/i.test(flag.name);
    if (word.startsWith("--") && !needsValue) {
      const [name = "", ...words] = splitFlag(word.slice(2));
      flags.push({ name, words, source: COMMAND_LINE });
    } else if (flag) flag.words.push(word);
    else throw new SettingError(`${COMMAND_LINE}: expected a setting such as --port, not '${word}'`);
  }
  for (const { name, words } of flags) if (name.toLowerCase() === "save" && words.length === 0) words.push("");
  return flags.map((flag) => (flag.name.toLowerCase() === "memory" ? inMemory(flag, flags) : flag));
}

/** `--memory` is short for `--dir ""`. */
function inMemory({ words, source }: Directive, flags: readonly Directive[]): Directive {
  if (words.length > 0) throw new SettingError(`${source}: --memory takes no value. For a limit, use --maxmemory`);
  const keeping = flags.find((flag) => /^(dir |appendonly yes$|save \d)/i.test(`${flag.name} ${flag.words[0]}`));
  if (keeping) throw new SettingError(`${source}: --memory keeps nothing, so it cannot go with --${keeping.name}`);
  return { name: "dir", words: [""], source };
}

/** Reads redis-server's arguments: an optional config file, `--name value ...` for any setting, and `-` for standard input. */
export function readCommandLine(argv: readonly string[]): CommandLine {
  const words = [...argv];
  const readsInput = words[0] === "-" ? words.shift() : words.at(-1) === "-" && words.pop();
  const path = words.length > 0 && !words[0].startsWith("-") ? words.shift() : undefined;
  const reader = new ConfigReader();
  if (path !== undefined) reader.addFile(path, COMMAND_LINE);
  if (readsInput) reader.addStandardInput();
  for (const flag of readFlags(words)) reader.add(flag);
  return { directives: reader.directives, filePath: path && resolve(path) };
}
