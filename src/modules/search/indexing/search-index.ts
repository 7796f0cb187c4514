import type { Engine } from "../../../engine/engine.ts";
import type { Entry } from "../../../keyspace/entry.ts";
import { OutOfMemoryError } from "../../../memory/block.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { parseDouble } from "../../../memory/doubles.ts";
import { warmer } from "../../../structures/warmer.ts";
import { NumericField } from "../fields/numeric.ts";
import { SortableText } from "../fields/sortable-text.ts";
import { Words } from "../fields/words.ts";
import { type Field, type FieldIndex, type FieldValue, IndexingError } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { Arena } from "../storage/arena.ts";
import type { Column } from "../storage/columns.ts";
import { Documents, NO_DOC } from "../storage/documents.ts";
import { findLanguage } from "../text/languages.ts";
import { Deadlines } from "./deadlines.ts";
import { openDocument, type StoredDocument } from "./document.ts";
import { compileFilter, type KeyFilter } from "./filter.ts";
import { Fingerprint } from "./fingerprint.ts";
import { LeftOut } from "./left-out.ts";
import { IndexingCounts, IndexStatistics } from "./statistics.ts";

/** With fewer dead documents than this, or than half the living, renumbering waits for the periodic sweep. */
const RENUMBER_FROM_DEAD = 1024;
/** Each write sweeps this many postings, so that the sweep keeps up however busy the server is. */
const SWEPT_PER_WRITE = 512;
/** About what the objects of an index, and of each field, take of V8's heap. */
const INDEX_OBJECT_BYTES = 10_240;
const FIELD_OBJECT_BYTES = 2560;
export const WARMED_DOCS = 32;

const warmedIds = new Int32Array(WARMED_DOCS);

/** What an index holds about the keys of database 0. It is made anew when that database gets other contents. */
export class SearchIndex {
  readonly arena: Arena;
  readonly documents: Documents;
  readonly words: Words;
  readonly statistics = new IndexStatistics();
  isSweeping = false;
  /** These have an item for each field. */
  private readonly fieldIndexes: FieldIndex[] = [];
  private readonly missing: (Column<Uint8Array> | undefined)[] = [];
  private readonly views: Bytes[] = [];
  private readonly prefixes: Bytes[];
  private readonly filter: KeyFilter | undefined;
  private readonly fingerprints: Column<Float64Array>;
  private readonly fingerprint = new Fingerprint();
  private fingerprintSeed = 0;
  private deadlines: Deadlines | undefined = undefined;
  private leftOut: LeftOut | undefined = undefined;
  private readonly openKey = new Bytes();

  constructor(
    readonly engine: Engine,
    readonly schema: Schema,
  ) {
    this.filter = schema.filter === undefined ? undefined : compileFilter(schema.filter);
    this.prefixes = schema.prefixes.map(Bytes.from);
    this.arena = new Arena(engine.memory);
    this.documents = new Documents(this.arena);
    this.fingerprints = this.documents.columns.add(Float64Array);
    this.words = new Words(this.arena, schema, engine.config);
    this.followSchema();
    engine.memory.charge(INDEX_OBJECT_BYTES);
  }

  /** After fields or synonyms were added: a document is indexed again when it is next seen, even if unchanged. */
  followSchema(): void {
    this.fingerprintSeed = this.engine.memory.random.int32();
    for (const field of this.schema.fields.slice(this.fieldIndexes.length)) {
      this.fieldIndexes.push(field.type.createIndex(field, this));
      this.missing.push(field.indexesMissing ? this.documents.columns.add(Uint8Array) : undefined);
      this.views.push(new Bytes());
      this.engine.memory.charge(FIELD_OBJECT_BYTES);
    }
  }

  indexOf(field: Field): FieldIndex {
    return this.fieldIndexes[field.position];
  }

  /** Has a 1 for each document that lacks a field with INDEXMISSING. */
  missingOf(field: Field): Uint8Array {
    return (this.missing[field.position] as Column<Uint8Array>).values;
  }

  /** The stored key of a live document. */
  open(doc: number): StoredDocument | undefined {
    return this.openByKey(this.documents.keyOf(doc, this.openKey));
  }

