import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import type { Trim } from "../../types/stream/log.ts";
import type { NodeLimits } from "../../types/stream/node.ts";
import { readId } from "./ids.ts";

const TWO_STRATEGIES = new ReplyError("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
const NEGATIVE_MAXLEN = new ReplyError("ERR The MAXLEN argument must be >= 0.");
const NEGATIVE_LIMIT = new ReplyError("ERR The LIMIT argument must be >= 0.");
const LONE_LIMIT = new ReplyError("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
const EXACT_LIMIT = new ReplyError("ERR syntax error, LIMIT cannot be used without the special ~ option");
const NO_STRATEGY = new ReplyError("ERR syntax error, XTRIM must be called with a trimming strategy");

const KEYWORDS = ["maxlen", "minid", "limit"] as const;
const NOT_GIVEN = -1;
/** Without LIMIT, an approximate trim removes at most this many nodes' worth of entries. */
const DEFAULT_LIMIT_NODES = 100;
const FALLBACK_LIMIT = 10_000;

/** The options of XADD and XTRIM. One is reused for every request. */
export class TrimOptions implements Trim {
  isTrimming = false;
  maxLength = 0;
  minId: StreamId | undefined = undefined;
  isApproximate = false;
  limit = NOT_GIVEN;
  mayCreate = true;
  private readonly threshold = new StreamId();

  /** Returns the index of the first argument that is no option. Call `finish` next. */
  parse(args: Args, isAdding: boolean): number {
    this.isTrimming = this.isApproximate = false;
    this.minId = undefined;
    this.limit = NOT_GIVEN;
    this.mayCreate = true;
    for (let index = 2; index < args.count; index++) {
      if (isAdding && args.at(index).length === 1) return index;
      const keyword = index + 1 < args.count ? args.findOption(index, KEYWORDS) : undefined;
      if (keyword === "limit") {
        this.limit = args.integer(++index);
        if (this.limit < 0) throw NEGATIVE_LIMIT;
      } else if (keyword !== undefined) index = this.parseThreshold(args, index + 1, keyword);
      else if (!isAdding) throw SYNTAX_ERROR;
      else if (args.is(index, "nomkstream")) this.mayCreate = false;
      else return index;
    }
    return args.count;
  }

  /** Checks the options against each other, and fills in the limit. */
  finish(isAdding: boolean, { maxEntries }: NodeLimits, isReplayed: boolean): void {
    if (!this.isTrimming && this.limit > 0) throw LONE_LIMIT;
    if (!this.isTrimming && !isAdding) throw NO_STRATEGY;
    // Redis logs and replicates an approximate trim as an exact one, and leaves its LIMIT in.
    if (isReplayed && !this.isApproximate) this.limit = NOT_GIVEN;
    if (this.limit !== NOT_GIVEN && !this.isApproximate) throw EXACT_LIMIT;
    if (this.limit !== NOT_GIVEN) return;
    this.limit = this.isApproximate ? maxEntries * DEFAULT_LIMIT_NODES || FALLBACK_LIMIT : 0;
  }

  private parseThreshold(args: Args, start: number, strategy: "maxlen" | "minid"): number {
    if (this.isTrimming) throw TWO_STRATEGIES;
    this.isTrimming = true;
    const hasMore = start + 1 < args.count;
    this.isApproximate = hasMore && args.is(start, "~");
    const index = this.isApproximate || (hasMore && args.is(start, "=")) ? start + 1 : start;
    if (strategy === "minid") this.minId = readId(args.at(index), this.threshold);
    else {
      this.maxLength = args.integer(index);
      if (this.maxLength < 0) throw NEGATIVE_MAXLEN;
    }
    return index;
  }
}
