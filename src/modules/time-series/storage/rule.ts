/*
 * A series' compaction rules lie one after another, each with the bucket that it has open:
 *
 *   | key's length: 4 | aggregator: 1 | has input: 1 | unused: 2 | duration: 8 | alignment: 8 | open bucket: 8 |
 *   | the accumulator's state: 80 | the destination's key |
 */
import { allocateBlock, type Block, copyBytes, EMPTY_BLOCK } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { AGGREGATORS, type Aggregator } from "../names.ts";
import { Accumulator, MAX_STATE_FIELDS } from "../query/accumulator.ts";
import { Part, type Series } from "./series.ts";

const AGGREGATOR = 4;
const HAS_INPUT = 5;
const DURATION = 8;
const ALIGNMENT = 16;
const BUCKET = 24;
const STATE = 32;
const KEY = STATE + MAX_STATE_FIELDS * 8;

export const NO_BUCKET = -1;

/** A view of one rule, valid until the series' rules are next written. */
export class Rule {
  private block: Block = EMPTY_BLOCK;
  private start = 0;

  /** A rule that is in no series yet. */
  static create(key: Bytes, aggregator: Aggregator, durationMs: number, alignmentMs: number): Rule {
    const rule = new Rule().point(allocateBlock(KEY), 0);
    const { bytes, view } = rule.block;
    bytes[AGGREGATOR] = AGGREGATORS.indexOf(aggregator);
    view.setFloat64(DURATION, durationMs, true);
    view.setFloat64(ALIGNMENT, alignmentMs, true);
    rule.save(NO_BUCKET, new Accumulator().begin(aggregator));
    return rule.withKey(key);
  }

  point(block: Block, start: number): this {
    if (this.block !== block) this.block = block;
    this.start = start;
    return this;
  }

  get end(): number {
    return this.start + KEY + this.block.view.getInt32(this.start, true);
  }

  get key(): Bytes {
    return new Bytes().point(this.block, this.start + KEY, this.end - this.start - KEY);
  }

  get aggregator(): Aggregator {
    return AGGREGATORS[this.block.bytes[this.start + AGGREGATOR]];
  }

  get durationMs(): number {
    return this.block.view.getFloat64(this.start + DURATION, true);
  }

  get alignmentMs(): number {
    return this.block.view.getFloat64(this.start + ALIGNMENT, true);
  }

  /** The start of the open bucket, which is never before 0, or NO_BUCKET. */
  get bucketMs(): number {
    return this.block.view.getFloat64(this.start + BUCKET, true);
  }

  /** Gives `into` the state of the open bucket. */
  load(into: Accumulator): Accumulator {
    const { block, start } = this;
    const { state, fields } = into.begin(this.aggregator);
    for (let index = 0; index < fields.length; index++)
      state[index] = block.view.getFloat64(start + STATE + index * 8, true);
    into.hasInput = block.bytes[start + HAS_INPUT] !== 0;
    return into;
  }

  save(bucketMs: number, { state, fields, hasInput }: Accumulator): void {
    const { block, start } = this;
    block.view.setFloat64(start + BUCKET, bucketMs, true);
    for (let index = 0; index < fields.length; index++)
      block.view.setFloat64(start + STATE + index * 8, state[index], true);
    block.bytes[start + HAS_INPUT] = hasInput ? 1 : 0;
  }

  /** A copy with another destination. */
  withKey(key: Bytes): Rule {
    const block = allocateBlock(KEY + key.length);
    copyBytes(block, 0, this.block, this.start, KEY);
    block.view.setInt32(0, key.length, true);
    key.copyTo(block, KEY);
    return new Rule().point(block, 0);
  }

  appendTo(output: ByteBuilder): void {
    output.append(this.block, this.start, this.end - this.start);
  }
}

/** With those whose destinations have gone. */
export function storedRules(series: Series): Rule[] {
  const { block, start, end } = series.read(Part.rules, new Bytes());
  const rules: Rule[] = [];
  for (let at = start; at < end; at = rules[rules.length - 1].end) rules.push(new Rule().point(block, at));
  return rules;
}

export function storeRules(series: Series, rules: readonly Rule[]): void {
  const output = new ByteBuilder();
  for (const rule of rules) rule.appendTo(output);
  series.write(Part.rules, new Bytes().point(output.block, 0, output.length));
}
