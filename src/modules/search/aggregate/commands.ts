import type { ShardReply } from "../../../cluster/shards.ts";
import type { Call } from "../../../engine/call.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { askAll, command, indexesOf, overShards, whenBuilt } from "../commands/family.ts";
import { noSuchIndex } from "../indexing/indexes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { counted } from "../query/counts.ts";
import type { QueryOptions } from "../query/options.ts";
import { type Profile, writeProfiled } from "../results/profile.ts";
import { Aggregation } from "./aggregation.ts";
import { Cursors } from "./cursors.ts";
import { Hybrid } from "./hybrid.ts";
import { HybridRequest } from "./hybrid-request.ts";
import { AggregateRequest, FOR_MERGING } from "./request.ts";

/** A kind of query, on one node and over a cluster. Its words start at `queryAt`. */
export interface QueryKind {
  here(call: Call, queryAt: number, createProfile?: () => Profile): void;
  overShards(call: Call, queryAt: number, createProfile?: () => Profile): Promise<void>;
}

/** Sends the same command to every shard, marked so that each answers with its rows. */
function askForRows(call: Call, queryAt: number, { dialect }: QueryOptions): Promise<ShardReply[]> {
  const words = call.args.texts(1);
  words.splice(queryAt - 1, 0, FOR_MERGING, String(call.reply.protocol), String(dialect));
  return askAll(call, words);
}

function indexHere(call: Call): SearchIndex {
  return indexesOf(call).query(call, call.args.text(1));
}

function indexForMerging(call: Call): SearchIndex {
  return indexesOf(call).use(call, call.args.text(1), noSuchIndex(call.args.text(1)));
}

function aggregationOf(call: Call, index: SearchIndex, queryAt: number, profile: Profile | undefined): Aggregation {
  const request = new AggregateRequest(call.args.texts(queryAt), call.engine.config);
  request.options.checkFormat(request.mergingProtocol ?? call.reply.protocol, index.schema.isJson);
  if (profile && request.cursor) throw new ReplyError("FT.PROFILE does not support cursor");
  const aggregation = new Aggregation(index, request, profile);
  if (request.cursor && request.mergingProtocol === undefined) call.engine.service(Cursors).checkRoom(aggregation);
  return aggregation;
}

function answer(call: Call, aggregation: Aggregation, isProfiled: boolean): void {
  const { reply, engine } = call;
  const { cursor } = aggregation.request;
  if (cursor) return engine.service(Cursors).open(call, aggregation, cursor);
  const chunk = aggregation.read(reply.protocol);
  if (!isProfiled) return aggregation.write(reply, chunk);
  writeProfiled(reply, () => {
    aggregation.write(reply, chunk);
    return aggregation.reports;
  });
}

export const AGGREGATE: QueryKind = {
  here(call, queryAt, createProfile) {
    const aggregation = aggregationOf(call, indexHere(call), queryAt, createProfile?.());
    if (aggregation.request.mergingProtocol !== undefined) aggregation.writeForMerging(call.reply);
    else answer(call, aggregation.start(), createProfile !== undefined);
  },
  async overShards(call, queryAt, createProfile) {
    const aggregation = aggregationOf(call, indexForMerging(call), queryAt, createProfile?.());
    const replies = await askForRows(call, queryAt, aggregation.request.options);
    answer(call, aggregation.startFrom(replies), createProfile !== undefined);
  },
};

function hybridRequestOf(call: Call, index: SearchIndex, queryAt: number): HybridRequest {
  const request = new HybridRequest(call.args.texts(queryAt), call.engine.config);
  request.options.checkFormat(request.mergingProtocol ?? call.reply.protocol, index.schema.isJson);
  return request;
}

export const HYBRID: QueryKind = {
  here(call, queryAt, createProfile) {
    const index = indexHere(call);
    const request = hybridRequestOf(call, index, queryAt);
    const hybrid = new Hybrid(index, request, createProfile);
    if (request.mergingProtocol !== undefined) hybrid.writeForMerging(call.reply);
    else hybrid.write(call.reply, hybrid.search());
  },
  async overShards(call, queryAt, createProfile) {
    const index = indexForMerging(call);
    const request = hybridRequestOf(call, index, queryAt);
    const hybrid = new Hybrid(index, request, createProfile);
    const replies = await askForRows(call, queryAt, request.options);
    hybrid.write(call.reply, hybrid.merge(replies));
  },
};

const running = (kind: QueryKind) =>
  overShards(
    whenBuilt((call) => kind.here(call, 2)),
    (call) => kind.overShards(call, 2),
  );

const aggregate = command({
  name: "ft.aggregate",
  summary: "Groups, sums up, transforms and sorts the documents that match a query.",
  complexity: "O(N) for N matches",
  arguments:
    "index query [LOAD count field [field ...] | LOAD *] [GROUPBY count [property ...] [REDUCE function count [argument ...] [AS name] ...]] [SORTBY count property [ASC | DESC] ... [MAX count]] [APPLY expression AS name] [FILTER expression] [LIMIT offset count] [WITHCURSOR [COUNT count] [MAXIDLE milliseconds]] [option ...]",
  arity: -3,
  flags: ["readonly"],
  run: counted(running(AGGREGATE)),
});

const hybrid = command({
  name: "ft.hybrid",
  summary: "Ranks documents by a text search and a vector search together.",
  since: "8.4.0",
  complexity: "O(N) for N matches of the text search",
  arguments:
    "index SEARCH query [SCORER scorer] [YIELD_SCORE_AS name] VSIM field vector [KNN count option ... | RANGE count option ...] [FILTER query] [YIELD_SCORE_AS name] [COMBINE RRF | LINEAR count option ...] [step ...] PARAMS count name value [name value ...]",
  arity: -3,
  flags: ["readonly"],
  run: counted(running(HYBRID)),
});

const BAD_ID = new ReplyError("Bad cursor ID");

function checkIndex(call: Call): void {
  indexesOf(call).use(call, call.args.text(2));
}

const readCursor = command({
  name: "ft.cursor|read",
  summary: "Gives the next rows of an FT.AGGREGATE.",
  complexity: "O(N) for N rows",
  arguments: "index id [COUNT count]",
  arity: -4,
  flags: ["readonly"],
  tips: ["request_policy:special"],
  run: counted((call) => {
    const { args } = call;
    checkIndex(call);
    const id = args.integer(3, BAD_ID);
    if (args.count > 4 && !args.is(4, "count")) throw new ReplyError(`Unknown argument \`${args.text(4)}\``);
    const count = args.count > 5 ? args.integer(5, new ReplyError(`Bad value for COUNT: \`${args.text(5)}\``)) : 0;
    call.engine.service(Cursors).read(call, id, count);
  }, false),
});

const deleteCursor = command({
  name: "ft.cursor|del",
  summary: "Ends an FT.AGGREGATE that has rows left.",
  complexity: "O(1)",
  arguments: "index id",
  arity: -4,
  flags: ["readonly"],
  tips: ["request_policy:special"],
  run(call) {
    checkIndex(call);
    call.engine.service(Cursors).delete(call, call.args.integer(3, BAD_ID));
    call.reply.ok();
  },
});

const collectCursors = command({
  name: "ft.cursor|gc",
  summary: "Counts the idle cursors that it ends: none, since each ends when its time is up.",
  complexity: "O(1)",
  arguments: "index [id]",
  arity: -3,
  flags: ["readonly"],
  run(call) {
    checkIndex(call);
    call.reply.integer(0);
  },
});

export const aggregateCommands = [aggregate, hybrid, readCursor, deleteCursor, collectCursors];
