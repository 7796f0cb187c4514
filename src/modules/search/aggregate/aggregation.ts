import type { ShardReply } from "../../../cluster/shards.ts";
import type { Reply } from "../../../protocol/reply.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { compileQuery } from "../query/compile.ts";
import { QueryRun } from "../query/run.ts";
import type { Profile } from "../results/profile.ts";
import { maxAggregateResults, onTimeout } from "../settings.ts";
import { NO_DOC } from "../storage/documents.ts";
import { general, type Report, writeReport, writeValue } from "../values.ts";
import { plain } from "./expressions/coercion.ts";
import { Pipeline } from "./pipeline.ts";
import { Plan } from "./plan.ts";
import type { AggregateRequest } from "./request.ts";
import { listOf, orderBy, type Row, rowsOf } from "./rows.ts";
import { Source } from "./source.ts";
import { docOf, type Stage, sorter } from "./stages.ts";
import { readShardRows, writeShardRows } from "./wire.ts";

/** What one reply holds. */
export interface Chunk {
  readonly rows: readonly Row[];
  readonly total: number;
  readonly isLast: boolean;
}

/**
 * One FT.AGGREGATE. In a cluster every node makes the same plan. The shards run it up to the first stage that needs all
 * the rows, do what they can of that stage, and load what later stages want. The node that was asked runs the rest.
 */
export class Aggregation {
  private readonly run: QueryRun;
  private readonly plan: Plan;
  private readonly source: Source;
  private readonly pipeline: Pipeline;
  /** For a KNN query: puts the nearest first, and keeps K. */
  private readonly nearest: Stage | undefined;
  private shardReports: readonly Report[] | undefined = undefined;

  constructor(
    readonly index: SearchIndex,
    readonly request: AggregateRequest,
    private readonly profile?: Profile,
  ) {
    const { options, addsScores, withScores } = request;
    const query = compileQuery(request.query, index.schema, options);
    index.statistics.dialects.add(options.dialect);
    this.run = new QueryRun(index, query, options);
    profile?.watch(this.run);
    const { loadsAllMatches, isCounted } = options;
    this.plan = new Plan(index, { loadsAllMatches, countsAll: isCounted === true, ranksByScore: false });
    this.source = new Source(this.run, this.plan, addsScores, addsScores || withScores);
    this.plan.add(request.steps);
    this.pipeline = new Pipeline(index, this.run.deadline, profile);
    const slot = this.run.metrics.findIndex(({ name }) => query.kind === "vector" && name === query.distanceName);
    const isKnn = query.kind === "vector" && query.search === "KNN" && slot >= 0;
    this.nearest = isKnn ? sorter(orderBy([{ slot, isDescending: false }]), query.limit) : undefined;
  }

  get heldBytes(): number {
    return this.source.store.capacity;
  }

  /** One for each shard. */
  get reports(): readonly Report[] {
    this.pipeline.report();
    return this.shardReports ?? (this.profile ? [this.profile.report] : []);
  }

  start(): this {
    this.open(this.request.cursor !== undefined).through(this.plan.stages);
    return this;
  }

  writeForMerging(reply: Reply): void {
    const { pipeline, plan, run } = this;
    const { stages } = plan;
    const cut = this.cut;
    this.open(false).through(stages.slice(0, cut));
    const split = this.nearest ? undefined : stages[cut]?.split;
    if (split) pipeline.add(stages[cut].type, split.onShard);
    if (!this.mergesGroups) pipeline.through(stages.slice(cut).filter(({ role }) => role === "loader"));
    const lists = [listOf(pipeline.next)];
    const part = { total: pipeline.total, warnings: [...run.warnings], reports: this.reports, lists };
    writeShardRows(reply, part, plan.firstScope, this.request);
  }

  startFrom(replies: readonly ShardReply[]): this {
    const { pipeline, plan, nearest, cut } = this;
    const { total, warnings, reports, lists } = readShardRows(replies, this.mergesGroups ? undefined : plan.firstScope);
    for (const warning of warnings) this.run.warnings.add(warning);
    this.shardReports = reports;
    const rest = plan.stages.slice(cut).filter(({ role }) => role !== "loader");
    if (nearest) pipeline.from("Network", nearest.open(rowsOf(lists[0]), pipeline)).through(rest);
    else {
      pipeline.total = total;
      pipeline.add("Network", () => rowsOf(lists[0]));
      pipeline.add("Merger", rest[0]?.split?.afterShards).through(rest.slice(1));
    }
    return this;
  }

