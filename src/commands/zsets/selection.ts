import { Bytes } from "../../memory/bytes.ts";
import { parseLooseDouble } from "../../memory/doubles.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Boundary, type RankRun } from "../../structures/scored.ts";
import type { ZSetValue } from "../../types/zset/zset.ts";

export type RangeKind = "rank" | "byscore" | "bylex";

const BAD_SCORE_BOUND = new ReplyError("ERR min or max is not a float");
const BAD_LEX_BOUND = new ReplyError("ERR min or max not valid string range item");
const EXCLUSIVE = 0x28;
const INCLUSIVE = 0x5b;
const HIGHEST = 0x2b;
const LOWEST = 0x2d;

/** One end of a range of scores or members. */
class Bound {
  readonly boundary = new Boundary();
  private readonly text = new Bytes();

  constructor(private readonly isUpper: boolean) {}

  readScore(word: Bytes): void {
    const isExclusive = word.length > 0 && word.at(0) === EXCLUSIVE;
    const score = parseLooseDouble(isExclusive ? this.afterMarker(word) : word);
    if (Number.isNaN(score)) throw BAD_SCORE_BOUND;
    this.boundary.place(score, undefined, isExclusive !== this.isUpper);
  }

  readMember(word: Bytes): void {
    const marker = word.length === 0 ? 0 : word.at(0);
    const isAlone = word.length === 1 || word.at(1) === 0;
    if (marker === EXCLUSIVE || marker === INCLUSIVE) {
      this.boundary.place(Number.NaN, this.afterMarker(word), (marker === EXCLUSIVE) !== this.isUpper);
    } else if (marker === HIGHEST && isAlone) this.boundary.place(Infinity, undefined, true);
    else if (marker === LOWEST && isAlone) this.boundary.place(-Infinity, undefined, false);
    else throw BAD_LEX_BOUND;
  }

  private afterMarker(word: Bytes): Bytes {
    return this.text.point(word.block, word.start + 1, word.length - 1);
  }
}

/** A range as a command gives it, and then the run of `count` members from `rank` that it selects in a set. */
export class Selection {
  rank = 0;
  count = 0;
  isReversed = false;
  kind: RangeKind = "rank";
  private readonly run: RankRun = { from: 0, to: 0 };
  private start = Number.NaN;
  private stop = Number.NaN;
  private readonly min = new Bound(false);
  private readonly max = new Bound(true);

  /** Reads the two ends at `index`. A reversed range names its high end first. */
  read(args: Args, index: number, kind: RangeKind, isReversed: boolean): this {
    this.kind = kind;
    this.isReversed = isReversed;
    const min = args.at(isReversed ? index + 1 : index);
    const max = args.at(isReversed ? index : index + 1);
    if (kind === "byscore") {
      this.min.readScore(min);
      this.max.readScore(max);
    } else if (kind === "bylex") {
      this.min.readMember(min);
      this.max.readMember(max);
    } else {
      this.start = args.integer(index);
      this.stop = args.integer(index + 1);
    }
    return this;
  }

  /** `offset` and `limit` apply to scores and members. A negative limit is none. */
  locate(zset: ZSetValue, offset = 0, limit = -1): this {
    if (this.kind === "rank") {
      const { size } = zset;
      const start = Math.max(this.start < 0 ? this.start + size : this.start, 0);
      const stop = this.stop < 0 ? this.stop + size : this.stop;
      return this.select(0, size, start, Math.max(stop + 1 - start, 0));
    }
    const { run } = this;
    zset.locate(this.min.boundary, this.max.boundary, run);
    return this.select(run.from, run.to, offset, limit);
  }

  private select(from: number, to: number, offset: number, limit: number): this {
    const available = offset < 0 ? 0 : Math.max(to - from - offset, 0);
    this.count = (limit < 0 ? available : Math.min(available, limit)) | 0;
    this.rank = this.count === 0 ? 0 : (this.isReversed ? to - offset - this.count : from + offset) | 0;
    return this;
  }
}

/** Scratch: a new one for each request adds a tenth to the time of ZCOUNT, and of ZRANGE by score. */
const reused = new Selection();

/** The result is valid until the next call. */
export function readSelection(args: Args, index: number, kind: RangeKind, isReversed: boolean): Selection {
  return reused.read(args, index, kind, isReversed);
}
