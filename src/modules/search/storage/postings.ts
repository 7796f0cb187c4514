/*
 * For each term, the documents that have it, in rising order. A list is one allocation that grows at its end.
 *
 *   list:     | 128 postings | header | 128 postings | header | up to 128 postings |
 *   header:   | last document of the block: 4 bytes | offset of its end: 4 bytes |     lets a reader skip the block
 *   posting:  | gap from the document before | payload |                               a tag's has no payload
 *   payload:  | field * 2 + 1 | position |                                             the term occurs once
 *             | length * 2 | frequency | occurrence ... |                              otherwise
 *   occurrence:  | gap from the position before * 2 |    or, in another field,    | gap * 2 + 1 | field |
 *
 * All but the header's numbers are varints. A deleted document stays in its lists until the documents are
 * renumbered. Each list is then rewritten when it is next used, or when the sweep reaches it.
 */
import { type Block, copyBytes } from "../../../memory/block.ts";
import { capacityOf, type HeapOwner, NO_REF, type Ref } from "../../../memory/heap.ts";
import type { Arena } from "./arena.ts";
import { type Column, RELOCATE_STEP_ROWS } from "./columns.ts";
import type { Documents } from "./documents.ts";
import { BLOCK_POSTINGS, END, HEADER_BYTES, PostingCursor } from "./posting-cursor.ts";
import { MAX_VARINT_BYTES, writeVarint } from "./varint.ts";
import { Vocabulary } from "./vocabulary.ts";

/** What is kept for each list, side by side so that an append costs one cache miss. */
const REF = 0;
const CAPACITY = 1;
const LENGTH = 2;
const LAST_DOC = 3;
const COUNT = 4;
const OPEN_HEADER = 5;
const EPOCH = 6;
const LIST_WIDTH = 7;

export class Postings implements HeapOwner {
  readonly terms: Vocabulary;
  /** Terms that some document has. */
  termCount = 0;
  postingCount = 0;
  sizeBytes = 0;
  private readonly lists: Column<Int32Array>;
  private epoch = 0;
  /** The renumbering that lists of the epoch before have yet to follow. */
  private newDocs: Int32Array | undefined = undefined;
  private sweptId = 0;

  constructor(
    private readonly arena: Arena,
    private readonly hasPayloads: boolean,
  ) {
    this.terms = new Vocabulary(arena);
    this.lists = this.terms.columns.add(Int32Array, 0, LIST_WIDTH);
    arena.register(this);
  }

  /** How many documents have the term. It counts deleted ones until they are swept. */
  countOf(id: number): number {
    this.update(id);
    return this.lists.values[id * LIST_WIDTH + COUNT];
  }

  /** The term must have documents. The cursor is valid until the index changes. */
  open(id: number): PostingCursor {
    this.update(id);
    return this.cursorAt(id * LIST_WIDTH);
  }

  /** Whether a live document has the term. */
  isInUse(id: number, documents: Documents): boolean {
    if (this.countOf(id) === 0) return false;
    if (documents.deadCount === 0) return true;
    const cursor = this.open(id);
    let doc = cursor.seek(1);
    while (doc !== END && !documents.isLive(doc)) doc = cursor.seek(doc + 1);
    return doc !== END;
  }

  /** Adds a document, unless it is already the last. */
  add(id: number, doc: number, payload?: Block, length = 0): void {
    this.update(id);
    const list = id * LIST_WIDTH;
    if (this.lists.values[list + LAST_DOC] !== doc) this.append(list, doc, payload, 0, length);
  }

  /** The sweep of the renumbering before must have ended. */
  renumber(newDocs: Int32Array): void {
    this.newDocs = newDocs;
    this.epoch++;
    this.sweptId = 0;
  }

  /** Rewrites lists of about that many postings, and drops the terms that are left with none. Tells whether more remain. */
  sweep(postingCount: number): boolean {
    const { terms } = this;
    for (let left = postingCount; this.newDocs !== undefined && left > 0; left -= 8) {
      if (this.sweptId >= terms.lastId) this.newDocs = undefined;
      else if (terms.has(++this.sweptId)) {
        left -= this.lists.values[this.sweptId * LIST_WIDTH + COUNT];
        if (this.countOf(this.sweptId) === 0) terms.remove(this.sweptId);
      }
    }
    return this.newDocs !== undefined;
  }

  relocateFrom(cursor: number): number {
    const lists = this.lists.values;
    const end = Math.min(cursor + RELOCATE_STEP_ROWS * LIST_WIDTH, lists.length);
    for (let list = cursor; list < end; list += LIST_WIDTH) {
      const ref = lists[list + REF] as Ref;
      if (ref !== NO_REF) lists[list + REF] = this.arena.relocate(ref, lists[list + CAPACITY]);
    }
    return end < lists.length ? end : 0;
  }

