import type { Bytes } from "../memory/bytes.ts";
import { RdbOutput } from "./output.ts";
import { backLengthBytes, END_MARK, LISTPACK_HEADER_BYTES, UNKNOWN_COUNT } from "./packed.ts";

/** Builds the items of a listpack, whose layout is drawn at `ListpackReader`. */
export class ListpackWriter {
  private readonly items = new RdbOutput();
  private count = 0;

  string(value: Bytes): void {
    const { items } = this;
    const start = items.length;
    const { length } = value;
    if (length < 2 ** 6) items.byte(0x80 | length);
    else if (length < 2 ** 12) items.byte(0xe0 | (length >>> 8)).byte(length);
    else this.int32(0xf0, length);
    items.append(value.block, value.start, length);
    this.endItem(start);
  }

  integer(value: number | bigint): void {
    const { items } = this;
    const start = items.length;
    const small = Number(value);
    if (small >= 0 && small < 2 ** 7) items.byte(small);
    else if (small >= -(2 ** 12) && small < 2 ** 12) items.byte(0xc0 | ((small >> 8) & 0x1f)).byte(small);
    else if (small === (small | 0)) this.int32(0xf3, small);
    else items.byte(0xf4).uint64(BigInt(value), true);
    this.endItem(start);
  }

  /** Writes the listpack as an RDB string, and starts anew. */
  flush(output: RdbOutput): void {
    const { items } = this;
    const sizeBytes = LISTPACK_HEADER_BYTES + items.length + 1;
    const at = output.count(sizeBytes).claim(LISTPACK_HEADER_BYTES);
    output.block.view.setUint32(at, sizeBytes, true);
    output.block.view.setUint16(at + 4, Math.min(this.count, UNKNOWN_COUNT), true);
    output.append(items.block, 0, items.length);
    output.byte(END_MARK);
    items.length = this.count = 0;
  }

  private int32(tag: number, value: number): void {
    const at = this.items.byte(tag).claim(4);
    this.items.block.view.setInt32(at, value, true);
  }

  /** The back length is read from the right: seven bits a byte, and the top bit says that more lie to the left. */
  private endItem(start: number): void {
    const itemBytes = this.items.length - start;
    const last = backLengthBytes(itemBytes) - 1;
    for (let index = last; index >= 0; index--) {
      this.items.byte(((itemBytes >>> (index * 7)) & 0x7f) | (index === last ? 0 : 0x80));
    }
    this.count++;
  }
}
