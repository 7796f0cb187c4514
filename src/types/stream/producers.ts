// What XADD's IDMP option remembers: for each producer, the entries that its recent idempotent IDs made.

import type { Heap } from "../../memory/heap.ts";
import { TextMap } from "../../text-map.ts";
import type { StreamId } from "./id.ts";

/** Redis's default, for both the seconds that an ID is remembered and the IDs kept for one producer. */
export const DEFAULT_IDMP_LIMIT = 100;
export const MAX_IDMP_SECONDS = 86_400;
export const MAX_IDMP_SIZE = 10_000;

/** About what the objects of a producer, and of one ID, take on V8's heap. */
const PRODUCER_BYTES = 320;
const RECORD_BYTES = 160;

export interface IdmpLimits {
  readonly idmpSeconds: number;
  readonly idmpSize: number;
}

/** It never changes, so clones share it. Names hold one byte in each character. */
export interface IdmpRecord {
  readonly name: string;
  readonly id: StreamId;
}

class Producer {
  readonly byName = new TextMap<string, IdmpRecord>();
  /** Oldest first, from `first` on. Taking a Map's first key steps over all that were deleted before it. */
  queue: IdmpRecord[] = [];
  first = 0;

  get records(): IdmpRecord[] {
    return this.queue.slice(this.first);
  }
}

/** Records are dropped as the stream takes more, and are passed over from the moment that they are too old. */
export class Producers implements IdmpLimits {
  idmpSeconds: number;
  idmpSize: number;
  addedCount = 0;
  duplicateCount = 0;
  private readonly byName = new TextMap<string, Producer>();
  private sweep = this.byName[Symbol.iterator]();
  private sizeBytes = 0;

  constructor(
    private readonly heap: Heap,
    limits: IdmpLimits,
  ) {
    this.idmpSeconds = limits.idmpSeconds;
    this.idmpSize = limits.idmpSize;
  }

  /** Whether a form of RDB that has no room for it loses nothing. */
  get isBlank(): boolean {
    const hasDefaults = this.idmpSeconds === DEFAULT_IDMP_LIMIT && this.idmpSize === DEFAULT_IDMP_LIMIT;
    return hasDefaults && this.byName.size + this.addedCount + this.duplicateCount === 0;
  }

  find(producerName: string, name: string, nowMs: number): StreamId | undefined {
    const record = this.byName.get(producerName)?.byName.get(name);
    return record && !this.isOld(record, nowMs) ? record.id : undefined;
  }

  add(producerName: string, name: string, id: StreamId, nowMs: number): void {
    this.restore(producerName, { name, id: id.copy() });
    this.addedCount++;
    this.prune(producerName, this.byName.get(producerName) as Producer, nowMs);
    // Each addition looks at one other producer, so that those that have gone quiet are dropped too.
    const { done, value } = this.sweep.next();
    if (done) this.sweep = this.byName[Symbol.iterator]();
    else this.prune(value[0], value[1], nowMs);
  }

  /** Appends a record as it is, for a copy or a load. */
  restore(producerName: string, record: IdmpRecord): void {
    let producer = this.byName.get(producerName);
    if (producer === undefined) {
      producer = new Producer();
      this.byName.set(producerName, producer);
      this.charge(PRODUCER_BYTES + producerName.length);
    }
    const old = producer.byName.get(record.name);
    if (old) producer.queue.splice(producer.queue.indexOf(old, producer.first), 1);
    else this.charge(RECORD_BYTES + record.name.length);
    producer.byName.set(record.name, record);
    producer.queue.push(record);
  }

  /** A change of either limit forgets every record, as in Redis. */
  setLimits(idmpSeconds: number, idmpSize: number): void {
    this.idmpSeconds = idmpSeconds;
    this.idmpSize = idmpSize;
    this.byName.clear();
    this.charge(-this.sizeBytes);
  }

  get names(): string[] {
    return this.byName.keys();
  }

  recordsOf(producerName: string): IdmpRecord[] {
    return this.byName.get(producerName)?.records ?? [];
  }

  /** How many producers and IDs are remembered now. */
  count(nowMs: number): { producers: number; ids: number } {
    const counts = { producers: 0, ids: 0 };
    for (const { queue, first } of this.byName.values()) {
      let firstLive = first;
      while (firstLive < queue.length && this.isOld(queue[firstLive], nowMs)) firstLive++;
      counts.ids += queue.length - firstLive;
      if (firstLive < queue.length) counts.producers++;
    }
    return counts;
  }

  /** A copy for a clone of its heap, which has been charged already. */
  cloneInto(heap: Heap): Producers {
    const copy = new Producers(heap, this);
    copy.addedCount = this.addedCount;
    copy.duplicateCount = this.duplicateCount;
    for (const [name, { records }] of this.byName) for (const record of records) copy.restore(name, record);
    heap.charge(-copy.sizeBytes);
    return copy;
  }

  private isOld({ id }: IdmpRecord, nowMs: number): boolean {
    return id.roughMs <= nowMs - this.idmpSeconds * 1000;
  }

  private prune(producerName: string, producer: Producer, nowMs: number): void {
    const { byName, queue } = producer;
    while (byName.size > this.idmpSize || (byName.size > 0 && this.isOld(queue[producer.first], nowMs))) {
      const { name } = queue[producer.first++];
      byName.delete(name);
      this.charge(-RECORD_BYTES - name.length);
    }
    if (byName.size === 0) {
      this.byName.delete(producerName);
      this.charge(-PRODUCER_BYTES - producerName.length);
    } else if (producer.first > byName.size) {
      producer.queue = producer.records;
      producer.first = 0;
    }
  }

  private charge(sizeBytes: number): void {
    this.sizeBytes += sizeBytes;
    this.heap.charge(sizeBytes);
  }
}
