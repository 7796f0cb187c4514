import type { Call } from "../../../engine/call.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { AGGREGATE, HYBRID, type QueryKind } from "../aggregate/commands.ts";
import { AggregateRequest } from "../aggregate/request.ts";
import { TagField } from "../fields/tag.ts";
import { missingIndex, noSuchIndex } from "../indexing/indexes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { compileQuery } from "../query/compile.ts";
import { counted } from "../query/counts.ts";
import { explain } from "../query/explain.ts";
import { Profile, writeProfiled } from "../results/profile.ts";
import { PART_OPTION, SearchRequest } from "../results/request.ts";
import { LoadedResults, writeResults } from "../results/rows.ts";
import { Search } from "../results/search.ts";
import { MergedResults, writePart } from "../results/shards.ts";
import { writeReport } from "../values.ts";
import { askAll, command, indexesOf, overShards, readerOf, whenBuilt } from "./family.ts";

/** `words` begin with the query. */
function requestOf({ engine, reply }: Call, index: SearchIndex, words: readonly string[]): SearchRequest {
  const request = new SearchRequest(words, index.schema, engine.config);
  request.options.checkFormat(request.partProtocol ?? reply.protocol, index.schema.isJson);
  return request;
}

function searchHere(call: Call): void {
  const index = indexesOf(call).query(call, call.args.text(1));
  const request = requestOf(call, index, call.args.texts(2));
  const found = new Search(index, request).execute();
  const results = new LoadedResults(found);
  if (request.partProtocol === undefined) writeResults(call.reply, results, request);
  else writePart(call.reply, request.partProtocol, found, results);
}

async function searchShards(call: Call, queryAt: number): Promise<{ request: SearchRequest; results: MergedResults }> {
  const { args, reply } = call;
  const index = indexesOf(call).use(call, args.text(1), noSuchIndex(args.text(1)));
  const request = requestOf(call, index, args.texts(queryAt));
  const parts = await askAll(call, [...args.texts(1), PART_OPTION, String(reply.protocol)]);
  return { request, results: new MergedResults(parts, request) };
}

const search = command({
  name: "ft.search",
  summary: "Finds the documents that match a query.",
  complexity: "O(N) for N matches",
  arguments:
    "index query [NOCONTENT] [VERBATIM] [WITHSCORES] [RETURN count field [field ...]] [SORTBY field [ASC | DESC]] [LIMIT offset count] [PARAMS count name value [name value ...]] [DIALECT dialect] [option ...]",
  arity: -3,
  flags: ["readonly"],
  run: counted(
    overShards(whenBuilt(searchHere), async (call) => {
      const { request, results } = await searchShards(call, 2);
      writeResults(call.reply, results, request);
    }),
  ),
});

function profileSearch(call: Call, index: SearchIndex, words: readonly string[], profile: Profile): void {
  const request = requestOf(call, index, words);
  const found = new Search(index, request);
  profile.watch(found.run);
  const startMs = profile.elapsedMs;
  const results = new LoadedResults(found.execute());
  const rankedMs = profile.elapsedMs;
  const add = (type: string, resultCount: number, elapsedMs = 0) =>
    profile.stages.push({ type, resultCount, elapsedMs });
  add("Index", found.total, profile.indexMs);
  if (found.run.metrics.length > 0) add("Metrics Applier", found.total);
  if (request.withScores || (found.isScored && request.limit > 0)) add("Scorer", found.total);
  if (request.options.scorer === "BM25STD.NORM") add("Score Max Normalizer", found.total);
  const ordering = request.limit === 0 ? "Counter" : found.stopsEarly ? "Pager/Limiter" : "Sorter";
  add(ordering, request.limit === 0 ? 1 : results.count, rankedMs - startMs - profile.indexMs);
  const report = () => {
    if (request.hasContent && request.limit > 0) add("Loader", results.count, profile.elapsedMs - rankedMs);
    if (request.hasContent && request.markup) add("Highlighter", results.count);
    return profile.report;
  };
  if (request.partProtocol !== undefined) return writePart(call.reply, request.partProtocol, found, results, report);
  writeProfiled(call.reply, () => {
    writeResults(call.reply, results, request);
    return [report()];
  });
}