  /** Redis has written the total of a RESP2 reply by its second row, unless a timeout is to be an error. */
  read(protocol: number, count = this.index.engine.config.get(maxAggregateResults)): Chunk {
    const { pipeline, request } = this;
    const totalsEarly =
      protocol === 2 && this.index.engine.config.get(onTimeout) !== "fail" && !request.options.isCounted;
    const rows: Row[] = [];
    let total = 0;
    let isLast = false;
    while (rows.length < count && !isLast) {
      const row = pipeline.next();
      if (rows.length === 0 || !totalsEarly) total = pipeline.total;
      if (row === undefined) isLast = true;
      else if (this.isCurrent(row)) rows.push(row);
    }
    pipeline.total = 0;
    pipeline.longStringBytes = 0;
    this.run.deadline.restart();
    return { rows, total, isLast };
  }

  write(reply: Reply, { rows, total }: Chunk): void {
    const { withScores, withSortKeys, hasContent, options } = this.request;
    if (reply.protocol === 2) {
      reply.array(1 + rows.length * (+withScores + +withSortKeys + +hasContent));
      reply.integer(total);
      for (const row of rows) this.writeRow(reply, row);
      return;
    }
    reply.map(5);
    for (const item of ["attributes", [], "format", options.isExpanded ? "EXPAND" : "STRING", "results"]) {
      writeReport(reply, item);
    }
    reply.array(rows.length);
    for (const row of rows) this.writeRow(reply, row);
    for (const item of ["total_results", total, "warning", [...this.run.warnings]]) writeReport(reply, item);
  }

  /** The first stage that needs the rows of all shards. With KNN, that is the choice of the nearest. */
  private get cut(): number {
    const { stages } = this.plan;
    const at = stages.findIndex(({ role }) => role === "gatherer");
    return this.nearest ? 0 : at < 0 ? stages.length : at;
  }

  private get mergesGroups(): boolean {
    return !this.nearest && this.plan.stages[this.cut]?.type === "Grouper";
  }

  private open(isForCursor: boolean): Pipeline {
    const { pipeline, source, nearest, request } = this;
    const isDrainedAtOnce = nearest || ["Sorter", "Grouper"].includes(this.plan.stages[this.cut]?.type);
    const rows = isForCursor && !isDrainedAtOnce ? source.held() : source.rows(isForCursor);
    pipeline.from("Index", nearest ? nearest.open(rows, pipeline) : rows);
    if (this.run.metrics.length > 0) pipeline.add("Metrics Applier");
    if (!request.addsScores && !request.withScores) return pipeline;
    pipeline.add("Scorer");
    return request.options.scorer === "BM25STD.NORM" ? pipeline.add("Score Max Normalizer") : pipeline;
  }

  /** A sorted row may wait in a cursor until its key has gone. */
  private isCurrent(row: Row): boolean {
    return row.key === undefined || docOf(row, this.index) !== NO_DOC;
  }

  private writeRow(reply: Reply, row: Row): void {
    const { withScores, withSortKeys, hasContent, options } = this.request;
    const { scope, sortSlot } = this.plan;
    const isMap = reply.protocol === 3;
    const label = (name: string): void => void (isMap && reply.status(name));
    if (isMap) reply.map(1 + +withScores + +withSortKeys + +hasContent);
    if (withScores) {
      label("score");
      reply.double(row.score);
    }
    if (withSortKeys) {
      const key = plain(row.values[sortSlot ?? -1]);
      label("sortkey");
      reply.value(typeof key === "number" ? `#${general(key, 17)}` : typeof key === "string" ? `$${key}` : null);
    }
    if (hasContent) {
      label("extra_attributes");
      writeValue(reply, scope.fieldsOf(row), options.isExpanded);
    }
    label("values");
    if (isMap) reply.array(0);
  }
}
