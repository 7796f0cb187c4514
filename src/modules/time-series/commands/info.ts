import { keyAt } from "../../../engine/key-spec.ts";
import { entryOf } from "../../../keyspace/database.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { feedingRule, rulesInForce } from "../links.ts";
import { Samples } from "../samples.ts";
import { Field } from "../storage/chunk.ts";
import type { Chunks } from "../storage/chunks.ts";
import { Decoder } from "../storage/encoding.ts";
import type { Series } from "../storage/series.ts";
import { badArity, command, exactly, seriesOf } from "./family.ts";
import { writeKeyed, writeLabels } from "./replies.ts";

const decoder = new Decoder();
const decoded = new Samples();

/** Of the samples within the retention. */
function countAndFirstMs({ chunks, oldestMs }: Series): [count: number, firstMs: number] {
  let count = chunks.sampleCount;
  let chunk = chunks.at(0);
  for (let index = 1; chunk.lastMs < oldestMs; chunk = chunks.at(index++)) count -= chunk.count;
  if (chunk.firstMs >= oldestMs) return [count, chunk.firstMs];
  decoder.open(chunk).read(decoded, oldestMs - 1);
  count -= decoded.length;
  decoder.read(decoded.clear(), Infinity, 1);
  return [count, decoded.times[0]];
}

/** Writes a field's name. The caller writes its value to the result. */
function field(reply: Reply, name: string): Reply {
  reply.status(name);
  return reply;
}

function writeRules(reply: Reply, series: Series): void {
  const rules = rulesInForce(series);
  writeKeyed(reply, rules.length);
  for (const rule of rules) {
    if (reply.protocol === 2) reply.array(4);
    reply.bulk(rule.key);
    if (reply.protocol === 3) reply.array(3);
    reply.integer(exactly(rule.durationMs));
    reply.status(rule.aggregator.toUpperCase());
    reply.integer(exactly(rule.alignmentMs));
  }
}

function writeChunks(reply: Reply, chunks: Chunks): void {
  reply.array(chunks.length);
  for (let index = 0; index < chunks.length; index++) {
    const chunk = chunks.at(index);
    const [count, sizeBytes] = [chunk.count, chunk.get(Field.size)];
    reply.map(5);
    field(reply, "startTimestamp").integer(count === 0 ? -1 : chunk.firstMs);
    field(reply, "endTimestamp").integer(count === 0 ? -1 : chunk.lastMs);
    field(reply, "samples").integer(count);
    field(reply, "size").integer(sizeBytes);
    field(reply, "bytesPerSample").double(count === 0 ? 0 : Math.fround(sizeBytes / count));
  }
}

export const info = command({
  name: "ts.info",
  summary: "Describes a time series, and with DEBUG each of its chunks.",
  complexity: "O(1)",
  arguments: "key [DEBUG]",
  arity: -2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  tips: ["dont_cache"],
  run(call) {
    const { args, db, reply } = call;
    if (args.count > 3) throw badArity(call);
    const series = seriesOf(db.use(args.at(1)));
    const { chunks, duplicatePolicy } = series;
    const [count, firstMs] = countAndFirstMs(series);
    const showsChunks = args.is(2, "debug");
    reply.map(showsChunks ? 16 : 14);
    field(reply, "totalSamples").integer(count);
    field(reply, "memoryUsage").integer(entryOf(series).sizeBytes);
    field(reply, "firstTimestamp").integer(firstMs);
    field(reply, "lastTimestamp").integer(series.lastMs);
    field(reply, "retentionTime").integer(exactly(series.retentionMs));
    field(reply, "chunkCount").integer(chunks.length);
    field(reply, "chunkSize").integer(chunks.chunkBytes);
    field(reply, "chunkType").status(chunks.isCompressed ? "compressed" : "uncompressed");
    if (duplicatePolicy === undefined) field(reply, "duplicatePolicy").null();
    else field(reply, "duplicatePolicy").status(duplicatePolicy);
    writeLabels(field(reply, "labels"), series.labels);
    field(reply, "sourceKey").bulkOrNull(feedingRule(series) && series.sourceKey);
    writeRules(field(reply, "rules"), series);
    field(reply, "ignoreMaxTimeDiff").integer(exactly(series.ignoredMs));
    field(reply, "ignoreMaxValDiff").double(series.ignoredChange);
    if (!showsChunks) return;
    field(reply, "keySelfName").bulk(args.at(1));
    writeChunks(field(reply, "Chunks"), chunks);
  },
});
