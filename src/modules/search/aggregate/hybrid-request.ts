import { ReplyError } from "../../../protocol/errors.ts";
import type { Config } from "../../../settings/config.ts";
import { ArgumentReader, NO_ARGUMENT, NOT_CONVERTIBLE } from "../arguments.ts";
import { parseScorer, QueryOptions } from "../query/options.ts";
import { shardRatioOf } from "../vector/options.ts";
import { readMerging } from "./request.ts";
import { Steps } from "./steps.ts";

const DEFAULT_K = 10;
const MIN_DIALECT = 2;
const NO_DIALECT = new ReplyError(
  "DIALECT is not supported in FT.HYBRID or any of its subqueries. Please check the documentation on search-default-dialect configuration.",
);
const SORTS_AND_NOT = new ReplyError("NOSORT is not allowed with SORTBY");
const TAIL_CLAUSES = new Set("COMBINE LIMIT SORTBY NOSORT PARAMS TIMEOUT FORMAT GROUPBY FILTER APPLY LOAD".split(" "));

/** The least that each option of KNN and RANGE may be, and whether it is whole. */
const VECTOR_OPTIONS: Record<"KNN" | "RANGE", Record<string, [min: number, isWhole: boolean] | undefined>> = {
  KNN: { K: [1, true], EF_RUNTIME: [1, true], SHARD_K_RATIO: [0, false] },
  RANGE: { RADIUS: [0, false], EPSILON: [Number.MIN_VALUE, false] },
};

/** The VSIM clause. */
class VectorClause {
  readonly fieldName: string;
  readonly parameter: string;
  readonly search: "KNN" | "RANGE";
  /** K, or the radius. */
  limit = DEFAULT_K;
  readonly options: [name: string, value: string][] = [];
  filter: string | undefined = undefined;
  scoreName: string | undefined = undefined;

  constructor(reader: ArgumentReader) {
    if (!reader.accept("VSIM")) throw new ReplyError("VSIM argument is required");
    const field = reader.text(new ReplyError("Missing vector field name"));
    if (!field.startsWith("@")) throw new ReplyError("Missing @ prefix for vector field name");
    const vector = reader.text(new ReplyError("Missing vector argument"));
    if (!vector.startsWith("$"))
      throw new ReplyError("Invalid vector argument, expected a parameter name starting with $");
    [this.fieldName, this.parameter] = [field.slice(1), vector.slice(1)];
    this.search = reader.keyword === "RANGE" ? "RANGE" : "KNN";
    if (reader.accept(this.search)) this.readSearch(reader);
    if (reader.accept("FILTER")) this.readFilter(reader);
    while (reader.accept("YIELD_SCORE_AS")) {
      if (this.scoreName !== undefined) throw new ReplyError("Duplicate YIELD_SCORE_AS argument");
      this.scoreName = reader.text(new ReplyError("Missing argument value for YIELD_SCORE_AS"));
    }
  }

  private readSearch(reader: ArgumentReader): void {
    if (reader.isDone) throw new ReplyError("Missing argument count");
    const count = reader.integer(new ReplyError("Invalid argument count: expected an unsigned integer"));
    if (count === 0 || count % 2 !== 0) {
      throw new ReplyError(`Invalid argument count: ${count} (must be a positive even number for key/value pairs)`);
    }
    const required = this.search === "KNN" ? "K" : "RADIUS";
    const seen = new Set<string>();
    for (let read = 0; read < count; read += 2) {
      if (reader.isDone) throw new ReplyError(`Expected arguments ${count}, but ${read} were provided`);
      const name = reader.keyword;
      const [min, isWhole] = VECTOR_OPTIONS[this.search][name] ?? [];
      if (min === undefined) throw new ReplyError(`Unknown argument \`${reader.text("")}\` in ${this.search}`);
      if (seen.has(name)) throw new ReplyError(`Duplicate ${name} argument`);
      seen.add(name);
      const text = reader.words[++reader.at];
      if (text === undefined) throw new ReplyError(`Missing argument value for ${name}`);
      const invalid = new ReplyError(`Invalid ${name} value`);
      const value = name === "SHARD_K_RATIO" ? shardRatioOf(reader.text("")) : reader.number(invalid);
      if (value < min || (isWhole && !Number.isInteger(value))) throw invalid;
      if (name === required) this.limit = value;
      else this.options.push([name, text]);
    }
    if (!seen.has(required)) throw new ReplyError(`Missing required argument ${required}`);
  }

  private readFilter(reader: ArgumentReader): void {
    if (reader.isDone) throw new ReplyError("Missing argument count for FILTER");
    const clause = /^\d+$/.test(reader.keyword) ? counted(reader, "FILTER", reader.integer("")) : undefined;
    this.filter = (clause ?? reader).text(new ReplyError("Missing filter-expression for FILTER"));
    for (const [name, value] of clause ? pairsOf(clause, ["POLICY", "BATCH_SIZE"]) : []) {
      if (name === "BATCH_SIZE") this.options.push([name, value]);
      else if (!/^(adhoc|batches)$/i.test(value)) throw new ReplyError("POLICY: Invalid value for argument");
      else this.options.push(["HYBRID_POLICY", value.replace(/^adhoc$/i, "ADHOC_BF")]);
    }
  }
}

/** The COMBINE clause. */
class Combination {
  isLinear = false;
  /** How many of each search's best take part. */
  window = 20;
  constant = 60;
  weights = [0.3, 0.7];
  scoreName: string | undefined = undefined;

