import { moveBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import { DeadlineIndex } from "../../structures/deadline-index.ts";
import { Table } from "../../structures/table.ts";
import type { LargeValue } from "../value.ts";
import { skipRecord } from "./record.ts";

/** A large set or hash: a table of records in a heap of its own. */
export class MemberTable implements LargeValue, HeapOwner {
  readonly relocatesInOrder = true;
  readonly heap: Heap;
  readonly members: Table;
  /** Made when a field first gets a deadline. */
  deadlines: DeadlineIndex | undefined;

  /** It starts as a copy of `source`, or empty with room for so many members and bytes. */
  constructor(
    memory: Memory,
    private readonly hasValues: boolean,
    source: MemberTable | { count: number; sizeBytes: number; multiplier: number | undefined },
  ) {
    const isCopy = source instanceof MemberTable;
    this.heap = isCopy ? source.heap.clone(memory, this) : new Heap(memory, this, source.sizeBytes);
    this.members = isCopy ? source.members.clone(this.heap) : new Table(this.heap, 0, source.count, source.multiplier);
    this.deadlines = isCopy ? source.deadlines?.clone(this.members) : undefined;
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  clone(memory: Memory): MemberTable {
    return new MemberTable(memory, this.hasValues, this);
  }

  release(): void {
    this.heap.release();
  }

  relocateFrom(cursor: number): number {
    return this.members.relocateFrom(cursor, (ref) => this.recordBytes(ref));
  }

  noteDeadline(name: Bytes, deadlineMs: number): void {
    this.deadlines ??= new DeadlineIndex(this.members);
    this.deadlines.note(this.members.positionOf(name), deadlineMs);
  }

  remove(ref: Ref, name: Bytes): void {
    this.members.remove(name, ref, this.recordBytes(ref));
  }

  /** Replaces `removed` bytes at `index` of a record by `inserted` unspecified ones. The record may move. */
  splice(ref: Ref, name: Bytes, index: number, removed: number, inserted: number): Ref {
    const oldBytes = this.recordBytes(ref);
    const shiftTail = (record: Ref): void => {
      const at = offsetOf(record) + index;
      moveBytes(this.heap.blockOf(record), at + inserted, at + removed, oldBytes - index - removed);
    };
    const newBytes = oldBytes + inserted - removed;
    if (inserted < removed) {
      this.heap.prepareResize(oldBytes, newBytes);
      shiftTail(ref);
    }
    const moved = this.members.resize(name, ref, oldBytes, newBytes);
    if (inserted > removed) shiftTail(moved);
    return moved;
  }

  private recordBytes(ref: Ref): number {
    const offset = offsetOf(ref);
    return skipRecord(this.heap.blockOf(ref), offset, this.hasValues) - offset;
  }
}
