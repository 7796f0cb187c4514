// The manifest names the files of the AOF, one a line, in Redis 7's format:
//
//   file appendonly.aof.2.base.rdb seq 2 type b      a snapshot
//   file appendonly.aof.4.incr.aof seq 4 type i      the writes since, in order
//   file appendonly.aof.1.base.rdb seq 1 type h      left over from before a rewrite

import { quoteWord, splitWords } from "../../protocol/words.ts";
import { DamageError } from "../../rdb/damage.ts";
import { withoutBom } from "../../settings/text.ts";

export interface AofFile {
  readonly name: string;
  readonly sequence: number;
}

export interface Manifest {
  readonly base: AofFile | undefined;
  readonly increments: readonly AofFile[];
}

export const EMPTY_MANIFEST: Manifest = { base: undefined, increments: [] };

export const filesOf = ({ base, increments }: Manifest): AofFile[] => (base ? [base, ...increments] : [...increments]);

export const isFileName = (name: string): boolean => !/[/\\\0]|^\.{0,2}$/.test(name);

/** The characters of `text` are bytes. */
export function parseManifest(text: string): Manifest {
  let base: AofFile | undefined;
  const increments: AofFile[] = [];
  for (const { 0: line, index } of text.matchAll(/^.+$/gm)) {
    const content = withoutBom(line).trim();
    if (content === "" || content.startsWith("#")) continue;
    const { file, type } = parseLine(content, index);
    if (type === "b") {
      if (base) throw new DamageError("a second base file", index);
      base = file;
    } else if (type === "i") {
      if (file.sequence <= (increments.at(-1)?.sequence ?? 0)) throw new DamageError("files out of order", index);
      increments.push(file);
    }
  }
  if (!base && increments.length === 0) throw new DamageError("no files are listed");
  return { base, increments };
}

function parseLine(line: string, offset: number): { file: AofFile; type: string } {
  const words = splitWords(line) ?? [];
  const field = (key: string): string =>
    words.find((_, at) => at % 2 === 1 && words[at - 1].toLowerCase() === key) ?? "";
  const name = Buffer.from(field("file"), "latin1").toString();
  const [sequence, type] = [field("seq"), field("type")];
  if (words.length % 2 !== 0 || !isFileName(name) || !/^[1-9]\d{0,14}$/.test(sequence) || !/^[bih]$/.test(type)) {
    throw new DamageError("a line that is not of the form 'file NAME seq NUMBER type b|i|h'", offset);
  }
  return { file: { name, sequence: Number(sequence) }, type };
}

export function formatManifest(manifest: Manifest): string {
  const lineOf = (file: AofFile): string => {
    const name = /^[\w.-]+$/.test(file.name) ? file.name : quoteWord(Buffer.from(file.name).toString("latin1"));
    return `file ${name} seq ${file.sequence} type ${file === manifest.base ? "b" : "i"}\n`;
  };
  return filesOf(manifest).map(lineOf).join("");
}
