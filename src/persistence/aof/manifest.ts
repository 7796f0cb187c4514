// The manifest names the files of the AOF, one a line, in Redis 7's format:
//
//   # rdb dump.rdb replace 93-5f0e8a21               a comment to Redis: the RDB file that this AOF is newer than
//   file appendonly.aof.2.base.rdb seq 2 type b      a snapshot
//   file appendonly.aof.1.base.rdb seq 1 type h      left over from before a rewrite
//   file appendonly.aof.4.incr.aof seq 4 type i      the writes since, in order

import { quoteWord, splitWords } from "../../protocol/words.ts";
import { DamageError } from "../../rdb/damage.ts";
import { withoutBom } from "../../settings/text.ts";

export interface AofFile {
  readonly name: string;
  readonly sequence: number;
}

export interface Manifest {
  readonly base: AofFile | undefined;
  readonly history: readonly AofFile[];
  readonly increments: readonly AofFile[];
}

/** An RDB file that a server has seen. */
export interface KnownRdb {
  /** None while there is no file, and two while one replaces the other. */
  readonly fingerprints: readonly string[];
  /** The server neither wrote nor loaded it, so a save must not overwrite it. */
  readonly isKept: boolean;
}

/** By file name. */
export type KnownRdbs = Map<string, KnownRdb>;

export const EMPTY_MANIFEST: Manifest = { base: undefined, history: [], increments: [] };

/** Those that hold the data, in order. */
export const filesOf = ({ base, increments }: Manifest): AofFile[] => (base ? [base, ...increments] : [...increments]);

export const isFileName = (name: string): boolean => !/[/\\\0]|^\.{0,2}$/.test(name);

const decodeName = (word: string): string => Buffer.from(word, "latin1").toString();
const encodeName = (name: string): string =>
  /^[\w.-]+$/.test(name) ? name : quoteWord(Buffer.from(name).toString("latin1"));

/** The characters of `text` are bytes. */
export function parseManifest(text: string): { manifest: Manifest; rdbs: KnownRdbs } {
  let base: AofFile | undefined;
  const history: AofFile[] = [];
  const increments: AofFile[] = [];
  const rdbs: KnownRdbs = new Map();
  for (const { 0: line, index } of text.matchAll(/^.+$/gm)) {
    const content = withoutBom(line).trim();
    if (content.startsWith("# rdb ")) {
      const [, , name = "", fate, ...fingerprints] = splitWords(content) ?? [];
      rdbs.set(decodeName(name), { fingerprints, isKept: fate !== "replace" });
    }
    if (content === "" || content.startsWith("#")) continue;
    const { file, type } = parseLine(content, index);
    if (type === "b") {
      if (base) throw new DamageError("a second base file", index);
      base = file;
    } else if (type === "i") {
      if (file.sequence <= (increments.at(-1)?.sequence ?? 0)) throw new DamageError("files out of order", index);
      increments.push(file);
    } else history.push(file);
  }
  if (!base && increments.length === 0) throw new DamageError("no files are listed");
  return { manifest: { base, history, increments }, rdbs };
}

function parseLine(line: string, offset: number): { file: AofFile; type: string } {
  const words = splitWords(line) ?? [];
  const field = (key: string): string =>
    words.find((_, at) => at % 2 === 1 && words[at - 1].toLowerCase() === key) ?? "";
  const name = decodeName(field("file"));
  const [sequence, type] = [field("seq"), field("type")];
  if (words.length % 2 !== 0 || !isFileName(name) || !/^[1-9]\d{0,14}$/.test(sequence) || !/^[bih]$/.test(type)) {
    throw new DamageError("a line that is not of the form 'file NAME seq NUMBER type b|i|h'", offset);
  }
  return { file: { name, sequence: Number(sequence) }, type };
}

export function formatManifest({ base, history, increments }: Manifest, rdbs: KnownRdbs = new Map()): string {
  const linesOf = (files: readonly AofFile[], type: string): string[] =>
    files.map((file) => `file ${encodeName(file.name)} seq ${file.sequence} type ${type}\n`);
  const comments = [...rdbs].map(
    ([name, { fingerprints, isKept }]) =>
      `${["# rdb", encodeName(name), isKept ? "keep" : "replace", ...fingerprints].join(" ")}\n`,
  );
  return [comments, linesOf(base ? [base] : [], "b"), linesOf(history, "h"), linesOf(increments, "i")].flat().join("");
}
