/*
 * A stream's entries and groups, in a `Space`.
 *
 *   header:  | the space's | length: 8 | entries added: 8 | last ID | first ID | highest deleted ID | nodes | groups |
 *            | producers, if it has any: 4 |
 */
import type { Bytes } from "../../memory/bytes.ts";
import { NO_REF, offsetOf, type Ref } from "../../memory/heap.ts";
import { type Mover, SPACE_HEADER_BYTES, type Space } from "../../memory/space.ts";
import type { Args } from "../../protocol/args.ts";
import { NameTree, TREE_HEADER_BYTES } from "../../structures/name-tree.ts";
import { ROWS_HEADER_BYTES } from "../../structures/rows.ts";
import { MAX_ANNEXED_BYTES } from "../annexed.ts";
import type { Cell } from "../value.ts";
import { EntryCursor } from "./cursor.ts";
import { Group, type GroupHome } from "./group.ts";
import { ID_BYTES, MAX_ID, MIN_ID, StreamId } from "./id.ts";
import type { SortedOrder } from "./idle-order.ts";
import type { LargeStream } from "./large.ts";
import type { NodeLimits } from "./node.ts";
import { Pages } from "./pages.ts";
import { type IdmpLimits, PRODUCERS_BYTES, Producers } from "./producers.ts";

const LENGTH = SPACE_HEADER_BYTES;
const ENTRIES_ADDED = LENGTH + 8;
const LAST_ID = ENTRIES_ADDED + 8;
const FIRST_ID = LAST_ID + ID_BYTES;
const MAX_DELETED_ID = FIRST_ID + ID_BYTES;
const NODES = MAX_DELETED_ID + ID_BYTES;
const GROUPS = NODES + ROWS_HEADER_BYTES;
const PRODUCERS = GROUPS + TREE_HEADER_BYTES;
export const STREAM_HEADER_BYTES = PRODUCERS + 4;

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
 * A reused view of a stream. The IDs that it gives are copies. To load one, `append` its entries in order, set the
 * three counters, and rebuild its groups with `addGroup`, `Group.addConsumer` and `Group.assign`.
 */
export class StreamLog implements GroupHome {
  readonly nodes: Pages;
  /** Its methods may move it. A walk that lets commands run in between must seek again. */
  readonly cursor: EntryCursor;
  private readonly groupTree: NameTree<Group>;
  private readonly producersView: Producers;

  /** A view that only traces needs no cell. */
  constructor(
    readonly space: Space,
    private readonly cell?: Cell,
  ) {
    this.nodes = new Pages(space);
    this.cursor = new EntryCursor(this.nodes);
    this.groupTree = new NameTree(space, () => new Group(this));
    this.producersView = new Producers(space);
  }

  /** Call it when the space has been pointed at a stream. */
  open(): this {
    this.nodes.open(this.space.block, this.space.start + NODES);
    this.checkSize();
    return this;
  }

  get length(): number {
    return this.space.block.view.getFloat64(this.space.start + LENGTH, true);
  }

  private set length(count: number) {
    this.space.block.view.setFloat64(this.space.start + LENGTH, count, true);
  }

  get entriesAdded(): number {
    return this.space.block.view.getFloat64(this.space.start + ENTRIES_ADDED, true);
  }

  set entriesAdded(count: number) {
    this.space.block.view.setFloat64(this.space.start + ENTRIES_ADDED, count, true);
  }

  get lastId(): StreamId {
    return new StreamId().read(this.space.block, this.space.start + LAST_ID);
  }

  set lastId(id: StreamId) {
    id.write(this.space.block, this.space.start + LAST_ID);
  }

  /** Of the oldest entry, and 0-0 while there is none. */
  get firstId(): StreamId {
    return new StreamId().read(this.space.block, this.space.start + FIRST_ID);
  }

  private set firstId(id: StreamId) {
    id.write(this.space.block, this.space.start + FIRST_ID);
  }

  get maxDeletedId(): StreamId {
    return new StreamId().read(this.space.block, this.space.start + MAX_DELETED_ID);
  }

  set maxDeletedId(id: StreamId) {
    id.write(this.space.block, this.space.start + MAX_DELETED_ID);
  }

  get nodeCount(): number {
    return this.nodes.count;
  }

  get groups(): NameTree<Group> {
    const { space } = this;
    return this.groupTree.open(space.block, space.start + GROUPS);
  }

