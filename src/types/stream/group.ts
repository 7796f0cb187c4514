/*
 * A consumer group. Its pending list holds the facts, and each consumer's list holds only IDs.
 *
 *   pending record:  | ID: 16 | delivery time: 8 | delivery count: 8 | consumer's number: 4 |
 *
 * The time is a stamp, whose fraction keeps the order of deliveries within one millisecond. An entry that XNACK has
 * released has no consumer and the time 0, with a fraction below that of any delivery.
 */

import type { Bytes } from "../../memory/bytes.ts";
import type { Heap } from "../../memory/heap.ts";
import { INT64_MAX, type Int64 } from "../../memory/integers.ts";
import { Commons } from "./commons.ts";
import { ID_BYTES, MIN_ID, StreamId } from "./id.ts";
import { IdList } from "./id-list.ts";
import { IdleOrder } from "./idle-order.ts";
import { NamedList } from "./named-list.ts";

/** A group's count of entries read when it cannot be known, and the active time of a consumer that has got nothing. */
export const UNKNOWN = -1;

export const NO_OWNER = -1;
/** A delivery count stays here once it gets here, and is shown as the highest 64-bit integer. */
export const MAX_DELIVERY_COUNT = Number.MAX_SAFE_INTEGER;
export const exactCount = (count: number): Int64 => (count >= MAX_DELIVERY_COUNT ? INT64_MAX : count);

/** Until the year 2109, a double has room for this many stamps in a millisecond. */
const TICKS_PER_MS = 2048;
const RELEASE_TICK = 2 ** -64;

const DELIVERED_MS = ID_BYTES;
const DELIVERY_COUNT = DELIVERED_MS + 8;
const OWNER = DELIVERY_COUNT + 8;
const RECORD_BYTES = OWNER + 4;
/** About what a group's or a consumer's objects take on V8's heap. */
const OBJECT_BYTES = 512;

const probe = new StreamId();

class PendingList extends IdList {
  constructor(heap: Heap) {
    super(heap, RECORD_BYTES);
  }

  get deliveredMs(): number {
    return Math.floor(this.stamp);
  }

  get stamp(): number {
    return this.block.view.getFloat64(this.at + DELIVERED_MS, true);
  }

  get deliveryCount(): number {
    return this.block.view.getFloat64(this.at + DELIVERY_COUNT, true);
  }

  get ownerNumber(): number {
    return this.block.view.getInt32(this.at + OWNER, true);
  }

  store(ownerNumber: number, stamp: number, deliveryCount: number): void {
    const { at } = this;
    const { view } = this.block;
    view.setFloat64(at + DELIVERED_MS, stamp, true);
    view.setFloat64(at + DELIVERY_COUNT, Math.min(deliveryCount, MAX_DELIVERY_COUNT), true);
    view.setInt32(at + OWNER, ownerNumber, true);
  }
}

export class Consumer {
  /** When it last got or claimed an entry. */
  activeMs = UNKNOWN;

  constructor(
    readonly name: Bytes,
    readonly number: number,
    readonly pending: IdList,
    /** When it last tried to. */
    public seenMs: number,
  ) {}
}

export class Group {
  readonly lastId = new StreamId();
  entriesRead = UNKNOWN;
  readonly pending: PendingList;
  readonly consumers = new NamedList<Consumer>();
  private readonly byNumber: (Consumer | undefined)[] = [];
  private vacantNumbers: number[] = [];
  /** How many pending entries have no consumer. */
  releasedCount = 0;
  private releaseTicks = 0;
  private lastStamp = Number.NaN;
  private idleOrder: IdleOrder | undefined = undefined;

  /** It keeps `name` itself. */
  constructor(
    private readonly heap: Heap,
    readonly name: Bytes,
  ) {
    this.pending = new PendingList(heap);
  }

  /** What its objects are charged as, without its consumers. */
  get sizeBytes(): number {
    return OBJECT_BYTES + this.name.length;
  }

  /** The owner of the pending list's current record, unless that has been released. */
  get owner(): Consumer | undefined {
    const { ownerNumber } = this.pending;
    return ownerNumber === NO_OWNER ? undefined : this.byNumber[ownerNumber];
  }

  /** The name must be new. */
  addConsumer(name: Bytes, seenMs: number): Consumer {
    this.heap.charge(OBJECT_BYTES + name.length);
    const kept = Commons.of(this.heap.memory).keepName(name);
    return this.register(kept, this.vacantNumbers.pop() ?? this.byNumber.length, seenMs);
  }

  /** Its pending entries go with it. */
  removeConsumer(consumer: Consumer): void {
    while (consumer.pending.seek(MIN_ID)) this.acknowledge(consumer.pending.readId(probe));
    this.consumers.remove(consumer);
    this.byNumber[consumer.number] = undefined;
    this.vacantNumbers.push(consumer.number);
    // A refund would count as dropped buffers, for which the server forces collections.
    this.heap.charge(-OBJECT_BYTES - consumer.name.length);
  }

