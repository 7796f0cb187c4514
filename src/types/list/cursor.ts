import { Bytes } from "../../memory/bytes.ts";
import type { RangeSink } from "../../memory/prefixed.ts";
import type { ChunkList } from "../../structures/chunk-list.ts";
import { needle, pourFramed, Run } from "../../structures/run.ts";

/** A place between two elements of a list. The caller counts its steps, and never goes past an end. */
export class ListCursor {
  readonly run = new Run();
  private chunks: ChunkList | undefined = undefined;
  private chunk = 0;
  private at = 0;
  private readonly element = new Bytes();

  /** Goes before the element at `index` of `run`, which the caller has pointed at a packed list. */
  seekPacked(index: number): this {
    this.chunks = undefined;
    this.at = this.run.offsetOf(index);
    return this;
  }

  seekLarge(chunks: ChunkList, index: number): this {
    this.chunks = chunks;
    this.chunk = chunks.chunkOf(index);
    this.at = chunks.runOf(this.chunk, this.run).offsetOf(index - chunks.firstIndexOf(this.chunk));
    return this;
  }

  /** Passes one element. The view is valid until the next step, or a change to the list. */
  step(isForward: boolean): Bytes {
    const { run } = this;
    const from = this.enterRun(isForward);
    this.at = isForward ? run.after(from) : run.before(from);
    return run.read(isForward ? from : this.at, this.element);
  }

  /** Passes `count` elements, and writes them. */
  pour(count: number, isForward: boolean, sink: RangeSink): void {
    const { run } = this;
    for (let left = count; left > 0; ) {
      let at = this.enterRun(isForward);
      const { block, start, end } = run;
      if (isForward) for (; left > 0 && at < end; left--) at = pourFramed(block, at, sink);
      else {
        for (; left > 0 && at > start; left--) {
          at = run.before(at);
          pourFramed(block, at, sink);
        }
      }
      this.at = at;
    }
  }

  next(): Bytes {
    return this.step(true);
  }

  /** Passes at most `limit` elements, up to and including the first that is `element`. Returns how many, or 0 if none is. */
  passUntil(element: Bytes, isForward: boolean, limit: number): number {
    const { run } = this;
    needle.for(element);
    for (let passed = 0; passed < limit; ) {
      const from = this.enterRun(isForward);
      this.at = needle.search(run.block, from, isForward ? run.end : run.start, limit - passed);
      passed += needle.passed;
      if (needle.isFound) return passed;
    }
    return 0;
  }

  /** Moves on to the run that has the next element, and returns its offset there. */
  private enterRun(isForward: boolean): number {
    const { run } = this;
    if (this.at !== (isForward ? run.end : run.start)) return this.at;
    this.chunk += isForward ? 1 : -1;
    (this.chunks as ChunkList).runOf(this.chunk, run);
    return isForward ? run.start : run.end;
  }
}
