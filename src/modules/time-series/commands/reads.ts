import type { Call } from "../../../engine/call.ts";
import type { Command } from "../../../engine/command.ts";
import { countedKeys, keyAt } from "../../../engine/key-spec.ts";
import type { Entry } from "../../../keyspace/entry.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { Args } from "../../../protocol/args.ts";
import { WRONG_TYPE } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { latestSample } from "../compaction.ts";
import { plainQuery, type Query } from "../query/query.ts";
import { pivot, runQuery } from "../query/run.ts";
import { checkResultSize, Samples } from "../samples.ts";
import { TimeSeries } from "../type.ts";
import { badArity, bareRefusal, command, findWord, integerAt, NOT_FOUND, refusal, seriesOf } from "./family.ts";
import { BUCKETS_SYNTAX, FILTERS_SYNTAX, QueryReader } from "./query-options.ts";
import { writeRows, writeSample } from "./replies.ts";

const KEYS = [keyAt(1, "RO access")];
const BAD_KEY_COUNT = refusal("numkeys must be a positive integer");
const BAD_CURSOR = bareRefusal("invalid timestamp");
const BAD_TIMEOUT = bareRefusal("BLOCK milliseconds must be a non-negative integer");
const BAD_MAX_COUNT = bareRefusal("MAX_COUNT must be a positive integer");

const rows = new Samples();
/** Making arrays for each of a few keys would take longer than reading a short range. */
const columns = Array.from({ length: 8 }, () => new Samples());

function answer(reply: Reply, nestsValues = false): void {
  writeRows(reply, rows, nestsValues);
  rows.clear();
}

export const get = command({
  name: "ts.get",
  summary: "Gives the last sample of a time series.",
  complexity: "O(1)",
  arguments: "key [LATEST]",
  arity: -2,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const { args, db, reply } = call;
    if (args.count > 3) throw badArity(call);
    const series = seriesOf(db.use(args.at(1)));
    if (args.count === 3) {
      if (!args.is(2, "latest")) throw refusal("wrong 3rd argument");
      const latest = latestSample(series);
      if (latest !== undefined) return writeSample(reply, latest.timeMs, latest.value);
    }
    if (series.isEmpty) reply.array(0);
    else writeSample(reply, series.lastMs, series.lastValue);
  },
});

function select(entry: Entry | undefined, query: Query, into: Samples): Samples {
  const series = seriesOf(entry);
  return runQuery(series, query, into, query.wantsLatest ? latestSample(series) : undefined);
}

function ranging(name: string, isReversed: boolean, summary: string): Command {
  return command({
    name,
    summary,
    complexity: "O(N) for N samples in the range",
    arguments: `key fromTimestamp toTimestamp ${FILTERS_SYNTAX} ${BUCKETS_SYNTAX}`,
    arity: -4,
    flags: ["readonly"],
    keys: KEYS,
    run(call) {
      const entry = call.db.use(call.args.at(1));
      seriesOf(entry);
      select(entry, new QueryReader(call, 2).read(isReversed)[0], rows);
      answer(call.reply);
    },
  });
}

export const range = ranging("ts.range", false, "Gives the samples between two times, or an aggregate of each bucket.");
export const revrange = ranging("ts.revrange", true, "As TS.RANGE, with the latest first.");

function pivoting(name: string, isReversed: boolean, summary: string): Command {
  return command({
    name,
    summary,
    since: "8.10.0",
    complexity: "O(N*K) for N rows of K keys",
    arguments: `numkeys key [key ...] fromTimestamp toTimestamp ${FILTERS_SYNTAX} ${BUCKETS_SYNTAX.replace("aggregators", "aggregators [aggregators ...]")}`,
    arity: -5,
    flags: ["readonly"],
    keys: [countedKeys(1, "RO access")],
    run(call) {
      const { args, db, reply } = call;
      const keyCount = args.integer(1, BAD_KEY_COUNT);
      if (keyCount <= 0) throw BAD_KEY_COUNT;
      if (keyCount > args.count - 4) throw badArity(call);
      const queries = new QueryReader(call, 2 + keyCount, args.count, keyCount).read(isReversed);
      let valueCount = 0;
      const lists = queries.map((query, index) => {
        const list = select(db.use(args.at(2 + index)), query, columns[index] ?? new Samples());
        valueCount += list.length * list.width;
        checkResultSize(valueCount);
        return list;
      });
      pivot(lists, queries[0], rows);
      for (const list of lists) list.clear();
      answer(reply, true);
    },
  });
}

