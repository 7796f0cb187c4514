/*
 * A snapshot without fork. At its instant every store's epoch flips, so every entry is "unsaved". A walk then saves
 * them in short steps, and an entry that is about to change is saved first. Saving an entry flips its epoch bit, and
 * new entries are born with the new epoch, so each key of that instant is written exactly once.
 *
 * The walk first marks a store's entries from its table, without reading them, and then visits them in the order of
 * memory.
 *
 * A large value is written over many steps. The records of other keys cannot go in the middle of it, and wait in the
 * pool. If the value is about to change, the snapshot goes on with a clone that shares its pages.
 */
import type { FrozenCache } from "../../engine/feature.ts";
import { Entry } from "../../keyspace/entry.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import type { SnapshotWriter, Store } from "../../keyspace/store.ts";
import { type Block, copyBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { NO_REF, type Ref } from "../../memory/heap.ts";
import { Marks } from "../../memory/marks.ts";
import type { Memory } from "../../memory/memory.ts";
import { CACHE_AUX, Opcode } from "../../rdb/format.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import type { LargeValue } from "../../types/value.ts";
import { CHUNK_BYTES, type ChunkWriter } from "./chunk-writer.ts";
import { LargeRecord, SparingOutput } from "./large-record.ts";
import { RecordWriter } from "./record-writer.ts";

const STEP_KEYS = 64;
const STEP_BYTES = 64 * 1024;
const STEP_MARKS = 256;
/** A larger value is written in steps. */
const LARGE_BYTES = 128 * 1024;

/** A store that is being saved. */
class Source implements SnapshotWriter {
  unsavedKeys: number;
  /** Where in the table marking goes on, or undefined once it is done. */
  cursor: number | undefined = 0;
  readonly marks = new Marks();

  constructor(
    private readonly snapshot: Snapshot,
    readonly store: Store,
    readonly dbIndex: number,
  ) {
    this.unsavedKeys = store.size;
  }

  save(entry: Entry): void {
    this.snapshot.save(this, entry);
  }
}

/** A large value that the walk has reached, and that stays unsaved in its store while it is being written. */
interface Borrowed {
  readonly value: LargeValue;
  readonly record: LargeRecord;
  readonly store: Store;
  readonly key: Bytes;
}

export class Snapshot {
  readonly totalKeys: number;
  savedKeys = 0;
  /** Counts up the bytes of the entries that it has written whole. */
  savedBytes = 0;
  private readonly sources: Source[] = [];
  private readonly records: RecordWriter;
  private readonly largeOutput = new SparingOutput();
  /** The first is being written. */
  private readonly largeRecords: LargeRecord[] = [];
  private isInsideLargeRecord = false;
  /** Chunks of the records that could not go in the middle of a large one. */
  private readonly waiting: Block[] = [];
  private borrowed: Borrowed | undefined;
  /** Clones are kept off the engine's books: under maxmemory, evicting a key must free its memory. */
  private readonly cloneMemory: Memory;
  private readonly entry: Entry;
  private readonly found: Ref[] = [];
  private readonly caches: { stateName: string; frozen: FrozenCache }[] = [];
  private isAbandoned = false;

  /** Takes the instant. `head` holds the records that come before the keys. */
  constructor(
    private readonly keyspace: Keyspace,
    head: RdbOutput,
    private readonly chunks: ChunkWriter,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.records = new RecordWriter(chunks, keyspace.access, head.compresses);
    this.largeOutput.compresses = head.compresses;
    this.cloneMemory = keyspace.memory.forSnapshot();
    this.entry = new Entry(keyspace);
    chunks.limitVersion(Math.max(...keyspace.databases.map(({ store }) => store.newestRdbVersion)));
    chunks.send(head);
    for (const { store, index } of keyspace.databases) if (store.size > 0) this.addSource(store, index);
    this.totalKeys = this.sources.reduce((sum, source) => sum + source.unsavedKeys, 0);
  }

  get isWalked(): boolean {
    return this.sources.length + this.largeRecords.length + this.waiting.length + this.caches.length === 0;
  }

  /** Must be called at the instant. */
  addCache(stateName: string, freeze: (memory: Memory) => FrozenCache[]): void {
    for (const frozen of freeze(this.cloneMemory)) this.caches.push({ stateName, frozen });
  }

  /** Writes nothing more. The walk must still be finished, so that every entry has the new epoch. */
  abandon(): void {
    this.isAbandoned = true;
    for (const record of this.largeRecords.splice(0)) record.release();
    for (const block of this.waiting.splice(0)) this.keyspace.memory.pool.give(block);
    for (const { frozen } of this.caches.splice(0)) frozen.release();
    this.borrowed = undefined;
  }

  step(): void {
    try {
      if (this.waiting.length > 0 && !this.isInsideLargeRecord) this.sendWaiting();
      else if (this.largeRecords.length > 0) this.stepLargeRecord(this.largeRecords[0]);
      else if (this.sources.length > 0) this.stepWalk(this.sources[0]);
      else if (this.caches.length > 0) this.stepCache();
      if (this.isWalked && !this.isAbandoned) this.chunks.end(this.records.output);
    } catch (error) {
      this.onFailure(error);
    }
    this.keyspace.memory.settle();
  }

  private addSource(store: Store, dbIndex: number): void {
    const source = new Source(this, store, dbIndex);
    this.sources.push(source);
    this.records.select(dbIndex).byte(Opcode.databaseSize).count(store.size).count(store.deadlineCount);
    store.beginSnapshot(source);
    store.heap.marks = source.marks;
  }

  private stepWalk(source: Source): void {
    const { store, marks, cursor, unsavedKeys } = source;
    if (unsavedKeys > 0 && cursor !== undefined) source.cursor = this.mark(source, cursor) || undefined;
    else if (unsavedKeys > 0 && marks.count > 0) this.visitMarked(source);
    else {
      store.endSnapshot();
      this.keyspace.memory.garbageBytes += marks.sizeBytes;
      this.sources.shift();
      if (unsavedKeys !== 0) throw new Error(`the snapshot missed ${unsavedKeys} keys`);
    }
  }

  private stepCache(): void {
    const [{ stateName, frozen }] = this.caches;
    const piece = frozen.nextPiece();
    if (piece === undefined) return this.caches.shift()?.frozen.release();
    const { output } = this.records;
    output.byte(Opcode.aux).text(`${CACHE_AUX}${stateName}`).string(piece);
    if (output.length >= CHUNK_BYTES) this.sendRecords();
  }

  private mark({ store, marks }: Source, cursor: number): number {
    const { found } = this;
    found.length = 0;
    const next = store.table.scanRefs(cursor, STEP_MARKS, found);
    for (const ref of found) marks.add(ref);
    return next;
  }

  private visitMarked({ store, marks }: Source): void {
    const { entry } = this;
    const endBytes = this.savedBytes + STEP_BYTES;
    for (let left = STEP_KEYS; left > 0 && marks.count > 0 && this.savedBytes < endBytes; left--) {
      const ref = marks.peek();
      if (ref === undefined) return;
      entry.visit(store, ref);
      if (entry.large !== undefined && this.tryBorrow(entry, entry.large)) return;
      entry.preserve();
      marks.delete(ref);
    }
  }

  /** The walk comes back to the same key once the value has been written. */
  private tryBorrow(entry: Entry, value: LargeValue): boolean {
    if (value.sizeBytes <= LARGE_BYTES || this.isAbandoned || entry.isPreserved) return false;
    const record = new LargeRecord(this.keyspace, this.chunks, this.sources[0].dbIndex, entry, this.largeOutput);
    this.borrowed = { value, record, store: entry.store, key: entry.key.copy() };
    this.largeRecords.push(record);
    return true;
  }

  /** It may run inside a command, which must not fail with it. */
  save(source: Source, entry: Entry): void {
    source.unsavedKeys--;
    this.savedKeys++;
    if (this.isAbandoned) return;
    try {
      const { large } = entry;
      if (large !== undefined && (large.sizeBytes > LARGE_BYTES || large === this.borrowed?.value)) {
        return this.saveLarge(source, entry, large);
      }
      this.records.write(source.dbIndex, entry);
      this.savedBytes += entry.packed.length + (large?.sizeBytes ?? 0);
      if (this.records.output.length >= CHUNK_BYTES) this.sendRecords();
    } catch (error) {
      this.onFailure(error);
    }
  }

  private sendRecords(): void {
    const { output } = this.records;
    if (!this.isInsideLargeRecord && this.waiting.length === 0) return this.chunks.send(output);
    const block = this.keyspace.memory.pool.takeForSnapshot(output.length);
    copyBytes(block, 0, output.block, 0, output.length);
    this.waiting.push(block);
    output.length = 0;
  }

  private sendWaiting(): void {
    const block = this.waiting.shift() as Block;
    this.largeOutput.append(block, 0, block.bytes.length);
    this.keyspace.memory.pool.give(block);
    this.chunks.send(this.largeOutput);
  }

  private saveLarge(source: Source, entry: Entry, value: LargeValue): void {
    let record = this.borrowed?.value === value ? this.borrowed.record : undefined;
    if (record === undefined) {
      record = new LargeRecord(this.keyspace, this.chunks, source.dbIndex, entry, this.largeOutput);
      this.largeRecords.push(record);
    } else this.borrowed = undefined;
    if (!record.isComplete) record.freeze(this.cloneMemory);
  }

  private stepLargeRecord(record: LargeRecord): void {
    const { chunks, largeOutput, borrowed } = this;
    if (!this.isInsideLargeRecord) {
      chunks.send(this.records.output);
      this.records.forgetDatabase();
      this.isInsideLargeRecord = true;
    }
    record.writeStep();
    if (record.isComplete || largeOutput.length >= CHUNK_BYTES) chunks.send(largeOutput);
    if (!record.isComplete) return;
    this.largeRecords.shift()?.release();
    this.isInsideLargeRecord = false;
    if (borrowed?.record !== record) return;
    const ref = borrowed.store.table.find(borrowed.key);
    if (ref !== NO_REF) this.entry.visit(borrowed.store, ref).preserve();
  }
}
