// The definition of an index in a dump, as Redis 8 writes it. Most strings end with a NUL.
import { ReplyError } from "../../../protocol/errors.ts";
import { DamageError } from "../../../rdb/damage.ts";
import type { ModuleInput, ModuleOutput, Reading } from "../../../rdb/module-format.ts";
import { parseExpression } from "../aggregate/expressions/parser.ts";
import { FIELD_TYPES } from "../fields/types.ts";
import { DEFAULT_STOP_WORDS, LANGUAGES } from "../text/languages.ts";
import { Field } from "./field.ts";
import { MAX_FIELDS, MAX_TEXT_FIELDS } from "./parse.ts";
import { Schema } from "./schema.ts";

/** That of Redis 8.2. Later ones read it, and add nothing for an index in memory. */
export const SCHEMA_VERSION = 25;
const OLDEST_VERSION = 17;
const NEWEST_VERSION = 27;
const PATHS_SINCE_VERSION = 18;
const INDEX_ALL_SINCE_VERSION = 24;

const SCHEMA_FLAGS = {
  hasPositions: 0x01,
  hasFieldNumbers: 0x02,
  hasFrequencies: 0x10,
  allowsHighlights: 0x40,
  isWide: 0x80,
  skipsInitialScan: 0x1000,
} as const;
const HAS_STOP_WORDS = 0x08;
const HAS_SYNONYMS = 0x100;
const IS_TEMPORARY = 0x200;

/** Flags of a schema that say what its fields have. */
const SUMMARY_FLAGS: [number, (field: Field) => boolean][] = [
  [0x400, (field) => field.isPhonetic],
  [0x4000, (field) => field.name !== field.path],
  [0x8000, (field) => field.type.name === "VECTOR"],
  [0x10000, (field) => field.type.name === "TEXT" && field.hasSuffixTrie],
  [0x20000, (field) => field.hasUndefinedOrder],
  [0x40000, (field) => field.type.name === "GEOSHAPE"],
  [0x80000, (field) => (field.type.name === "TEXT" || field.type.name === "TAG") && !field.indexesEmpty],
];

const FIELD_FLAGS = {
  isSortable: 0x01,
  isStemmed: 0x02,
  isIndexed: 0x04,
  isPhonetic: 0x08,
  isUnnormalized: 0x20,
  hasSuffixTrie: 0x40,
  hasUndefinedOrder: 0x80,
  indexesEmpty: 0x100,
  indexesMissing: 0x200,
} as const;
/** A dump has NOSTEM and NOINDEX. */
const NEGATED_FIELD_FLAGS = FIELD_FLAGS.isStemmed | FIELD_FLAGS.isIndexed;
const MINUS_ONE = 2n ** 64n - 1n;

const OPTIONAL_TEXTS = ["filter", "languageField", "scoreField", "payloadField"] as const;

function packFlags<Name extends string>(bits: Record<Name, number>, source: Record<NoInfer<Name>, boolean>): number {
  return (Object.keys(bits) as Name[]).reduce((flags, name) => flags | (source[name] ? bits[name] : 0), 0);
}

function unpackFlags(bits: Record<string, number>, flags: number): Record<string, boolean> {
  return Object.fromEntries(Object.entries(bits).map(([name, bit]) => [name, (flags & bit) !== 0]));
}

export function saveName(output: ModuleOutput, name: string): ModuleOutput {
  return output.text(`${name}\0`);
}

export function* loadName(input: ModuleInput): Reading<string> {
  return (yield* input.text()).replace(/\0$/, "");
}

function saveNames(output: ModuleOutput, names: readonly string[]): void {
  output.integer(names.length);
  for (const name of names) saveName(output, name);
}

export function* loadList<Item>(input: ModuleInput, loadItem: (input: ModuleInput) => Reading<Item>): Reading<Item[]> {
  const items: Item[] = [];
  for (let count = yield* input.unsigned(); count > 0; count--) items.push(yield* loadItem(input));
  return items;
}

function saveOptional(output: ModuleOutput, name: string | undefined): void {
  saveNames(output, name === undefined ? [] : [name]);
}

