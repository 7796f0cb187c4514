/*
 * A time series as the fields that RedisTimeSeries saves in an RDB file:
 *
 *   key, retention, chunk size, encoding, last time, last value, samples, duplicate policy, source key, IGNORE's two,
 *   labels, rules, chunks
 *
 *   rule:                 key, duration, alignment, aggregator, open bucket, has input, the accumulator's state
 *   compressed chunk:     size, count, bits, first value, first time, last time, last interval, last value,
 *                         leading zeros, trailing zeros, bytes
 *   uncompressed chunk:   first time, count, size, bytes
 */
import { entryOf } from "../../keyspace/database.ts";
import { allocateBlock, copyBytes } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { DamageError, printable, UnsupportedError } from "../../rdb/damage.ts";
import type { ModuleInput, ModuleOutput, Reading, Writing } from "../../rdb/module-format.ts";
import { moduleCodec } from "../../types/codec.ts";
import { AGGREGATORS, DUPLICATE_POLICIES, type DuplicatePolicy } from "./names.ts";
import { Accumulator } from "./query/accumulator.ts";
import { MAX_TIMESTAMP_MS, Samples } from "./samples.ts";
import { MAX_CHUNK_BYTES, MIN_CHUNK_BYTES } from "./settings.ts";
import { CHUNK_ROW_BYTES, Chunk, Field, Wide } from "./storage/chunk.ts";
import { Decoder, FIRST_WINDOW, UNCOMPRESSED_SAMPLE_BYTES } from "./storage/encoding.ts";
import { NO_BUCKET, Rule, storedRules, storeRules } from "./storage/rule.ts";
import type { Label, Series } from "./storage/series.ts";

/** The encoding version that brought each change. */
enum Since {
  encoding = 1,
  chunks = 2,
  duplicatePolicy = 3,
  meanOverflow = 4,
  alignment = 6,
  noEmptyFlag = 7,
  ignore = 8,
  hasInput = 9,
}

const VERSION = Since.hasInput;
const UNCOMPRESSED = 1;
const COMPRESSED = 2;
/** Late samples stretch a chunk, but not this far. */
const MAX_SAVED_CHUNK_BYTES = 16 * MAX_CHUNK_BYTES;
const CHECKED_AT_ONCE = 4096;

const padded = new ByteBuilder();
const incoming = new Chunk();
incoming.row = allocateBlock(CHUNK_ROW_BYTES);
const decoder = new Decoder();
const decoded = new Samples();

function check(isTrue: boolean, fault: string): void {
  if (!isTrue) throw new DamageError(`a time series with ${fault}`);
}

/** Nanoseconds since 1970 are past the limit, so its owner needs to know which series that is. */
function checkSupported(key: string, timeMs: number): void {
  if (timeMs <= MAX_TIMESTAMP_MS) return;
  throw new UnsupportedError(
    `the time series ${printable(key)} has a timestamp above the limit of ${MAX_TIMESTAMP_MS}`,
  );
}

const bitsOf = (chunk: Chunk, field: Wide): bigint => chunk.row.view.getBigUint64(chunk.at + field, true);

/** Redis adds to a chunk by setting bits, so all that are unused must be clear. */
function paddedBytes(chunk: Chunk): Bytes {
  const [bits, sizeBytes] = [chunk.get(Field.bits), chunk.get(Field.size)];
  padded.reserve(sizeBytes);
  const { block } = padded;
  copyBytes(block, 0, chunk.data, chunk.start, chunk.usedBytes);
  block.bytes.fill(0, (bits + 7) >>> 3, sizeBytes);
  if (bits % 8 !== 0) block.bytes[bits >>> 3] &= (1 << (bits % 8)) - 1;
  if (sizeBytes > MAX_CHUNK_BYTES / 16) padded.release();
  return new Bytes().point(block, 0, sizeBytes);
}

function saveChunk(chunk: Chunk, output: ModuleOutput): void {
  const { count, firstMs } = chunk;
  if (chunk.isCompressed) {
    const window = count === 0 ? FIRST_WINDOW : chunk.get(Field.window);
    output.integer(chunk.get(Field.size)).integer(count).integer(chunk.get(Field.bits));
    output.integer(bitsOf(chunk, Wide.firstValue)).integer(firstMs);
    output.integer(chunk.lastMs).integer(chunk.getWide(Wide.intervalMs)).integer(bitsOf(chunk, Wide.lastValue));
    output.integer(window & 0xff).integer(window >>> 8);
  } else output.integer(firstMs).integer(count).integer(chunk.get(Field.size));
  output.string(paddedBytes(chunk));
}