  read(reader: ArgumentReader): void {
    const method = reader.text(new ReplyError(`COMBINE: ${NO_ARGUMENT}`)).toUpperCase();
    if (method !== "RRF" && method !== "LINEAR") throw new ReplyError("COMBINE: Invalid value for argument");
    this.isLinear = method === "LINEAR";
    if (reader.isDone) throw new ReplyError(`Missing ${method} argument count`);
    const count = reader.integer(new ReplyError(`Invalid ${method} argument count, error: ${NOT_CONVERTIBLE}`));
    if (count % 2 !== 0) {
      throw new ReplyError(`${method} expects pairs of key value arguments, argument count must be an even number`);
    }
    const names = ["WINDOW", "YIELD_SCORE_AS", ...(this.isLinear ? ["ALPHA", "BETA"] : ["CONSTANT"])];
    const pairs = pairsOf(counted(reader, method, count), names);
    const numberOf = (name: string, byDefault: number): number =>
      new ArgumentReader([pairs.get(name) ?? String(byDefault)]).number(new ReplyError(`${name}: ${NOT_CONVERTIBLE}`));
    this.window = numberOf("WINDOW", this.window);
    if (!Number.isInteger(this.window)) throw new ReplyError(`WINDOW: ${NOT_CONVERTIBLE}`);
    if (this.window < 1) throw new ReplyError("WINDOW: Value below minimum");
    this.constant = numberOf("CONSTANT", this.constant);
    this.weights = [numberOf("ALPHA", this.weights[0]), numberOf("BETA", this.weights[1])];
    if (pairs.has("ALPHA") !== pairs.has("BETA")) {
      throw new ReplyError(`Missing value for ${pairs.has("ALPHA") ? "BETA" : "ALPHA"}`);
    }
    this.scoreName = pairs.get("YIELD_SCORE_AS");
  }

  /** What a row gets for its place, from 0, in the text search (0) or in the vector search (1). */
  shareOf(search: number, place: number, score: number): number {
    return this.isLinear ? this.weights[search] * score : 1 / (this.constant + place + 1);
  }
}

function counted(reader: ArgumentReader, clause: string, count: number): ArgumentReader {
  if (count > reader.remaining) {
    throw new ReplyError(`Not enough arguments in ${clause}, specified ${count} but provided only ${reader.remaining}`);
  }
  reader.at += count;
  return new ArgumentReader(reader.words.slice(reader.at - count, reader.at));
}

function pairsOf(reader: ArgumentReader, names: readonly string[]): Map<string, string> {
  const pairs = new Map<string, string>();
  while (!reader.isDone) {
    const [name, word] = [reader.keyword, reader.text("")];
    if (!names.includes(name)) throw new ReplyError(`${word}: Unknown argument`);
    if (pairs.has(name)) throw new ReplyError(`${name}: Argument specified multiple times`);
    pairs.set(name, reader.text(new ReplyError(`${name}: ${NO_ARGUMENT}`)));
  }
  return pairs;
}

/** What FT.HYBRID is asked. */
export class HybridRequest {
  readonly options: QueryOptions;
  readonly query: string;
  textScoreName: string | undefined = undefined;
  readonly vector: VectorClause;
  readonly combination = new Combination();
  readonly steps: Steps;
  readonly mergingProtocol: number | undefined;
  isSorted = true;

  /** `words` follow the index's name. */
  constructor(words: readonly string[], config: Config) {
    const reader = new ArgumentReader(words);
    this.options = new QueryOptions(config);
    this.options.dialect = Math.max(this.options.dialect, MIN_DIALECT);
    this.steps = new Steps(config, true);
    this.mergingProtocol = readMerging(reader, this.options);
    const hasCount = /^0*[1-9]\d*$/.test(reader.keyword);
    if (hasCount && reader.integer("") !== 2) throw new ReplyError("FT.HYBRID currently supports only two subqueries");
    if (!reader.accept("SEARCH")) {
      throw new ReplyError(
        hasCount ? "SEARCH keyword is required" : "Invalid subqueries count: expected an unsigned integer",
      );
    }
    this.query = reader.text(new ReplyError("No query string provided for SEARCH"));
    while (!reader.isDone && reader.keyword !== "VSIM") this.readTextOption(reader);
    this.vector = new VectorClause(reader);
    for (const seen = new Set<string>(); !reader.isDone; ) this.readClause(reader, seen);
    if (!this.isSorted && this.steps.list.some((step) => step.kind === "arrange" && step.keys.length > 0)) {
      throw SORTS_AND_NOT;
    }
    if (this.isSorted) this.steps.arrange();
  }

  private readTextOption(reader: ArgumentReader): void {
    if (reader.accept("SCORER")) this.options.scorer = parseScorer(reader.text("SCORER"));
    else if (reader.accept("YIELD_SCORE_AS")) this.textScoreName = reader.text("YIELD_SCORE_AS");
    else if (reader.keyword === "DIALECT") throw NO_DIALECT;
    else throw new ReplyError(`Unknown argument \`${reader.text("")}\` in SEARCH`);
  }

  private readClause(reader: ArgumentReader, seen: Set<string>): void {
    const { keyword } = reader;
    if (keyword === "DIALECT") throw NO_DIALECT;
    if (keyword === "EXPLAINSCORE" || keyword === "WITHCURSOR") {
      throw new ReplyError(`${keyword} is not yet supported by FT.HYBRID`);
    }
    if (!TAIL_CLAUSES.has(keyword)) throw new ReplyError(`${reader.text("")}: Unknown argument`);
    if (seen.has(keyword)) throw new ReplyError(`${keyword}: Argument specified multiple times`);
    if (keyword !== "APPLY" && keyword !== "LOAD") seen.add(keyword);
    if (reader.accept("COMBINE")) this.combination.read(reader);
    else if (reader.accept("NOSORT")) this.isSorted = false;
    else if (!this.steps.accept(reader)) this.options.accept(reader);
  }
}
