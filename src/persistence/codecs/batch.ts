import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Table } from "../../structures/table.ts";
import { MAX_PACKING_BYTES } from "../../types/packing.ts";

const BATCH_COUNT = 32;
/** A larger addition is not worth a copy. */
const MAX_ADDITION_BYTES = 512;

/** A key or a member that waits to go into its table. */
export class Addition {
  readonly name = new Bytes();
  readonly value = new Bytes();
}

/** Makes small additions to one table a few dozen at a time, so that their cache misses overlap. */
export class Batch<A extends Addition> {
  /** The next value may be packed right here, from `usedBytes` on, which saves its copy. */
  readonly block = allocateBlock(BATCH_COUNT * MAX_ADDITION_BYTES + MAX_PACKING_BYTES);
  usedBytes = 0;
  private readonly waiting: A[];
  private count = 0;
  private table: Table | undefined = undefined;

  constructor(
    kind: new () => A,
    private readonly make: (addition: A) => void,
  ) {
    this.waiting = Array.from({ length: BATCH_COUNT }, () => new kind());
  }

  /** The caller fills in its other fields, and then calls `add`. */
  get next(): A {
    return this.waiting[this.count];
  }

  /** False if the caller must make this addition itself. */
  add(table: Table, name: Bytes, value: Bytes): boolean {
    if (name.length + value.length > MAX_ADDITION_BYTES) return false;
    const addition = this.waiting[this.count++];
    this.table = table;
    this.keep(value, addition.value);
    this.keep(name, addition.name);
    if (this.count === BATCH_COUNT) this.flush();
    return true;
  }

  flush(): void {
    const { count, table, waiting } = this;
    if (table === undefined) return;
    this.count = this.usedBytes = 0;
    this.table = undefined;
    for (let index = 0; index < count; index++) table.prefetchSlot(table.positionOf(waiting[index].name));
    table.heap.memory.loads.run();
    for (let index = 0; index < count; index++) this.make(waiting[index]);
  }

  private keep(source: Bytes, into: Bytes): void {
    if (source.block !== this.block) source.copyTo(this.block, this.usedBytes);
    into.point(this.block, this.usedBytes, source.length);
    this.usedBytes += source.length;
  }
}