function saveRule(rule: Rule, output: ModuleOutput): void {
  const { fields, state, hasInput } = rule.load(new Accumulator());
  output.string(rule.key).integer(rule.durationMs).integer(rule.alignmentMs);
  output
    .integer(AGGREGATORS.indexOf(rule.aggregator) + 1)
    .integer(rule.bucketMs)
    .integer(Number(hasInput));
  for (const [index, field] of [...fields].entries()) {
    if (field === "d") output.double(state[index]);
    else output.integer(state[index]);
  }
}

function* save(series: Series, output: ModuleOutput): Writing {
  const { chunks, labels } = series.open();
  const { omitsLinks } = output.rdb;
  output.string(entryOf(series).key).integer(series.retentionMs).integer(chunks.chunkBytes);
  output.integer(chunks.isCompressed ? COMPRESSED : UNCOMPRESSED);
  output.integer(series.lastMs).double(series.lastValue).integer(chunks.sampleCount);
  output.integer(DUPLICATE_POLICIES.indexOf(series.duplicatePolicy as DuplicatePolicy) + 1);
  const sourceKey = omitsLinks ? undefined : series.sourceKey;
  output.integer(sourceKey ? 1 : 0);
  if (sourceKey) output.string(sourceKey);
  output.integer(series.ignoredMs).double(series.ignoredChange).integer(labels.length);
  for (const [name, value] of labels) output.text(name).text(value);
  const rules = omitsLinks ? [] : storedRules(series);
  output.integer(rules.length);
  for (const rule of rules) saveRule(rule, output);
  const { length } = chunks;
  output.integer(length);
  for (let index = 0; index < length; index++) {
    saveChunk(series.open().chunks.at(index), output);
    yield;
  }
}

function* readSpanMs(input: ModuleInput): Reading<number> {
  const spanMs = yield* input.unsigned();
  check(spanMs <= 2 ** 63, "a negative span of time");
  return spanMs;
}

function* readRule(input: ModuleInput, version: number): Reading<Rule> {
  const key = (yield* input.string()).copy();
  const durationMs = yield* readSpanMs(input);
  const alignmentMs = version >= Since.alignment ? yield* readSpanMs(input) : 0;
  const aggregator = AGGREGATORS[(yield* input.unsigned()) - 1];
  const bucketMs = Number(yield* input.signed());
  check(aggregator !== undefined && durationMs > 0, "an invalid rule");
  check(bucketMs >= NO_BUCKET && bucketMs <= MAX_TIMESTAMP_MS, "a rule's bucket out of range");
  const accumulator = new Accumulator().begin(aggregator);
  const hasInput = version >= Since.hasInput ? (yield* input.unsigned()) !== 0 : true;
  accumulator.hasInput = hasInput && bucketMs !== NO_BUCKET;
  let { fields } = accumulator;
  if (aggregator === "avg" && version < Since.meanOverflow) fields = "dd";
  if (aggregator === "first" && version < Since.duplicatePolicy) fields = "d";
  if (fields === "d" && version >= Since.duplicatePolicy && version < Since.noEmptyFlag) fields = "du";
  for (const [index, field] of [...fields].entries()) {
    accumulator.state[index] = field === "d" ? yield* input.double() : yield* input.unsigned();
  }
  if (accumulator.fields === "dd" && version < Since.alignment) yield* input.string();
  const rule = Rule.create(key, aggregator, durationMs, alignmentMs);
  rule.save(bucketMs, accumulator);
  return rule;
}

/** Decodes all of `incoming`, and sets its row to what its samples say. */
function checkSamples(afterMs: number): void {
  const [count, bits] = [incoming.count, incoming.get(Field.bits)];
  let previousMs = afterMs;
  for (decoder.open(incoming); decoder.count < count; ) {
    decoder.read(decoded, Infinity, CHECKED_AT_ONCE);
    check(decoder.isSound && decoded.length > 0, "a chunk that cannot be decoded");
    if (decoder.count === decoded.length) {
      check(decoded.times[0] === incoming.firstMs, "a chunk that starts at another time than it says");
      if (!incoming.isCompressed) incoming.setWide(Wide.firstValue, decoded.values[0]);
    }
    for (let at = 0; at < decoded.length; previousMs = decoded.times[at++]) {
      if (!(decoded.times[at] > previousMs)) check(false, "samples out of order");
    }
  }
  check(previousMs <= MAX_TIMESTAMP_MS, `a timestamp above ${MAX_TIMESTAMP_MS}`);
  decoder.truncate(incoming);
  check(incoming.get(Field.bits) === bits, "a chunk of another length than it says");
}

