import { Bytes } from "../../memory/bytes.ts";
import type { ChunkList } from "../../structures/chunk-list.ts";
import { Run } from "../../structures/run.ts";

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
    const from = this.pass(isForward);
    return this.run.read(isForward ? from : this.at, this.element);
  }

  next(): Bytes {
    return this.step(true);
  }

  /** Passes at most `limit` elements, up to and including the first that is `element`. Returns how many, or 0 if none is. */
  passUntil(element: Bytes, isForward: boolean, limit: number): number {
    for (let passed = 1; passed <= limit; passed++) {
      const from = this.pass(isForward);
      if (this.run.matches(Math.min(from, this.at), Math.max(from, this.at), element)) return passed;
    }
    return 0;
  }

  /** Returns the offset that it came from, in the run that it is now in. */
  private pass(isForward: boolean): number {
    const { run } = this;
    if (this.at === (isForward ? run.end : run.start)) {
      this.chunk += isForward ? 1 : -1;
      (this.chunks as ChunkList).runOf(this.chunk, run);
      this.at = isForward ? run.start : run.end;
    }
    const from = this.at;
    this.at = isForward ? run.after(from) : run.before(from);
    return from;
  }
}
