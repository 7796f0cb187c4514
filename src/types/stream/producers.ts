/*
 * What XADD's IDMP option remembers: for each producer, the entries that its recent idempotent IDs made.
 *
 *   producers:  | seconds: 4 | size: 4 | added: 8 | duplicates: 8 | next to be swept: 4 | producers' tree |
 *   producer:   | tree's links | oldest message's number: 4 | messages, oldest first | messages' tree | prefixed name |
 *   message:    | tree's links | number: 4 | entry's ID: 16 | prefixed idempotent ID |
 *
 * A message's number leads to its row, which must follow it when it moves.
 */
import { type Block, EMPTY_BLOCK } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { NO_REF, offsetOf, type Ref } from "../../memory/heap.ts";
import type { Mover, Space } from "../../memory/space.ts";
import { LINKS_BYTES, NamedRecord, NameTree, TREE_HEADER_BYTES } from "../../structures/name-tree.ts";
import { ROWS_HEADER_BYTES, Rows } from "../../structures/rows.ts";
import { ID_BYTES, StreamId } from "./id.ts";
import { DEFAULT_IDMP_LIMIT } from "./idmp-limits.ts";

const SIZE = 4;
const ADDED = 8;
const DUPLICATES = 16;
const SWEPT = 24;
const PRODUCERS = 28;
export const PRODUCERS_BYTES = PRODUCERS + TREE_HEADER_BYTES;

const NUMBER = LINKS_BYTES;
const QUEUE = NUMBER + 4;
const MESSAGES = QUEUE + ROWS_HEADER_BYTES;
const PRODUCER_NAME = MESSAGES + TREE_HEADER_BYTES;
const ENTRY_ID = NUMBER + 4;
const MESSAGE_NAME = ENTRY_ID + ID_BYTES;
const REF_BYTES = 4;

export interface IdmpLimits {
  readonly idmpSeconds: number;
  readonly idmpSize: number;
}

class Message extends NamedRecord {
  constructor(space: Space) {
    super(space, MESSAGE_NAME);
  }

  get number(): number {
    return this.block.view.getInt32(this.start + NUMBER, true);
  }

  set number(number: number) {
    this.block.view.setInt32(this.start + NUMBER, number, true);
  }

  /** A copy. */
  get id(): StreamId {
    return new StreamId().read(this.block, this.start + ENTRY_ID);
  }

  set id(id: StreamId) {
    id.write(this.block, this.start + ENTRY_ID);
  }
}

class Producer extends NamedRecord {
  readonly messages: NameTree<Message>;
  private readonly queue: Rows;

  constructor(space: Space) {
    super(space, PRODUCER_NAME);
    this.messages = new NameTree(space, () => new Message(space));
    this.queue = new Rows(space, REF_BYTES);
  }

  override open(ref: Ref): this {
    const { block, start } = super.open(ref);
    this.messages.open(block, start + MESSAGES);
    this.queue.open(block, start + QUEUE);
    return this;
  }

  get size(): number {
    return this.queue.length;
  }

  private get oldestNumber(): number {
    return this.block.view.getInt32(this.start + NUMBER, true);
  }

  /** The oldest is at 0. */
  messageAt(index: number): Message {
    const { queue } = this;
    return this.messages.at(queue.block.view.getInt32(queue.offsetOf(index), true) as Ref);
  }

  /** It replaces any message of this name. */
  append(name: Bytes, id: StreamId): void {
    const { queue, messages } = this;
    queue.reserve(queue.length);
    const message = messages.addIfNew(name);
    if (message === undefined) {
      this.removeAt(this.indexOf(messages.get(name) as Message));
      return this.append(name, id);
    }
    message.number = this.oldestNumber + queue.length;
    message.id = id;
    queue.insert(queue.length);
    this.register(message);
  }

  removeAt(index: number): void {
    for (let older = 0; older < index; older++) this.messageAt(older).number++;
    this.messages.remove(this.messageAt(index).name);
    this.queue.delete(index, index + 1);
    this.block.view.setInt32(this.start + NUMBER, this.oldestNumber + 1, true);
  }

  /** How many of the oldest messages were added by this time. */
  countUpTo(latestMs: number): number {
    let count = 0;
    while (count < this.size && this.messageAt(count).id.roughMs <= latestMs) count++;
    return count;
  }

  /** Its part of a `Trace`, after its own record. */
  trace(mover: Mover): void {
    this.queue.traceArray(mover);
    this.messages.trace(mover, (message) => this.register(message));
  }

  /** Numbers wrap round. */
  private indexOf({ number }: Message): number {
    return (number - this.oldestNumber) | 0;
  }

  private register(message: Message): void {
    const { queue } = this;
    queue.block.view.setInt32(queue.offsetOf(this.indexOf(message)), message.ref, true);
  }
}

