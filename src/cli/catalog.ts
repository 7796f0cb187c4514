// What the server says of its own commands, from COMMAND DOCS and COMMAND.
import type { Connection } from "../client/connection.ts";
import { bytesOf, fieldsOf, itemsOf, type Reply } from "../client/reply.ts";
import { printable } from "../client/text.ts";

export interface Argument {
  name: string;
  type: string;
  token: string;
  isOptional: boolean;
  isMultiple: boolean;
  repeatsToken: boolean;
  children: Argument[];
}

export interface CommandDoc {
  /** In capitals, with a space before a subcommand. */
  name: string;
  summary: string;
  group: string;
  since: string;
  complexity: string;
  arguments: Argument[];
  /** Positions in the command; `last` is negative when keys run to the end, and `first` is 0 when none is fixed. */
  keys: { first: number; last: number; step: number };
}

export type Catalog = Map<string, CommandDoc>;

const textOf = (reply: Reply | undefined): string => printable(bytesOf(reply));
const displayName = (name: Reply | undefined): string => textOf(name).toUpperCase().replace("|", " ");

function readArgument(reply: Reply): Argument {
  const fields = fieldsOf(reply);
  const flags = itemsOf(fields.get("flags")).map(textOf);
  return {
    name: textOf(fields.get("display_text") ?? fields.get("name")),
    type: textOf(fields.get("type")),
    token: textOf(fields.get("token")),
    isOptional: flags.includes("optional"),
    isMultiple: flags.includes("multiple"),
    repeatsToken: flags.includes("multiple_token"),
    children: itemsOf(fields.get("arguments")).map(readArgument),
  };
}

function addDocs(catalog: Catalog, docs: Reply | undefined): void {
  for (const [name, doc] of fieldsOf(docs)) {
    const fields = fieldsOf(doc);
    catalog.set(displayName(name), {
      name: displayName(name),
      summary: textOf(fields.get("summary")),
      group: textOf(fields.get("group")),
      since: textOf(fields.get("since")),
      complexity: textOf(fields.get("complexity")),
      arguments: itemsOf(fields.get("arguments")).map(readArgument),
      keys: { first: 0, last: 0, step: 1 },
    });
    addDocs(catalog, fields.get("subcommands"));
  }
}

function addKeyPositions(catalog: Catalog, infos: Reply | undefined): void {
  for (const info of itemsOf(infos)) {
    const [name, , , first, last, step, , , , subcommands] = itemsOf(info);
    const doc = catalog.get(displayName(name));
    if (doc) doc.keys = { first: Number(first), last: Number(last), step: Number(step) };
    addKeyPositions(catalog, subcommands);
  }
}

/** Empty when the server will not say: before AUTH, or before Redis 7. */
export async function loadCatalog(connection: Connection): Promise<Catalog> {
  const [docs, infos] = await connection.batch([["COMMAND", "DOCS"], ["COMMAND"]]);
  const catalog: Catalog = new Map();
  addDocs(catalog, docs);
  addKeyPositions(catalog, infos);
  return catalog;
}

/** The subcommand or command that `words` start with. */
export function findCommand(catalog: Catalog, words: string[]): CommandDoc | undefined {
  return catalog.get(words.slice(0, 2).join(" ").toUpperCase()) ?? catalog.get(words[0]?.toUpperCase() ?? "");
}

export function subcommandsOf(catalog: Catalog, name: string): CommandDoc[] {
  return [...catalog.values()].filter((doc) => doc.name.startsWith(`${name} `));
}

export function flatten(args: Argument[]): Argument[] {
  return args.flatMap((argument) => [argument, ...flatten(argument.children)]);
}

export function tokensOf(args: Argument[]): string[] {
  return flatten(args).flatMap(({ token }) => (token ? [token.toUpperCase()] : []));
}

/** An argument's syntax without its token, brackets or repeats. */
export function valueSyntax({ type, name, children }: Argument): string {
  if (type === "oneof" || type === "block") return children.map(syntaxOf).join(type === "oneof" ? "|" : " ");
  return type === "pure-token" ? "" : name;
}

export function syntaxOf(argument: Argument): string {
  const value = valueSyntax(argument);
  const once = `${argument.token} ${value}`.trim();
  const all = argument.isMultiple ? `${once} [${argument.repeatsToken ? once : value} ...]` : once;
  return argument.isOptional ? `[${all}]` : all;
}
