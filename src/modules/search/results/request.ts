import { parseDoubleText } from "../../../memory/doubles.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Protocol } from "../../../protocol/reply.ts";
import type { Config } from "../../../settings/config.ts";
import { ArgumentReader } from "../arguments.ts";
import { QueryOptions } from "../query/options.ts";
import { checkCircle, METRES_PER_UNIT, type QueryNode } from "../query/tree.ts";
import type { Field } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { maxSearchResults } from "../settings.ts";
import { Markup } from "./markup.ts";

export const DEFAULT_LIMIT = 10;

export const PART_OPTION = "_PART";

const BAD_LIMIT = new ReplyError("LIMIT needs two numeric arguments");

/** What FT.SEARCH is asked. */
export class SearchRequest {
  readonly query: string;
  readonly options: QueryOptions;
  offset = 0;
  limit = DEFAULT_LIMIT;
  sortBy: string | undefined = undefined;
  isDescending = false;
  hasContent = true;
  withScores = false;
  explainsScores = false;
  withPayloads = false;
  withSortKeys = false;
  /** What to load for each name in the results. Undefined is the whole document. */
  returned: Map<string, string> | undefined = undefined;
  markup: Markup | undefined = undefined;
  /** Set if another node asks for this shard's part of the results, for a client of this protocol. */
  partProtocol: Protocol | undefined = undefined;
  /** The old FILTER and GEOFILTER options. */
  readonly filters: QueryNode[] = [];
  private readonly filterMakers: (() => QueryNode)[] = [];
  private hasEmptyBound = false;

  /** `words` begin with the query. */
  constructor(
    words: readonly string[],
    private readonly schema: Schema,
    private readonly config: Config,
  ) {
    const reader = new ArgumentReader(words);
    this.query = reader.text(new ReplyError("No query string provided"));
    this.options = new QueryOptions(config);
    while (!reader.isDone) if (!this.accept(reader) && !this.options.accept(reader)) throw reader.unknown();
    if (this.hasEmptyBound && this.options.dialect >= 2)
      throw new ReplyError("Numeric/Geo filter value/s cannot be empty");
    if (this.explainsScores && !this.withScores)
      throw new ReplyError("EXPLAINSCORE must be accompanied with WITHSCORES");
    if (this.markup && schema.isJson) throw new ReplyError("HIGHLIGHT/SUMMARIZE is not supported with JSON indexes");
    if (this.markup && !schema.allowsHighlights) {
      throw new ReplyError("Cannot use HIGHLIGHT/SUMMARIZE because NOOFSETS was specified at index level");
    }
    for (const make of this.filterMakers) this.filters.push(make());
  }

  /** Whether the total must be exact. Otherwise it is only the number of results given. */
  get isCounted(): boolean {
    return this.options.isCounted ?? this.options.dialect < 4;
  }

  reportedTotal(total: number): number {
    return this.isCounted ? total : Math.min(Math.max(total - this.offset, 0), this.limit);
  }

  private accept(reader: ArgumentReader): boolean {
    const option = reader.keyword;
    reader.at++;
    if (option === "LIMIT") this.readLimit(reader);
    else if (option === "NOCONTENT") this.hasContent = false;
    else if (option === "RETURN") this.readReturned(new ArgumentReader(reader.list(option)));
    else if (option === "SORTBY") this.readOrder(reader);
    else if (option === "WITHSCORES") this.withScores = true;
    else if (option === "EXPLAINSCORE") this.explainsScores = true;
    else if (option === "WITHPAYLOADS") this.withPayloads = true;
    else if (option === "WITHSORTKEYS") this.withSortKeys = true;
    else if (option === "FILTER") this.readRange(reader);
    else if (option === "GEOFILTER") this.readCircle(reader);
    else if (option === PART_OPTION) this.partProtocol = reader.integer(option, 2, 3) as Protocol;
    else if (option === "ADDSCORES") throw new ReplyError("ADDSCORES is not supported on FT.SEARCH");
    else if (option === "GROUPBY")
      throw new ReplyError("option `GROUPBY` is mutually exclusive with simple (i.e. search) options");
    else if (option === "HIGHLIGHT" || option === "SUMMARIZE") {
      this.markup ??= new Markup();
      this.markup.read(option, reader);
    } else {
      reader.at--;
      return false;
    }
    return true;
  }

