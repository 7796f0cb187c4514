// The commands that choose series by their labels.
import type { Call } from "../../../engine/call.ts";
import type { Command } from "../../../engine/command.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { latestSample } from "../compaction.ts";
import type { Matcher } from "../label-index.ts";
import { type Run, reduce, runQuery } from "../query/run.ts";
import { Samples } from "../samples.ts";
import type { Label, Series } from "../storage/series.ts";
import { badArity, command, findWord, NOT_FOUND, refusal } from "./family.ts";
import {
  ALL_LABELS,
  type Grouping,
  type RangeRequest,
  readLabelChoice,
  readMatchers,
  readRangeRequest,
} from "./label-options.ts";
import { BUCKETS_SYNTAX, FILTERS_SYNTAX } from "./query-options.ts";
import { writeKeyed, writeLabels, writeRows, writeSample } from "./replies.ts";
import { mayRead, type Presenter, replyWithRows, replyWithWords } from "./selection.ts";

const LABELS_SYNTAX = "[WITHLABELS | SELECTED_LABELS label [label ...]]";
const MATCHERS_SYNTAX = "filterExpr [filterExpr ...]";
const UNKNOWN_SUBTYPE = refusal("unknown subtype, must be one of LABELS|VALUES");

const [gathered, reduced] = [new Samples(), new Samples()];

/** Starts a series' item. In RESP3 it has `noteCount` maps between its labels and its samples. */
function beginItem(reply: Reply, key: string, noteCount: number): void {
  if (reply.protocol === 2) reply.array(3);
  reply.text(key);
  if (reply.protocol === 3) reply.array(2 + noteCount);
}

function writeNote(reply: Reply, name: string, words: readonly string[]): void {
  if (reply.protocol === 2) return;
  reply.map(1);
  reply.text(name);
  reply.texts(words);
}

function endItems(reply: Reply, begun: number, count: number): void {
  if (reply.protocol === 2) reply.endArray(begun, count);
  else reply.endMap(begun, count);
}

export const queryindex = command({
  name: "ts.queryindex",
  summary: "Lists the time series whose labels match.",
  complexity: "O(N) for N series that match",
  arguments: MATCHERS_SYNTAX,
  arity: -2,
  flags: ["readonly"],
  tips: ["dont_cache"],
  run: (call) => replyWithWords(call, readMatchers(call.args, 1), (members) => members.map(({ key }) => key)),
});

function readOptionalMatchers({ args }: Call, index: number): Matcher[] | undefined {
  if (index === args.count) return undefined;
  if (!args.is(index, "filter")) throw refusal("unknown argument, expected FILTER");
  if (index + 1 === args.count) throw refusal("FILTER given with no filter expressions");
  return readMatchers(args, index + 1);
}

export const querylabels = command({
  name: "ts.querylabels",
  summary: "Lists the names of the labels that time series have, or the values of one.",
  since: "8.10.0",
  complexity: "O(N) for N series that match",
  arguments: `LABELS | VALUES label [FILTER ${MATCHERS_SYNTAX}]`,
  arity: -2,
  flags: ["readonly"],
  tips: ["dont_cache"],
  run(call) {
    const { args } = call;
    const wantsValues = args.option(1, ["labels", "values"], UNKNOWN_SUBTYPE) === "values";
    if (wantsValues && args.count < 3) throw badArity(call);
    const wanted = wantsValues ? args.text(2) : undefined;
    return replyWithWords(call, readOptionalMatchers(call, wantsValues ? 3 : 2), (members) => {
      const words = new Set<string>();
      for (const member of members.filter((each) => mayRead(call, each))) {
        for (const [name, value] of member.labels)
          if (!wantsValues || name === wanted) words.add(wantsValues ? value : name);
      }
      return [...words].sort();
    });
  },
});

