import type { Call } from "../../../engine/call.ts";
import { GeoField } from "../fields/geo.ts";
import { NumericField } from "../fields/numeric.ts";
import { SortableText } from "../fields/sortable-text.ts";
import { TagField } from "../fields/tag.ts";
import { type Indexes, UNKNOWN_INDEX } from "../indexing/indexes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { Field } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { indexCursorLimit } from "../settings.ts";
import { DEFAULT_STOP_WORDS } from "../text/languages.ts";
import { Double, Flags, type ReportMap, writeReport } from "../values.ts";
import { VectorField } from "../vector/field.ts";
import { askAll, command, indexesOf, overShards } from "./family.ts";

const megabytes = (sizeBytes: number): Double => new Double(sizeBytes / 2 ** 20);
const ratio = (total: number, count: number): Double => new Double(Math.fround(total / count));
export const sum = <Item>(items: readonly Item[], sizeOf: (item: Item) => number): number =>
  items.reduce((total, item) => total + sizeOf(item), 0);

/** The names whose values are true. */
function namesOf(flags: Record<string, boolean>): string[] {
  return Object.keys(flags).filter((name) => flags[name]);
}

function describeSchema(schema: Schema): ReportMap {
  return {
    index_name: schema.name,
    index_options: namesOf({
      NOFREQS: !schema.hasFrequencies,
      NOFIELDS: !schema.hasFieldNumbers,
      NOOFFSETS: !schema.hasPositions,
      NOHL: !schema.allowsHighlights,
      MAXTEXTFIELDS: schema.isWide,
    }),
    index_definition: {
      key_type: schema.isJson ? "JSON" : "HASH",
      prefixes: schema.prefixes,
      filter: schema.filter,
      default_language: schema.language === "english" ? undefined : schema.language,
      language_field: schema.languageField,
      default_score: schema.score === 0 ? undefined : new Double(schema.score),
      score_field: schema.scoreField,
      payload_field: schema.payloadField,
      indexes_all: String(schema.indexesAll),
    },
    attributes: schema.fields.map(describeField),
  };
}

function describeField(field: Field): ReportMap {
  const flags = namesOf({
    CASESENSITIVE: field.type.name === "TAG" && (field as TagField["field"]).settings.isCaseSensitive,
    SORTABLE: field.isSortable,
    UNF: field.isUnnormalized,
    NOSTEM: !field.isStemmed,
    NOINDEX: !field.isIndexed,
    WITHSUFFIXTRIE: field.hasSuffixTrie,
    INDEXEMPTY: field.indexesEmpty,
    INDEXMISSING: field.indexesMissing,
  });
  const { path, name, type, settings } = field;
  return { identifier: path, attribute: name, type: type.name, ...type.describe(settings), flags: new Flags(flags) };
}

function describeSizes(index: SearchIndex): ReportMap {
  const { schema, documents, words } = index;
  const indexes = schema.fields.map((field) => index.indexOf(field));
  const bytesOf = (type: string) =>
    sum(schema.fields, (field) => (field.type.name === type ? index.indexOf(field).sizeBytes : 0));
  const postings = [words.postings, ...indexes.filter((each) => each instanceof TagField).map((each) => each.postings)];
  const lists = indexes
    .filter((each) => each instanceof NumericField || each instanceof GeoField)
    .map((each) => each.sorted);
  const vectorCount = sum(index.schema.fields, (field) => {
    const each = index.indexOf(field);
    return each instanceof VectorField ? each.vectorCount : 0;
  });
  const records = sum(postings, (each) => each.postingCount) + sum(lists, (each) => each.size) + vectorCount;
  const invertedBytes =
    sum(postings, (each) => each.sizeBytes) + sum(lists, (each) => (each.size > 0 ? each.sizeBytes : 0));
  return {
    num_docs: documents.size,
    max_doc_id: index.statistics.addedDocuments,
    num_terms: words.postings.termCount,
    num_records: records,
    inverted_sz_mb: megabytes(invertedBytes),
    vector_index_sz_mb: megabytes(bytesOf("VECTOR")),
    total_inverted_index_blocks: sum(postings, (each) => each.termCount),
    offset_vectors_sz_mb: megabytes(words.occurrenceBytes),
    doc_table_size_mb: megabytes(documents.columns.sizeBytes),
    sortable_values_size_mb: megabytes(
      sum(indexes, (each) => (each instanceof SortableText ? (each.sortValues?.sizeBytes ?? 0) : 0)),
    ),
    key_table_size_mb: megabytes(documents.keys.sizeBytes),
    tag_overhead_sz_mb: megabytes(bytesOf("TAG")),
    text_overhead_sz_mb: megabytes(words.postings.terms.sizeBytes),
    total_index_memory_sz_mb: megabytes(index.arena.usedBytes + bytesOf("VECTOR")),
    geoshapes_sz_mb: megabytes(bytesOf("GEOSHAPE")),
    records_per_doc_avg: ratio(records, documents.size),
    bytes_per_record_avg: ratio(invertedBytes, records),
    offsets_per_term_avg: ratio(words.occurrenceCount, records),
    offset_bits_per_record_avg: ratio(8 * words.occurrenceBytes, words.occurrenceCount),
  };
}