export const nrange = pivoting("ts.nrange", false, "Reads a range of several time series, as one row for each time.");
export const nrevrange = pivoting("ts.nrevrange", true, "As TS.NRANGE, with the latest first.");

interface Tailing {
  /** Undefined without BLOCK. */
  readonly timeoutMs: number | undefined;
  readonly minCount: number;
  readonly maxCount: number;
}

function readTailing(call: Call): Tailing {
  const { args } = call;
  const [blockAt, maxAt] = [findWord(args, "block", 3), findWord(args, "max_count", 3)];
  const blocks = blockAt !== NOT_FOUND;
  if (args.count !== 3 + (blocks ? 3 : 0) + (maxAt === NOT_FOUND ? 0 : 2)) throw badArity(call);
  const timeoutMs = blocks ? integerAt(args, blockAt + 1, BAD_TIMEOUT) : undefined;
  const minCount = blocks ? integerAt(args, blockAt + 2, BAD_TIMEOUT) : 1;
  if (timeoutMs !== undefined && timeoutMs < 0) throw BAD_TIMEOUT;
  if (minCount <= 0) throw bareRefusal("BLOCK min_count must be a positive integer");
  const maxCount = maxAt === NOT_FOUND ? Infinity : integerAt(args, maxAt + 1, BAD_MAX_COUNT);
  if (maxCount <= 0) throw BAD_MAX_COUNT;
  if (minCount > maxCount) throw bareRefusal("BLOCK min_count must be <= MAX_COUNT");
  return { timeoutMs, minCount, maxCount };
}

function readCursorMs(args: Args, entry: Entry | undefined): number {
  const place = args.findOption(2, ["-", "+", "$"]);
  if (place === undefined) {
    const timeMs = args.integer(2, BAD_CURSOR);
    if (timeMs < 0) throw BAD_CURSOR;
    return timeMs;
  }
  const series = place === "-" ? undefined : entry?.as(TimeSeries).open();
  return series === undefined || series.isEmpty ? 0 : series.lastMs + (place === "$" ? 1 : 0);
}

export const read = command({
  name: "ts.read",
  summary: "Gives the samples from a time on, and can wait until there are enough.",
  since: "8.10.0",
  complexity: "O(N) for N samples given",
  arguments: "key timestamp [BLOCK milliseconds min_count] [MAX_COUNT max_count]",
  arity: -3,
  flags: ["readonly"],
  keys: KEYS,
  tips: ["dont_cache"],
  run(call) {
    const { args, db, client, reply } = call;
    const { timeoutMs, minCount, maxCount } = readTailing(call);
    const entry = db.use(args.at(1));
    const query = plainQuery(readCursorMs(args, entry), Infinity, maxCount);
    if (entry !== undefined && entry.type !== TimeSeries) throw WRONG_TYPE;
    if (entry === undefined) rows.clear();
    else select(entry, query, rows);
    const isGone = entry === undefined && client.waiter !== undefined;
    if (timeoutMs === undefined || rows.length >= minCount || isGone) return answer(reply);
    if (!call.mayBlock) {
      throw bareRefusal("blocking TS.READ (with BLOCK) is not allowed inside MULTI, EVAL, or a deny-blocking context");
    }
    // The cursor is fixed now, or "$" would move on with each new sample.
    const fixed = Args.of(
      args.at(0),
      args.at(1),
      Bytes.from(BigInt(Math.min(query.fromMs, 2 ** 62)).toString()),
      ...args.slice(3),
    ).copy();
    const onTimeout = (): void => {
      const current = db.peek(fixed.at(1));
      if (current?.type === TimeSeries) select(current, query, rows);
      else rows.clear();
      answer(client.call.reply);
    };
    call.engine.blocking.block(call, {
      keys: [args.at(1)],
      type: TimeSeries,
      timeoutMs,
      wakesOnLoss: true,
      args: fixed,
      onTimeout,
    });
  },
});
