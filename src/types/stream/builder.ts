import { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { DamageError } from "../../rdb/damage.ts";
import { type Consumer, type Group, NO_OWNER, UNKNOWN } from "./group.ts";
import type { StreamId } from "./id.ts";
import { MAX_IDMP_SECONDS, MAX_IDMP_SIZE } from "./idmp-limits.ts";
import type { StreamValue } from "./index.ts";
import type { StreamLog } from "./log.ts";
import type { Producers } from "./producers.ts";
import { entriesUpTo } from "./progress.ts";

/** The owner of a pending entry until a consumer lists it, or its group lists it as released. */
const UNCLAIMED = -2;

const damaged = (what: string): DamageError => new DamageError(`a stream with ${what}`);

/** Fills an empty stream, and refuses what would break the rules that its commands rely on. Its arguments are valid only during a call. */
export class StreamBuilder {
  /** Other work runs between calls and may move the stream, so its parts are known by their names. */
  private groupName = new Bytes();
  private consumerName = new Bytes();
  private unownedCount = 0;

  constructor(private readonly stream: StreamValue) {}

  private get log(): StreamLog {
    this.stream.moveOutIfLarge();
    return this.stream.log;
  }

  private get lastGroup(): Group {
    return this.log.groups.get(this.groupName) as Group;
  }

  /** `items` are fields and values in turn. */
  entry(id: StreamId, items: Args): void {
    const { log } = this;
    if (id.compare(log.lastId) <= 0) throw damaged("entries out of order");
    log.append(id, items, 0);
  }

  counters(lastId: StreamId, maxDeletedId: StreamId, entriesAdded: number): void {
    const { log } = this;
    if (lastId.compare(log.lastId) < 0) throw damaged("entries after its last ID");
    log.lastId = lastId;
    log.maxDeletedId = maxDeletedId;
    log.entriesAdded = entriesAdded;
  }

  /** The oldest form has no `entriesRead`. The group's pending entries and consumers follow. */
  group(name: Bytes, lastId: StreamId, entriesRead: number | undefined): void {
    const { log } = this;
    if (log.groups.get(name)) throw damaged("two groups of one name");
    this.groupName = name.copy();
    log.addGroup(name, lastId, Math.max(entriesRead ?? entriesUpTo(log, lastId), UNKNOWN));
  }

  pendingEntry(id: StreamId, deliveredMs: number, deliveryCount: number): void {
    const { pending } = this.lastGroup;
    if (!pending.add(id)) throw damaged("an entry that is pending twice");
    pending.store(UNCLAIMED, deliveredMs, deliveryCount);
    this.unownedCount++;
  }

  consumer(name: Bytes, seenMs: number, activeMs: number): void {
    if (this.lastGroup.consumers.get(name)) throw damaged("two consumers of one name");
    const consumer = this.lastGroup.addConsumer(name, seenMs);
    consumer.activeMs = activeMs;
    this.consumerName = name.copy();
  }

  ownedEntry(id: StreamId): void {
    const { pending, consumers } = this.lastGroup;
    const consumer = consumers.get(this.consumerName) as Consumer;
    if (!pending.find(id) || pending.ownerNumber !== UNCLAIMED) throw damaged("a consumer's entry that is not pending");
    pending.store(consumer.number, pending.deliveredMs, pending.deliveryCount);
    consumer.pending.add(id);
    this.unownedCount--;
  }

  releasedEntry(id: StreamId): void {
    const group = this.lastGroup;
    const { pending } = group;
    if (!pending.find(id) || pending.ownerNumber !== UNCLAIMED) throw damaged("a released entry that is not pending");
    pending.store(NO_OWNER, group.nextReleaseStamp(), pending.deliveryCount);
    group.releasedCount++;
    this.stream.cell.variant = true;
    this.unownedCount--;
  }

  /** Their messages follow. */
  producers(idmpSeconds: number, idmpSize: number): void {
    const isInRange = idmpSeconds >= 1 && idmpSeconds <= MAX_IDMP_SECONDS && idmpSize >= 1 && idmpSize <= MAX_IDMP_SIZE;
    if (!isInRange) throw damaged("impossible limits on its idempotent IDs");
    this.log.addProducers({ idmpSeconds, idmpSize });
  }

  message(producerName: Bytes, name: Bytes, id: StreamId): void {
    (this.log.producers as Producers).restore(producerName, name, id);
  }

  messageCounts(addedCount: number, duplicateCount: number): void {
    const producers = this.log.producers as Producers;
    producers.addedCount = addedCount;
    producers.duplicateCount = duplicateCount;
  }

  end(activeTimes: string | undefined): void {
    const { log } = this;
    log.dropProducersIfBlank();
    if (log.producers) this.stream.cell.variant = true;
    if (this.unownedCount > 0) throw damaged("a pending entry that has no consumer");
    if (activeTimes === undefined) return;
    const consumers = log.groups.items.flatMap((group) => group.consumers.items);
    const times = activeTimes.split(" ", consumers.length + 1).map(Number);
    if (times.length !== consumers.length || !times.every(Number.isInteger)) throw damaged("wrong active times");
    for (const [index, consumer] of consumers.entries()) consumer.activeMs = times[index];
  }
}