  /** Makes an entry pending for `consumer`, whoever had it before. */
  assign(id: StreamId, consumer: Consumer, deliveredMs: number, deliveryCount: number): void {
    const isNew = this.pending.add(id);
    const previous = isNew ? undefined : this.owner;
    if (!isNew && previous === undefined) this.releasedCount--;
    if (this.idleOrder !== undefined && deliveredMs < this.idleOrder.madeMs) this.setIdleOrder(undefined);
    this.pending.store(consumer.number, this.nextStampAt(deliveredMs), deliveryCount);
    if (previous === consumer) return;
    if (previous?.pending.find(id)) previous.pending.remove();
    consumer.pending.add(id);
  }

  /** Makes an entry pending for no consumer, so that any may claim it at once. */
  release(id: StreamId, deliveryCount: number): void {
    const isNew = this.pending.add(id);
    const previous = isNew ? undefined : this.owner;
    if (isNew || previous) this.releasedCount++;
    const stamp = this.nextReleaseStamp();
    this.pending.store(NO_OWNER, stamp, deliveryCount);
    if (previous?.pending.find(id)) previous.pending.remove();
    if (this.idleOrder?.noteRelease(id, stamp) === false) this.setIdleOrder(undefined);
  }

  nextReleaseStamp(): number {
    return ++this.releaseTicks * RELEASE_TICK;
  }

  /** Tells whether the entry was pending. */
  acknowledge(id: StreamId): boolean {
    if (!this.pending.find(id)) return false;
    const owned = this.owner?.pending;
    this.pending.remove();
    if (owned === undefined) this.releasedCount--;
    else if (owned.find(id)) owned.remove();
    return true;
  }

  /**
   * The pending entries from the one idle longest. A copy that is used up is made anew, unless nothing that it
   * lacks can have been delivered by `latestMs`.
   */
  orderByIdleTime(nowMs: number, latestMs: number): IdleOrder {
    const known = this.idleOrder;
    if (known && (known.madeMs > latestMs || known.findOldest(probe))) return known;
    const order = new IdleOrder(this.pending, nowMs);
    this.setIdleOrder(order);
    return order;
  }

  /** Frees all that it has in the heap. It cannot be used afterwards. */
  destroy(): void {
    this.setIdleOrder(undefined);
    for (const { pages } of this.lists()) while (pages.count > 0) pages.remove(pages.count - 1);
    for (const { name } of this.consumers.items) this.heap.refund(OBJECT_BYTES + name.length);
  }

  /** Its part of the stream's look-ahead. */
  touch(step: number): number {
    const { pages } = this.pending;
    const { items } = this.consumers;
    if (step === 1) return pages.count ^ items.length;
    const owned = items.length > 0 ? items[0].pending.pages : pages;
    if (step === 2) return pages.touch() ^ owned.count ^ this.byNumber.length;
    pages.prefetch(0);
    owned.prefetch(0);
    return 0;
  }

  lists(): IdList[] {
    return [this.pending, ...this.consumers.items.map((consumer) => consumer.pending)];
  }

  /** A copy for a clone of its heap. */
  cloneInto(heap: Heap): Group {
    const copy = new Group(heap, this.name);
    copy.lastId.assign(this.lastId);
    copy.entriesRead = this.entriesRead;
    copy.releasedCount = this.releasedCount;
    copy.releaseTicks = this.releaseTicks;
    copy.lastStamp = this.lastStamp;
    heap.charge(-(this.idleOrder?.sizeBytes ?? 0));
    copy.pending.copyFrom(this.pending);
    copy.byNumber.length = this.byNumber.length;
    copy.vacantNumbers = this.vacantNumbers.slice();
    for (const { name, number, pending, seenMs, activeMs } of this.consumers.items) {
      const consumer = copy.register(name, number, seenMs);
      consumer.activeMs = activeMs;
      consumer.pending.copyFrom(pending);
    }
    return copy;
  }

  /** The stamp of a delivery at this time. Those of later calls in the same millisecond are no lower. */
  nextStampAt(deliveredMs: number): number {
    const isSameMs = Math.floor(this.lastStamp) === deliveredMs;
    const stamp = (isSameMs ? this.lastStamp : deliveredMs) + 1 / TICKS_PER_MS;
    if (stamp < deliveredMs + 1) this.lastStamp = stamp;
    else if (!isSameMs) this.lastStamp = deliveredMs;
    return this.lastStamp;
  }

  private setIdleOrder(order: IdleOrder | undefined): void {
    this.heap.charge((order?.sizeBytes ?? 0) - (this.idleOrder?.sizeBytes ?? 0));
    this.idleOrder = order;
  }

  private register(name: Bytes, number: number, seenMs: number): Consumer {
    const consumer = new Consumer(name, number, new IdList(this.heap), seenMs);
    this.consumers.add(consumer);
    this.byNumber[number] = consumer;
    return consumer;
  }
}