export function saveSchema(output: ModuleOutput, schema: Schema): void {
  const { fields, stopWords, synonyms, idleMs } = schema;
  const flags =
    packFlags(SCHEMA_FLAGS, schema) |
    SUMMARY_FLAGS.reduce((bits, [bit, applies]) => bits | (fields.some(applies) ? bit : 0), 0) |
    (stopWords === DEFAULT_STOP_WORDS ? 0 : HAS_STOP_WORDS) |
    (synonyms.size === 0 ? 0 : HAS_SYNONYMS) |
    (idleMs === undefined ? 0 : IS_TEMPORARY);
  saveName(output, schema.name).integer(flags).integer(fields.length);
  let sortableCount = 0;
  for (const field of fields) {
    saveOptional(saveName(output, field.name), field.path === field.name ? undefined : field.path);
    output.integer(field.type.code).integer(packFlags(FIELD_FLAGS, field) ^ NEGATED_FIELD_FLAGS);
    output.integer(field.isSortable ? sortableCount++ : MINUS_ONE);
    field.type.save?.(output, field);
  }
  saveNames(saveName(output, schema.isJson ? "JSON" : "HASH"), schema.prefixes);
  for (const property of OPTIONAL_TEXTS) saveOptional(output, schema[property]);
  output.double(schema.score).integer(LANGUAGES.indexOf(schema.language)).integer(Number(schema.indexesAll));
  if (flags & HAS_STOP_WORDS) output.integer(stopWords.size);
  if (flags & HAS_STOP_WORDS) for (const word of stopWords) output.text(word);
  if (flags & HAS_SYNONYMS) output.integer(synonyms.size);
  for (const [word, groups] of synonyms) saveNames(saveName(output, word), groups);
  saveNames(output.integer(idleMs ?? MINUS_ONE - 999n), [...schema.aliases]);
}

export function* loadSchema(input: ModuleInput, version: number): Reading<Schema> {
  if (version < OLDEST_VERSION || version > NEWEST_VERSION) throw new DamageError(`an index of version ${version}`);
  const schema = new Schema(yield* loadName(input));
  const flags = yield* input.unsigned();
  Object.assign(schema, unpackFlags(SCHEMA_FLAGS, flags));
  const fieldCount = yield* input.unsigned();
  if (fieldCount > MAX_FIELDS) throw new DamageError("an index with too many fields");
  while (schema.fields.length < fieldCount) schema.addField(yield* loadField(input, schema, version));
  schema.isJson = (yield* loadName(input)) === "JSON";
  schema.prefixes = yield* loadList(input, loadName);
  for (const property of OPTIONAL_TEXTS) [schema[property]] = yield* loadList(input, loadName);
  if (schema.filter !== undefined) checkFilter(schema.filter);
  schema.score = yield* input.double();
  schema.language = LANGUAGES[yield* input.unsigned()];
  if (schema.language === undefined) throw new DamageError("an index in an unknown language");
  schema.indexesAll = version >= INDEX_ALL_SINCE_VERSION && (yield* input.unsigned()) !== 0;
  if (flags & HAS_STOP_WORDS) schema.stopWords = new Set(yield* loadList(input, () => input.text()));
  for (let count = flags & HAS_SYNONYMS ? yield* input.unsigned() : 0; count > 0; count--) {
    schema.synonyms.set(yield* loadName(input), yield* loadList(input, loadName));
  }
  const idleMs = yield* input.unsigned();
  if (flags & IS_TEMPORARY) schema.idleMs = idleMs;
  for (const alias of yield* loadList(input, loadName)) schema.aliases.add(alias);
  return schema;
}

function checkFilter(filter: string): void {
  try {
    parseExpression(filter);
  } catch (error) {
    throw error instanceof ReplyError ? new DamageError("an index with a FILTER that cannot be used") : error;
  }
}

function* loadField(input: ModuleInput, schema: Schema, version: number): Reading<Field> {
  const name = yield* loadName(input);
  const [path = name] = version >= PATHS_SINCE_VERSION ? yield* loadList(input, loadName) : [];
  const code = yield* input.unsigned();
  const type = FIELD_TYPES.find((each) => each.code === code);
  if (type === undefined) throw new DamageError(`an index with a field of the unknown type ${code}`);
  const field = new Field(name, path, schema.fields.length, type);
  Object.assign(field, unpackFlags(FIELD_FLAGS, (yield* input.unsigned()) ^ NEGATED_FIELD_FLAGS));
  yield* input.signed();
  if (type.load) field.settings = yield* type.load(input, field, version);
  // The numbers are ours to give, since no postings are saved.
  if (field.textId >= 0) field.textId = schema.textFields.length;
  if (field.textId >= MAX_TEXT_FIELDS) throw new DamageError("an index with too many TEXT fields");
  return field;
}
