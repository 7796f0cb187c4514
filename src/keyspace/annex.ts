import { Bytes } from "../memory/bytes.ts";
import { Heap, type HeapOwner, offsetOf, type Ref } from "../memory/heap.ts";
import type { Memory } from "../memory/memory.ts";
import { relocatorOf, Space } from "../memory/space.ts";
import type { Table } from "../structures/table.ts";
import { VALUE_TYPES } from "../types/value.ts";
import { EntryFlag, LARGE, storedEntrySize, VALUE_LENGTH_OFFSET } from "./layout.ts";

const RELOCATE_STEP_KEYS = 32;

/** The heap that a database's small streams and lists share, whose headers are in their entries (see space.ts). */
export class Annex implements HeapOwner {
  readonly heap: Heap;

  /** With `original`, it is a clone, and so is `entries`. */
  constructor(
    memory: Memory,
    private readonly entries: Table,
    original?: Annex,
  ) {
    this.heap = original?.heap.clone(memory, this) ?? new Heap(memory, this);
  }

  relocateFrom(cursor: number): number {
    const found: Ref[] = [];
    const next = this.entries.scan(cursor, RELOCATE_STEP_KEYS, found);
    const [packed, space, mover] = [new Bytes(), new Space(), relocatorOf(this.heap)];
    for (const ref of found) {
      const block = this.entries.heap.blockOf(ref);
      const offset = offsetOf(ref);
      const flags = block.bytes[offset];
      const length = block.view.getUint16(offset + VALUE_LENGTH_OFFSET, true);
      const { annexed } = VALUE_TYPES[flags & EntryFlag.typeMask];
      if (annexed === undefined || length === LARGE) continue;
      packed.point(block, offset + storedEntrySize(block, offset) - length, length);
      if (annexed.isHeader(packed, (flags & EntryFlag.variant) !== 0)) {
        annexed.trace(space.point(this.heap, block, packed.start), mover);
      }
    }
    return next;
  }
}
