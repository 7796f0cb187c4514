import type { Host } from "../../../engine/host.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Scorer } from "../results/scorers.ts";
import type { ReportMap } from "../values.ts";

export { END } from "../storage/posting-cursor.ts";

const NONE: readonly DocIterator[] = [];

/** The documents that match a part of a query, in rising order. Dead ones may be among them. It lasts for one command. */
export abstract class DocIterator {
  /** 0 before the first, and END after the last. */
  doc = 0;
  weight = 1;
  /** How often it counts as matching, for the scorers that count. */
  frequency = 1;
  /** Whether it matches without looking at a value, as `*` does. */
  isVirtual = false;

  constructor(
    /** As FT.PROFILE names it. */
    readonly type: string,
    /** About how many documents it has, at most. */
    readonly estimate: number,
    readonly children = NONE,
  ) {}

  /** Moves to the first document from `target` on, and returns it. `target` is after `doc`, and at most END. */
  abstract seek(target: number): number;

  /** This part's share in the score of the current document. */
  score(scorer: Scorer): number {
    return scorer.other(this);
  }

  /** The iterator that stands for this one on the current document. */
  get match(): DocIterator {
    return this;
  }

  /** The children whose scores add up to this one's, if that is how it scores. */
  matchingChildren(): readonly DocIterator[] | undefined {
    return undefined;
  }

  /** Appends the positions of its words in the current document, in rising order. */
  addPositions(_positions: number[]): void {}

  /** More for FT.PROFILE. */
  describe(): ReportMap {
    return {};
  }
}

export const TIMED_OUT = new ReplyError("Timeout limit was reached");
export const NO_MEMORY = new ReplyError("Not enough memory available to execute the query");

const STEPS_PER_CHECK = 2048;
const CHECKS_PER_HEAP_CHECK = 8;
/** A query may take this share of the room in V8's heap. Making its results can take as much again. */
const HEAP_SHARE = 1 / 4;

/** Ends a query that has run for too long, by throwing TIMED_OUT. */
export class Deadline {
  private stepsLeft = STEPS_PER_CHECK;
  /** The clock starts at the first check, so a short query never reads it. */
  private endMs: number | undefined = undefined;
  private checkCount = 0;
  private heapLimitBytes: number | undefined = undefined;

  /** 0 is no limit. */
  constructor(
    private readonly host: Host,
    private readonly timeoutMs: number,
  ) {}

  /** A step is about as much work as passing over a document. */
  step(count = 1): void {
    this.stepsLeft -= count;
    if (this.stepsLeft <= 0) this.check();
  }

  /** As `step`, but it leaves the check to the next one. */
  charge(count: number): void {
    this.stepsLeft -= count;
  }

  /** Gives the whole time again, as each read of a cursor has. */
  restart(): void {
    this.endMs = this.heapLimitBytes = undefined;
  }

  private check(): void {
    this.stepsLeft = STEPS_PER_CHECK;
    if (++this.checkCount % CHECKS_PER_HEAP_CHECK === 0) this.checkHeap();
    if (this.timeoutMs === 0) return;
    const nowMs = this.host.elapsedMs();
    this.endMs ??= nowMs + this.timeoutMs;
    if (nowMs > this.endMs) throw TIMED_OUT;
  }

  /** V8 ends the process when its heap is full. */
  private checkHeap(): void {
    const { host } = this;
    const heap = host.measureHeap();
    const shareBytes = (heap.limitBytes - heap.usedBytes) * HEAP_SHARE;
    this.heapLimitBytes ??= heap.usedBytes + shareBytes;
    if (heap.usedBytes <= this.heapLimitBytes || heap.usedBytes - heap.youngBytes <= this.heapLimitBytes) return;
    host.collectGarbage();
    // With only a little room won, the next collection would follow at once.
    if (host.measureHeap().usedBytes > this.heapLimitBytes - shareBytes / 4) throw NO_MEMORY;
  }
}