function describeWork(index: SearchIndex, indexes: Indexes): ReportMap {
  const { schema, statistics } = index;
  const progress = indexes.progressOf(index);
  const cursorCount = sum([...indexes.byName.values()], (each) => each.statistics.openCursors);
  return {
    hash_indexing_failures: statistics.failures.count,
    total_indexing_time: new Double(statistics.indexingMs),
    indexing: progress === undefined ? 0 : 1,
    percent_indexed: new Double(progress ?? 1),
    number_of_uses: statistics.uses,
    cleaning: Number(index.isSweeping),
    gc_stats: {
      bytes_collected: new Double(statistics.sweptBytes),
      total_ms_run: new Double(statistics.sweepMs),
      total_cycles: new Double(statistics.sweeps),
      average_cycle_time_ms: new Double(statistics.sweepMs / statistics.sweeps),
      last_run_time_ms: new Double(statistics.lastSweepMs),
      gc_numeric_trees_missed: new Double(0),
      gc_blocks_denied: new Double(0),
    },
    cursor_stats: {
      global_idle: cursorCount,
      global_total: cursorCount,
      index_capacity: index.engine.config.get(indexCursorLimit),
      index_total: statistics.openCursors,
    },
    stopwords_list: schema.stopWords === DEFAULT_STOP_WORDS ? undefined : [...schema.stopWords].sort(),
    dialect_stats: Object.fromEntries(
      [1, 2, 3, 4].map((dialect) => [`dialect_${dialect}`, Number(statistics.dialects.has(dialect))]),
    ),
    "Index Errors": {
      ...statistics.failures.report,
      "background indexing status": statistics.isPartial ? "OOM failure" : "OK",
    },
    "field statistics": schema.fields.map((field) => ({
      identifier: field.path,
      attribute: field.name,
      "Index Errors": statistics.failuresOf(field.position).report,
      ...index.indexOf(field).statistics?.(),
    })),
  };
}

function describeIndex(call: Call): ReportMap {
  const indexes = indexesOf(call);
  const name = call.args.text(1);
  const index = indexes.use(call, name);
  index.followExpiry();
  return { ...describeSchema(index.schema), ...describeSizes(index), ...describeWork(index, indexes) };
}

const SUMMED = /^(num_|max_doc_id|total_|hash_indexing_failures)|_mb$/;
const AVERAGED = /_avg$|^percent_indexed$/;

/** Counts and sizes are those of all the shards. The rest is this node's own. */
async function describeShards(call: Call): Promise<void> {
  const report = describeIndex(call);
  const shards = (await askAll(call)) as string[][];
  for (const [name, own] of Object.entries(report)) {
    // The first two items are the index's name, which could be anything.
    const total = () => sum(shards, (items) => Number(items[items.indexOf(name, 2) + 1]) || 0);
    if (SUMMED.test(name)) report[name] = own instanceof Double ? new Double(total()) : total();
    else if (AVERAGED.test(name)) report[name] = new Double(total() / shards.length);
    else if (name === "indexing") report[name] = Math.sign(total());
  }
  writeReport(call.reply, report);
}

const info = command({
  name: "ft.info",
  summary: "Describes an index.",
  complexity: "O(1)",
  arguments: "index",
  arity: -2,
  flags: ["readonly"],
  run: overShards((call) => writeReport(call.reply, describeIndex(call)), describeShards),
});

const list = command({
  name: "ft._list",
  summary: "Lists the indexes.",
  complexity: "O(N) for N indexes",
  arity: -1,
  flags: ["readonly"],
  categories: ["admin"],
  run(call) {
    const names = [...indexesOf(call).byName.keys()];
    call.reply.set(names.length);
    for (const name of names) writeReport(call.reply, name);
  },
});

const sweep = command({
  name: "ft.debug|gc_forceinvoke",
  summary: "Sweeps what deleted documents have left out of an index now.",
  complexity: "O(N) for N postings",
  arguments: "index [timeout]",
  arity: -3,
  flags: ["readonly", "admin"],
  run(call) {
    const index = indexesOf(call).query(call, call.args.text(2), UNKNOWN_INDEX);
    while (index.sweep(Infinity));
    index.renumber();
    while (index.sweep(Infinity));
    call.reply.status("DONE");
  },
});

export const infoCommands = [info, list, sweep];