  private cursorAt(list: number): PostingCursor {
    const lists = this.lists.values;
    const ref = lists[list + REF] as Ref;
    return new PostingCursor(this.arena.blockOf(ref), this.arena.offsetOf(ref), lists[list + LENGTH], this.hasPayloads);
  }

  private update(id: number): void {
    if (this.lists.values[id * LIST_WIDTH + EPOCH] !== this.epoch) this.rewrite(id * LIST_WIDTH);
  }

  private rewrite(list: number): void {
    const { arena, newDocs } = this;
    const lists = this.lists.values;
    const oldRef = lists[list + REF] as Ref;
    const oldCapacity = lists[list + CAPACITY];
    if (oldRef !== NO_REF && newDocs !== undefined) {
      const cursor = this.cursorAt(list);
      // Gaps only shrink, so all fits in this, and nothing can fail after it.
      const capacity = capacityOf(lists[list + LENGTH] + HEADER_BYTES + MAX_VARINT_BYTES);
      const ref = arena.allocate(capacity);
      this.termCount--;
      this.postingCount -= lists[list + COUNT];
      lists.fill(0, list, list + EPOCH);
      this.setAllocation(list, ref, capacity);
      for (let doc = cursor.seek(1); doc !== END; doc = cursor.seek(doc + 1)) {
        if (newDocs[doc] !== 0) this.append(list, newDocs[doc], cursor.block, cursor.payloadAt, cursor.payloadBytes);
      }
      arena.free(oldRef, oldCapacity);
      this.sizeBytes -= oldCapacity;
    }
    lists[list + EPOCH] = this.epoch;
    this.trim(list);
  }

  private trim(list: number): void {
    const lists = this.lists.values;
    const [ref, capacity, length] = [lists[list + REF] as Ref, lists[list + CAPACITY], lists[list + LENGTH]];
    if (length * 2 >= capacity) return;
    if (length > 0) return this.reallocate(list, length);
    this.arena.free(ref, capacity);
    this.setAllocation(list, NO_REF, 0);
  }

  private append(list: number, doc: number, payload: Block | undefined, payloadAt: number, length: number): void {
    const lists = this.lists.values;
    const count = lists[list + COUNT];
    const opensBlock = count > 0 && count % BLOCK_POSTINGS === 0;
    const neededBytes = lists[list + LENGTH] + (opensBlock ? HEADER_BYTES : 0) + MAX_VARINT_BYTES + length;
    if (neededBytes > lists[list + CAPACITY]) this.reallocate(list, neededBytes + (lists[list + LENGTH] >>> 2));
    const ref = lists[list + REF] as Ref;
    const block = this.arena.blockOf(ref);
    const start = this.arena.offsetOf(ref);
    if (opensBlock) this.openBlock(list, block, start);
    const at = writeVarint(block.bytes, start + lists[list + LENGTH], doc - lists[list + LAST_DOC]);
    if (payload !== undefined) copyBytes(block, at, payload, payloadAt, length);
    lists[list + LENGTH] = at + length - start;
    lists[list + LAST_DOC] = doc;
    lists[list + COUNT] = count + 1;
    if (count === 0) this.termCount++;
    this.postingCount++;
  }

  private openBlock(list: number, { view }: Block, start: number): void {
    const lists = this.lists.values;
    const length = lists[list + LENGTH];
    if (lists[list + OPEN_HEADER] !== 0) {
      view.setInt32(start + lists[list + OPEN_HEADER], lists[list + LAST_DOC], true);
      view.setInt32(start + lists[list + OPEN_HEADER] + 4, length, true);
    }
    // No reader skips a block that is still open.
    view.setInt32(start + length, END, true);
    lists[list + OPEN_HEADER] = length;
    lists[list + LENGTH] = length + HEADER_BYTES;
  }

  private reallocate(list: number, sizeBytes: number): void {
    const lists = this.lists.values;
    const ref = lists[list + REF] as Ref;
    const capacity = capacityOf(sizeBytes);
    const { arena } = this;
    const moved = ref === NO_REF ? arena.allocate(capacity) : arena.resize(ref, lists[list + CAPACITY], capacity);
    this.setAllocation(list, moved, capacity);
  }

  private setAllocation(list: number, ref: Ref, capacity: number): void {
    const lists = this.lists.values;
    this.sizeBytes += capacity - lists[list + CAPACITY];
    lists[list + REF] = ref;
    lists[list + CAPACITY] = capacity;
  }
}
