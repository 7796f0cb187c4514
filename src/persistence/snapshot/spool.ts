import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { FileSystem, OpenFile } from "../disk/file-system.ts";
import { TEMPORARY_PREFIX } from "../disk/files.ts";
import type { SnapshotTarget } from "./chunk-writer.ts";

const MAX_HELD_BYTES = 8 << 20;

/** A chunk in memory, or the way to read one back from the disk. */
type Chunk = Buffer | (() => Promise<Buffer>);

/** Stands between a snapshot and a reader that may be slow. What the reader is not ready for goes to a nameless file. */
export class Spool implements SnapshotTarget {
  private readonly chunks: Chunk[] = [];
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
    this.spill ??= this.openSpill();
    const written = this.spill.then((file) => file.write(bytes, position).then(() => file));
    this.chunks.push(async () => readBack(await written, position, length));
    await written;
    this.wakeReader();
  }

  writeNow(bytes: Uint8Array): void {
    this.chunks.push(Buffer.from(bytes));
    this.heldBytes += bytes.length;
    this.wakeReader();
  }

  async sync(): Promise<void> {}

  /** Gives the chunks in order, for the reader to keep, until `filling` has settled. */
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
      } else if (typeof chunk === "function") yield await chunk();
      else {
        this.heldBytes -= chunk.length;
        yield chunk;
      }
    }
    await filling;
  }

  async close(): Promise<void> {
    await this.spill?.then((file) => file.close()).catch(() => {});
  }

  private takeHeader(bytes: Uint8Array): void {
    this.writeNow(bytes);
    this.chunks.unshift(this.chunks.pop() as Chunk);
    this.hasHeader = true;
  }

  private async openSpill(): Promise<OpenFile> {
    const path = join(this.folder, `${TEMPORARY_PREFIX}sync-${randomUUID()}`);
    const file = await this.fs.open(path, "create");
    await this.fs.remove(path);
    return file;
  }
}

async function readBack(file: OpenFile, position: number, length: number): Promise<Buffer> {
  const chunk = Buffer.allocUnsafe(length);
  for (let done = 0; done < length; ) {
    const count = await file.read(chunk.subarray(done), position + done);
    if (count === 0) throw new Error("The snapshot's temporary file is too short");
    done += count;
  }
  return chunk;
}
