import type { ShardReply } from "../../../cluster/shards.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { TextMap } from "../../../text-map.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { Deadline, END } from "../iterators/iterator.ts";
import { compileQuery } from "../query/compile.ts";
import { QueryRun } from "../query/run.ts";
import { type QueryNode, type VectorNode, visitNodes } from "../query/tree.ts";
import type { Profile } from "../results/profile.ts";
import type { Field } from "../schema/field.ts";
import { Double, type Report, writeReport, writeValue } from "../values.ts";
import type { VectorSettings } from "../vector/settings.ts";
import type { HybridRequest } from "./hybrid-request.ts";
import { Pipeline } from "./pipeline.ts";
import { KEY, Plan, SCORE } from "./plan.ts";
import { BY_SCORE, listOf, type Order, Row, rowsOf, Top } from "./rows.ts";
import type { Loading } from "./steps.ts";
import { readShardRows, writeShardRows } from "./wire.ts";

const SIMILARITIES = {
  L2: (distance: number) => 1 / (1 + distance),
  IP: (distance: number) => (1 + distance) / 2,
  COSINE: (distance: number) => (2 - distance) / 2,
};

const IMPLICIT_LOAD: Loading = { kind: "load", fields: [{ path: KEY, name: KEY }] };
/** Until they are combined, the rows of the vector search have their distances as scores. */
const BY_DISTANCE: Order<Row> = (a, b) => a.score - b.score || a.doc - b.doc;
const ORDERS = [BY_SCORE, BY_DISTANCE];
const SEARCH_NAMES = ["SEARCH", "VSIM"];
const DISTANCE = "\u0100distance";

/** One FT.HYBRID: the best of a text search and of a vector search, scored together, go through a pipeline. */
export class Hybrid {
  private readonly queries: [text: QueryNode, vector: QueryNode];
  private readonly field: Field<VectorSettings>;
  /** How many of each search's rows take part. */
  private readonly windows: number[];
  private readonly plan: Plan;
  /** For the scores of the two searches, and for the combined one. */
  private readonly scoreSlots: (number | undefined)[];
  private readonly warnings = new Set<string>();
  private readonly startMs: number;
  reports: readonly Report[] = [];

  constructor(
    private readonly index: SearchIndex,
    private readonly request: HybridRequest,
    private readonly createProfile?: () => Profile,
  ) {
    const { vector, combination, options, steps } = request;
    this.startMs = index.engine.host.elapsedMs();
    const text = compileQuery(request.query, index.schema, options);
    refuse(text, "SEARCH");
    this.field = vectorFieldOf(index, vector.fieldName);
    this.windows = [
      combination.window,
      Math.min(combination.window, vector.search === "KNN" ? vector.limit : Infinity),
    ];
    this.queries = [text, this.vectorQuery()];
    index.statistics.dialects.add(options.dialect);

    const { loadsAllMatches } = options;
    this.plan = new Plan(index, {
      loadsAllMatches,
      countsAll: true,
      knowsAnyField: true,
      ranksByScore: request.isSorted,
    });
    const loads = steps.list.filter((step) => step.kind === "load");
    const textSlot = this.slotFor(request.textScoreName);
    this.plan.add({ ...steps, list: loads.length > 0 ? loads : [IMPLICIT_LOAD] });
    const showsScore = loads.length === 0 || loads.some(({ fields }) => fields?.some(({ name }) => name === SCORE));
    const scoreSlot = showsScore && !combination.scoreName ? this.plan.scope.write(SCORE, "computed").slot : undefined;
    this.scoreSlots = [textSlot, this.slotFor(vector.scoreName), this.slotFor(combination.scoreName) ?? scoreSlot];
    this.plan.add({ ...steps, list: steps.list.filter((step) => step.kind !== "load") });
  }

  /** The best rows of each search on this node, with all that the pipeline wants loaded. */
  search(): Row[][] {
    const profiles = SEARCH_NAMES.map(() => this.createProfile?.());
    const lists = this.queries.map((query, at) => {
      const run = new QueryRun(this.index, query, this.request.options, false);
      profiles[at]?.watch(run);
      const pipeline = new Pipeline(this.index, run.deadline, profiles[at]).from("Index", rowsOf(this.bestOf(run, at)));
      for (const type of at === 0 ? ["Scorer", "Sorter"] : ["Metrics Applier", "Vector Normalizer"]) pipeline.add(type);
      const rows = listOf(
        pipeline.through(this.plan.stages.filter(({ role }) => role === "loader")).add("Depleter").next,
      );
      pipeline.report();
      for (const warning of run.warnings) this.warnings.add(`${warning} (${SEARCH_NAMES[at]})`);
      return rows;
    });
    if (this.createProfile) this.reports = [{ SEARCH: profiles[0]?.report, VSIM: profiles[1]?.report }];
    return lists;
  }

  writeForMerging(reply: Reply): void {
    const lists = this.search();
    const part = { total: 0, warnings: [...this.warnings], reports: this.reports, lists };
    writeShardRows(reply, part, this.plan.firstScope, this.request);
  }

