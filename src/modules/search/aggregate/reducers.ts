import type { Random } from "../../../memory/random.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { ArgumentReader } from "../arguments.ts";
import type { Value } from "../values.ts";
import {
  type Accumulator,
  Count,
  Deviation,
  Distinct,
  type List,
  Quantile,
  Selection,
  type SelectionRules,
  Totals,
} from "./accumulators.ts";
import { compare, plain } from "./expressions/coercion.ts";
import type { Order, Row, Scope } from "./rows.ts";
import { sortKeysOf } from "./steps.ts";

export interface ReducerContext {
  readonly name: string;
  readonly reader: ArgumentReader;
  readonly scope: Scope;
  readonly random: Random;
  /** The slot of a property. Without a word, that of the next argument. */
  slot(word?: string): number;
}

/** Reads a reducer's arguments, and gives what makes an accumulator for each group. */
type Reducer = (context: ReducerContext) => () => Accumulator;

const MAX_SAMPLE_SIZE = 1000;

const selecting = (rules: SelectionRules) => () => new Selection(rules);

/** Orders items by what follows their first value. Null comes last. */
function itemOrder(keys: readonly { isDescending: boolean }[]): Order<List> {
  return (a, b) => {
    for (let at = 1; at <= keys.length; at++) {
      const isDescending = keys[at - 1].isDescending || a[at] === null || b[at] === null;
      const order = compare(a[at], b[at]);
      if (order !== 0) return isDescending ? -order : order;
    }
    return 0;
  };
}

function firstValue({ reader, slot }: ReducerContext): () => Accumulator {
  const given = slot();
  const by = reader.accept("BY") ? slot() : -1;
  const isDescending = by >= 0 && !reader.accept("ASC") && reader.accept("DESC");
  return selecting({
    capacity: 1,
    order: itemOrder([{ isDescending }]),
    itemOf: ({ values }) => [values[given] ?? null, by < 0 ? null : plain(values[by])],
    resultOf: ([first]) => first ?? null,
  });
}

/** Each value draws a number, and the lowest stay. So samples from several shards merge fairly. */
function randomSample({ reader, slot, random }: ReducerContext): () => Accumulator {
  const given = slot();
  const capacity = reader.integer("<sample size>");
  if (capacity > MAX_SAMPLE_SIZE) throw new ReplyError("Sample size too large");
  return selecting({
    capacity,
    order: itemOrder([{ isDescending: false }]),
    itemOf: ({ values }) => (values[given] === undefined ? undefined : [values[given], random.fraction()]),
    resultOf: (values) => values,
  });
}

function collect({ reader, scope, slot }: ReducerContext): () => Accumulator {
  if (!reader.accept("FIELDS")) throw new ReplyError("Bad arguments for COLLECT: FIELDS is required");
  const words = reader.accept("*") ? ["*"] : reader.list("FIELDS");
  const columns = words.includes("*") ? undefined : words.map((word) => scope.bySlot[slot(word)]);
  let [keys, offset, limit, isDistinct] = [sortKeysOf([], false), 0, Infinity, false];
  while (!reader.isDone) {
    if (reader.accept("DISTINCT")) isDistinct = true;
    else if (reader.accept("SORTBY")) keys = sortKeysOf(reader.list("SORTBY"), false);
    else if (reader.accept("LIMIT")) [offset, limit] = [reader.integer("LIMIT"), reader.integer("LIMIT")];
    else throw reader.unknown("COLLECT");
  }
  const sortSlots = keys.map(({ name }) => slot(`@${name}`));
  const fieldsOf = (row: Row): Map<string, Value> => {
    if (columns === undefined) return scope.fieldsOf(row);
    const present = columns.filter((column) => row.values[column.slot] !== undefined);
    return new Map(present.map((column) => [column.name, row.values[column.slot] as Value]));
  };
  return selecting({
    capacity: offset + limit,
    isDistinct,
    order: itemOrder(keys),
    itemOf: (row) => [fieldsOf(row), ...sortSlots.map((each) => plain(row.values[each]))],
    resultOf: (values) => values.slice(offset),
  });
}

function quantile({ name, reader, slot }: ReducerContext): () => Accumulator {
  const [given, share] = [slot(), reader.number(name)];
  if (!(share >= 0 && share <= 1)) throw new ReplyError("Percentage must be between 0.0 and 1.0");
  // The answer is exact, so it is at least as fine as any resolution asks.
  const resolution = reader.isDone ? 1 : reader.integer("<resolution>");
  if (resolution < 1 || resolution > MAX_SAMPLE_SIZE) throw new ReplyError("Invalid resolution");
  return () => new Quantile(given, share);
}

/** As in Redis, these pass over further arguments. */
const ofOne =
  (create: (slot: number) => Accumulator): Reducer =>
  ({ reader, slot }) => {
    const given = slot();
    reader.rest();
    return () => create(given);
  };

const totalled = (resultOf: (totals: Totals) => number): Reducer => ofOne((slot) => new Totals(slot, resultOf));

export const REDUCERS = new Map<string, Reducer>(
  Object.entries<Reducer>({
    COUNT({ reader }) {
      if (!reader.isDone) throw new ReplyError("Count accepts 0 values only");
      return () => new Count();
    },
    SUM: totalled(({ count, sum }) => (count > 0 ? sum : Number.NaN)),
    AVG: totalled(({ count, sum }) => sum / count),
    MIN: totalled(({ min }) => min),
    MAX: totalled(({ max }) => max),
    STDDEV: ofOne((slot) => new Deviation(slot)),
    QUANTILE: quantile,
    COUNT_DISTINCT: ofOne((slot) => new Distinct(slot, false)),
    COUNT_DISTINCTISH: ofOne((slot) => new Distinct(slot, false)),
    TOLIST: ofOne((slot) => new Distinct(slot, true)),
    FIRST_VALUE: firstValue,
    RANDOM_SAMPLE: randomSample,
    COLLECT: collect,
  }),
);