function* readChunk(series: Series, input: ModuleInput, isCompressed: boolean): Reading<void> {
  let [sizeBytes, count, bits, firstMs, lastMs, firstBits, lastBits] = [0, 0, 0, 0, 0, 0n, 0n];
  if (isCompressed) {
    [sizeBytes, count, bits] = yield* input.unsigneds(3);
    firstBits = yield* input.bigUnsigned();
    [firstMs, lastMs] = yield* input.unsigneds(3);
    lastBits = yield* input.bigUnsigned();
    yield* input.unsigneds(2);
  } else {
    [firstMs, count, sizeBytes] = yield* input.unsigneds(3);
    bits = count * UNCOMPRESSED_SAMPLE_BYTES * 8;
  }
  const { block, start, length } = yield* input.string();
  check(length === sizeBytes && length % 8 === 0 && length <= MAX_SAVED_CHUNK_BYTES, "a chunk of a wrong size");
  check(length > 0 && bits <= length * 8 && count <= bits / 2 + 1, "more samples than their chunk holds");
  if (count === 0) return;
  Object.assign(incoming, { data: block, start, isCompressed });
  incoming.set(Field.size, sizeBytes);
  incoming.set(Field.count, count);
  incoming.set(Field.bits, bits);
  incoming.setWide(Wide.firstMs, firstMs);
  incoming.row.view.setBigUint64(Wide.firstValue, firstBits, true);
  checkSamples(series.open().isEmpty ? -1 : series.lastMs);
  const endsAsSaid = !isCompressed || (incoming.lastMs === lastMs && bitsOf(incoming, Wide.lastValue) === lastBits);
  check(endsAsSaid, "a chunk that ends in another sample than it says");
  series.appendChunk(incoming);
  incoming.data = incoming.row;
}

/** The oldest versions have no chunks. */
function* readSamples(series: Series, input: ModuleInput, key: string): Reading<void> {
  for (let left = yield* input.unsigned(); left > 0; left--) {
    const timeMs = yield* input.unsigned();
    const value = yield* input.double();
    checkSupported(key, timeMs);
    series.open().put(timeMs, value, "last");
  }
}

function* load(series: Series, input: ModuleInput, version: number): Reading<void> {
  check(version <= VERSION, `the unknown encoding version ${version}`);
  const hasChunks = version >= Since.chunks;
  const key = yield* input.text();
  const retentionMs = yield* readSpanMs(input);
  const savedChunkBytes = (yield* input.unsigned()) * (hasChunks ? 1 : UNCOMPRESSED_SAMPLE_BYTES);
  check(savedChunkBytes > 0 && savedChunkBytes % 8 === 0, "an invalid chunk size");
  const isCompressed = version >= Since.encoding && ((yield* input.unsigned()) & UNCOMPRESSED) === 0;
  if (hasChunks) {
    checkSupported(key, yield* input.unsigned());
    yield* input.double();
  }
  const sampleCount = hasChunks ? yield* input.unsigned() : 0;
  const policyCode = version >= Since.duplicatePolicy ? yield* input.unsigned() : 0;
  check(policyCode <= DUPLICATE_POLICIES.length, "an unknown duplicate policy");
  const sourceKey = hasChunks && (yield* input.unsigned()) !== 0 ? (yield* input.string()).copy() : undefined;
  const ignoredMs = version >= Since.ignore ? yield* readSpanMs(input) : 0;
  const ignoredChange = version >= Since.ignore ? yield* input.double() : 0;
  const labels: Label[] = [];
  for (let left = yield* input.unsigned(); left > 0; left--) labels.push([yield* input.text(), yield* input.text()]);
  const rules: Rule[] = [];
  for (let left = yield* input.unsigned(); left > 0; left--) rules.push(yield* readRule(input, version));

  const chunkBytes = Math.min(Math.max(savedChunkBytes, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES);
  const duplicatePolicy = DUPLICATE_POLICIES[policyCode - 1];
  series.create({ retentionMs, chunkBytes, isCompressed, duplicatePolicy, ignoredMs, ignoredChange, labels });
  if (sourceKey) series.sourceKey = sourceKey;
  storeRules(series, rules);
  if (!hasChunks) return yield* readSamples(series, input, key);
  const chunkCount = yield* input.unsigned();
  check(chunkCount > 0, "no chunk");
  for (let index = 0; index < chunkCount; index++) yield* readChunk(series, input, isCompressed);
  check(series.open().chunks.sampleCount === sampleCount, "another number of samples than it says");
}

export const seriesCodec = moduleCodec<Series>({ name: "TSDB-TYPE", version: VERSION, save, load });
