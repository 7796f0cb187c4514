// Hints, completion and help at the prompt.
import type { Paint } from "../client/format.ts";
import { asWord, type Bytes, toBytes, toText } from "../client/text.ts";
import { readWords } from "../protocol/words.ts";
import {
  type Catalog,
  type CommandDoc,
  findCommand,
  flatten,
  subcommandsOf,
  syntaxOf,
  tokensOf,
  valueSyntax,
} from "./catalog.ts";

export interface Completion {
  /** The line up to the word being completed. */
  head: string;
  choices: string[];
  /** False when there may be more choices than were found. */
  isExhaustive: boolean;
}

export type KeyFinder = (prefix: Bytes) => Promise<{ keys: Bytes[]; isExhaustive: boolean }>;

const PROMPT_COMMANDS = ["HELP", "CLEAR", "EXIT"];

const argumentsTyped = (doc: CommandDoc, words: string[]): string[] => words.slice(doc.name.split(" ").length);

/** The arguments that may still follow the line. */
export function hintFor(catalog: Catalog, line: string): string {
  const words = readWords(line);
  const texts = words.map((word) => word.bytes);
  const doc = findCommand(catalog, texts);
  if (!doc || words.some((word) => !word.wellFormed)) return "";
  const typed = argumentsTyped(doc, texts).map((word) => word.toUpperCase());
  const remaining = [...doc.arguments];
  while (typed.length > 0 && remaining[0]) {
    const { isOptional, isMultiple, token, children } = remaining[0];
    if (isOptional || isMultiple || token || children.length > 0) break;
    remaining.shift();
    typed.shift();
  }
  const awaited = flatten(remaining).find(({ token }) => token && token.toUpperCase() === typed.at(-1));
  const unused = remaining.filter(
    (each) => each.isMultiple || !tokensOf([each]).some((token) => typed.includes(token)),
  );
  const hint = [awaited ? valueSyntax(awaited) : "", ...unused.map(syntaxOf)].join(" ").trim();
  return hint === "" || line.endsWith(" ") ? hint : ` ${hint}`;
}

function takesKeyAt({ keys: { first, last, step }, arguments: args }: CommandDoc, position: number): boolean {
  if (first === 0) return flatten(args).some(({ type }) => type === "key");
  return position >= first && (last < 0 || position <= last) && (position - first) % step === 0;
}

function keywordsAfter(catalog: Catalog, words: string[]): string[] {
  if (words.length === 0) return [...PROMPT_COMMANDS, ...[...catalog.keys()].filter((name) => !name.includes(" "))];
  if (words[0]?.toUpperCase() === "HELP") return words.length > 2 ? [] : keywordsAfter(catalog, words.slice(1));
  const doc = findCommand(catalog, words);
  if (!doc) return [];
  const subcommands = words.length === 1 ? subcommandsOf(catalog, doc.name) : [];
  const isKeyOnly = doc.keys.first === words.length;
  return [
    ...subcommands.map(({ name }) => name.slice(doc.name.length + 1)),
    ...(isKeyOnly ? [] : tokensOf(doc.arguments)),
  ];
}

export async function complete(catalog: Catalog, line: string, findKeys: KeyFinder): Promise<Completion> {
  const bytes = toBytes(line);
  const words = readWords(bytes);
  const partial = words.at(-1)?.end === bytes.length ? words.pop() : undefined;
  const prefix = partial?.bytes ?? "";
  const before = words.map((word) => word.bytes);
  const isLowerCase = /[a-z]/.test(prefix || (before[0] ?? ""));
  const keywords = keywordsAfter(catalog, before)
    .filter((keyword) => keyword.startsWith(prefix.toUpperCase()))
    .map((keyword) => (isLowerCase ? keyword.toLowerCase() : keyword));
  const doc = findCommand(catalog, before);
  const found = doc && takesKeyAt(doc, before.length) ? await findKeys(prefix) : { keys: [], isExhaustive: true };
  return {
    head: toText(bytes.slice(0, partial?.start)),
    choices: [...new Set([...keywords, ...found.keys.map(asWord)])].sort(),
    isExhaustive: found.isExhaustive,
  };
}

function overview(catalog: Catalog): string {
  const groups = [...new Set([...catalog.values()].map(({ group }) => `@${group}`))].sort();
  return `help COMMAND   what a command does and takes, such as "help set"
help @GROUP    the commands of a group
Tab            complete a command, option or key
Up, Ctrl-R     go back through history, or search it
Ctrl-C         clear the line, or stop a subscription or a blocked command
clear, exit    clear the screen, or leave (also Ctrl-D)

Groups: ${groups.join(" ")}`;
}

export function helpFor(catalog: Catalog, topic: string[], paint: Paint): string {
  const [first] = topic;
  if (first === undefined) return overview(catalog);
  if (catalog.size === 0)
    return "The server has not described its commands. It may need AUTH, or be older than Redis 7.";
  const usage = (doc: CommandDoc): string =>
    `${[paint("bold", doc.name), ...doc.arguments.map(syntaxOf)].join(" ")}\n  ${doc.summary}`;
  const list = (docs: CommandDoc[]): string[] => docs.sort((a, b) => a.name.localeCompare(b.name)).map(usage);
  const doc = findCommand(catalog, topic);
  if (!doc) {
    const members = [...catalog.values()].filter(({ group }) => `@${group}` === first.toLowerCase());
    return list(members).join("\n") || `There is no command or group ${asWord(first)}. Type "help" for the groups.`;
  }
  const facts = [
    `Group: @${doc.group}`,
    doc.since && `Since: ${doc.since}`,
    doc.complexity && `Time: ${doc.complexity}`,
  ];
  const lines = facts.filter(Boolean).map((fact) => paint("gray", `  ${fact}`));
  return [usage(doc), ...lines, ...list(subcommandsOf(catalog, doc.name))].join("\n");
}
