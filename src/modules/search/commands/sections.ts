// What INFO says of all the indexes together, under the names that Redis gives it.
import type { Engine } from "../../../engine/engine.ts";
import type { InfoFields } from "../../../engine/feature.ts";
import { Indexes } from "../indexing/indexes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { IndexingCounts } from "../indexing/statistics.ts";
import { QueryCounts } from "../query/counts.ts";
import type { Field } from "../schema/field.ts";
import * as settings from "../settings.ts";
import { sum } from "./info.ts";

type Section = (all: SearchIndex[], engine: Engine) => InfoFields;

const TYPE_NAMES = ["Text", "Numeric", "Tag", "Geo", "Vector", "Geoshape"];

const TRAITS: Record<string, (field: Field, described: Record<string, unknown>) => boolean> = {
  Sortable: (field) => field.isSortable,
  NoIndex: (field) => !field.isIndexed,
  CaseSensitive: (field) => (field.settings as { isCaseSensitive?: boolean } | undefined)?.isCaseSensitive === true,
  Flat: (_field, { algorithm }) => algorithm === "FLAT",
  HNSW: (_field, { algorithm }) => algorithm === "HNSW",
  SVS_VAMANA: (_field, { algorithm }) => algorithm === "SVS-VAMANA",
};

function prefixed(prefix: string, fields: Record<string, number>): InfoFields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [prefix + name, value]));
}

function fieldsOfType(all: SearchIndex[], name: string): { index: SearchIndex; field: Field }[] {
  return all.flatMap((index) =>
    index.schema.fields.filter(({ type }) => type.name === name.toUpperCase()).map((field) => ({ index, field })),
  );
}

const describeFields: Section = (all, engine) => {
  const lines: InfoFields = {};
  for (const name of TYPE_NAMES) {
    const fields = fieldsOfType(all, name);
    const traits = Object.entries(TRAITS).flatMap(([trait, holds]) => {
      const count = fields.filter(({ field }) => holds(field, field.type.describe(field.settings))).length;
      return count === 0 ? [] : [`${trait}=${count}`];
    });
    const errors = sum(fields, ({ index, field }) => index.statistics.failuresOf(field.position).count);
    const line = [`${name}=${fields.length}`, ...traits, `IndexErrors=${errors}`].join();
    if (fields.length > 0) lines[`search_fields_${name.toLowerCase()}`] = line;
  }
  for (const [type, count] of Object.entries(engine.service(IndexingCounts).byType)) {
    lines[`search_total_indexing_ops_${type.toLowerCase()}_fields`] = count;
  }
  return lines;
};

const describeMemory: Section = (all) => {
  const sizes = all.map((index) => index.arena.usedBytes).sort((a, b) => a - b);
  const totals = {
    used_memory_indexes: sum(sizes, (bytes) => bytes),
    smallest_memory_index: sizes[0] ?? 0,
    largest_memory_index: sizes.at(-1) ?? 0,
  };
  const lines = Object.entries(totals).flatMap(([name, bytes]) => [
    [`search_${name}`, bytes],
    [`search_${name}_human`, bytes / 2 ** 20],
  ]);
  return {
    ...Object.fromEntries(lines),
    search_used_memory_vector_index: sum(
      fieldsOfType(all, "vector"),
      (each) => each.index.indexOf(each.field).sizeBytes,
    ),
    search_total_indexing_time: sum(all, (index) => index.statistics.indexingMs),
  };
};

const SECTIONS: Record<string, Section> = {
  indexes: (all, engine) => ({
    search_number_of_indexes: all.length,
    search_number_of_active_indexes_indexing: sum(all, (index) =>
      engine.service(Indexes).progressOf(index) === undefined ? 0 : 1,
    ),
    search_total_num_docs_in_indexes: sum(all, (index) => index.documents.size),
  }),
  fields_statistics: describeFields,
  memory: describeMemory,
  cursors(all) {
    const count = sum(all, (index) => index.statistics.openCursors);
    return prefixed("search_global_", { idle_user: count, idle_internal: 0, total_user: count, total_internal: 0 });
  },
  garbage_collector: (all) =>
    prefixed("search_gc_", {
      bytes_collected: sum(all, (index) => index.statistics.sweptBytes),
      total_cycles: sum(all, (index) => index.statistics.sweeps),
      total_ms_run: sum(all, (index) => index.statistics.sweepMs),
      total_docs_not_collected: sum(all, (index) => index.documents.deadCount),
      marked_deleted_vectors: 0,
    }),
  queries(_all, engine) {
    const { queries, commands, elapsedMs } = engine.service(QueryCounts);
    return prefixed("search_total_", {
      queries_processed: queries,
      query_commands: commands,
      query_execution_time_ms: Math.floor(elapsedMs),
    });
  },
  warnings_and_errors(all) {
    const counts = all.map((index) => index.statistics.failures.count);
    return {
      search_errors_indexing_failures: sum(counts, (count) => count),
      search_errors_for_index_with_max_failures: counts.reduce((a, b) => Math.max(a, b), 0),
    };
  },
  coordinator_warnings_and_errors(_all, engine) {
    const { errors, warnings } = engine.service(QueryCounts);
    return {
      ...prefixed("search_coord_total_query_errors_", errors),
      ...prefixed("search_coord_total_query_warnings_", warnings),
    };
  },
  dialect_statistics: (all) =>
    Object.fromEntries(
      [1, 2, 3, 4].map((dialect) => [
        `search_dialect_${dialect}`,
        Number(all.some((index) => index.statistics.dialects.has(dialect))),
      ]),
    ),
  runtime_configurations: (_all, { config }) => ({
    search_minimal_term_prefix: config.get(settings.minPrefix),
    search_maximal_prefix_expansions: config.get(settings.maxExpansions),
    search_query_timeout_ms: config.get(settings.timeoutMs),
    search_timeout_policy: config.get(settings.onTimeout),
    search_max_search_results: config.get(settings.maxSearchResults),
    search_default_scorer: config.get(settings.defaultScorer),
    search_bm25std_tanh_factor: config.get(settings.tanhFactor),
  }),
};

export const infoSections = Object.fromEntries(
  Object.entries(SECTIONS).map(([name, section]) => [
    `search_${name}`,
    (engine: Engine) => section([...engine.service(Indexes).byName.values()], engine),
  ]),
);