  /** Made by the first IDMP or XCFGSET. */
  get producers(): Producers | undefined {
    const ref = this.producersRef;
    return ref === NO_REF ? undefined : this.producersView.open(ref);
  }

  private get producersRef(): Ref {
    return this.space.block.view.getInt32(this.space.start + PRODUCERS, true) as Ref;
  }

  private set producersRef(ref: Ref) {
    this.space.block.view.setInt32(this.space.start + PRODUCERS, ref, true);
  }

  private get large(): LargeStream | undefined {
    return this.cell?.large as LargeStream | undefined;
  }

  /** The ID of the newest entry, which is not `lastId` if that was deleted. It is valid until the cursor moves. */
  newestId(): StreamId | undefined {
    return this.cursor.seek(MAX_ID, -1).next() ? this.cursor.id : undefined;
  }

  /** `id` must be above `lastId`. The names and values come in turn from `items.at(from)` on. */
  append(id: StreamId, items: Args, from: number, limits = DEFAULT_NODE_LIMITS): void {
    this.cursor.node.append(this.nodes, id, items, from, limits);
    if (this.length++ === 0) this.firstId = id;
    this.lastId = id;
    this.entriesAdded++;
    this.checkSize();
  }

  /** `id` must not be below the newest entry's. */
  setLastId(id: StreamId): void {
    const { nodes } = this;
    // Deleted entries above it would be out of order with those that are added next.
    if (nodes.count > 0 && id.compare(this.lastId) < 0) this.cursor.node.open(nodes, nodes.count - 1).dropDeleted();
    this.lastId = id;
  }

  /** Tells whether the entry existed. */
  delete(id: StreamId): boolean {
    const { cursor } = this;
    if (!cursor.find(id)) return false;
    if (cursor.node.liveCount > 1) cursor.node.markDeleted(cursor.slot);
    else this.nodes.remove(cursor.nodeIndex);
    this.length--;
    if (id.compare(this.maxDeletedId) > 0) this.maxDeletedId = id;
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

  /** The name must be new. */
  addGroup(name: Bytes, lastId: StreamId, entriesRead: number): Group {
    const group = this.groups.add(name);
    group.lastId = lastId;
    group.entriesRead = entriesRead;
    return group;
  }

  removeGroup(group: Group): void {
    this.keepIdleOrder(group, undefined);
    this.space.freeAll((mover) => group.trace(mover));
    this.groups.remove(group.name);
  }

  /** It must have none yet. */
  addProducers({ idmpSeconds, idmpSize }: IdmpLimits): Producers {
    const ref = this.space.allocate(PRODUCERS_BYTES);
    this.space.heap.blockOf(ref).bytes.fill(0, offsetOf(ref), offsetOf(ref) + PRODUCERS_BYTES);
    this.producersRef = ref;
    const producers = this.producers as Producers;
    producers.setLimits(idmpSeconds, idmpSize);
    return producers;
  }

  dropProducersIfBlank(): void {
    if (!this.producers?.isBlank) return;
    this.space.free(this.producersRef, PRODUCERS_BYTES);
    this.producersRef = NO_REF;
  }

  idleOrderOf(group: Group): SortedOrder | undefined {
    return this.large?.idleOrderOf(group);
  }

  /** A small stream has nowhere to keep one, and becomes a large one for the next. */
  keepIdleOrder(group: Group, order: SortedOrder | undefined): void {
    if (this.large !== undefined) this.large.keepIdleOrder(group, order);
    else if (order !== undefined) this.cell?.outgrow();
  }

  trace(mover: Mover): void {
    this.nodes.trace(mover);
    this.groups.trace(mover, (group) => group.trace(mover));
    this.traceProducers(mover)?.trace(mover);
  }

  /** Moves only the record that leads to them. */
  traceProducers(mover: Mover): Producers | undefined {
    if (this.producersRef !== NO_REF) this.producersRef = mover.move(this.producersRef, PRODUCERS_BYTES);
    return this.producers;
  }

  private checkSize(): void {
    if (this.space.sizeBytes > MAX_ANNEXED_BYTES && this.large === undefined) this.cell?.outgrow();
  }

  private findFirstId(): void {
    this.firstId = this.cursor.seek(MIN_ID, 1).next() ? this.cursor.id : MIN_ID;
  }
}
