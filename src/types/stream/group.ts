/*
 * A consumer group. Its pending list holds the facts, and each consumer's list holds only IDs.
 *
 *   pending record:  | ID: 16 | delivery time: 8 | delivery count: 8 | consumer's number: 4 |
 */
import type { Bytes } from "../../memory/bytes.ts";
import type { Heap } from "../../memory/heap.ts";
import { Commons } from "./commons.ts";
import { ID_BYTES, MIN_ID, StreamId } from "./id.ts";
import { IdList } from "./id-list.ts";
import { NamedList } from "./named-list.ts";

/** A group's count of entries read when it cannot be known, and the active time of a consumer that has got nothing. */
export const UNKNOWN = -1;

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
    return this.block.view.getFloat64(this.at + DELIVERED_MS, true);
  }

  get deliveryCount(): number {
    return this.block.view.getFloat64(this.at + DELIVERY_COUNT, true);
  }

  get ownerNumber(): number {
    return this.block.view.getInt32(this.at + OWNER, true);
  }

  store(ownerNumber: number, deliveredMs: number, deliveryCount: number): void {
    const { at } = this;
    const { view } = this.block;
    view.setFloat64(at + DELIVERED_MS, deliveredMs, true);
    view.setFloat64(at + DELIVERY_COUNT, deliveryCount, true);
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

  /** The owner of the pending list's current record. */
  get owner(): Consumer {
    return this.byNumber[this.pending.ownerNumber] as Consumer;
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
    const previous = this.pending.add(id) ? undefined : this.owner;
    this.pending.store(consumer.number, deliveredMs, deliveryCount);
    if (previous === consumer) return;
    if (previous?.pending.find(id)) previous.pending.remove();
    consumer.pending.add(id);
  }

  /** Tells whether the entry was pending. */
  acknowledge(id: StreamId): boolean {
    if (!this.pending.find(id)) return false;
    const owned = this.owner.pending;
    this.pending.remove();
    if (owned.find(id)) owned.remove();
    return true;
  }

  /** Frees all that it has in the heap. It cannot be used afterwards. */
  destroy(): void {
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

  private register(name: Bytes, number: number, seenMs: number): Consumer {
    const consumer = new Consumer(name, number, new IdList(this.heap), seenMs);
    this.consumers.add(consumer);
    this.byNumber[number] = consumer;
    return consumer;
  }
}
