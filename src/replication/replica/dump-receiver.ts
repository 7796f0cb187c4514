import type { IncomingDump } from "../../persistence/incoming-dump.ts";
import { printable } from "../../rdb/damage.ts";

const EOF_MARK_BYTES = 40;

/** Finds the end of a full sync's dump, which its first line gives as a size or as a mark. */
export class DumpReceiver {
  /** -1 if a mark ends it. */
  readonly totalBytes: number;
  receivedBytes = 0;
  /** What must still come after the dump. */
  private mark: Buffer;
  private isLoaded = false;

  constructor(
    readonly dump: IncomingDump,
    preamble: string,
  ) {
    const match = new RegExp(`^\\$(?:EOF:(.{${EOF_MARK_BYTES}})|(\\d{1,15}))$`).exec(preamble);
    if (!match) throw new Error(`the primary sent ${printable(preamble)} in place of a dump`);
    this.mark = Buffer.from(match[1] ?? "", "latin1");
    this.totalBytes = Number(match[2] ?? -1);
  }

  get isComplete(): boolean {
    return this.isLoaded && this.mark.length === 0;
  }

  /** Returns how many of the bytes were the transfer's. The rest are the stream's. Throws if it is damaged. */
  take(bytes: Buffer): number {
    const dumpBytes = this.isLoaded ? 0 : this.load(bytes);
    const markBytes = this.isLoaded ? Math.min(this.mark.length, bytes.length - dumpBytes) : 0;
    if (bytes.compare(this.mark, 0, markBytes, dumpBytes, dumpBytes + markBytes) !== 0) {
      throw new Error("the dump does not end with its mark");
    }
    this.mark = this.mark.subarray(markBytes);
    return dumpBytes + markBytes;
  }

  private load(bytes: Buffer): number {
    const { dump, totalBytes, receivedBytes } = this;
    const part = totalBytes < 0 ? bytes : bytes.subarray(0, totalBytes - receivedBytes);
    this.isLoaded = dump.push(part);
    this.receivedBytes = this.isLoaded ? dump.sizeBytes : receivedBytes + part.length;
    if (totalBytes >= 0 && this.isLoaded !== (this.receivedBytes === totalBytes)) {
      throw new Error("the dump does not have the size that was announced");
    }
    return this.receivedBytes - receivedBytes;
  }
}