const SEARCH: QueryKind = {
  here(call, queryAt, createProfile) {
    const index = indexesOf(call).query(call, call.args.text(1));
    profileSearch(call, index, call.args.texts(queryAt), (createProfile as () => Profile)());
  },
  async overShards(call, queryAt) {
    const { request, results } = await searchShards(call, queryAt);
    writeProfiled(call.reply, () => {
      writeResults(call.reply, results, request);
      return results.profiles;
    });
  },
};

const PROFILED: Record<string, QueryKind | undefined> = { SEARCH, AGGREGATE, HYBRID };

function profiling<Where extends keyof QueryKind>(where: Where) {
  return (call: Call) => {
    if (indexesOf(call).find(call.args.text(1)) === undefined) throw missingIndex(call.args.text(1));
    const reader = readerOf(call, 2);
    const kind = PROFILED[reader.text("").toUpperCase()];
    if (kind === undefined) throw new ReplyError("No `SEARCH`, `AGGREGATE`, or `HYBRID` provided");
    const isLimited = reader.accept("LIMITED");
    if (!reader.accept("QUERY")) throw new ReplyError("The QUERY keyword is expected");
    if (reader.isDone) throw new ReplyError("No query string provided");
    return kind[where](call, 2 + reader.at, () => new Profile(call.engine, isLimited)) as ReturnType<QueryKind[Where]>;
  };
}

const profile = command({
  name: "ft.profile",
  summary: "Runs a query, and tells where its time went.",
  complexity: "O(N) for N matches",
  arguments: "index SEARCH | AGGREGATE | HYBRID [LIMITED] QUERY query [option ...]",
  arity: -5,
  flags: ["readonly"],
  run: overShards(whenBuilt(profiling("here")), profiling("overShards")),
});

function explanationOf(call: Call): string {
  const name = call.args.text(1);
  const index = indexesOf(call).use(call, name);
  const words = call.args.texts(2);
  const isAggregate = words.slice(1).some((word) => /^(groupby|apply|load|withcursor)$/i.test(word));
  const { query, options, filters } = isAggregate
    ? { ...new AggregateRequest(words, call.engine.config), filters: [] }
    : requestOf(call, index, words);
  return explain(compileQuery(query, index.schema, options, filters), index.documents);
}

const explaining = { complexity: "O(1)", arguments: "index query [option ...]", arity: -3 };

const explainAsText = command({
  ...explaining,
  name: "ft.explain",
  summary: "Shows how a query is understood.",
  flags: ["readonly"],
  run: (call) => call.reply.text(explanationOf(call)),
});

const explainAsLines = command({
  ...explaining,
  name: "ft.explaincli",
  summary: "Shows how a query is understood, line by line.",
  flags: ["readonly"],
  run: (call) => writeReport(call.reply, explanationOf(call).split("\n")),
});

function listTags(call: Call): void {
  const { args, reply } = call;
  const index = indexesOf(call).query(call, args.text(1), missingIndex(args.text(1)));
  const field = index.schema.field(args.text(2));
  if (field === undefined) throw new ReplyError("No such field");
  const tags = index.indexOf(field);
  if (!(tags instanceof TagField)) throw new ReplyError("Not a tag field");
  const { terms } = tags.postings;
  const begun = reply.begin();
  let count = 0;
  terms.walk(new Bytes(), (id) => {
    if (!tags.postings.isInUse(id, index.documents)) return true;
    reply.bulk(terms.nameOf(id));
    return ++count > 0;
  });
  reply.endSet(begun, count);
}

const tagValues = command({
  name: "ft.tagvals",
  summary: "Lists the tags that a TAG field has.",
  complexity: "O(N) for N tags",
  arguments: "index field",
  arity: 3,
  flags: ["readonly"],
  categories: ["dangerous"],
  run: overShards(whenBuilt(listTags), async (call) => {
    call.reply.value(new Set(((await askAll(call)).flat() as string[]).sort()));
  }),
});

export const queryCommands = [search, profile, explainAsText, explainAsLines, tagValues];
