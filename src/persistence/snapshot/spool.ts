import type { FileSystem, OpenFile } from "../../engine/file-system.ts";
import { openNameless } from "../disk/files.ts";
import { CHUNK_BYTES, CHUNK_CAPACITY_BYTES, type SnapshotTarget } from "./chunk-writer.ts";

const MAX_HELD_BYTES = 2 << 20;

/** A chunk in memory, or the way to read one back from the disk. */
type Chunk = Buffer | (() => Promise<Buffer>);

/** Stands between a snapshot and a reader that may be slow. What the reader is not ready for goes to a nameless file. */
export class Spool implements SnapshotTarget {
  private readonly chunks: Chunk[] = [];
  private readonly spares: ArrayBufferLike[] = [];
  private hasHeader = false;
  private heldBytes = 0;
  private spill: Promise<OpenFile> | undefined;
  private spilledBytes = 0;
  private wakeReader = (): void => {};

  constructor(
    private readonly fs: FileSystem,
    private readonly folder: string,
  ) {}

  /** The bytes that it has been given, while none has been read. */
  get sizeBytes(): number {
    return this.heldBytes + this.spilledBytes;
  }

  async write(bytes: Uint8Array, offset: number): Promise<void> {
    if (offset === 0) return this.takeHeader(bytes);
    if (this.heldBytes < MAX_HELD_BYTES) return this.writeNow(bytes);
    const { length } = bytes;
    const position = this.spilledBytes;
    this.spilledBytes += length;
    this.spill ??= openNameless(this.fs, this.folder);
    const written = this.spill.then((file) => file.write(bytes, position).then(() => file));
    this.chunks.push(async () => readBack(await written, position, this.allocate(length)));
    await written;
    this.wakeReader();
  }

  writeNow(bytes: Uint8Array): void {
    const chunk = this.allocate(bytes.length);
    chunk.set(bytes);
    this.chunks.push(chunk);
    this.heldBytes += bytes.length;
    this.wakeReader();
  }

  async sync(): Promise<void> {}

  /** Gives the chunks in order, until `filling` has settled. Each is valid until the next is asked for. */
  async *read(filling: Promise<void>): AsyncGenerator<Buffer> {
    let outcome: "filling" | "filled" | "failed" = "filling" as const;
    const settle = (result: typeof outcome): void => {
      outcome = result;
      this.wakeReader();
    };
    filling.then(
      () => settle("filled"),
      () => settle("failed"),
    );
    const isOver = (): boolean => outcome === "failed" || (outcome === "filled" && this.chunks.length === 0);
    while (!isOver()) {
      const chunk = this.hasHeader ? this.chunks.shift() : undefined;
      if (chunk === undefined) {
        await new Promise<void>((resolve) => {
          this.wakeReader = resolve;
        });
        continue;
      }
      if (typeof chunk !== "function") this.heldBytes -= chunk.length;
      const bytes = typeof chunk === "function" ? await chunk() : chunk;
      yield bytes;
      if (bytes.buffer.byteLength === CHUNK_CAPACITY_BYTES) this.spares.push(bytes.buffer);
    }
    await filling;
  }

  async close(): Promise<void> {
    await this.spill?.then((file) => file.close()).catch(() => {});
  }

  /** V8 lets tens of megabytes of dropped buffers pile up, so those of the usual size are reused. */
  private allocate(length: number): Buffer {
    if (length < CHUNK_BYTES || length > CHUNK_CAPACITY_BYTES) return Buffer.allocUnsafe(length);
    return Buffer.from(this.spares.pop() ?? new ArrayBuffer(CHUNK_CAPACITY_BYTES), 0, length);
  }

  private takeHeader(bytes: Uint8Array): void {
    this.writeNow(bytes);
    this.chunks.unshift(this.chunks.pop() as Chunk);
    this.hasHeader = true;
  }
}

async function readBack(file: OpenFile, position: number, chunk: Buffer): Promise<Buffer> {
  for (let done = 0; done < chunk.length; ) {
    const count = await file.read(chunk.subarray(done), position + done);
    if (count === 0) throw new Error("The snapshot's temporary file is too short");
    done += count;
  }
  return chunk;
}
