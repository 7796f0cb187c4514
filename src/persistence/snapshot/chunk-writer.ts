import type { OpenFile } from "../../engine/file-system.ts";
import { allocateBlock, Block, EMPTY_BLOCK } from "../../memory/block.ts";
import { Crc64, joinCrc64 } from "../../rdb/crc64.ts";
import { FIELD_DEADLINES_VERSION, HEADER_BYTES, Opcode, PORTABLE_VERSION, VALKEY_VERSION } from "../../rdb/format.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import type { Dialect } from "../rdb/dialect.ts";

/** Where a snapshot goes. Writes come in order, but for the header. Their bytes are valid until they finish. */
export type SnapshotTarget = Pick<OpenFile, "write" | "writeNow" | "sync">;

export interface FormatOptions {
  readonly dialect?: Dialect;
  /** A version that the data is known to need. */
  readonly leastVersion?: number;
  /** Writes zero in its place, which readers take for none. */
  readonly skipsChecksum?: boolean;
}

export const CHUNK_BYTES = 256 * 1024;
/** A usual chunk ends a little past its nominal size. */
export const CHUNK_CAPACITY_BYTES = CHUNK_BYTES + 96 * 1024;
/** With this much on its way to the target, the walk waits. */
const BUSY_BYTES = 2 << 20;
/** Writes are heard to finish only once a turn, so where turns are long, a slice may send as much as it can make. */
const BYTES_PER_SLICE_MS = 256 * 1024;
const MAX_BUSY_BYTES = 12 << 20;
/** Keys that are about to change cannot wait, so past this they make their writers wait for the disk. */
const MAX_PENDING_BYTES = 16 << 20;
/** One sync of a whole snapshot would hold up the AOF's syncs for seconds. */
const SYNC_EVERY_BYTES = 16 << 20;

/** Sends a snapshot's bytes to its target in the background, and keeps their checksum. */
export class ChunkWriter {
  private readonly crc = new Crc64();
  private readonly pending = new Set<Promise<void>>();
  private readonly spareBlocks: Block[] = [];
  private pendingBytes = 0;
  private position = HEADER_BYTES;
  private version = 0;
  private newestVersion = 0;
  /** A file is in Valkey's dialect only if it needs no type that Valkey lacks. */
  dialect: Dialect = "redis";
  private syncPosition = 0;
  private isSyncing = false;

  constructor(
    private readonly target: SnapshotTarget,
    private readonly onWritten: () => void,
    private readonly onFailure: (error: unknown) => void,
    private readonly wanted: FormatOptions = {},
  ) {}

  get spareBytes(): number {
    return this.spareBlocks.reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  isBusy(sliceMs: number): boolean {
    return this.pendingBytes >= Math.max(BUSY_BYTES, Math.min(sliceMs * BYTES_PER_SLICE_MS, MAX_BUSY_BYTES));
  }

  /** Says what the data may need at most. The header is written once the walk has shown which version it does need. */
  limitVersion(version: number): void {
    this.newestVersion = version;
    if (version === FIELD_DEADLINES_VERSION) this.dialect = this.wanted.dialect ?? "redis";
    this.needVersion(Math.min(this.wanted.leastVersion ?? PORTABLE_VERSION, version));
  }

  needVersion(version: number): void {
    if (version > this.newestVersion)
      throw new Error(`a value needs RDB version ${version}, which its type does not declare`);
    if (version <= this.version) return;
    this.version = version;
    if (version === this.newestVersion) this.writeHeader();
  }

  /** Takes all that `output` holds. */
  send(output: RdbOutput): void {
    const { block, length } = output;
    if (length === 0) return;
    if (!this.wanted.skipsChecksum) this.crc.update(block.view, 0, length);
    const bytes = block.bytes.subarray(0, length);
    const { position } = this;
    this.position += length;
    output.length = 0;
    if (this.pendingBytes > MAX_PENDING_BYTES) return this.target.writeNow(bytes, position);
    output.block = this.spareBlocks.pop() ?? (length < CHUNK_BYTES ? EMPTY_BLOCK : allocateBlock(CHUNK_CAPACITY_BYTES));
    output.capacity = output.block.bytes.length;
    this.pendingBytes += length;
    this.track(this.target.write(bytes, position), () => {
      this.pendingBytes -= length;
      // V8 would let tens of megabytes of dropped ones pile up.
      if (this.spareBytes + this.pendingBytes < MAX_PENDING_BYTES) this.spareBlocks.push(block);
      this.syncIfDue();
      this.onWritten();
    });
  }

  /** Sends the rest, and the end of the file. */
  end(output: RdbOutput): void {
    this.send(output.byte(Opcode.end));
    if (this.version < this.newestVersion) this.writeHeader();
    if (this.wanted.skipsChecksum) return this.send(output.uint64(0n, true));
    const headerCrc = new Crc64().update(this.header.view, 0, HEADER_BYTES).value;
    this.send(output.uint64(joinCrc64(headerCrc, this.crc.value, this.position - HEADER_BYTES), true));
  }

  /** Resolves when nothing is under way. */
  async settled(): Promise<void> {
    while (this.pending.size > 0) await Promise.all(this.pending);
  }

  private get header(): Block {
    const isValkey = this.dialect === "valkey" && this.version === FIELD_DEADLINES_VERSION;
    return new Block(
      Buffer.from(isValkey ? `VALKEY0${VALKEY_VERSION}` : `REDIS${String(this.version).padStart(4, "0")}`),
    );
  }

  private writeHeader(): void {
    this.track(this.target.write(this.header.bytes, 0), this.onWritten);
  }

  private syncIfDue(): void {
    if (this.isSyncing || this.position - this.syncPosition < SYNC_EVERY_BYTES) return;
    this.isSyncing = true;
    this.syncPosition = this.position;
    this.track(this.target.sync(), () => {
      this.isSyncing = false;
    });
  }

  private track(operation: Promise<void>, onDone: () => void): void {
    const tracked: Promise<void> = operation
      .then(onDone)
      .catch(this.onFailure)
      .finally(() => this.pending.delete(tracked));
    this.pending.add(tracked);
  }
}
