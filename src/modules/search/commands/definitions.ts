import type { Call } from "../../../engine/call.ts";
import type { Command } from "../../../engine/command.ts";
import { ReplyError, wrongArity } from "../../../protocol/errors.ts";
import { checkAccess } from "../indexing/indexes.ts";
import { parseFields, parseSchema } from "../schema/parse.ts";
import { lowerCase } from "../text/letters.ts";
import { writeValue } from "../values.ts";
import { command, type Declaration, definingCommand, indexesOf, noteChange, readerOf } from "./family.ts";

const MAX_INDEXES = 200_000;
const MAX_SYNONYMS = 1_000_000;
const MAX_GROUPS_OF_A_WORD = 4096;
/** Redis 8 words this otherwise, but redis-om knows only the older text. */
const NO_INDEX_TO_DROP = new ReplyError("Unknown Index name");

/** A command, and its form for replicas, which succeeds without doing anything where `isDone` says that all is as wanted. */
function withLenientForm(declaration: Declaration, name: string, isDone: (call: Call) => boolean): Command[] {
  const run = (call: Call) => (isDone(call) ? call.reply.ok() : declaration.run(call));
  const summary = `As ${declaration.name.toUpperCase()}, but no error if there is nothing to do.`;
  return [...definingCommand(declaration), ...definingCommand({ ...declaration, name, summary, run })];
}

const isMissing = (call: Call): boolean => indexesOf(call).find(call.args.text(1)) === undefined;

const create = withLenientForm(
  {
    name: "ft.create",
    summary: "Makes an index over hashes or JSON documents.",
    complexity: "O(N) for N keys, in the background",
    arguments:
      "index [ON HASH | JSON] [PREFIX count prefix [prefix ...]] [FILTER expression] [option ...] SCHEMA field [AS name] type [option ...] [field ...]",
    arity: -5,
    flags: ["write", "denyoom"],
    run(call) {
      const indexes = indexesOf(call);
      const name = call.args.text(1);
      if (call.db.index !== 0) throw new ReplyError("Cannot create index on db != 0");
      if (indexes.byName.has(name)) throw new ReplyError("Index already exists");
      if (indexes.byName.size >= MAX_INDEXES)
        throw new ReplyError(`Maximum number of indexes (${MAX_INDEXES}) reached`);
      const schema = parseSchema(name, readerOf(call, 2));
      // The keys of a temporary index go with it.
      if (schema.idleMs !== undefined) checkAccess(call, schema, "delete");
      indexes.add(schema, !schema.skipsInitialScan);
      noteChange(call, "_FT._CREATEIFNX");
      call.reply.ok();
    },
  },
  "ft._createifnx",
  (call) => indexesOf(call).byName.has(call.args.text(1)),
);

const alter = withLenientForm(
  {
    name: "ft.alter",
    summary: "Adds fields to an index.",
    complexity: "O(N) for N keys, in the background",
    arguments: "index [SKIPINITIALSCAN] SCHEMA ADD field [AS name] type [option ...] [field ...]",
    arity: -5,
    flags: ["write", "denyoom"],
    run(call) {
      const indexes = indexesOf(call);
      const index = indexes.use(call, call.args.text(1));
      const reader = readerOf(call, 2);
      const scans = !reader.accept("SKIPINITIALSCAN");
      if (!reader.accept("SCHEMA")) throw new ReplyError("ALTER must be followed by SCHEMA");
      if (!reader.accept("ADD")) throw new ReplyError("Unknown action passed to ALTER SCHEMA");
      if (reader.isDone) throw new ReplyError("No fields provided");
      for (const field of parseFields(index.schema, reader, false)) index.schema.addField(field);
      index.followSchema();
      if (scans) indexes.scan(index);
      noteChange(call, "_FT._ALTERIFNX");
      call.reply.ok();
    },
  },
  "ft._alterifnx",
  (call) => {
    const [path, as, name] = call.args.texts(call.args.is(2, "skipinitialscan") ? 5 : 4);
    return (
      indexesOf(call)
        .find(call.args.text(1))
        ?.schema.field(as?.toUpperCase() === "AS" ? name : path) !== undefined
    );
  },
);

/** `option` turns round whether the keys are deleted. */
function dropping(name: string, summary: string, option: string, deletesKeys: boolean): Declaration {
  return {
    name,
    summary,
    complexity: "O(1), or O(N) to delete N keys",
    arguments: `index [${option.toUpperCase()}]`,
    arity: -2,
    flags: ["write"],
    categories: ["dangerous"],
    run(call) {
      const { args } = call;
      if (args.count > 3) throw wrongArity(call.command.name);
      const index = indexesOf(call).use(call, args.text(1), NO_INDEX_TO_DROP);
      const isForced = args.is(2, "_forcekeepdocs");
      if (args.count === 3 && !isForced && !args.is(2, option)) throw new ReplyError("Unknown argument");
      const deletes = !isForced && (deletesKeys !== (args.count === 3) || index.schema.idleMs !== undefined);
      if (deletes) checkAccess(call, index.schema, "delete");
      call.hasPropagated = true;
      indexesOf(call).drop(index, deletes);
      call.reply.ok();
    },
  };
}