export const mget = command({
  name: "ts.mget",
  summary: "Gives the last sample of each time series whose labels match.",
  complexity: "O(N) for N series that match",
  arguments: `[LATEST] ${LABELS_SYNTAX} FILTER ${MATCHERS_SYNTAX}`,
  arity: -3,
  flags: ["readonly"],
  tips: ["dont_cache"],
  run(call) {
    const { args, reply } = call;
    const filterAt = findWord(args, "filter", 1);
    if (filterAt === NOT_FOUND) throw badArity(call);
    const shown = readLabelChoice(args, filterAt);
    const wantsLatest = findWord(args, "latest", 1, filterAt) !== NOT_FOUND;
    const read = (series: Series, into: Samples): void => {
      const latest = wantsLatest ? latestSample(series) : undefined;
      into.clear();
      if (latest !== undefined) into.push(latest.timeMs, latest.value);
      else if (!series.isEmpty) into.push(series.lastMs, series.lastValue);
    };
    return replyWithRows(call, readMatchers(args, filterAt + 1), read, (each) => {
      const begun = reply.begin();
      let count = 0;
      each(({ key, labels }, { length, times, values }) => {
        beginItem(reply, key, 0);
        writeLabels(reply, shown(labels));
        if (length === 0) reply.array(0);
        else writeSample(reply, times[0], values[0]);
        count++;
      });
      endItems(reply, begun, count);
    });
  },
});

function eachApart(reply: Reply, { query, shown, excludesEmpty }: RangeRequest): Presenter {
  return (each) => {
    const begun = reply.begin();
    let count = 0;
    each(({ key, labels }, rows) => {
      if (excludesEmpty && rows.length === 0) return;
      beginItem(reply, key, 1);
      writeLabels(reply, shown(labels));
      writeNote(reply, "aggregators", query.aggregation?.aggregators ?? []);
      writeRows(reply, rows);
      count++;
    });
    endItems(reply, begun, count);
  };
}

function inGroups(reply: Reply, { query, shown }: RangeRequest, { label, reducer }: Grouping): Presenter {
  return (each) => {
    const groups = new Map<string, { keys: string[]; runs: Run[] }>();
    gathered.clear();
    each(({ key, labels }, rows) => {
      const value = labels.find(([name]) => name === label)?.[1];
      if (value === undefined) return;
      const group = groups.get(value) ?? { keys: [], runs: [] };
      group.keys.push(key);
      group.runs.push([gathered.length, gathered.length + rows.length]);
      gathered.append(rows, 0, rows.length);
      groups.set(value, group);
    });
    writeKeyed(reply, groups.size);
    for (const [value, { keys, runs }] of [...groups].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const labels: Label[] = [[label, value]];
      // RESP3 has these two as notes.
      if (reply.protocol === 2 || shown !== ALL_LABELS)
        labels.push(["__reducer__", reducer], ["__source__", keys.join()]);
      beginItem(reply, `${label}=${value}`, 2);
      writeLabels(reply, shown(labels));
      writeNote(reply, "reducers", [reducer]);
      writeNote(reply, "sources", keys);
      writeRows(reply, reduce(gathered, runs, reducer, query, reduced));
    }
    gathered.clear();
    reduced.clear();
  };
}

function ranging(name: string, isReversed: boolean, summary: string): Command {
  return command({
    name,
    summary,
    complexity: "O(N) for N samples in the range, in all the series that match",
    arguments: `fromTimestamp toTimestamp ${FILTERS_SYNTAX} ${LABELS_SYNTAX} ${BUCKETS_SYNTAX} [EXCLUDEEMPTY] FILTER ${MATCHERS_SYNTAX} [GROUPBY label REDUCE reducer]`,
    arity: -4,
    flags: ["readonly"],
    tips: ["dont_cache"],
    run(call) {
      const request = readRangeRequest(call, isReversed);
      const { query, matchers, grouping } = request;
      const read = (series: Series, into: Samples): void =>
        void runQuery(series, query, into, query.wantsLatest ? latestSample(series) : undefined);
      const present = grouping ? inGroups(call.reply, request, grouping) : eachApart(call.reply, request);
      return replyWithRows(call, matchers, read, present);
    },
  });
}

export const mrange = ranging(
  "ts.mrange",
  false,
  "Reads a range of each time series whose labels match, or of groups of them.",
);
export const mrevrange = ranging("ts.mrevrange", true, "As TS.MRANGE, with the latest first.");
