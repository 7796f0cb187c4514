/*
 * A run of consecutive entries in one page. The page's ID and the shared names are those of its first entry.
 *
 *   node:   | page header | counts | shared | entries ... free ... offsets |
 *   counts: | top: 4 | slots: 2 | live: 2 | first live slot: 2 | dropped slots: 2 |
 *   shared: | pairs: 4 | prefixed names |
 *   entry:  | ID and flags | body |
 *   ID:     near  | sequence: 8 bits, ms above the page's: 20 bits, flags: 4 bits |
 *           far   | ms above the page's: 28 bits, flags: 4 bits | sequence: 2 |
 *           wide  | flags: 4 | ID: 16 |
 *   body:   | prefixed values |   or with names of its own   | pairs: 4 | prefixed names and values in turn |
 *
 * Each slot has a 2-byte offset, counted back from the page's end, for binary search and for reading backwards.
 * A short sequence is relative to the page's while the milliseconds are the same. A deleted entry keeps its bytes
 * until the node needs room. It is dropped then, but still counts towards the node's limit of entries.
 */
import { type Block, EMPTY_BLOCK, moveBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import {
  pourPrefixed,
  prefixedEquals,
  prefixedSize,
  type RangeSink,
  readPrefixed,
  writePrefixed,
} from "../../memory/prefixed.ts";
import type { Args } from "../../protocol/args.ts";
import { ID_BYTES, StreamId } from "./id.ts";
import { NO_GUESS, nextLook, PAGE_HEADER_BYTES, type Pages } from "./pages.ts";

const TOP = PAGE_HEADER_BYTES;
const SLOTS = TOP + 4;
const LIVE = SLOTS + 2;
const FIRST_LIVE = LIVE + 2;
const DROPPED = FIRST_LIVE + 2;
const SHARED = DROPPED + 2;
const PAIRS_BYTES = 4;
const TAG_BYTES = 4;
const SEQUENCE_BYTES = 2;
const OFFSET_BYTES = 2;
const MAX_OFFSET = 0xffff;
const MAX_SHORT_SEQUENCE = 0xffff;
const MAX_DROPPED = 0xffff;
const FIRST_CAPACITY_BYTES = 256;

const DELETED = 1;
const WIDE = 2;
const OWN_NAMES = 4;
const FAR = 8;
const FLAG_BITS = 4;
const FLAGS_MASK = (1 << FLAG_BITS) - 1;
const NEAR_SEQUENCE_SHIFT = 24;
const MAX_NEAR_SEQUENCE = 0xff;
const MAX_NEAR_MS = 2 ** (NEAR_SEQUENCE_SHIFT - FLAG_BITS) - 1;
const MAX_SHORT_MS = 2 ** (32 - FLAG_BITS) - 1;

/** How full a node may get; 0 is no limit. */
export interface NodeLimits {
  readonly maxEntries: number;
  readonly maxBytes: number;
}

const probe = new StreamId();

/** An entry's first word. A negative sequence is one that has no short form. */
function tagFor(msAbove: number, sequence: number): number {
  if (sequence < 0) return WIDE;
  const isNear = msAbove >>> 0 <= MAX_NEAR_MS && sequence <= MAX_NEAR_SEQUENCE;
  return (msAbove << FLAG_BITS) | (isNear ? sequence << NEAR_SEQUENCE_SHIFT : FAR);
}

function idBytesOf(flags: number): number {
  return TAG_BYTES + (flags & WIDE ? ID_BYTES : flags & FAR ? SEQUENCE_BYTES : 0);
}

/** The size of every `step`th item from `from` on. */
function packedBytes(items: Args, from: number, step: number): number {
  let total = 0;
  for (let index = from; index < items.count; index += step) total += prefixedSize(items.at(index).length);
  return total;
}

/** A reused view of one node, and the only code that knows its layout. */
export class Node {
  block: Block = EMPTY_BLOCK;
  readonly baseId = new StreamId();
  /** Of the entry that `openEntry` opened. */
  pairCount = 0;
  private start = 0;
  private end = 0;
  private chosenAt = 0;
  private chosenFlags = 0;
  private nameAt = 0;
  private valueAt = 0;

  /** Slots, deleted entries among them. */
  get slotCount(): number {
    return this.block.view.getUint16(this.start + SLOTS, true);
  }

  get liveCount(): number {
    return this.block.view.getUint16(this.start + LIVE, true);
  }

  get firstLiveSlot(): number {
    return this.block.view.getUint16(this.start + FIRST_LIVE, true);
  }

  get usedBytes(): number {
    return this.top + this.slotCount * OFFSET_BYTES;
  }

  private get droppedCount(): number {
    return this.block.view.getUint16(this.start + DROPPED, true);
  }

  private get top(): number {
    return this.block.view.getInt32(this.start + TOP, true);
  }

  open(pages: Pages, index: number): this {
    const block = pages.blockOf(index);
    if (this.block !== block) this.block = block;
    this.start = pages.startOf(index);
    this.end = this.start + pages.sizeOf(index);
    this.baseId.read(this.block, this.start);
    return this;
  }

  /** Reads the entry's ID if it is live, and chooses it for `openEntry`. */
  choose(slot: number, into: StreamId): boolean {
    const at = this.entryAt(slot);
    const tag = this.block.view.getInt32(at, true);
    if (tag & DELETED) return false;
    this.chosenAt = at;
    this.chosenFlags = tag & FLAGS_MASK;
    this.decodeId(at, tag, into);
    return true;
  }

  readId(slot: number, into: StreamId): StreamId {
    const at = this.entryAt(slot);
    return this.decodeId(at, this.block.view.getInt32(at, true), into);
  }

  /** The number of slots before `id`, and with `orEqual` at it too. */
  countBefore(id: StreamId, orEqual: boolean, guess = NO_GUESS): number {
    let low = 0;
    let high = this.slotCount;
    for (let slot = guess === NO_GUESS ? high >>> 1 : guess; low < high; slot = nextLook(low, high, slot, guess)) {
      const order = this.readId(slot, probe).compare(id);
      if (order === 0) return orEqual ? slot + 1 : slot;
      if (order < 0) low = slot + 1;
      else high = slot;
    }
    return low;
  }

  /** Prepares `nextName` and `nextValue`, which are then called in turn. */
  openEntry(): void {
    const { view } = this.block;
    const body = this.chosenAt + idBytesOf(this.chosenFlags);
    const hasOwnNames = (this.chosenFlags & OWN_NAMES) !== 0;
    this.pairCount = view.getInt32(hasOwnNames ? body : this.start + SHARED, true);
    this.nameAt = hasOwnNames ? 0 : this.start + SHARED + PAIRS_BYTES;
    this.valueAt = hasOwnNames ? body + PAIRS_BYTES : body;
  }

  nextName(into: Bytes): Bytes {
    if (this.nameAt === 0) return this.nextValue(into);
    this.nameAt = readPrefixed(this.block, this.nameAt, into).end;
    return into;
  }

  nextValue(into: Bytes): Bytes {
    this.valueAt = readPrefixed(this.block, this.valueAt, into).end;
    return into;
  }

  /** Gives all the open entry's names and values in turn. */
  pour(sink: RangeSink): void {
    const { block } = this;
    let { nameAt, valueAt } = this;
    // With one call, V8 has room to inline the whole of it.
    for (let left = this.pairCount * 2; left > 0; left--) {
      const isShared = nameAt !== 0 && (left & 1) === 0;
      const end = pourPrefixed(block, isShared ? nameAt : valueAt, sink);
      if (isShared) nameAt = end;
      else valueAt = end;
    }
  }

  /** The slot must be live. */
  markDeleted(slot: number): void {
    const { bytes, view } = this.block;
    bytes[this.entryAt(slot)] |= DELETED;
    view.setUint16(this.start + LIVE, this.liveCount - 1, true);
    let first = this.firstLiveSlot;
    while (first < this.slotCount && !this.isLive(first)) first++;
    view.setUint16(this.start + FIRST_LIVE, first, true);
  }

  /** Returns the bytes that this frees. */
  dropDeleted(): number {
    const { block, start, top, slotCount, usedBytes } = this;
    const { view } = block;
    let keptCount = 0;
    let to = slotCount > 0 ? this.entryAt(0) : start + top;
    for (let slot = 0; slot < slotCount; slot++) {
      if (!this.isLive(slot)) continue;
      const from = this.entryAt(slot);
      const entryBytes = (slot + 1 < slotCount ? this.entryAt(slot + 1) : start + top) - from;
      moveBytes(block, to, from, entryBytes);
      view.setUint16(this.end - ++keptCount * OFFSET_BYTES, to - start, true);
      to += entryBytes;
    }
    view.setInt32(start + TOP, to - start, true);
    view.setUint16(start + SLOTS, keptCount, true);
    view.setUint16(start + FIRST_LIVE, 0, true);
    view.setUint16(start + DROPPED, Math.min(this.droppedCount + slotCount - keptCount, MAX_DROPPED), true);
    return usedBytes - this.usedBytes;
  }

  /** Adds an entry after all others, with names and values in turn from `items.at(from)` on. */
  append(pages: Pages, id: StreamId, items: Args, from: number, limits: NodeLimits): void {
    if (pages.count === 0) this.begin(pages, id, items, from, FIRST_CAPACITY_BYTES);
    else this.open(pages, pages.count - 1);
    const sequence = this.shortSequence(id);
    const tag = tagFor(id.msLow - this.baseId.msLow, sequence);
    const hasOwnNames = !this.sharesNames(items, from);
    const bodyBytes = hasOwnNames ? PAIRS_BYTES + packedBytes(items, from, 1) : packedBytes(items, from + 1, 2);
    const neededBytes = this.usedBytes + idBytesOf(tag) + bodyBytes + OFFSET_BYTES;
    const capacity = this.end - this.start;
    if (this.isFull(neededBytes, limits)) {
      // One that is being trimmed will soon go, and its page suits the next but one.
      if (this.firstLiveSlot + this.droppedCount === 0 || pages.count > 1) this.resizeLast(pages, this.usedBytes);
      this.begin(pages, id, items, from, capacity <= MAX_OFFSET ? capacity : 0);
      return this.append(pages, id, items, from, limits);
    }
    if (neededBytes > capacity) this.makeRoom(pages, neededBytes);

    const { block, start, top, slotCount } = this;
    const { view } = block;
    let at = start + top;
    view.setInt32(at, hasOwnNames ? tag | OWN_NAMES : tag, true);
    if (tag & WIDE) id.write(block, at + TAG_BYTES);
    else if (tag & FAR) view.setUint16(at + TAG_BYTES, sequence, true);
    at += idBytesOf(tag);
    at = hasOwnNames ? this.writeCounted(at, items, from, 1) : this.writeItems(at, items, from + 1, 2);
    view.setUint16(this.end - (slotCount + 1) * OFFSET_BYTES, top, true);
    view.setInt32(start + TOP, at - start, true);
    view.setUint16(start + SLOTS, slotCount + 1, true);
    view.setUint16(start + LIVE, this.liveCount + 1, true);
  }

  private isLive(slot: number): boolean {
    return (this.block.bytes[this.entryAt(slot)] & DELETED) === 0;
  }

  private decodeId(at: number, tag: number, into: StreamId): StreamId {
    const { block, baseId } = this;
    if (tag & WIDE) return into.read(block, at + TAG_BYTES);
    const ms = tag & FAR ? tag >>> FLAG_BITS : (tag >>> FLAG_BITS) & MAX_NEAR_MS;
    const sequence = tag & FAR ? block.view.getUint16(at + TAG_BYTES, true) : tag >>> NEAR_SEQUENCE_SHIFT;
    if (ms === 0)
      return into.setWords(baseId.msHigh, baseId.msLow, baseId.sequenceHigh, (baseId.sequenceLow + sequence) | 0);
    return into.setWords(baseId.msHigh, (baseId.msLow + ms) | 0, 0, sequence);
  }

  private entryAt(slot: number): number {
    return this.start + this.block.view.getUint16(this.end - (slot + 1) * OFFSET_BYTES, true);
  }

  private isFull(neededBytes: number, { maxEntries, maxBytes }: NodeLimits): boolean {
    const { slotCount } = this;
    if (slotCount === 0) return false;
    return (
      neededBytes > (maxBytes > 0 && maxBytes < MAX_OFFSET ? maxBytes : MAX_OFFSET) ||
      (maxEntries > 0 && slotCount + this.droppedCount >= maxEntries)
    );
  }

  /** Starts a node with no slots. Names too long for an offset to reach past them are not shared. */
  private begin(pages: Pages, id: StreamId, items: Args, from: number, capacity: number): void {
    const namesBytes = packedBytes(items, from, 2);
    const isShared = SHARED + PAIRS_BYTES + namesBytes <= MAX_OFFSET;
    pages.addPage(pages.count, id, Math.max(capacity, SHARED + PAIRS_BYTES + (isShared ? namesBytes : 0)));
    const { block, start } = this.open(pages, pages.count - 1);
    const end = this.writeCounted(start + SHARED, items, isShared ? from : items.count, 2);
    block.view.setInt32(start + TOP, end - start, true);
    block.view.setInt32(start + SLOTS, 0, true);
    block.view.setInt32(start + FIRST_LIVE, 0, true);
  }

  private makeRoom(pages: Pages, neededBytes: number): void {
    const capacity = this.end - this.start;
    // Dropping less than an eighth would move the rest too often.
    const savedBytes = this.liveCount * 8 <= this.slotCount * 7 ? this.dropDeleted() : 0;
    if (neededBytes - savedBytes <= capacity) return;
    this.resizeLast(pages, Math.max(neededBytes, Math.min(capacity * 2, MAX_OFFSET)));
  }

  private resizeLast(pages: Pages, sizeBytes: number): void {
    const offsetsBytes = this.slotCount * OFFSET_BYTES;
    const from = this.end - this.start - offsetsBytes;
    const to = sizeBytes - offsetsBytes;
    if (to < from) moveBytes(this.block, this.start + to, this.start + from, offsetsBytes);
    pages.resize(pages.count - 1, sizeBytes);
    this.open(pages, pages.count - 1);
    if (to > from) moveBytes(this.block, this.start + to, this.start + from, offsetsBytes);
  }

  /** What stands for the sequence of `id`, or -1 if it must be stored wide. */
  private shortSequence(id: StreamId): number {
    const { baseId } = this;
    const ms = (id.msLow - baseId.msLow) >>> 0;
    if (id.msHigh !== baseId.msHigh || ms > MAX_SHORT_MS) return -1;
    if (id.sequenceHigh !== (ms === 0 ? baseId.sequenceHigh : 0)) return -1;
    const sequence = (id.sequenceLow - (ms === 0 ? baseId.sequenceLow : 0)) | 0;
    return sequence >>> 0 <= MAX_SHORT_SEQUENCE ? sequence : -1;
  }

  private sharesNames(items: Args, from: number): boolean {
    const { block } = this;
    if (block.view.getInt32(this.start + SHARED, true) * 2 !== items.count - from) return false;
    for (let index = from, at = this.start + SHARED + PAIRS_BYTES; index < items.count; index += 2) {
      const name = items.at(index);
      if (!prefixedEquals(block, at, name)) return false;
      at += prefixedSize(name.length);
    }
    return true;
  }

  private writeCounted(at: number, items: Args, from: number, step: number): number {
    this.block.view.setInt32(at, (items.count - from) >>> 1, true);
    return this.writeItems(at + PAIRS_BYTES, items, from, step);
  }

  private writeItems(start: number, items: Args, from: number, step: number): number {
    let at = start;
    for (let index = from; index < items.count; index += step) at = writePrefixed(this.block, at, items.at(index));
    return at;
  }
}
