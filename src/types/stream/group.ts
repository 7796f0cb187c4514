/*
 * A consumer group. Its pending list holds the facts, and each consumer's list holds only IDs.
 *
 *   group:     | tree's links | last ID: 16 | entries read: 8 | last stamp: 8 | release ticks: 8 | released: 4 |
 *              | vacant number: 4 | pending list | consumers' tree | consumers by number | prefixed name |
 *   consumer:  | tree's links | number: 4 | seen: 8 | active: 8 | pending list | prefixed name |
 *   pending:   | ID: 16 | delivery time: 8 | delivery count: 8 | consumer's number: 4 |
 *
 * The time is a stamp, whose fraction keeps the order of deliveries within one millisecond. An entry that XNACK has
 * released has no consumer and the time 0, with a fraction below that of any delivery.
 */

import type { Bytes } from "../../memory/bytes.ts";
import type { Ref } from "../../memory/heap.ts";
import { INT64_MAX, type Int64 } from "../../memory/integers.ts";
import type { Mover, Space } from "../../memory/space.ts";
import { LINKS_BYTES, NamedRecord, NameTree, TREE_HEADER_BYTES } from "../../structures/name-tree.ts";
import { ROWS_HEADER_BYTES, Rows } from "../../structures/rows.ts";
import { Consumer } from "./consumer.ts";
import { ID_BYTES, MIN_ID, StreamId } from "./id.ts";
import { ID_LIST_HEADER_BYTES, IdList } from "./id-list.ts";
import { type IdleOrder, MAX_SCANNED, ScannedOrder, SortedOrder } from "./idle-order.ts";

export type { Consumer };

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

const LAST_ID = LINKS_BYTES;
const ENTRIES_READ = LAST_ID + ID_BYTES;
const LAST_STAMP = ENTRIES_READ + 8;
const RELEASE_TICKS = LAST_STAMP + 8;
const RELEASED_COUNT = RELEASE_TICKS + 8;
/** One more than a number that is free, or 0. That number's row leads to the next in the same way. */
const VACANT = RELEASED_COUNT + 4;
const PENDING = VACANT + 4;
const CONSUMERS = PENDING + ID_LIST_HEADER_BYTES;
const BY_NUMBER = CONSUMERS + TREE_HEADER_BYTES;
const NAME = BY_NUMBER + ROWS_HEADER_BYTES;
const REF_BYTES = 4;

/** What a group needs of its stream. */
export interface GroupHome {
  readonly space: Space;
  /** The copy that was last made for this group, if it is still right. */
  idleOrderOf(group: Group): SortedOrder | undefined;
  keepIdleOrder(group: Group, order: SortedOrder | undefined): void;
}

const probe = new StreamId();

