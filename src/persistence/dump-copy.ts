import type { FileSystem, OpenFile } from "../engine/file-system.ts";
import { CHUNK_BYTES, openNameless } from "./disk/files.ts";

/** A dump's bytes in a nameless file, written as they arrive. */
export class DumpCopy {
  sizeBytes = 0;
  /** Why it is not whole, if it is not. */
  failure: Error | undefined;
  private file: OpenFile | undefined;
  /** What came before the file was open. */
  private readonly early: Buffer[] = [];
  readonly opening: Promise<void>;

  constructor(fs: FileSystem, folder: string) {
    this.opening = openNameless(fs, folder).then(
      (file) => {
        this.file = file;
        for (const chunk of this.early.splice(0)) this.append(chunk);
      },
      (error) => {
        this.failure = error;
      },
    );
  }

  /** It blocks while it writes, so that the sender cannot outrun the disk. */
  append(chunk: Uint8Array): void {
    if (this.failure) return;
    if (this.file === undefined) return void this.early.push(Buffer.from(chunk));
    try {
      this.file.writeNow(chunk, this.sizeBytes);
      this.sizeBytes += chunk.length;
    } catch (error) {
      this.failure = error as Error;
    }
  }

  /** Throws unless it has all that was appended. */
  async complete(): Promise<void> {
    await this.opening;
    if (this.failure) throw this.failure;
  }

  /** Once it is complete. Each chunk is valid until the next. */
  async *read(): AsyncGenerator<Buffer> {
    const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
    for (let position = 0, count = 0; ; position += count) {
      count = await (this.file as OpenFile).read(chunk, position);
      if (count === 0) return;
      yield chunk.subarray(0, count);
    }
  }

  close(): void {
    this.opening.then(() => this.file?.close()).catch(() => {});
  }
}