  /** Loads the names of the next few documents, and their keys if they will be opened, so that the misses overlap. */
  warm(matches: readonly { doc: number }[], first: number, opensKeys: boolean): void {
    const { documents } = this;
    const count = Math.min(WARMED_DOCS, matches.length - first);
    const keyIds = documents.keyIds.values;
    for (let at = 0; at < count; at++) warmedIds[at] = keyIds[matches[first + at].doc];
    documents.keys.warm(warmedIds, count);
    if (!opensKeys) return;
    const { table } = this.engine.keyspace.databases[0].store;
    for (let at = 0; at < count; at++) warmer.add(table, documents.keyOf(matches[first + at].doc));
    warmer.run();
  }

  openByKey(key: Bytes): StoredDocument | undefined {
    const entry = this.engine.keyspace.databases[0].peek(key);
    return entry && openDocument(entry, this.schema);
  }

  /** Reads a field's first value without opening the key, where that is kept: for NUMERIC and SORTABLE fields. */
  sortValuesOf(field: Field): ((doc: number) => number | string | undefined) | undefined {
    const index = this.indexOf(field);
    if (index instanceof NumericField) {
      return (doc) => (Number.isNaN(index.firstValues.values[doc]) ? undefined : index.firstValues.values[doc]);
    }
    const column = index instanceof SortableText ? index.sortValues : undefined;
    return column && ((doc) => column.get(doc)?.toString());
  }

  languageOf(document: StoredDocument): string {
    const name = metadataOf(document, this.schema.languageField);
    return (name === undefined ? undefined : findLanguage(String(name))) ?? this.schema.language;
  }

  covers(key: Bytes): boolean {
    return this.prefixes.some((prefix) => startsWith(key, prefix));
  }

  /** Brings a key that the index covers up to date. `entry` is undefined if the key is gone. */
  update(key: Bytes, entry: Entry | undefined): void {
    const document = entry && openDocument(entry, this.schema);
    try {
      this.leftOut?.remove(key);
      if (entry === undefined || document === undefined) this.removeKey(key);
      else if (!this.admit(document, entry)) this.leaveOut(document, entry);
      if (this.isSweeping) this.sweep(SWEPT_PER_WRITE);
      else if (this.documents.deadCount >= Math.max(RENUMBER_FROM_DEAD, this.documents.size / 2)) this.renumber();
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
      this.statistics.noteFailure(key, error);
      this.removeKey(key);
    }
  }

  /** Before a query: takes in what has expired, whether or not the keyspace has got round to it. */
  followExpiry(): void {
    if (this.deadlines) this.updateDue(this.deadlines);
    if (this.leftOut) this.updateDue(this.leftOut);
  }

  /** Closes the gaps that dead documents have left. `sweep` must then be called until it is done. */
  renumber(): void {
    const newDocs = this.documents.renumber();
    this.deadlines?.renumbered();
    this.words.postings.renumber(newDocs);
    for (const index of this.fieldIndexes) index.renumber?.(newDocs);
    this.statistics.sweeps++;
    this.statistics.lastSweepMs = 0;
    this.isSweeping = true;
  }

  /** Tells whether more remains. */
  sweep(postingCount: number): boolean {
    const { host } = this.engine;
    const [startMs, startBytes] = [host.elapsedMs(), this.arena.usedBytes];
    this.isSweeping =
      this.words.postings.sweep(postingCount) || this.fieldIndexes.some((index) => index.sweep?.(postingCount));
    this.statistics.noteSweep(host.elapsedMs() - startMs, startBytes - this.arena.usedBytes);
    return this.isSweeping;
  }

  release(): void {
    for (const index of this.fieldIndexes) index.release?.();
    this.arena.release();
    this.engine.memory.refund(INDEX_OBJECT_BYTES + FIELD_OBJECT_BYTES * this.views.length);
  }

  private updateDue(keys: Deadlines | LeftOut): void {
    const { keyspace } = this.engine;
    for (const key of keys.takeDue(keyspace.expiredBeforeMs)) this.update(key, keyspace.databases[0].peek(key));
  }

  /** False if the FILTER, or a value of the wrong kind, keeps the document out. */
  private admit(document: StoredDocument, entry: Entry): boolean {
    try {
      if (this.filter?.(document) === false) return false;
      this.put(document, entry);
      return true;
    } catch (error) {
      if (!(error instanceof IndexingError)) throw error;
      this.statistics.noteFailure(document.key, error);
      return false;
    }
  }

