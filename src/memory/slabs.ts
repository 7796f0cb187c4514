import { allocateBuffer, Block } from "./block.ts";

/**
 * glibc gives a freed buffer back to the system only if it had a mapping of its own. The size from which
 * it gets one creeps up as a process frees buffers, but never past 32 MiB.
 */
const SLAB_BYTES = 33 * 1024 * 1024;

export interface Slab {
  /** The rest has not been touched, and costs nothing. */
  carvedBytes: number;
  segmentCount: number;
}

/** Cuts a large heap's segments from buffers that are large enough to go back to the system. Nothing is cut twice. */
export class Slabs {
  private readonly byBuffer = new Map<ArrayBufferLike, Slab>();
  private current: ArrayBuffer | undefined = undefined;

  of(segment: Block): Slab | undefined {
    return this.byBuffer.get(segment.bytes.buffer);
  }

  carve(sizeBytes: number): Block {
    let slab = this.current && this.byBuffer.get(this.current);
    if (!this.current || !slab || slab.carvedBytes + sizeBytes > SLAB_BYTES) {
      this.current = allocateBuffer(SLAB_BYTES);
      slab = { carvedBytes: 0, segmentCount: 0 };
      this.byBuffer.set(this.current, slab);
    }
    const segment = new Block(Buffer.from(this.current, slab.carvedBytes, sizeBytes));
    slab.carvedBytes += sizeBytes;
    slab.segmentCount++;
    return segment;
  }

  /** Cuts nothing more from the slab of `segment`, which is being emptied. */
  retire(segment: Block): void {
    if (segment.bytes.buffer === this.current) this.current = undefined;
  }

  /** Returns the bytes that go with a segment: none while others share its slab. */
  drop(segment: Block): number {
    const slab = this.of(segment);
    if (!slab) return segment.bytes.length;
    if (--slab.segmentCount > 0) return 0;
    this.retire(segment);
    this.byBuffer.delete(segment.bytes.buffer);
    return slab.carvedBytes;
  }

  /** Bytes of dropped segments whose slabs remain, given the segments that remain. */
  strandedBytes(segments: readonly Block[]): number {
    let bytes = 0;
    for (const slab of this.byBuffer.values()) bytes += slab.carvedBytes;
    for (const segment of segments) if (this.of(segment)) bytes -= segment.bytes.length;
    return bytes;
  }
}
