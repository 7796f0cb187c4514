/** The table is on V8's heap, which must not run out whatever the keys' lengths or `tracking-table-max-keys`. */
const MAX_TABLE_BYTES = 256 * 1024 * 1024;
const KEY_OVERHEAD_BYTES = 64;
const READER_BYTES = 32;

/** Which clients may have which keys cached. The ID of a client that has gone stays until its key leaves. */
export class TrackingTable {
  /** Pairs of a key and a client. */
  itemCount = 0;
  private readonly readersByKey = new Map<string, number | Set<number>>();
  private keyBytes = 0;
  /** A new iterator would step over every deleted key again. */
  private oldest: Iterator<string> | undefined = undefined;

  get keyCount(): number {
    return this.readersByKey.size;
  }

  add(key: string, clientId: number): void {
    const readers = this.readersByKey.get(key);
    if (readers === undefined) {
      this.readersByKey.set(key, clientId);
      this.keyBytes += key.length + KEY_OVERHEAD_BYTES;
    } else if (typeof readers === "number") {
      if (readers === clientId) return;
      this.readersByKey.set(key, new Set([readers, clientId]));
    } else if (readers.has(clientId)) return;
    else readers.add(clientId);
    this.itemCount++;
  }

  /** Forgets a key, and returns the IDs of those who read it. */
  take(key: string): Iterable<number> | undefined {
    const readers = this.readersByKey.get(key);
    if (readers === undefined) return undefined;
    this.readersByKey.delete(key);
    this.keyBytes -= key.length + KEY_OVERHEAD_BYTES;
    this.itemCount -= typeof readers === "number" ? 1 : readers.size;
    return typeof readers === "number" ? [readers] : readers;
  }

  /** The oldest key, if the table is too large. The caller must `take` it. */
  surplusKey(maxKeys: number): string | undefined {
    const hasTooMany = maxKeys > 0 && this.keyCount > maxKeys;
    if (!hasTooMany && this.keyBytes + this.itemCount * READER_BYTES <= MAX_TABLE_BYTES) return undefined;
    this.oldest ??= this.readersByKey.keys();
    return this.oldest.next().value;
  }

  /** An idle iterator keeps the map's outgrown storage alive. */
  trim(): void {
    this.oldest = undefined;
  }
}
