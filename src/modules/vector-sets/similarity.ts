import { keyAt } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { Neighbors } from "../vectors/neighbors.ts";
import { PROBE } from "../vectors/vectors.ts";
import { command, dimensionMismatch, readEf, readSet, readVector, reduce } from "./family.ts";
import { Filter } from "./filter.ts";
import { DEFAULT_SEARCH_EF, type VectorSet } from "./set.ts";

const DEFAULT_COUNT = 10;
const FILTER_STEPS_PER_RESULT = 100;

const FLAGS = ["withscores", "withattribs", "truth", "nothread"] as const;
const OPTIONS = ["count", "epsilon", "ef", "filter", "filter-ef"] as const;
const SYNTAX_ERROR = new ReplyError("ERR syntax error in VSIM command");
const INVALID_COUNT = new ReplyError("ERR invalid COUNT");
const INVALID_EPSILON = new ReplyError("ERR invalid EPSILON");
const INVALID_FILTER_EF = new ReplyError("ERR invalid FILTER-EF");

class Query {
  count = DEFAULT_COUNT;
  ef = DEFAULT_SEARCH_EF;
  epsilon = Infinity;
  filter: Filter | undefined = undefined;
  filterEf: number | undefined = undefined;
  readonly flags = { withscores: false, withattribs: false, truth: false, nothread: false };

  constructor(args: Args, first: number) {
    for (let index = first; index < args.count; index++) {
      const flag = args.findOption(index, FLAGS);
      if (flag !== undefined) this.flags[flag] = true;
      else this.setOption(args.option(index, OPTIONS, SYNTAX_ERROR), args, ++index);
    }
  }

  private setOption(option: (typeof OPTIONS)[number], args: Args, index: number): void {
    if (index === args.count) throw SYNTAX_ERROR;
    if (option === "count") this.count = args.integerBetween(index, 1, Infinity, INVALID_COUNT);
    else if (option === "ef") this.ef = readEf(args, index);
    else if (option === "filter") this.filter = new Filter(args.text(index));
    else if (option === "filter-ef") this.filterEf = args.integerBetween(index, 1, Infinity, INVALID_FILTER_EF);
    else this.epsilon = Math.fround(args.float(index, INVALID_EPSILON));
    if (this.epsilon <= 0) throw INVALID_EPSILON;
  }
}

/** Makes the request's vector the probe, and returns the index of the first option. */
function aim(set: VectorSet, args: Args): number {
  const { shape, quantized } = set;
  if (args.is(2, "ele")) {
    const element = set.find(args.at(3));
    if (element === undefined) throw new ReplyError("ERR element not found in set");
    quantized.write(PROBE, quantized.read(set.elements.nodeOf(element)));
    return 4;
  }
  const { vector, next } = readVector(args, 2);
  // Redis skips the projection when REDUCE keeps the dimension, and so compares vectors of two different bases.
  const isReady = vector.length === shape.dimension && vector.length !== shape.inputDimension;
  if (!isReady && shape.inputDimension === 0) throw dimensionMismatch(vector, shape);
  quantized.write(PROBE, isReady ? vector : reduce(vector, shape));
  return next;
}

function find(set: VectorSet, { count, ef, epsilon, filter, filterEf, flags }: Query): Neighbors {
  return set.graph.search({
    count: Math.min(count, set.size),
    radius: epsilon * 2,
    accepts: filter && ((node) => filter.matches(set.attributesAt(node))),
    breadth: flags.truth ? set.size : ef,
    maxSteps: filter ? Math.min(filterEf ?? count * FILTER_STEPS_PER_RESULT, set.size) : set.size,
  });
}

function replyWithFound(reply: Reply, set: VectorSet, { count, ids, distances }: Neighbors, { flags }: Query): void {
  const extras = +flags.withscores + +flags.withattribs;
  if (reply.protocol === 3 && extras > 0) reply.map(count);
  else reply.array(count * (1 + extras));
  for (let at = 0; at < count; at++) {
    reply.bulk(set.nameAt(ids[at]));
    if (reply.protocol === 3 && extras === 2) reply.array(2);
    if (flags.withscores) reply.double(1 - distances[at] / 2);
    if (!flags.withattribs) continue;
    const attributes = set.attributesAt(ids[at]);
    reply.bulkOrNull(attributes.length > 0 ? attributes : undefined);
  }
}

export const vsim = command({
  name: "vsim",
  summary: "Gives the elements of a vector set that are most like a vector or an element.",
  since: "8.0.0",
  complexity: "O(log N) for N elements, and O(N) with TRUTH",
  arguments:
    "key <ELE element | FP32 blob | VALUES count value [value ...]> [WITHSCORES] [WITHATTRIBS] [COUNT count] [EPSILON delta] [EF effort] [FILTER expression] [FILTER-EF effort] [TRUTH] [NOTHREAD]",
  arity: -4,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  run(call) {
    const set = readSet(call);
    if (set === undefined) return call.reply.array(0);
    const query = new Query(call.args, aim(set, call.args));
    replyWithFound(call.reply, set, find(set, query), query);
  },
});
