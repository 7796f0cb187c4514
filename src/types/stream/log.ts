import type { Bytes } from "../../memory/bytes.ts";
import { Heap, type HeapOwner } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import type { Chain, Prefetcher } from "../../memory/prefetcher.ts";
import type { Args } from "../../protocol/args.ts";
import type { LargeValue } from "../value.ts";
import { Commons } from "./commons.ts";
import { EntryCursor } from "./cursor.ts";
import { Group } from "./group.ts";
import { MAX_ID, MIN_ID, StreamId } from "./id.ts";
import { NamedList } from "./named-list.ts";
import type { NodeLimits } from "./node.ts";
import { Pages } from "./pages.ts";
import { type IdmpLimits, Producers } from "./producers.ts";

const PAGES_PER_STEP = 128;
/** About what a stream's objects take on V8's heap. */
const OBJECT_BYTES = 1024;
const DEFAULT_NODE_LIMITS: NodeLimits = { maxEntries: 100, maxBytes: 4096 };

/** Which of the oldest entries to remove. */
export interface Trim {
  /** Those beyond this many, unless `minId` is given. */
  readonly maxLength: number;
  /** Those before this ID. */
  readonly minId: StreamId | undefined;
  /** Whole nodes only. */
  readonly isApproximate: boolean;
  /** At most this many; 0 is no limit. */
  readonly limit: number;
}

const probe = new StreamId();

/**
 * A stream's entries and groups, in a heap of their own. To load one, `append` its entries in order, set the three
 * counters, and rebuild its groups with `addGroup`, `Group.addConsumer` and `Group.assign`.
 */
export class StreamLog implements LargeValue, HeapOwner, Chain {
  readonly members = undefined;
  length = 0;
  readonly lastId = new StreamId();
  readonly maxDeletedId = new StreamId();
  entriesAdded = 0;
  /** Of the oldest entry, and 0-0 while there is none. */
  readonly firstId = new StreamId();
  readonly groups = new NamedList<Group>();
  /** Made by the first IDMP or XCFGSET. */
  producers: Producers | undefined = undefined;
  private sharedCursor: EntryCursor | undefined;
  private readonly heap: Heap;
  private readonly nodes: Pages;