/** A reused view. Messages are dropped as the stream takes more, and are passed over from the moment that they are too old. */
export class Producers implements IdmpLimits {
  readonly byName: NameTree<Producer>;
  private block: Block = EMPTY_BLOCK;
  private start = 0;

  constructor(private readonly space: Space) {
    this.byName = new NameTree(space, () => new Producer(space));
  }

  open(ref: Ref): this {
    this.block = this.space.heap.blockOf(ref);
    this.start = offsetOf(ref);
    this.byName.open(this.block, this.start + PRODUCERS);
    return this;
  }

  get idmpSeconds(): number {
    return this.block.view.getInt32(this.start, true);
  }

  get idmpSize(): number {
    return this.block.view.getInt32(this.start + SIZE, true);
  }

  get addedCount(): number {
    return this.block.view.getFloat64(this.start + ADDED, true);
  }

  set addedCount(count: number) {
    this.block.view.setFloat64(this.start + ADDED, count, true);
  }

  get duplicateCount(): number {
    return this.block.view.getFloat64(this.start + DUPLICATES, true);
  }

  set duplicateCount(count: number) {
    this.block.view.setFloat64(this.start + DUPLICATES, count, true);
  }

  /** Whether a form of RDB that has no room for it loses nothing. */
  get isBlank(): boolean {
    const hasDefaults = this.idmpSeconds === DEFAULT_IDMP_LIMIT && this.idmpSize === DEFAULT_IDMP_LIMIT;
    return hasDefaults && this.byName.size + this.addedCount + this.duplicateCount === 0;
  }

  /** None stands for the first. Whatever moves or frees a producer must not leave it here. */
  private get nextSwept(): Ref {
    return this.block.view.getInt32(this.start + SWEPT, true) as Ref;
  }

  private set nextSwept(ref: Ref) {
    this.block.view.setInt32(this.start + SWEPT, ref, true);
  }

  find(producerName: Bytes, name: Bytes, nowMs: number): StreamId | undefined {
    const id = this.byName.get(producerName)?.messages.get(name)?.id;
    return id && id.roughMs > this.forgottenMs(nowMs) ? id : undefined;
  }

  add(producerName: Bytes, name: Bytes, id: StreamId, nowMs: number): void {
    const { byName } = this;
    this.prune(this.restore(producerName, name, id), nowMs);
    this.addedCount++;
    if (byName.size <= 1) return;
    // Each addition looks at one other producer, so that those that have gone quiet are dropped too.
    const swept = this.nextSwept === NO_REF ? (byName.after() as Producer) : byName.at(this.nextSwept);
    const { ref } = swept;
    this.nextSwept = byName.after(swept.name)?.ref ?? NO_REF;
    this.prune(byName.at(ref), nowMs);
  }

  /** Appends a message whatever the limits, for a load. */
  restore(producerName: Bytes, name: Bytes, id: StreamId): Producer {
    const producer = this.byName.get(producerName) ?? this.byName.add(producerName);
    producer.append(name, id);
    return producer;
  }

  /** A change of either limit forgets every message, as in Redis. */
  setLimits(idmpSeconds: number, idmpSize: number): void {
    this.block.view.setInt32(this.start, idmpSeconds, true);
    this.block.view.setInt32(this.start + SIZE, idmpSize, true);
    if (this.byName.size === 0) return;
    this.space.freeAll((mover) => this.trace(mover));
    this.byName.forgetAll();
  }

  /** How many producers and IDs are remembered now. */
  count(nowMs: number): { producers: number; ids: number } {
    const counts = { producers: 0, ids: 0 };
    this.byName.visitAll((producer) => {
      const liveCount = producer.size - producer.countUpTo(this.forgottenMs(nowMs));
      counts.ids += liveCount;
      if (liveCount > 0) counts.producers++;
    });
    return counts;
  }

  /** Its part of a `Trace`, after its own record. */
  trace(mover: Mover): void {
    this.nextSwept = NO_REF;
    this.byName.trace(mover, (producer) => producer.trace(mover));
  }

  /** Passes a producer, which must be there, and its messages through `Heap.relocate`. */
  relocate(name: Bytes, relocator: Mover): void {
    const wasNextSwept = this.byName.get(name)?.ref === this.nextSwept;
    const producer = this.byName.relocate(name);
    if (wasNextSwept) this.nextSwept = producer.ref;
    producer.trace(relocator);
  }

  /** The time of the latest entry that is too old. */
  private forgottenMs(nowMs: number): number {
    return nowMs - this.idmpSeconds * 1000;
  }

  private prune(producer: Producer, nowMs: number): void {
    while (producer.size > this.idmpSize) producer.removeAt(0);
    for (let left = producer.countUpTo(this.forgottenMs(nowMs)); left > 0; left--) producer.removeAt(0);
    if (producer.size > 0) return;
    if (producer.ref === this.nextSwept) this.nextSwept = NO_REF;
    this.space.freeAll((mover) => producer.trace(mover));
    this.byName.remove(producer.name);
  }
}