  merge(replies: readonly ShardReply[]): Row[][] {
    const { warnings, reports, lists } = readShardRows(replies, this.plan.firstScope);
    for (const warning of warnings) this.warnings.add(warning);
    this.reports = reports;
    return lists.map((rows, at) => rows.sort(ORDERS[at]).slice(0, this.windows[at]));
  }

  write(reply: Reply, lists: readonly Row[][]): void {
    const { index, plan, request } = this;
    const { host } = index.engine;
    const profile = this.createProfile?.();
    const pipeline = new Pipeline(index, new Deadline(host, request.options.timeoutMs), profile);
    pipeline.from("Hybrid Merger", rowsOf(this.combine(lists)));
    const rows = listOf(pipeline.through(plan.stages.filter(({ role }) => role !== "loader")).next);
    const isFlat = reply.protocol === 2;
    if (isFlat) reply.array(profile ? 9 : 8);
    else reply.map(profile ? 5 : 4);
    for (const item of ["total_results", pipeline.total, "results"]) writeReport(reply, item);
    reply.array(rows.length);
    for (const row of rows) writeValue(reply, plan.scope.fieldsOf(row), request.options.isExpanded);
    const elapsedMs = new Double(host.elapsedMs() - this.startMs);
    for (const item of ["warnings", [...this.warnings], "execution_time", elapsedMs]) writeReport(reply, item);
    if (profile === undefined) return;
    pipeline.report();
    if (!isFlat) reply.status("Profile");
    writeReport(reply, { Shards: this.reports, Coordinator: profile.report });
  }

  private slotFor(name: string | undefined): number | undefined {
    if (name === undefined) return undefined;
    if (this.index.schema.field(name)) throw new ReplyError(`Property \`${name}\` already exists in schema`);
    return this.plan.scope.writeOnce(name).slot;
  }

  private vectorQuery(): QueryNode {
    const { vector, options } = this.request;
    const { search, parameter } = vector;
    const filter = vector.filter === undefined ? undefined : compileQuery(vector.filter, this.index.schema, options);
    if (filter) refuse(filter, "VSIM FILTER");
    const blob = options.parameters.get(parameter);
    if (blob === undefined) throw new ReplyError(`No such parameter \`${parameter}\``);
    const isKnn = search === "KNN";
    const node: VectorNode = {
      kind: "vector",
      field: this.field,
      search,
      limit: isKnn ? this.windows[1] : vector.limit,
      vector: blob,
      parameter,
      options: vector.options,
      distanceName: DISTANCE,
      children: isKnn && filter ? [filter] : [],
    };
    return filter && !isKnn ? { kind: "and", children: [node, filter] } : node;
  }

  private bestOf(run: QueryRun, search: number): Row[] {
    const top = new Top(this.windows[search], ORDERS[search]);
    for (let doc = run.next(); doc !== END; doc = run.next()) {
      const row = new Row(doc, []);
      row.score = search === 0 ? run.score() : (run.metrics[0].valueOf(doc) as number);
      top.add(row);
    }
    const rows = top.finish();
    const highest = (search === 0 && run.options.scorer === "BM25STD.NORM" && rows[0]?.score) || 1;
    for (const row of rows) {
      row.score /= highest;
      row.key = this.index.documents.keyOf(row.doc).toString();
      this.plan.addSortValues(row, row.doc);
    }
    return rows;
  }

  private combine(lists: readonly Row[][]): Row[] {
    const { scoreSlots } = this;
    const similarityOf = SIMILARITIES[this.field.settings.metric];
    const byKey = new TextMap<string | undefined, Row>();
    const show = (row: Row, slot: number | undefined, score: number): void => {
      if (slot !== undefined) row.values[slot] = score;
    };
    for (const [search, rows] of lists.entries()) {
      for (const [place, found] of rows.entries()) {
        const score = search === 0 ? found.score : similarityOf(found.score);
        const row = byKey.get(found.key) ?? new Row(found.doc, found.values);
        byKey.set(found.key, row);
        row.score += this.request.combination.shareOf(search, place, score);
        show(row, scoreSlots[search], score);
        show(row, scoreSlots[2], row.score);
      }
    }
    return [...byKey.values()];
  }
}

function vectorFieldOf({ schema }: SearchIndex, name: string): Field<VectorSettings> {
  const field = schema.field(name);
  if (field === undefined) throw new ReplyError(`Unknown field \`${name}\``);
  if (field.type.name !== "VECTOR") throw new ReplyError(`Expected a VECTOR field \`${name}\``);
  return field as Field<VectorSettings>;
}

function refuse(query: QueryNode, clause: "SEARCH" | "VSIM FILTER"): void {
  visitNodes(query, (node) => {
    if (node.kind === "vector") throw new ReplyError(`Vector expressions are not allowed in FT.HYBRID ${clause}`);
    if (node.weight !== undefined && clause !== "SEARCH") {
      throw new ReplyError(`Weight attributes are not allowed in FT.HYBRID ${clause}`);
    }
  });
}
