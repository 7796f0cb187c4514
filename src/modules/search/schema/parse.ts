import { ReplyError } from "../../../protocol/errors.ts";
import type { ArgumentReader } from "../arguments.ts";
import { FIELD_TYPES } from "../fields/types.ts";
import { findPath } from "../indexing/json.ts";
import { findLanguage } from "../text/languages.ts";
import { lowerCase } from "../text/letters.ts";
import { Field } from "./field.ts";
import { Schema } from "./schema.ts";

export const MAX_FIELDS = 1024;
export const MAX_TEXT_FIELDS = 128;
const NARROW_TEXT_FIELDS = 32;
const MAX_STOP_WORDS = 1024;
const MAX_PREFIXES = 1_000_000;

type Option = (schema: Schema, reader: ArgumentReader) => unknown;

const setting =
  (changes: Partial<Schema>): Option =>
  (schema) =>
    Object.assign(schema, changes);

const naming =
  (option: string, property: "filter" | "languageField" | "scoreField" | "payloadField"): Option =>
  (schema, reader) => {
    schema[property] = reader.text(option);
  };

const OPTIONS: Record<string, Option> = {
  ON(schema, reader) {
    const type = reader.text("ON");
    if (!/^(hash|json)$/i.test(type)) throw new ReplyError(`Invalid rule type: ${type}`);
    schema.isJson = type.toUpperCase() === "JSON";
  },
  PREFIX(schema, reader) {
    const prefixes = reader.list("PREFIX");
    if (prefixes.length > MAX_PREFIXES) {
      throw new ReplyError(`Number of prefixes (${prefixes.length}) exceeds maximum allowed (${MAX_PREFIXES})`);
    }
    if (prefixes.length > 0) schema.prefixes = prefixes;
  },
  FILTER: naming("FILTER", "filter"),
  LANGUAGE(schema, reader) {
    const language = findLanguage(reader.text("LANGUAGE"));
    if (language === undefined) throw new ReplyError("Invalid language");
    schema.language = language;
  },
  LANGUAGE_FIELD: naming("LANGUAGE_FIELD", "languageField"),
  SCORE(schema, reader) {
    schema.score = Number.parseFloat(reader.text("SCORE"));
    if (!(schema.score >= 0 && schema.score <= 1)) throw new ReplyError("Invalid score");
  },
  SCORE_FIELD: naming("SCORE_FIELD", "scoreField"),
  PAYLOAD_FIELD: naming("PAYLOAD_FIELD", "payloadField"),
  INDEXALL(schema, reader) {
    const choice = reader.text("INDEXALL").toUpperCase();
    if (choice !== "ENABLE" && choice !== "DISABLE") {
      throw new ReplyError("Invalid argument for `INDEXALL`, use ENABLE/DISABLE");
    }
    schema.indexesAll = choice === "ENABLE";
  },
  TEMPORARY(schema, reader) {
    const seconds = reader.integer("TEMPORARY", -1, 2 ** 43);
    schema.idleMs = seconds < 0 ? undefined : seconds * 1000;
  },
  STOPWORDS(schema, reader) {
    schema.stopWords = new Set(reader.list("STOPWORDS").slice(0, MAX_STOP_WORDS).map(lowerCase));
  },
  NOOFFSETS: setting({ hasPositions: false, allowsHighlights: false }),
  NOHL: setting({ allowsHighlights: false }),
  NOFIELDS: setting({ hasFieldNumbers: false }),
  NOFREQS: setting({ hasFrequencies: false }),
  MAXTEXTFIELDS: setting({ isWide: true }),
  SKIPINITIALSCAN: setting({ skipsInitialScan: true }),
  // These two have no effect in Redis either.
  ASYNC: setting({}),
  NOSCOREIDX: setting({}),
};

/** Reads what follows the name in FT.CREATE. */
export function parseSchema(name: string, reader: ArgumentReader): Schema {
  const schema = new Schema(name);
  while (!reader.accept("SCHEMA")) {
    if (reader.isDone) throw new ReplyError("No schema found");
    const option = OPTIONS[reader.keyword];
    const word = reader.text("");
    if (option === undefined) throw new ReplyError(`Unknown argument \`${word}\``);
    option(schema, reader);
  }
  if (schema.isWide && !schema.hasFieldNumbers) throw new ReplyError("MAXTEXTFIELDS cannot be used with NOFIELDS");
  for (const field of parseFields(schema, reader, true)) schema.addField(field);
  schema.isWide ||= schema.hasFieldNumbers && schema.textFields.length > NARROW_TEXT_FIELDS;
  return schema;
}

/** Reads the fields that are to be added to a schema, and leaves that as it is. */
export function parseFields(schema: Schema, reader: ArgumentReader, isNew: boolean): Field[] {
  if (reader.isDone) throw new ReplyError("Fields arguments are missing");
  const fields = new Map<string, Field>();
  for (let textId = schema.textFields.length; !reader.isDone; ) {
    const position = schema.fields.length + fields.size;
    if (position === MAX_FIELDS) throw new ReplyError(`Schema is limited to ${MAX_FIELDS} fields`);
    const path = reader.text("");
    const name = reader.accept("AS") ? reader.text(new ReplyError("AS requires an argument")) : path;
    if (schema.field(name) || fields.has(name)) throw new ReplyError(`Duplicate field in schema - ${name}`);
    const field = parseField(schema, reader, name, path, position);
    if (field.type.name === "TEXT" && field.isIndexed) numberTextField(schema, field, textId++, isNew);
    fields.set(name, field);
  }
  return [...fields.values()];
}

function parseField(schema: Schema, reader: ArgumentReader, name: string, path: string, position: number): Field {
  if (reader.isDone) throw new ReplyError(`Field \`${name}\` does not have a type`);
  const type = FIELD_TYPES.find((each) => reader.accept(each.name));
  if (type === undefined) throw new ReplyError(`Invalid field type for field \`${name}\``);
  const field = new Field(name, path, position, type);
  field.settings = type.parse(reader, field, schema.isJson);
  while (type.name !== "VECTOR") {
    if (reader.accept("SORTABLE")) {
      field.isSortable = true;
      if (reader.accept("UNF") || type.name === "NUMERIC" || schema.isJson) field.isUnnormalized = true;
    } else if (reader.accept("NOINDEX")) field.isIndexed = false;
    else break;
  }
  field.isUnnormalized &&= field.isSortable;
  if (!field.isIndexed && field.indexesMissing) {
    throw new ReplyError(`'Field cannot be defined with both \`NOINDEX\` and \`INDEXMISSING\` \`${name}\` '`);
  }
  return field;
}

function numberTextField(schema: Schema, field: Field, textId: number, isNew: boolean): void {
  if (textId >= MAX_TEXT_FIELDS) throw new ReplyError(`Schema is limited to ${MAX_TEXT_FIELDS} TEXT fields`);
  if (textId >= NARROW_TEXT_FIELDS && schema.hasFieldNumbers && !schema.isWide && !isNew) {
    throw new ReplyError("Cannot add more fields. Declare index with wide fields to allow adding unlimited fields");
  }
  field.textId = textId;
  if (!schema.isJson || !schema.hasPositions || field.name === field.path) return;
  const path = findPath(field.path);
  if (path === undefined) {
    throw new ReplyError(`Invalid JSONPath '${field.path}' in attribute '${field.name}' in index '${schema.name}'`);
  }
  field.hasUndefinedOrder = path.keys === undefined;
}
