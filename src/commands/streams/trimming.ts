import type { Call } from "../../engine/call.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import type { StreamLog, Trim } from "../../types/stream/log.ts";
import type { NodeLimits } from "../../types/stream/node.ts";
import { isStillNeeded } from "../../types/stream/progress.ts";
import { acknowledgeForAll } from "./changes.ts";
import { readId } from "./ids.ts";

const TWO_STRATEGIES = new ReplyError("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
const NEGATIVE_MAXLEN = new ReplyError("ERR The MAXLEN argument must be >= 0.");
const NEGATIVE_LIMIT = new ReplyError("ERR The LIMIT argument must be >= 0.");
const LONE_LIMIT = new ReplyError("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
const EXACT_LIMIT = new ReplyError("ERR syntax error, LIMIT cannot be used without the special ~ option");
const NO_STRATEGY = new ReplyError("ERR syntax error, XTRIM must be called with a trimming strategy");

const TWO_PRODUCERS = new ReplyError("ERR syntax error, IDMP/IDMPAUTO specified multiple times");
const emptyName = (option: string, what: string): ReplyError =>
  new ReplyError(`ERR syntax error, ${option} requires a non-empty ${what} ID`);

/** What becomes of the groups' references to a deleted entry: they stay, they go too, or they prevent the deletion. */
export const POLICIES = ["keepref", "delref", "acked"] as const;
export type Policy = (typeof POLICIES)[number];
export const POLICY_SYNTAX = "[KEEPREF | DELREF | ACKED]";

const KEYWORDS = ["maxlen", "minid", "limit"] as const;
const NOT_GIVEN = -1;
/** Without LIMIT, an approximate trim removes at most this many nodes' worth of entries. */
const DEFAULT_LIMIT_NODES = 100;
const FALLBACK_LIMIT = 10_000;
const MAX_DEFAULT_LIMIT = 1_000_000;

/** The options of XADD and XTRIM. One is reused for every request. */
export class TrimOptions implements Trim {
  isTrimming = false;
  maxLength = 0;
  minId: StreamId | undefined = undefined;
  isApproximate = false;
  limit = NOT_GIVEN;
  policy: Policy | undefined = undefined;
  mayCreate = true;
  /** The arguments that name the producer and its idempotent ID, or 0. IDMPAUTO has only the first. */
  producerIndex = 0;
  idempotentIdIndex = 0;
  private readonly threshold = new StreamId();

  /** Whether a trim must look at each entry. It then trims exactly, even with "~". */
  get involvesGroups(): boolean {
    return this.policy === "delref" || this.policy === "acked";
  }

  /** Returns the index of the first argument that is no option. Call `finish` next. */
  parse(args: Args, isAdding: boolean): number {
    this.isTrimming = this.isApproximate = false;
    this.minId = undefined;
    this.limit = NOT_GIVEN;
    this.policy = undefined;
    this.mayCreate = true;
    this.producerIndex = this.idempotentIdIndex = 0;
    for (let index = 2; index < args.count; index++) {
      if (isAdding && args.at(index).length === 1) return index;
      const keyword = index + 1 < args.count ? args.findOption(index, KEYWORDS) : undefined;
      if (keyword === "limit") {
        this.limit = args.integer(++index);
        if (this.limit < 0) throw NEGATIVE_LIMIT;
      } else if (keyword !== undefined) index = this.parseThreshold(args, index + 1, keyword);
      else if (this.policy === undefined && args.findOption(index, POLICIES))
        this.policy = args.option(index, POLICIES);
      else if (!isAdding) throw SYNTAX_ERROR;
      else if (args.is(index, "nomkstream")) this.mayCreate = false;
      else if (args.is(index, "idmpauto") && index + 1 < args.count) index = this.parseProducer(args, index + 1, false);
      else if (args.is(index, "idmp") && index + 2 < args.count) index = this.parseProducer(args, index + 1, true);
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
    this.limit = this.isApproximate
      ? Math.min(maxEntries * DEFAULT_LIMIT_NODES, MAX_DEFAULT_LIMIT) || FALLBACK_LIMIT
      : 0;
  }

  private parseProducer(args: Args, index: number, hasId: boolean): number {
    if (this.producerIndex > 0) throw TWO_PRODUCERS;
    if (args.at(index).length === 0) throw emptyName(hasId ? "IDMP" : "IDMPAUTO", "producer");
    if (hasId && args.at(index + 1).length === 0) throw emptyName("IDMP", "idempotent");
    this.producerIndex = index;
    this.idempotentIdIndex = hasId ? index + 1 : 0;
    return hasId ? index + 1 : index;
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

/** Trims as DELREF or ACKED says, propagates that, and returns how many entries it removed. */
export function trimMindingGroups(call: Call, log: StreamLog, options: TrimOptions): number {
  const key = call.args.at(1);
  const lengthBefore = log.length;
  const maxDeletedId = log.maxDeletedId;
  const lastRemoved = new StreamId();
  for (const candidates = new Candidates(log, options); candidates.next(); ) {
    const { id } = candidates;
    if (options.policy === "delref") acknowledgeForAll(call, key, log, id);
    else if (log.groups.some((group) => group.lastId.compare(id) < 0)) break;
    else if (isStillNeeded(log, id)) continue;
    log.delete(id);
    lastRemoved.assign(id);
  }
  // Only XDEL and its kin count as deletions.
  log.maxDeletedId = maxDeletedId;
  if (log.length === lengthBefore) return 0;
  if (log.length === 0 || log.firstId.compare(lastRemoved) > 0) call.propagate(["XTRIM", key, "MAXLEN", log.length]);
  else if (lastRemoved.step(1)) call.propagate(["XTRIM", key, "MINID", lastRemoved.format(), "ACKED"]);
  else call.propagate(["XTRIM", key, "MAXLEN", 0, "ACKED"]);
  return lengthBefore - log.length;
}

/** Tells the timing about how many entries a trim will go through. */
export function noteTrimming(call: Call, log: StreamLog, options: TrimOptions): void {
  const { length, nodes } = log;
  const { minId, maxLength, involvesGroups, policy } = options;
  const excess = minId ? ((nodes.indexFor(minId, 0) + 1) * length) / nodes.count : length - maxLength;
  // ACKED goes on past the entries that it must keep.
  call.noteWork(involvesGroups ? (policy === "acked" ? length : excess) * (1 + log.groups.size) : excess);
}

/** The entries that a trim considers, oldest first: whole nodes within its limit, and then part of one. */
class Candidates {
  readonly id = new StreamId();
  private readonly lastOfNode = new StreamId();
  private isWhole = true;
  private readonly lengthBefore: number;

  constructor(
    private readonly log: StreamLog,
    private readonly trim: Trim,
  ) {
    this.lengthBefore = log.length;
  }

  next(): boolean {
    const { log, id, lastOfNode } = this;
    const { maxLength, minId, limit } = this.trim;
    const { cursor, length } = log;
    if (!minId && length <= maxLength) return false;
    // No entry has the ID 0-0.
    if (!(id.isZero || id.step(1)) || !cursor.seek(id, 1).next()) return false;
    id.assign(cursor.id);
    if (id.compare(lastOfNode) > 0) {
      const { node } = cursor;
      if (!this.isWhole || (limit > 0 && this.lengthBefore - length + node.liveCount > limit)) return false;
      node.readId(node.slotCount - 1, lastOfNode);
      this.isWhole = minId ? lastOfNode.compare(minId) < 0 : length - node.liveCount >= maxLength;
    }
    return !minId || id.compare(minId) < 0;
  }
}
