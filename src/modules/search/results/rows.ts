import type { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { HashDocument, type StoredDocument } from "../indexing/document.ts";
import { WARMED_DOCS } from "../indexing/search-index.ts";
import { general, type Report, type Value, writeReport, writeValue } from "../values.ts";
import type { Markup } from "./markup.ts";
import type { Match, SortKey } from "./ranking.ts";
import type { SearchRequest } from "./request.ts";
import type { Search } from "./search.ts";

/** One result of FT.SEARCH, with as much as was asked for. */
interface Row {
  readonly key: Bytes;
  readonly score: number;
  readonly explanation: Report | undefined;
  readonly payload: string | undefined;
  readonly sortKey: SortKey;
  /** A hash stands for all its fields. */
  readonly fields: Map<string, Value> | HashDocument | undefined;
}

export interface Results {
  readonly total: number;
  readonly count: number;
  readonly warnings: Iterable<string>;
  writeRow(reply: Reply, place: number): void;
}

/** Loads what a search's matches are to show. */
export class LoadedResults implements Results {
  readonly total: number;
  readonly count: number;
  readonly warnings: Iterable<string>;
  private readonly request: SearchRequest;

  constructor(private readonly search: Search) {
    this.total = search.request.reportedTotal(search.total);
    this.count = search.matches.length;
    this.warnings = search.run.warnings;
    this.request = search.request;
    const { markup, returned, hasContent } = search.request;
    if (markup && hasContent) this.checkMarkup(markup, returned);
  }

  writeRow(reply: Reply, place: number): void {
    writeRow(reply, this.rowAt(place), this.request);
  }

  private rowAt(place: number): Row {
    const { index, matches, isScored } = this.search;
    const { hasContent, withPayloads } = this.request;
    const match = matches[place];
    if (place % WARMED_DOCS === 0) index.warm(matches, place, hasContent || withPayloads);
    const document = hasContent || withPayloads ? index.open(match.doc) : undefined;
    return {
      key: index.documents.keyOf(match.doc),
      score: match.score,
      explanation: match.explanation,
      payload: withPayloads ? document?.payload : undefined,
      sortKey: isScored ? undefined : match.key,
      fields: hasContent && document ? this.fieldsOf(match, document) : undefined,
    };
  }

  private checkMarkup(markup: Markup, returned: SearchRequest["returned"]): void {
    for (const [name, path] of returned ?? [...markup.byField.keys()].map((each) => [each, each])) {
      if (this.search.index.schema.field(path) || !markup.treatmentOf(name, true)) continue;
      throw new ReplyError(returned ? `Property \`${name}\` is not in schema` : `No such property \`${name}\``);
    }
  }

  /** Distances come first, and then what is sorted by. */
  private fieldsOf(match: Match, document: StoredDocument): Row["fields"] {
    const { run, index } = this.search;
    const { returned, sortBy, markup, options } = this.request;
    const isPlain = returned === undefined && sortBy === undefined && markup === undefined && run.metrics.length === 0;
    if (isPlain && document instanceof HashDocument && !document.hasHiddenFields) return document;

    const fields = new Map<string, Value | undefined>();
    for (const metric of run.metrics)
      if (returned?.has(metric.name) !== false) fields.set(metric.name, metric.valueOf(match.doc));
    const derivedCount = fields.size;
    const isDerived = (name: string): boolean => derivedCount > 0 && run.metrics.some((metric) => metric.name === name);
    if (sortBy !== undefined && !isDerived(sortBy) && returned?.has(sortBy) !== false) {
      fields.set(sortBy, index.schema.isJson && options.loadsAllMatches ? document.load(sortBy, true) : match.key);
    }
    if (returned === undefined) {
      for (const name of markup?.byField.keys() ?? []) if (!fields.has(name)) fields.set(name, undefined);
      for (const [name, value] of document.loadAll(options.loadsAllMatches))
        if (!isDerived(name)) fields.set(name, value);
    }
    for (const [name, path] of returned ?? []) {
      if (!isDerived(name) && !index.schema.isMetadata(name))
        fields.set(name, document.load(path, options.loadsAllMatches));
    }
    for (const [name, value] of fields) if (value === undefined) fields.delete(name);
    if (markup) this.markUp(fields as Map<string, Value>, markup, match, document);
    return fields as Map<string, Value>;
  }

  private markUp(fields: Map<string, Value>, markup: Markup, { terms }: Match, document: StoredDocument): void {
    const { index } = this.search;
    const { returned } = this.request;
    const { schema } = index;
    for (const [name, text] of fields) {
      const treatment = markup.treatmentOf(name, returned !== undefined);
      if (treatment === undefined || typeof text !== "string") continue;
      const path = returned?.get(name) ?? name;
      const field = schema.textFields.find((each) => each.name === path || each.path === path);
      const hits = field && terms ? markup.findHits(text, field, schema, index.languageOf(document), terms) : [];
      fields.set(name, markup.apply(treatment, text, hits));
    }
  }
}

export function writeResults(reply: Reply, results: Results, request: SearchRequest): void {
  if (reply.protocol === 2) {
    const { withScores, withPayloads, withSortKeys, hasContent } = request;
    reply.array(1 + results.count * (1 + +withScores + +withPayloads + +withSortKeys + +hasContent));
    reply.integer(results.total);
    for (let place = 0; place < results.count; place++) results.writeRow(reply, place);
    return;
  }
  reply.map(5);
  reply.status("attributes");
  reply.array(0);
  reply.status("format");
  reply.status(request.options.isExpanded ? "EXPAND" : "STRING");
  reply.status("results");
  reply.array(results.count);
  for (let place = 0; place < results.count; place++) results.writeRow(reply, place);
  reply.status("total_results");
  reply.integer(results.total);
  reply.status("warning");
  writeReport(reply, [...results.warnings]);
}

/** In RESP3 a row is a map, and in RESP2 its values stand one after another. */
function writeRow(reply: Reply, row: Row, request: SearchRequest): void {
  const { withScores, withPayloads, withSortKeys, hasContent } = request;
  const isMap = reply.protocol === 3;
  if (isMap) {
    reply.map(2 + +withScores + +withPayloads + +withSortKeys + +hasContent);
    reply.status("id");
  }
  reply.bulk(row.key);
  if (withScores) {
    if (isMap) reply.status("score");
    if (row.explanation !== undefined) reply.array(2);
    reply.double(row.score);
    if (row.explanation !== undefined) writeReport(reply, row.explanation);
  }
  if (withPayloads) {
    if (isMap) reply.status("payload");
    writeValue(reply, row.payload ?? null, false);
  }
  if (withSortKeys) {
    if (isMap) reply.status("sortkey");
    writeValue(reply, formatSortKey(row.sortKey), false);
  }
  if (hasContent) {
    if (isMap) reply.status("extra_attributes");
    if (row.fields instanceof HashDocument) row.fields.writeAll(reply);
    else writeValue(reply, row.fields ?? null, request.options.isExpanded);
  }
  if (isMap) {
    reply.status("values");
    reply.array(0);
  }
}

function formatSortKey(key: SortKey): string | null {
  return key === undefined ? null : typeof key === "number" ? `#${general(key, 17)}` : `$${key}`;
}
