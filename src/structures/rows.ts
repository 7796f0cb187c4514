/*
 * An array of rows of one size in a `Space`, with free rows at both ends.
 *
 *   header:  | the array's reference: 4 | capacity: 4 | first row: 4 | length: 4 |
 */
import { type Block, copyBytes, EMPTY_BLOCK, moveBytes, OutOfMemoryError } from "../memory/block.ts";
import { NO_REF, offsetOf, type Ref } from "../memory/heap.ts";
import type { Mover, Space } from "../memory/space.ts";

const CAPACITY = 4;
const FIRST = 8;
const LENGTH = 12;
export const ROWS_HEADER_BYTES = 16;

/** An array of no more rows is never made smaller. */
const KEPT_ROWS = 8;

/** A view, which is right until another view changes the same rows. */
export class Rows {
  length = 0;
  block: Block = EMPTY_BLOCK;
  /** The offset of the first row in `block`. */
  protected base = 0;
  private header: Block = EMPTY_BLOCK;
  private at = 0;

  constructor(
    protected readonly space: Space,
    private readonly rowBytes: number,
  ) {}

  open(header: Block, at: number): this {
    if (this.header !== header) this.header = header;
    this.at = at;
    this.refresh();
    return this;
  }

  /** Reads the header again. */
  refresh(): void {
    const { at } = this;
    const { view } = this.header;
    const ref = view.getInt32(at, true) as Ref;
    // During a copy, the reference may still be that of another heap.
    const block = this.space.heap.hasSegmentOf(ref) ? this.space.heap.blockOf(ref) : EMPTY_BLOCK;
    if (this.block !== block) this.block = block;
    this.base = offsetOf(ref) + view.getInt32(at + FIRST, true) * this.rowBytes;
    this.length = view.getInt32(at + LENGTH, true);
  }

  offsetOf(index: number): number {
    return this.base + index * this.rowBytes;
  }

  /** Makes sure that an `insert` at this index cannot fail. */
  reserve(index: number): void {
    const first = this.field(FIRST);
    const isFront = this.isNearFront(index);
    if (isFront ? first === 0 : first + this.length === this.field(CAPACITY)) this.layOut(isFront);
  }

  /** Opens a row with unspecified bytes. */
  insert(index: number): void {
    this.reserve(index);
    const isFront = this.isNearFront(index);
    if (isFront) this.move(0, index, -1);
    else this.move(index, this.length, 1);
    this.setBounds(this.field(FIRST) - +isFront, this.length + 1);
  }

  /** Closes the rows in [from, to). It never fails. */
  delete(from: number, to: number): void {
    const isFront = from < this.length - to;
    if (isFront) this.move(0, from, to - from);
    else this.move(to, this.length, from - to);
    this.setBounds(this.field(FIRST) + (isFront ? to - from : 0), this.length - (to - from));
    if (this.length * 4 + KEPT_ROWS >= this.field(CAPACITY)) return;
    try {
      this.layOut(false);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  }

  /** Copies the rows in [from, to) by `distance` rows. */
  move(from: number, to: number, distance: number): void {
    if (from === to || distance === 0) return;
    moveBytes(this.block, this.offsetOf(from + distance), this.offsetOf(from), (to - from) * this.rowBytes);
  }

  /** For when its header is about to go. */
  freeArray(): void {
    const ref = this.field(0) as Ref;
    if (ref !== NO_REF) this.space.free(ref, this.field(CAPACITY) * this.rowBytes);
  }

  /** The array's own part of a `Trace`. */
  traceArray(mover: Mover): void {
    const ref = this.field(0) as Ref;
    if (ref !== NO_REF) this.setField(0, mover.move(ref, this.field(CAPACITY) * this.rowBytes));
    this.refresh();
  }

  private isNearFront(index: number): boolean {
    return index * 2 < this.length;
  }

  private field(offset: number): number {
    return this.header.view.getInt32(this.at + offset, true);
  }

  private setField(offset: number, value: number): void {
    this.header.view.setInt32(this.at + offset, value, true);
  }

  private setBounds(first: number, length: number): void {
    this.base += (first - this.field(FIRST)) * this.rowBytes;
    this.length = length;
    this.setField(FIRST, first);
    this.setField(LENGTH, length);
  }

  /** Leaves about half as many free rows as used ones, most of them at one end. A steady queue keeps its array. */
  private layOut(favoursFront: boolean): void {
    const { space, rowBytes, length, block, base } = this;
    const [oldRef, oldCapacity] = [this.field(0) as Ref, this.field(CAPACITY)];
    const keepsArray = oldCapacity > length + (length >>> 2) && oldCapacity <= length * 2 + KEPT_ROWS;
    const capacity = keepsArray ? oldCapacity : length + (length >>> 1) + 1;
    const ref = keepsArray ? oldRef : space.allocate(capacity * rowBytes);
    const fewRows = (capacity - length) >>> 2;
    this.setField(0, ref);
    this.setField(CAPACITY, capacity);
    this.setField(FIRST, favoursFront ? capacity - length - fewRows : fewRows);
    this.refresh();
    if (keepsArray) return moveBytes(block, this.base, base, length * rowBytes);
    copyBytes(this.block, this.base, block, base, length * rowBytes);
    if (oldRef !== NO_REF) space.free(oldRef, oldCapacity * rowBytes);
  }
}
