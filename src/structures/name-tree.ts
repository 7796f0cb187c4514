/*
 * Records in the order of their names, in a `Space`. It is a treap: a search tree in which each record also has a
 * random priority below its parent's, which keeps it shallow. So it needs no memory besides its records, however few
 * or many they are.
 *
 *   header:  | root: 4 | count: 4 |
 *   record:  | earlier: 4 | later: 4 | priority: 4 | the owner's bytes | prefixed name |
 */
import { type Block, compareBytes, EMPTY_BLOCK } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type Heap, NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import { prefixedLength, prefixedSize, readPrefixed, skipPrefixed, writePrefixed } from "../memory/prefixed.ts";
import type { Mover, Space } from "../memory/space.ts";

const COUNT = 4;
export const TREE_HEADER_BYTES = 8;

/** Where a record has the reference of a subtree. */
enum Side {
  earlier = 0,
  later = 4,
}
const PRIORITY = 8;
/** Where the owner's bytes start. */
export const LINKS_BYTES = 12;

/** Of a nonzero order. A branch here could not be predicted. */
const sideOf = (order: number): Side => ~(order >> 31) & Side.later;
const opposite = (side: Side): Side => side ^ Side.later;

/** A reused view of a record. */
export class NamedRecord {
  ref = NO_REF;
  protected block: Block = EMPTY_BLOCK;
  protected start = 0;

  constructor(
    protected readonly space: Space,
    /** A multiple of 4. */
    readonly nameOffset: number,
  ) {}

  get name(): Bytes {
    return readPrefixed(this.block, this.start + this.nameOffset, new Bytes());
  }

  open(ref: Ref): this {
    const block = this.space.heap.blockOf(ref);
    // Storing a pointer costs a write barrier.
    if (this.block !== block) this.block = block;
    this.ref = ref;
    this.start = offsetOf(ref);
    return this;
  }
}

/** A reused view of a tree. All that give one record give the same view, and each walk gives a second one. */
export class NameTree<Item extends NamedRecord> {
  private header: Block = EMPTY_BLOCK;
  private headerAt = 0;
  private readonly chosen: Item;
  private visited: Item | undefined = undefined;
  private readonly nameOffset: number;

  constructor(
    private readonly space: Space,
    private readonly createView: () => Item,
  ) {
    this.chosen = createView();
    this.nameOffset = this.chosen.nameOffset;
  }

  open(header: Block, at: number): this {
    if (this.header !== header) this.header = header;
    this.headerAt = at;
    return this;
  }

  get size(): number {
    return this.header.view.getInt32(this.headerAt + COUNT, true);
  }

  /** All of them in order, each with a view of its own. */
  get items(): Item[] {
    const items: Item[] = [];
    this.visitAll(({ ref }) => items.push(this.createView().open(ref)));
    return items;
  }

  /** Tries them in order. */
  some(test: (item: Item) => boolean): boolean {
    return this.someBelow(this.root, test);
  }

  visitAll(visit: (item: Item) => unknown): void {
    this.some((item) => {
      visit(item);
      return false;
    });
  }

  at(ref: Ref): Item {
    return this.chosen.open(ref);
  }

  get(name: Bytes): Item | undefined {
    for (let ref = this.root; ref !== NO_REF; ) {
      const order = this.compare(name, ref);
      if (order === 0) return this.at(ref);
      ref = this.childOf(ref, sideOf(order));
    }
    return undefined;
  }

  /** The first after `name`, or without one the first of all. */
  after(name?: Bytes): Item | undefined {
    let found = NO_REF;
    for (let ref = this.root; ref !== NO_REF; ) {
      const isAfter = name === undefined || this.compare(name, ref) < 0;
      if (isAfter) found = ref;
      ref = this.childOf(ref, isAfter ? Side.earlier : Side.later);
    }
    return found === NO_REF ? undefined : this.at(found);
  }

  /** The name must be new. The owner's bytes are zeros. */
  add(name: Bytes): Item {
    return this.addIfNew(name) as Item;
  }

  addIfNew(name: Bytes): Item | undefined {
    const { space, nameOffset } = this;
    const sizeBytes = nameOffset + prefixedSize(name.length);
    const ref = space.allocate(sizeBytes);
    const block = space.heap.blockOf(ref);
    for (let at = 0; at < nameOffset; at += 4) block.view.setInt32(offsetOf(ref) + at, 0);
    block.view.setInt32(offsetOf(ref) + PRIORITY, space.heap.memory.random.int32(), true);
    writePrefixed(block, offsetOf(ref) + nameOffset, name);
    const root = this.insert(this.root, ref, name);
    if (root === NO_REF) return void space.free(ref, sizeBytes);
    this.setRoot(root, 1);
    return this.at(ref);
  }

