import type { Bytes } from "../../../memory/bytes.ts";
import type { Arena } from "./arena.ts";
import { type Column, Columns } from "./columns.ts";
import { Names, NO_ID } from "./names.ts";

export const NO_DOC = 0;

/**
 * The documents of an index. Each version of a key takes the next number, so postings only ever grow at their ends.
 * When many numbers are dead, `renumber` closes the gaps. So a number means nothing after the command that saw it.
 */
export class Documents {
  /** Has a row for each document. Fields add columns of their own. */
  readonly columns: Columns;
  readonly keys: Names;
  /** The sum of the frequencies of a document's words. */
  readonly lengths: Column<Int32Array>;
  readonly maxFrequencies: Column<Int32Array>;
  readonly scores: Column<Float32Array>;
  lastDoc = 0;
  totalLength = 0;
  /** NO_ID for a dead document. */
  readonly keyIds: Column<Int32Array>;
  private readonly docsByKey: Column<Int32Array>;

  constructor(arena: Arena) {
    this.keys = new Names(arena);
    this.docsByKey = this.keys.columns.add(Int32Array);
    this.columns = new Columns(arena);
    this.keyIds = this.columns.add(Int32Array);
    this.lengths = this.columns.add(Int32Array);
    this.maxFrequencies = this.columns.add(Int32Array);
    this.scores = this.columns.add(Float32Array);
  }

  get size(): number {
    return this.keys.size;
  }

  get deadCount(): number {
    return this.lastDoc - this.size;
  }

  isLive(doc: number): boolean {
    return this.keyIds.values[doc] !== NO_ID;
  }

  find(key: Bytes): number {
    return this.docsByKey.values[this.keys.find(key)];
  }

  /** Without `into`, a view that the next call reuses. */
  keyOf(doc: number, into?: Bytes): Bytes {
    return this.keys.nameOf(this.keyIds.values[doc], into);
  }

  /** Adds a key that is absent. */
  add(key: Bytes): number {
    this.columns.reserve(this.lastDoc + 1);
    const keyId = this.keys.add(key);
    const doc = ++this.lastDoc;
    this.keyIds.values[doc] = keyId;
    this.docsByKey.values[keyId] = doc;
    return doc;
  }

  remove(doc: number): void {
    this.keys.remove(this.keyIds.values[doc]);
    this.keyIds.values[doc] = NO_ID;
    this.totalLength -= this.lengths.values[doc];
  }

  /** Returns the new number for each old one, and NO_DOC for the dead. The order stays. */
  renumber(): Int32Array {
    const newDocs = new Int32Array(this.lastDoc + 1);
    const keyIds = this.keyIds.values;
    const docsByKey = this.docsByKey.values;
    let count = 0;
    for (let doc = 1; doc <= this.lastDoc; doc++) {
      if (keyIds[doc] !== NO_ID) docsByKey[keyIds[doc]] = newDocs[doc] = ++count;
    }
    this.lastDoc = count;
    this.columns.renumber(newDocs, count);
    return newDocs;
  }
}
