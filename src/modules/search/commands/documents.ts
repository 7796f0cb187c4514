// The commands of RediSearch 1, from before an index followed hashes by itself.
import type { Call } from "../../../engine/call.ts";
import { keyAt, keysFrom } from "../../../engine/key-spec.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError, wrongArity } from "../../../protocol/errors.ts";
import { Hash } from "../../../types/hash.ts";
import { type ArgumentReader, NO_ARGUMENT } from "../arguments.ts";
import { compileCondition } from "../indexing/filter.ts";
import { missingIndex, UNKNOWN_INDEX } from "../indexing/indexes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { Schema } from "../schema/schema.ts";
import { NO_DOC } from "../storage/documents.ts";
import { findLanguage } from "../text/languages.ts";
import { writeValue } from "../values.ts";
import { command, indexesOf, readerOf } from "./family.ts";

const NO_INDEX = new ReplyError("Unknown Index name");

/** By the options' names. A flag has the empty value. */
function readAddOptions(reader: ArgumentReader): Map<string, string> {
  const options = new Map<string, string>();
  while (!reader.accept("FIELDS")) {
    const { keyword } = reader;
    const word = reader.text(new ReplyError("No field list found"));
    if (/^(REPLACE|PARTIAL|NOCREATE)$/.test(keyword)) options.set(keyword, "");
    else if (!/^(PAYLOAD|LANGUAGE|IF)$/.test(keyword)) throw new ReplyError(`Unknown keyword \`${word}\` provided`);
    else
      options.set(keyword, reader.text(new ReplyError(`Parsing error for document option ${keyword}: ${NO_ARGUMENT}`)));
  }
  if (reader.remaining % 2 !== 0) throw new ReplyError("Fields must be specified in FIELD VALUE pairs");
  if (findLanguage(options.get("LANGUAGE") ?? "english") === undefined) throw new ReplyError("Unsupported language");
  return options;
}

/** The fields that hold a score, a language and a payload. An index that names none of its own takes to these. */
function metadataFields(schema: Schema, options: Map<string, string>): string[] {
  const kinds = [
    ["SCORE", "scoreField", "__score"],
    ["LANGUAGE", "languageField", "__language"],
    ["PAYLOAD", "payloadField", "__payload"],
  ] as const;
  return kinds.flatMap(([option, property, name]) => {
    const value = options.get(option);
    if (value === undefined) return [];
    schema[property] ??= name;
    return [name, value];
  });
}

function add(call: Call): void {
  const { args, db, reply } = call;
  const index = indexesOf(call).use(call, args.text(1), UNKNOWN_INDEX);
  const reader = readerOf(call, 3);
  const score = reader.number(new ReplyError("Could not parse document score"));
  if (score < 0 || score > 1) throw new ReplyError("Score must be between 0 and 1");
  const options = readAddOptions(reader);
  if (score !== 1 || options.has("PARTIAL")) options.set("SCORE", args.text(3));
  const key = args.at(2);
  const type = db.peekType(key);
  if (type !== undefined && type !== Hash) throw new ReplyError("Invalid Redis key");
  if (type === undefined && options.has("NOCREATE")) throw new ReplyError("Document does not exist");
  if (type !== undefined && !options.has("REPLACE")) throw new ReplyError("Document already exists");
  const condition = type && options.get("IF");
  const document = condition === undefined ? undefined : index.openByKey(key);
  if (condition !== undefined && !(document && compileCondition(condition, index.schema)(document)))
    return reply.status("NOADD");

  if (type !== undefined && !options.has("PARTIAL")) db.delete(key);
  const words = [...reader.rest(), ...metadataFields(index.schema, options)].map(Bytes.from);
  const hash = db.write(key, Hash);
  for (let at = 0; at < words.length; at += 2) hash.set(words[at], words[at + 1]);
  reply.ok();
}

function writeDocument({ reply }: Call, index: SearchIndex, key: Bytes): void {
  const document = index.documents.find(key) === NO_DOC ? undefined : index.openByKey(key);
  writeValue(
    reply,
    document?.loadAll(false).flatMap(([name, value]) => [name, value === "" ? null : value]) ?? null,
    false,
  );
}

const adding = (name: string) =>
  command({
    name,
    summary: "Stores a hash. HSET has taken its place.",
    complexity: "O(N) for N fields",
    arguments:
      "index key score [REPLACE [PARTIAL] [NOCREATE]] [LANGUAGE language] [PAYLOAD payload] [IF condition] FIELDS field value [field value ...]",
    arity: -4,
    flags: ["write", "denyoom"],
    keys: [keyAt(2, "RW access update")],
    event: "hset",
    run: add,
  });

const del = command({
  name: "ft.del",
  summary: "Deletes a key. DEL has taken its place.",
  complexity: "O(1)",
  arguments: "index key [DD]",
  arity: -3,
  flags: ["write"],
  keys: [keyAt(2, "RM delete")],
  run(call) {
    if (call.args.count > 4) throw wrongArity("ft.del");
    indexesOf(call).use(call, call.args.text(1), NO_INDEX);
    call.reply.flag(call.db.delete(call.args.at(2)));
  },
});

const get = command({
  name: "ft.get",
  summary: "Returns the fields of an indexed key. HGETALL has taken its place.",
  complexity: "O(N) for N fields",
  arguments: "index key",
  arity: 3,
  flags: ["readonly"],
  keys: [keyAt(2, "RO access")],
  run: (call) => writeDocument(call, indexesOf(call).query(call, call.args.text(1), NO_INDEX), call.args.at(2)),
});

const mget = command({
  name: "ft.mget",
  summary: "Returns the fields of several indexed keys. HGETALL has taken its place.",
  complexity: "O(N) for N fields",
  arguments: "index key [key ...]",
  arity: -3,
  flags: ["readonly"],
  keys: [keysFrom(2, "RO access")],
  run(call) {
    const { args, reply } = call;
    const index = indexesOf(call).query(call, args.text(1), missingIndex(args.text(1)));
    reply.array(args.count - 2);
    for (let at = 2; at < args.count; at++) writeDocument(call, index, args.at(at));
  },
});

export const documentCommands = [adding("ft.add"), adding("ft.safeadd"), del, get, mget];