  /** Frees the record, which must be there. */
  remove(name: Bytes): void {
    const root = this.replace(this.root, name, (ref) => {
      const rest = this.join(this.childOf(ref, Side.earlier), this.childOf(ref, Side.later));
      this.space.free(ref, this.sizeOf(this.space.heap, ref));
      return rest;
    });
    this.setRoot(root, -1);
  }

  /** For when all its records have been freed. */
  forgetAll(): void {
    this.setRoot(NO_REF, -this.size);
  }

  /** Its part of a `Trace`. `visit` gets each record once that has moved. */
  trace(mover: Mover, visit: (item: Item) => void): void {
    const traceFrom = (old: Ref): Ref => {
      if (old === NO_REF) return old;
      const ref = mover.move(old, this.sizeOf(mover.from, old));
      visit(this.visit(ref));
      this.setChild(ref, Side.earlier, traceFrom(this.childOf(ref, Side.earlier)));
      return this.setChild(ref, Side.later, traceFrom(this.childOf(ref, Side.later)));
    };
    this.setRoot(traceFrom(this.root), 0);
  }

  /** Passes one record, which must be there, through `Heap.relocate`. `name` must not be a view of it. */
  relocate(name: Bytes): Item {
    const { heap } = this.space;
    const root = this.replace(this.root, name, (ref) => heap.relocate(ref, this.sizeOf(heap, ref)));
    this.setRoot(root, 0);
    return this.get(name) as Item;
  }

  private get root(): Ref {
    return this.header.view.getInt32(this.headerAt, true) as Ref;
  }

  private setRoot(root: Ref, growth: number): void {
    this.header.view.setInt32(this.headerAt, root, true);
    this.header.view.setInt32(this.headerAt + COUNT, this.size + growth, true);
  }

  private visit(ref: Ref): Item {
    this.visited ??= this.createView();
    return this.visited.open(ref);
  }

  private someBelow(top: Ref, test: (item: Item) => boolean): boolean {
    for (let ref = top; ref !== NO_REF; ref = this.childOf(ref, Side.later)) {
      if (this.someBelow(this.childOf(ref, Side.earlier), test) || test(this.visit(ref))) return true;
    }
    return false;
  }

  private field(ref: Ref, offset: number): number {
    return this.space.heap.blockOf(ref).view.getInt32(offsetOf(ref) + offset, true);
  }

  private childOf(ref: Ref, side: Side): Ref {
    return this.field(ref, side) as Ref;
  }

  private setChild(ref: Ref, side: Side, child: Ref): Ref {
    this.space.heap.blockOf(ref).view.setInt32(offsetOf(ref) + side, child, true);
    return ref;
  }

  private outranks(ref: Ref, other: Ref): boolean {
    return this.field(ref, PRIORITY) > this.field(other, PRIORITY);
  }

  private compare(name: Bytes, ref: Ref): number {
    const block = this.space.heap.blockOf(ref);
    const at = offsetOf(ref) + this.nameOffset;
    const length = prefixedLength(block, at);
    return compareBytes(name.block, name.start, name.length, block, at + prefixedSize(length) - length, length);
  }

  private sizeOf(heap: Heap, ref: Ref): number {
    return skipPrefixed(heap.blockOf(ref), offsetOf(ref) + this.nameOffset) - offsetOf(ref);
  }

  /** This and the next two return the new top of a subtree. This one returns none if the name is taken. */
  private insert(top: Ref, ref: Ref, name: Bytes): Ref {
    if (top === NO_REF) return ref;
    const order = this.compare(name, top);
    if (order === 0) return NO_REF;
    const side = sideOf(order);
    const old = this.childOf(top, side);
    const child = this.insert(old, ref, name);
    if (child === NO_REF) return child;
    if (child === old) return top;
    if (!this.outranks(child, top)) return this.setChild(top, side, child);
    this.setChild(top, side, this.childOf(child, opposite(side)));
    return this.setChild(child, opposite(side), top);
  }

  private replace(top: Ref, name: Bytes, replacement: (ref: Ref) => Ref): Ref {
    const order = this.compare(name, top);
    if (order === 0) return replacement(top);
    const side = sideOf(order);
    return this.setChild(top, side, this.replace(this.childOf(top, side), name, replacement));
  }

  private join(earlier: Ref, later: Ref): Ref {
    if (earlier === NO_REF || later === NO_REF) return earlier || later;
    if (this.outranks(earlier, later)) {
      return this.setChild(earlier, Side.later, this.join(this.childOf(earlier, Side.later), later));
    }
    return this.setChild(later, Side.earlier, this.join(earlier, this.childOf(later, Side.earlier)));
  }
}