  constructor(memory: Memory, source?: StreamLog) {
    this.heap = source ? source.heap.clone(memory, this) : new Heap(memory, this);
    this.nodes = new Pages(this.heap);
    this.sharedCursor = Commons.of(memory).cursor;
    if (!source) this.heap.charge(OBJECT_BYTES);
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  get nodeCount(): number {
    return this.nodes.count;
  }

  /** The methods of any stream may move it. A walk that lets commands run in between must seek again. */
  get cursor(): EntryCursor {
    this.sharedCursor ??= new EntryCursor();
    return this.sharedCursor.over(this.nodes);
  }

  /** The ID of the newest entry, which is not `lastId` if that was deleted. It is valid until the cursor moves. */
  newestId(): StreamId | undefined {
    return this.cursor.seek(MAX_ID, -1).next() ? this.cursor.id : undefined;
  }

  /** `id` must be above `lastId`. The names and values come in turn from `items.at(from)` on. */
  append(id: StreamId, items: Args, from: number, limits = DEFAULT_NODE_LIMITS): void {
    this.cursor.node.append(this.nodes, id, items, from, limits);
    if (this.length++ === 0) this.firstId.assign(id);
    this.lastId.assign(id);
    this.entriesAdded++;
  }

  /** `id` must not be below the newest entry's. */
  setLastId(id: StreamId): void {
    const { nodes } = this;
    // Deleted entries above it would be out of order with those that are added next.
    if (nodes.count > 0 && id.compare(this.lastId) < 0) this.cursor.node.open(nodes, nodes.count - 1).dropDeleted();
    this.lastId.assign(id);
  }

  /** Tells whether the entry existed. */
  delete(id: StreamId): boolean {
    const { cursor } = this;
    if (!cursor.find(id)) return false;
    if (cursor.node.liveCount > 1) cursor.node.markDeleted(cursor.slot);
    else this.nodes.remove(cursor.nodeIndex);
    this.length--;
    if (id.compare(this.maxDeletedId) > 0) this.maxDeletedId.assign(id);
    if (id.compare(this.firstId) === 0) this.findFirstId();
    return true;
  }

  /** Returns how many entries it removed. */
  trim({ maxLength, minId, isApproximate, limit }: Trim): number {
    const { nodes } = this;
    const { node } = this.cursor;
    const lengthBefore = this.length;
    while (nodes.count > 0 && (minId !== undefined || this.length > maxLength)) {
      const { liveCount, slotCount } = node.open(nodes, 0);
      if (limit > 0 && lengthBefore - this.length + liveCount > limit) break;
      if (minId ? node.readId(slotCount - 1, probe).compare(minId) < 0 : this.length - liveCount >= maxLength) {
        nodes.remove(0);
        this.length -= liveCount;
        continue;
      }
      if (isApproximate) break;
      const endSlot = minId ? node.countBefore(minId, false) : slotCount;
      for (; node.firstLiveSlot < endSlot && (minId !== undefined || this.length > maxLength); this.length--) {
        node.markDeleted(node.firstLiveSlot);
      }
      break;
    }
    if (this.length < lengthBefore) this.findFirstId();
    return lengthBefore - this.length;
  }

  addProducers(limits: IdmpLimits): Producers {
    this.producers = new Producers(this.heap, limits);
    return this.producers;
  }

  /** The name must be new. */
  addGroup(name: Bytes, lastId: StreamId, entriesRead: number): Group {
    const group = new Group(this.heap, Commons.of(this.heap.memory).keepName(name));
    group.lastId.assign(lastId);
    group.entriesRead = entriesRead;
    this.groups.add(group);
    this.heap.charge(group.sizeBytes);
    return group;
  }

  removeGroup(group: Group): void {
    group.destroy();
    this.groups.remove(group);
    this.heap.refund(group.sizeBytes);
  }

  prefetch(loads: Prefetcher): void {
    loads.addChain(this);
  }

  clone(memory: Memory): StreamLog {
    const copy = new StreamLog(memory, this);
    copy.nodes.copyFrom(this.nodes);
    copy.length = this.length;
    copy.entriesAdded = this.entriesAdded;
    copy.lastId.assign(this.lastId);
    copy.maxDeletedId.assign(this.maxDeletedId);
    copy.firstId.assign(this.firstId);
    copy.producers = this.producers?.cloneInto(copy.heap);
    for (const group of this.groups.items) copy.groups.add(group.cloneInto(copy.heap));
    return copy;
  }

  /** Goes to the newest node, and to the first group, which is mostly the only one. */
  touch(step: number): number {
    const { nodes, groups } = this;
    if (step === 0) return nodes.count ^ groups.items.length ^ this.lastId.msLow ^ this.heap.usedBytes;
    if (step === 2) nodes.prefetch(nodes.count - 1);
    return (step === 1 ? nodes.touch() : 0) ^ (groups.items.length > 0 ? groups.items[0].touch(step) : 0);
  }

  release(): void {
    this.heap.release();
    // A snapshot that still reads it gets a cursor of its own, so that the shared one keeps no dropped memory alive.
    this.sharedCursor?.leave(this.nodes);
    this.sharedCursor = undefined;
  }

  /** The cursor counts through the pages of all the lists. One that it misses only delays the freeing of a segment. */
  relocateFrom(cursor: number): number {
    let skipped = cursor;
    let left = PAGES_PER_STEP;
    for (const pages of this.allPages()) {
      for (let index = skipped; index < pages.count; index++) {
        if (left-- === 0) return cursor + PAGES_PER_STEP;
        pages.relocate(index);
      }
      skipped = Math.max(skipped - pages.count, 0);
    }
    this.cursor.release();
    return 0;
  }

  private *allPages(): Generator<Pages> {
    yield this.nodes;
    for (const group of this.groups.items) for (const { pages } of group.lists()) yield pages;
  }

  private findFirstId(): void {
    const { cursor } = this;
    cursor.release();
    this.firstId.assign(cursor.seek(MIN_ID, 1).next() ? cursor.id : MIN_ID);
  }
}
