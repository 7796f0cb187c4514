import { allocateBlock, type Block, copyBytes } from "../memory/block.ts";

const PAGE_BYTES = 64 * 1024;

/** The newest bytes of the stream, in pages that are taken as they are needed and then reused. */
export class Backlog {
  private readonly pages: Block[] = [];
  private lastPageBytes = PAGE_BYTES;

  constructor(private limitBytes: number) {}

  /** How many bytes `newest` can give. */
  get sizeBytes(): number {
    return Math.min(this.storedBytes, this.limitBytes);
  }

  get reservedBytes(): number {
    return this.pages.length * PAGE_BYTES;
  }

  private get storedBytes(): number {
    return this.reservedBytes - (PAGE_BYTES - this.lastPageBytes);
  }

  append(source: Block, length: number): void {
    const { pages } = this;
    for (let done = 0; done < length; ) {
      if (this.lastPageBytes === PAGE_BYTES) {
        pages.push(this.takeSparePage() ?? allocateBlock(PAGE_BYTES));
        this.lastPageBytes = 0;
      }
      const count = Math.min(length - done, PAGE_BYTES - this.lastPageBytes);
      copyBytes(pages[pages.length - 1], this.lastPageBytes, source, done, count);
      this.lastPageBytes += count;
      done += count;
    }
  }

  /** Views of the last `sizeBytes`, oldest first, which are valid until the next append. */
  *newest(sizeBytes: number): Generator<Buffer> {
    const { storedBytes } = this;
    for (let at = storedBytes - sizeBytes; at < storedBytes; ) {
      const start = at % PAGE_BYTES;
      const count = Math.min(storedBytes - at, PAGE_BYTES - start);
      yield this.pages[Math.floor(at / PAGE_BYTES)].bytes.subarray(start, start + count);
      at += count;
    }
  }

  resize(limitBytes: number): void {
    this.limitBytes = limitBytes;
    while (this.takeSparePage());
  }

  private takeSparePage(): Block | undefined {
    return this.storedBytes - PAGE_BYTES >= this.limitBytes ? this.pages.shift() : undefined;
  }
}