  private readLimit(reader: ArgumentReader): void {
    if (reader.remaining < 2) throw new ReplyError("LIMIT requires two arguments");
    const max = this.config.get(maxSearchResults);
    this.offset = reader.integer(BAD_LIMIT);
    this.limit = reader.integer(BAD_LIMIT);
    if (this.limit === 0 && this.offset !== 0)
      throw new ReplyError("The `offset` of the LIMIT must be 0 when `num` is 0");
    if (this.limit > max) throw new ReplyError(`LIMIT exceeds maximum of ${max}`);
    if (this.offset > max) throw new ReplyError(`OFFSET exceeds maximum of ${max}`);
  }

  private readOrder(reader: ArgumentReader): void {
    if (this.sortBy !== undefined) throw new ReplyError("Multiple SORTBY steps are not allowed");
    this.sortBy = reader.text(new ReplyError("Bad SORTBY arguments"));
    this.isDescending = reader.accept("DESC");
    if (!this.isDescending) reader.accept("ASC");
    if (reader.accept("MAX")) throw new ReplyError("SORTBY MAX is not supported by FT.SEARCH");
  }

  private readReturned(list: ArgumentReader): void {
    this.returned = new Map();
    if (list.isDone) this.hasContent = false;
    while (!list.isDone) {
      const path = list.text("");
      const isRenamed = list.accept("AS");
      if (isRenamed && list.keyword === "AS") throw new ReplyError("Alias for RETURN cannot be `AS`");
      const name = isRenamed ? list.text(new ReplyError("RETURN path AS name - must be accompanied with NAME")) : path;
      if (!this.returned.has(name)) this.returned.set(name, path);
    }
  }

  private readRange(reader: ArgumentReader): void {
    if (reader.remaining < 3) throw new ReplyError("FILTER requires 3 arguments");
    const name = reader.text("");
    const [min, max] = (["lower", "upper"] as const).map((side) => {
      const given = reader.text("");
      const text = given.replace(/^\(/, "");
      const value = text === "" ? 0 : parseDoubleText(text);
      this.hasEmptyBound ||= given === "";
      if (Number.isNaN(value) || value === (side === "lower" ? Infinity : -Infinity)) {
        throw new ReplyError(`Bad ${side} range: ${text}`);
      }
      return { value, isIncluded: text === given };
    });
    const range = { min: min.value, max: max.value, includesMin: min.isIncluded, includesMax: max.isIncluded };
    this.addFilter(name, "NUMERIC", `Unknown Field '${name}'`, (field) => ({ kind: "numeric", field, range }));
  }

  private readCircle(reader: ArgumentReader): void {
    if (reader.remaining < 5) throw new ReplyError("GEOFILTER requires 5 arguments");
    const name = reader.text("");
    this.hasEmptyBound ||= reader.words.slice(reader.at, reader.at + 3).includes("");
    const [longitude, latitude, radius] = ["<lon>", "<lat>", "<radius>"].map((part) => reader.number(part));
    const unit = reader.text("");
    if (!Object.hasOwn(METRES_PER_UNIT, unit.toLowerCase())) throw new ReplyError(`Unknown distance unit ${unit}`);
    const circle = { longitude, latitude, radius, unit: unit.toLowerCase() };
    this.addFilter(name, "GEO", `Unknown Field, field: ${name}`, (field) => ({
      kind: "geo",
      field,
      circle: checkCircle(circle),
    }));
  }

  /** What a wrong field means depends on the dialect, which may come later. */
  private addFilter(name: string, type: string, unknown: string, nodeOf: (field: Field) => QueryNode): void {
    this.filterMakers.push(() => {
      const field = this.schema.field(name);
      if (field?.type.name === type) return nodeOf(field);
      if (this.options.dialect === 1) return { kind: "none" };
      throw new ReplyError(field ? `Field is not a ${type.toLowerCase()} field, field: ${name}` : unknown);
    });
  }
}
