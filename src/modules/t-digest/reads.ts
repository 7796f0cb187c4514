import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { entryOf } from "../../keyspace/database.ts";
import { Audience } from "../../keyspace/propagation.ts";
import type { Args } from "../../protocol/args.ts";
import type { Reply } from "../../protocol/reply.ts";
import { READS_KEY, replyFigures } from "../sketch/commands.ts";
import { CENTROID_BYTES } from "./centroids.ts";
import type { TDigestValue } from "./digest.ts";
import type { Distribution } from "./distribution.ts";
import { capacityFor, Field } from "./header.ts";
import { command, readDigest, refusal } from "./options.ts";

/**
 * An estimate compresses the digest, and all later ones depend on when that happened. So it is propagated, as a query
 * that has the same effect on any server. Where a read may not change data, as on a replica, a copy is compressed.
 */
function compress(call: Call, digest: TDigestValue): void {
  if (digest.isCompressed || !(call.db.deletesExpired || call.client.isInternal)) return;
  entryOf(digest).preserve();
  digest.compress();
  const { propagation } = call.engine.keyspace;
  const audience = propagation.setAudience(Audience.everyone);
  call.propagate(["TDIGEST.CDF", call.args.at(1), 0]);
  propagation.setAudience(audience);
}

interface Question {
  readonly name: string;
  readonly summary: string;
  /** What each argument is. */
  readonly noun: string;
  read(args: Args, index: number): number;
  /** False where the extremes tell the answer. RedisBloom does not compress a digest for that. */
  needsCentroids?(digest: TDigestValue, asked: number): boolean;
  answer(distribution: Distribution, asked: number, reply: Reply): void;
}

/** A command that gives one estimate for each of its arguments. */
function estimating({ name, summary, noun, read, needsCentroids, answer }: Question): Command {
  return command({
    name,
    summary,
    complexity: "O(N) for each argument, for a compression of N",
    arguments: `key ${noun} [${noun} ...]`,
    arity: -3,
    flags: ["readonly", "fast"],
    keys: READS_KEY,
    run(call) {
      const { args, reply } = call;
      const digest = readDigest(call, args.at(1));
      let compresses = false;
      for (let index = 2; index < args.count && !digest.isCompressed; index++) {
        const asked = read(args, index);
        compresses ||= needsCentroids?.(digest, asked) ?? true;
      }
      if (compresses) compress(call, digest);
      const distribution = digest.estimate();
      reply.array(args.count - 2);
      for (let index = 2; index < args.count; index++) answer(distribution, read(args, index), reply);
    },
  });
}

const BAD_QUANTILE = refusal("error parsing quantile");
const BAD_CDF = refusal("error parsing cdf");
const BAD_VALUE = refusal("error parsing value");
const BAD_RANK = refusal("error parsing rank");

export const quantile = estimating({
  name: "tdigest.quantile",
  summary: "Estimates the values below which these shares of a t-digest's observations lie.",
  noun: "quantile",
  read(args, index) {
    const share = args.float(index, BAD_QUANTILE);
    if (share < 0 || share > 1) throw refusal("quantile should be in [0,1]");
    return share;
  },
  answer: (distribution, share, reply) => reply.double(distribution.quantile(share)),
});

export const cdf = estimating({
  name: "tdigest.cdf",
  summary: "Estimates the share of a t-digest's observations below each value, with half of those that equal it.",
  noun: "value",
  read: (args, index) => args.float(index, BAD_CDF),
  answer: (distribution, value, reply) => reply.double(distribution.cdf(value)),
});

const RANK_WHEN_EMPTY = -2;
const RANK_BEFORE_ALL = -1;

function isWithinExtremes(digest: TDigestValue, value: number): boolean {
  return value >= digest.get(Field.min) && value <= digest.get(Field.max);
}

function rankOf(distribution: Distribution, value: number, isReversed: boolean): number {
  const { totalWeight, min, max } = distribution;
  if (totalWeight === 0) return RANK_WHEN_EMPTY;
  if (isReversed ? value > max : value < min) return RANK_BEFORE_ALL;
  const below = distribution.cdf(value) * totalWeight;
  // Both ways a half is rounded down. Adding 0 turns -0 into 0.
  return isReversed ? totalWeight - Math.round(below) : -Math.round(-below) + 0;
}

export const rank = estimating({
  name: "tdigest.rank",
  summary: "Estimates how many of a t-digest's observations are below each value.",
  noun: "value",
  read: (args, index) => args.float(index, BAD_VALUE),
  needsCentroids: isWithinExtremes,
  answer: (distribution, value, reply) => reply.integer(rankOf(distribution, value, false)),
});