  private leaveOut(document: StoredDocument, entry: Entry): void {
    this.removeKey(document.key);
    const deadlineMs = entry.variant ? document.earliestDeadlineMs : Infinity;
    if (deadlineMs === Infinity) return;
    this.leftOut ??= new LeftOut(this.arena);
    this.leftOut.add(document.key, deadlineMs);
  }

  private removeKey(key: Bytes): void {
    const doc = this.documents.find(key);
    if (doc !== NO_DOC) this.remove(doc);
  }

  private remove(doc: number): void {
    for (const index of this.fieldIndexes) index.remove?.(doc);
    this.documents.remove(doc);
  }

  private put(document: StoredDocument, entry: Entry): void {
    const { schema, fingerprint, documents } = this;
    const values = schema.fields.map((field) => document.read(field.path, field.pathBytes, this.views[field.position]));
    const language = this.languageOf(document);
    const score = scoreOf(metadataOf(document, schema.scoreField)) ?? schema.score;
    fingerprint.begin(this.fingerprintSeed);
    for (const value of values) fingerprint.add(value);
    if (schema.languageField !== undefined) fingerprint.add(language);
    const print = fingerprint.value;

    let doc = documents.find(document.key);
    if (doc === NO_DOC || this.fingerprints.values[doc] !== print) {
      const startMs = this.engine.host.elapsedMs();
      const prepared = values.map((value, position) => value && this.prepare(position, value, document.key));
      if (doc !== NO_DOC) this.remove(doc);
      doc = documents.add(document.key);
      this.addFields(doc, values, prepared, language);
      this.fingerprints.values[doc] = print;
      this.statistics.indexingMs += this.engine.host.elapsedMs() - startMs;
    }
    documents.scores.values[doc] = score;
    this.noteDeadline(doc, document, entry);
  }

  private prepare(position: number, value: FieldValue, key: Bytes): unknown {
    try {
      return this.fieldIndexes[position].prepare(value);
    } catch (error) {
      if (error instanceof IndexingError) this.statistics.failuresOf(position).note(key, error.message);
      throw error;
    }
  }

  private addFields(doc: number, values: (FieldValue | undefined)[], prepared: unknown[], language: string): void {
    const { byType } = this.engine.service(IndexingCounts);
    const { termCount } = this.words.postings;
    this.words.begin(language);
    for (let position = 0; position < prepared.length; position++) {
      const missing = this.missing[position];
      if (missing !== undefined && values[position] === undefined) missing.values[doc] = 1;
      const value = prepared[position];
      if (value === undefined) continue;
      this.fieldIndexes[position].add(doc, value);
      const { name } = this.schema.fields[position].type;
      if (name !== "TEXT" && !(Array.isArray(value) && value.length === 0)) byType[name]++;
    }
    this.words.end(doc, this.documents);
    byType.TEXT += this.words.postings.termCount - termCount;
    this.statistics.addedDocuments++;
  }

  private noteDeadline(doc: number, document: StoredDocument, entry: Entry): void {
    let deadlineMs = entry.hasDeadline ? entry.deadlineMs : Infinity;
    if (entry.variant) deadlineMs = Math.min(deadlineMs, document.earliestDeadlineMs);
    if (deadlineMs !== Infinity) this.deadlines ??= new Deadlines(this.documents);
    this.deadlines?.set(doc, deadlineMs);
  }
}

function startsWith(key: Bytes, prefix: Bytes): boolean {
  if (key.length < prefix.length) return false;
  for (let at = 0; at < prefix.length; at++) if (key.at(at) !== prefix.at(at)) return false;
  return true;
}

function metadataOf(document: StoredDocument, path: string | undefined): unknown {
  const value = path === undefined ? undefined : document.read(path, Bytes.from(path), new Bytes());
  return value instanceof Bytes ? value : value?.[0];
}

function scoreOf(value: unknown): number | undefined {
  const score = value instanceof Bytes ? parseDouble(value) : value;
  return typeof score === "number" && !Number.isNaN(score) ? score : undefined;
}
