import { type Heap, offsetOf, type Ref } from "../../../memory/heap.ts";

const CHUNK_BITS = 13;
const CHUNK_WORDS = 1 << CHUNK_BITS;
const WORD_BYTES = 4;

/** An array of 32-bit integers in a heap, cut into chunks so that no allocation is large. New words are zero. */
export class Words {
  length = 0;
  private chunks: Ref[] = [];

  constructor(private readonly heap: Heap) {}

  get(index: number): number {
    const chunk = this.chunks[index >> CHUNK_BITS];
    return this.heap.blockOf(chunk).view.getInt32(offsetOf(chunk) + (index & (CHUNK_WORDS - 1)) * WORD_BYTES, true);
  }

  set(index: number, value: number): void {
    const chunk = this.chunks[index >> CHUNK_BITS];
    this.heap.blockOf(chunk).view.setInt32(offsetOf(chunk) + (index & (CHUNK_WORDS - 1)) * WORD_BYTES, value, true);
  }

  /** Grows to `length` words at least. A power of two is met exactly. */
  reserve(length: number): this {
    while (this.length < length) {
      const index = this.length >> CHUNK_BITS;
      const keptBytes = (this.length & (CHUNK_WORDS - 1)) * WORD_BYTES;
      const sizeBytes =
        (index > 0 ? CHUNK_WORDS : Math.min(1 << (32 - Math.clz32(length - 1)), CHUNK_WORDS)) * WORD_BYTES;
      const chunk =
        keptBytes > 0 ? this.heap.resize(this.chunks[index], keptBytes, sizeBytes) : this.heap.allocate(sizeBytes);
      this.heap.blockOf(chunk).bytes.fill(0, offsetOf(chunk) + keptBytes, offsetOf(chunk) + sizeBytes);
      this.chunks[index] = chunk;
      this.length += (sizeBytes - keptBytes) / WORD_BYTES;
    }
    return this;
  }

  free(): void {
    for (const chunk of this.chunks) this.heap.free(chunk, this.chunkBytes);
  }

  relocate(): void {
    for (const [index, chunk] of this.chunks.entries()) this.chunks[index] = this.heap.relocate(chunk, this.chunkBytes);
  }

  /** The same words in a clone of the heap. */
  cloneIn(heap: Heap): Words {
    const copy = new Words(heap);
    copy.length = this.length;
    copy.chunks = this.chunks.slice();
    return copy;
  }

  private get chunkBytes(): number {
    return Math.min(this.length, CHUNK_WORDS) * WORD_BYTES;
  }
}