const drops = [
  ...withLenientForm(
    dropping("ft.dropindex", "Deletes an index, and with DD its keys.", "dd", false),
    "ft._dropindexifx",
    isMissing,
  ),
  ...withLenientForm(dropping("ft.drop", "Deletes an index and its keys.", "keepdocs", true), "ft._dropifx", isMissing),
];

function removeAlias(call: Call, alias: string): void {
  const indexes = indexesOf(call);
  if (!indexes.aliases.has(alias)) return;
  indexes.use(call, alias).schema.aliases.delete(alias);
  indexes.aliases.delete(alias);
}

function aliasing(name: string, summary: string, replaces: boolean, propagatedName: string): Declaration {
  return {
    name,
    summary,
    complexity: "O(1)",
    arguments: "alias index",
    arity: 3,
    flags: ["write", "denyoom"],
    run(call) {
      const indexes = indexesOf(call);
      const [alias, target] = call.args.texts(1);
      if (!indexes.byName.has(target)) throw new ReplyError("Unknown index name (or name is an alias itself)");
      const { schema } = indexes.use(call, target);
      if (indexes.byName.has(alias)) throw new ReplyError("Alias conflicts with an existing index name");
      if (!replaces && indexes.aliases.has(alias)) throw new ReplyError("Alias already exists");
      removeAlias(call, alias);
      schema.aliases.add(alias);
      indexes.aliases.set(alias, target);
      noteChange(call, propagatedName);
      call.reply.ok();
    },
  };
}

const aliases = [
  ...withLenientForm(
    aliasing("ft.aliasadd", "Gives an index another name.", false, "_FT._ALIASADDIFNX"),
    "ft._aliasaddifnx",
    (call) => indexesOf(call).aliases.get(call.args.text(1)) === call.args.text(2),
  ),
  ...definingCommand(aliasing("ft.aliasupdate", "Points an alias at an index.", true, "_FT.ALIASUPDATE")),
  ...withLenientForm(
    {
      name: "ft.aliasdel",
      summary: "Deletes an alias.",
      complexity: "O(1)",
      arguments: "alias",
      arity: 2,
      flags: ["write"],
      run(call) {
        const alias = call.args.text(1);
        if (isMissing(call)) throw new ReplyError("Alias does not exist");
        if (!indexesOf(call).aliases.has(alias)) throw new ReplyError("Alias does not belong to provided spec");
        removeAlias(call, alias);
        noteChange(call, "_FT._ALIASDELIFX");
        call.reply.ok();
      },
    },
    "ft._aliasdelifx",
    isMissing,
  ),
  command({
    name: "ft.aliaslist",
    summary: "Lists the aliases of an index.",
    since: "8.10.0",
    complexity: "O(N) for N aliases",
    arguments: "index",
    arity: 2,
    flags: ["readonly"],
    run(call) {
      const indexes = indexesOf(call);
      const name = call.args.text(1);
      if (!indexes.byName.has(name)) throw new ReplyError(`SEARCH_INDEX_NOT_FOUND Index not found: ${name}`);
      call.reply.value(indexes.use(call, name).schema.aliases);
    },
  }),
];

const synonyms = [
  ...definingCommand({
    name: "ft.synupdate",
    summary: "Adds words to a group of synonyms.",
    complexity: "O(N) for N keys, in the background",
    arguments: "index group [SKIPINITIALSCAN] word [word ...]",
    arity: -4,
    flags: ["write", "denyoom"],
    run(call) {
      const index = indexesOf(call).use(call, call.args.text(1));
      const { synonyms: groupsByWord } = index.schema;
      const group = call.args.text(2);
      const reader = readerOf(call, 3);
      const scans = !reader.accept("SKIPINITIALSCAN");
      const words = [...new Set(reader.rest().map(lowerCase))].filter(
        (word) => !groupsByWord.get(word)?.includes(group),
      );
      const newCount = words.filter((word) => !groupsByWord.has(word)).length;
      if (groupsByWord.size + newCount > MAX_SYNONYMS) throw new ReplyError("Maximum synonym terms limit reached");
      if (words.some((word) => groupsByWord.get(word)?.length === MAX_GROUPS_OF_A_WORD)) {
        throw new ReplyError("Maximum group IDs per term limit reached");
      }
      for (const word of words) groupsByWord.set(word, [...(groupsByWord.get(word) ?? []), group]);
      index.followSchema();
      if (scans) indexesOf(call).scan(index);
      noteChange(call, "_FT.SYNUPDATE");
      call.reply.ok();
    },
  }),
  command({
    name: "ft.syndump",
    summary: "Lists the words that have synonyms, each with its groups.",
    complexity: "O(N) for N words",
    arguments: "index",
    arity: 2,
    flags: ["readonly"],
    run(call) {
      const name = call.args.text(1);
      const { schema } = indexesOf(call).use(call, name);
      writeValue(call.reply, schema.synonyms, false);
    },
  }),
  command({
    name: "ft.synadd",
    summary: "Fails. FT.SYNUPDATE has taken its place.",
    complexity: "O(1)",
    arity: -1,
    flags: ["write", "denyoom"],
    run() {
      throw new ReplyError("No longer supported, use FT.SYNUPDATE");
    },
  }),
];

export const definitionCommands = [...create, ...alter, ...drops, ...aliases, ...synonyms];