export const revrank = estimating({
  name: "tdigest.revrank",
  summary: "Estimates how many of a t-digest's observations are above each value.",
  noun: "value",
  read: (args, index) => args.float(index, BAD_VALUE),
  needsCentroids: isWithinExtremes,
  answer: (distribution, value, reply) => reply.integer(rankOf(distribution, value, true)),
});

function readRank(args: Args, index: number): number {
  const wanted = args.integer(index, BAD_RANK);
  if (wanted < 0) throw refusal("rank needs to be non negative");
  return wanted;
}

function isInnerRank(digest: TDigestValue, wanted: number): boolean {
  return wanted > 0 && wanted < digest.get(Field.totalWeight);
}

function valueAtRank(distribution: Distribution, wanted: number, isReversed: boolean): number {
  const { totalWeight, min, max } = distribution;
  if (totalWeight === 0) return Number.NaN;
  if (wanted === 0) return isReversed ? max : min;
  if (wanted >= totalWeight) return isReversed ? -Infinity : Infinity;
  return distribution.quantile((isReversed ? totalWeight - wanted - 1 : wanted) / totalWeight);
}

export const byrank = estimating({
  name: "tdigest.byrank",
  summary: "Estimates the values at these ranks of a t-digest, from the lowest at 0.",
  noun: "rank",
  read: readRank,
  needsCentroids: isInnerRank,
  answer: (distribution, wanted, reply) => reply.double(valueAtRank(distribution, wanted, false)),
});

export const byrevrank = estimating({
  name: "tdigest.byrevrank",
  summary: "Estimates the values at these ranks of a t-digest, from the highest at 0.",
  noun: "reverse_rank",
  read: readRank,
  needsCentroids: isInnerRank,
  answer: (distribution, wanted, reply) => reply.double(valueAtRank(distribution, wanted, true)),
});

const BAD_LOW_CUT = refusal("error parsing low_cut_percentile");
const BAD_HIGH_CUT = refusal("error parsing high_cut_percentile");

export const trimmedMean = command({
  name: "tdigest.trimmed_mean",
  summary: "Estimates the mean of a t-digest's observations between two quantiles.",
  complexity: "O(N) for a compression of N",
  arguments: "key low_cut_quantile high_cut_quantile",
  arity: 4,
  flags: ["readonly"],
  keys: READS_KEY,
  run(call) {
    const { args, reply } = call;
    const digest = readDigest(call, args.at(1));
    const low = args.float(2, BAD_LOW_CUT);
    const high = args.float(3, BAD_HIGH_CUT);
    if (Math.min(low, high) < 0 || Math.max(low, high) > 1) {
      throw refusal("low_cut_percentile and high_cut_percentile should be in [0,1]");
    }
    if (low >= high) throw refusal("low_cut_percentile should be lower than high_cut_percentile");
    compress(call, digest);
    reply.double(digest.estimate().trimmedMean(low, high));
  },
});

function extreme(name: string, adjective: string, field: Field): Command {
  return command({
    name,
    summary: `Returns the ${adjective} observation of a t-digest, or nan if it has none.`,
    complexity: "O(1)",
    arguments: "key",
    arity: 2,
    flags: ["readonly", "fast"],
    keys: READS_KEY,
    run(call) {
      const digest = readDigest(call, call.args.at(1));
      call.reply.double(digest.get(Field.totalWeight) > 0 ? digest.get(field) : Number.NaN);
    },
  });
}

export const min = extreme("tdigest.min", "lowest", Field.min);
export const max = extreme("tdigest.max", "highest", Field.max);

/** RedisBloom's figure is that of a full digest. MEMORY USAGE gives what the key takes here. */
const OVERHEAD_BYTES = 80;

export const info = command({
  name: "tdigest.info",
  summary: "Describes a t-digest.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run(call) {
    const digest = readDigest(call, call.args.at(1));
    const capacity = capacityFor(digest.get(Field.compression));
    replyFigures(call.reply, {
      Compression: digest.get(Field.compression),
      Capacity: capacity,
      "Merged nodes": digest.nodeCount - digest.get(Field.unmergedNodes),
      "Unmerged nodes": digest.get(Field.unmergedNodes),
      "Merged weight": digest.get(Field.totalWeight) - digest.get(Field.unmergedWeight),
      "Unmerged weight": digest.get(Field.unmergedWeight),
      Observations: digest.get(Field.totalWeight),
      "Total compressions": digest.get(Field.compressions),
      "Memory usage": OVERHEAD_BYTES + capacity * CENTROID_BYTES,
    });
  },
});
