import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Bytes } from "../memory/bytes.ts";
import { splitWords } from "../protocol/words.ts";
import type { Directive } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import { splitLines, textOfBytes, withoutBom } from "../settings/text.ts";
import { matchesGlob } from "../structures/glob.ts";

const STANDARD_INPUT = 0;

/** The words of a line whose characters are bytes. A comment has none. */
export function wordsOfLine(line: string, source: string): string[] {
  if (line.includes("\0")) throw new SettingError(`${source}: this is not UTF-8 text. Save the file as UTF-8`);
  const content = withoutBom(line);
  const words = /^\s*#/.test(content) ? [] : splitWords(content);
  if (!words) throw new SettingError(`${source}: unbalanced quotes`);
  return words.map(textOfBytes);
}

/** The paths that match, in order. One without wildcards is given whether it exists or not. */
function expandGlob(pattern: string): string[] {
  if (!/[*?[]/.test(pattern) || existsSync(pattern)) return [pattern];
  const wanted = basename(pattern);
  const matches = (name: string): boolean =>
    name.startsWith(".") === wanted.startsWith(".") &&
    matchesGlob(Bytes.from(Buffer.from(wanted)), Bytes.from(Buffer.from(name)));
  return expandGlob(dirname(pattern))
    .filter((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((folder) =>
      readdirSync(folder)
        .filter(matches)
        .sort()
        .map((name) => join(folder, name)),
    );
}

/** Gathers the directives of files in redis.conf's format, following `include`. */
export class ConfigReader {
  readonly directives: Directive[] = [];
  /** Redis enters `dir` as it reads that line, so a later relative `include` starts there. */
  private folder = process.cwd();
  private readonly openPaths = new Set<string>();

  add(directive: Directive): void {
    const { name, words, source } = directive;
    if (name.toLowerCase() === "dir" && words.length === 1) this.folder = resolve(words[0]);
    if (name.toLowerCase() !== "include") this.directives.push(directive);
    else if (words.length !== 1) throw new SettingError(`${source}: 'include': wrong number of arguments`);
    else for (const path of expandGlob(resolve(this.folder, words[0]))) this.addFile(path, source);
  }

  /** `source` is where the file was named. */
  addFile(path: string, source: string): void {
    let contents: string;
    try {
      contents = readFileSync(path, "latin1");
    } catch (error) {
      throw new SettingError(`${source}: cannot read '${path}': ${(error as Error).message.split(",")[0]}`);
    }
    // A pipe has no real path.
    const realPath = statSync(path).isFile() ? realpathSync(path) : path;
    if (this.openPaths.has(realPath)) throw new SettingError(`${source}: '${path}' includes itself`);
    this.openPaths.add(realPath);
    this.addText(contents, path);
    this.openPaths.delete(realPath);
  }

  addStandardInput(): void {
    this.addText(readFileSync(STANDARD_INPUT, "latin1"), "standard input");
  }

  /** The characters of `contents` are bytes. */
  addText(contents: string, origin: string): void {
    splitLines(contents).forEach((line, index) => {
      const source = `${origin}, line ${index + 1}`;
      const [name, ...words] = wordsOfLine(line, source);
      if (name !== undefined) this.add({ name, words, source });
    });
  }
}