class PendingList extends IdList {
  constructor(space: Space) {
    super(space, RECORD_BYTES);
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

export class Group extends NamedRecord {
  readonly pending: PendingList;
  private readonly consumerTree: NameTree<Consumer>;
  private readonly numbers: Rows;
  private readonly ownerView: Consumer;

  constructor(private readonly home: GroupHome) {
    super(home.space, NAME);
    const { space } = home;
    this.pending = new PendingList(space);
    this.consumerTree = new NameTree(space, () => new Consumer(space));
    this.numbers = new Rows(space, REF_BYTES);
    this.ownerView = new Consumer(space);
  }

  override open(ref: Ref): this {
    const { block, start } = super.open(ref);
    this.pending.point(block, start + PENDING);
    return this;
  }

  /** A copy. */
  get lastId(): StreamId {
    return new StreamId().read(this.block, this.start + LAST_ID);
  }

  set lastId(id: StreamId) {
    id.write(this.block, this.start + LAST_ID);
  }

  get entriesRead(): number {
    return this.block.view.getFloat64(this.start + ENTRIES_READ, true);
  }

  set entriesRead(count: number) {
    this.block.view.setFloat64(this.start + ENTRIES_READ, count, true);
  }

  /** How many pending entries have no consumer. */
  get releasedCount(): number {
    return this.block.view.getInt32(this.start + RELEASED_COUNT, true);
  }

  set releasedCount(count: number) {
    this.block.view.setInt32(this.start + RELEASED_COUNT, count, true);
  }

  get consumers(): NameTree<Consumer> {
    return this.consumerTree.open(this.block, this.start + CONSUMERS);
  }

  /** The owner of the pending list's current record, unless that has been released. Its view is reused. */
  get owner(): Consumer | undefined {
    const { ownerNumber } = this.pending;
    return ownerNumber === NO_OWNER ? undefined : this.ownerView.open(this.rowOf(ownerNumber) as Ref);
  }

  private get byNumber(): Rows {
    return this.numbers.open(this.block, this.start + BY_NUMBER);
  }

  /** The name must be new. */
  addConsumer(name: Bytes, seenMs: number): Consumer {
    const { byNumber } = this;
    const vacant = this.block.view.getInt32(this.start + VACANT, true) - 1;
    if (vacant < 0) byNumber.reserve(byNumber.length);
    const consumer = this.consumers.add(name);
    consumer.number = vacant < 0 ? byNumber.length : vacant;
    if (vacant < 0) byNumber.insert(byNumber.length);
    else this.block.view.setInt32(this.start + VACANT, this.rowOf(vacant), true);
    this.register(consumer);
    consumer.seenMs = seenMs;
    consumer.activeMs = UNKNOWN;
    return consumer;
  }

  /** Its pending entries go with it. */
  removeConsumer(consumer: Consumer): void {
    const { pending, number } = consumer;
    while (pending.seek(MIN_ID)) this.acknowledge(pending.readId(probe));
    pending.openPages().freeArray();
    this.setRow(number, this.block.view.getInt32(this.start + VACANT, true));
    this.block.view.setInt32(this.start + VACANT, number + 1, true);
    this.consumers.remove(consumer.name);
  }

  /** Makes an entry pending for `consumer`, whoever had it before. */
  assign(id: StreamId, consumer: Consumer, deliveredMs: number, deliveryCount: number): void {
    const { pending } = this;
    const isNew = pending.add(id);
    const isKept = !isNew && pending.ownerNumber === consumer.number;
    const previous = isNew || isKept ? undefined : this.owner;
    if (!isNew && pending.ownerNumber === NO_OWNER) this.releasedCount--;
    const order = this.home.idleOrderOf(this);
    if (order !== undefined && deliveredMs < order.madeMs) this.home.keepIdleOrder(this, undefined);
    pending.store(consumer.number, this.nextStampAt(deliveredMs), deliveryCount);
    if (isKept) return;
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
    if (this.home.idleOrderOf(this)?.noteRelease(id, stamp) === false) this.home.keepIdleOrder(this, undefined);
  }

  nextReleaseStamp(): number {
    const ticks = this.block.view.getFloat64(this.start + RELEASE_TICKS, true) + 1;
    this.block.view.setFloat64(this.start + RELEASE_TICKS, ticks, true);
    return ticks * RELEASE_TICK;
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
    const known = this.home.idleOrderOf(this);
    if (this.pending.size <= MAX_SCANNED) {
      if (known) this.home.keepIdleOrder(this, undefined);
      return new ScannedOrder(this.pending, nowMs);
    }
    if (known && (known.madeMs > latestMs || known.findOldest(probe))) return known;
    const order = new SortedOrder(this.pending, nowMs);
    this.home.keepIdleOrder(this, order);
    return order;
  }

  /** The stamp of a delivery at this time. Those of later calls in the same millisecond are no lower. */
  nextStampAt(deliveredMs: number): number {
    const lastStamp = this.block.view.getFloat64(this.start + LAST_STAMP, true);
    const base = Math.floor(lastStamp) === deliveredMs ? lastStamp : deliveredMs;
    const stamp = base + 1 / TICKS_PER_MS < deliveredMs + 1 ? base + 1 / TICKS_PER_MS : base;
    this.block.view.setFloat64(this.start + LAST_STAMP, stamp, true);
    return stamp;
  }

  /** Its part of a `Trace`, after its own record. */
  trace(mover: Mover): void {
    this.pending.openPages().trace(mover);
    this.traceNumbers(mover);
    this.consumers.trace(mover, (consumer) => {
      this.register(consumer);
      consumer.pending.openPages().trace(mover);
    });
  }

  traceNumbers(mover: Mover): void {
    this.byNumber.traceArray(mover);
  }

  /** Notes where a consumer's record is. */
  register({ number, ref }: Consumer): void {
    this.setRow(number, ref);
  }

  private rowOf(number: number): number {
    const { byNumber } = this;
    return byNumber.block.view.getInt32(byNumber.offsetOf(number), true);
  }

  private setRow(number: number, value: number): void {
    const { byNumber } = this;
    byNumber.block.view.setInt32(byNumber.offsetOf(number), value, true);
  }
}
