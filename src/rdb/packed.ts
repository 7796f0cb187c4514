// Redis's four ways of packing a small collection into one string. Integers are little-endian unless marked.
import { EMPTY_BLOCK } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import { DamageError } from "./damage.ts";
import type { Item } from "./item.ts";

export const END_MARK = 0xff;
/** In a 16-bit count: too many to record. */
export const UNKNOWN_COUNT = 0xffff;
export const LISTPACK_HEADER_BYTES = 6;

/** A cursor over a packed collection that checks every length before it uses it. */
export abstract class PackedReader {
  protected block = EMPTY_BLOCK;
  protected position = 0;
  protected end = 0;
  /** The items that the header promises and that have not been read; infinite when it makes no promise. */
  protected promised = 0;

  constructor(private readonly name: string) {}

  open(packed: Bytes): this {
    this.block = packed.block;
    this.position = packed.start;
    this.end = packed.start + packed.length;
    this.readHeader(packed.length);
    return this;
  }

  /** False at the end. */
  next(into: Item): boolean {
    if (this.isAtEnd()) {
      if (this.promised !== 0 && this.promised !== Number.POSITIVE_INFINITY) throw this.damage();
      return false;
    }
    this.promised--;
    this.readItem(into);
    return true;
  }

  /** Reads an item that has to be there. */
  expect(into: Item): Item {
    if (!this.next(into)) throw this.damage();
    return into;
  }

  damage(): DamageError {
    return new DamageError(`a damaged ${this.name}`);
  }

  protected abstract readHeader(sizeBytes: number): void;
  protected abstract readItem(into: Item): void;

  protected isAtEnd(): boolean {
    return this.position === this.end - 1 && this.block.bytes[this.position] === END_MARK;
  }

  protected take(count: number): number {
    const start = this.position;
    if (count > this.end - start) throw this.damage();
    this.position = start + count;
    return start;
  }

  protected byte(): number {
    return this.block.bytes[this.take(1)];
  }

  protected uint32(): number {
    return this.block.view.getUint32(this.take(4), true);
  }

  protected readCount(): void {
    const count = this.block.view.getUint16(this.take(2), true);
    this.promised = count === UNKNOWN_COUNT ? Number.POSITIVE_INFINITY : count;
  }

  protected readString(into: Item, length: number): void {
    into.pointAt(this.block, this.take(length), length | 0);
  }

  protected readInteger(into: Item, widthBytes: number): void {
    const at = this.take(widthBytes);
    const { bytes, view } = this.block;
    if (widthBytes === 2) return into.setInteger(view.getInt16(at, true));
    if (widthBytes === 4) return into.setInteger(view.getInt32(at, true));
    if (widthBytes < 8) return into.setInteger(bytes.readIntLE(at, widthBytes));
    const rounded = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
    if (Number.isSafeInteger(rounded)) into.setInteger(rounded);
    else into.setBigInteger(view.getBigInt64(at, true));
  }
}

/** The bytes in which a listpack records, after an item, that item's size. */
export function backLengthBytes(itemBytes: number): number {
  if (itemBytes < 2 ** 7) return 1;
  if (itemBytes < 2 ** 14 - 1) return 2;
  if (itemBytes < 2 ** 21 - 1) return 3;
  return itemBytes < 2 ** 28 - 1 ? 4 : 5;
}

/** The widths of the listpack integers that are tagged 0xF1 to 0xF4. */
const LISTPACK_INTEGER_BYTES = [2, 3, 4, 8];

//   size:u32  count:u16  (item, back length)*  0xFF
//
//   item = 0xxxxxxx (7-bit integer) | 10LLLLLL text | 110xxxxx xxxxxxxx (13-bit integer) | 1110LLLL LLLLLLLL text
//        | 0xF0 length:u32 text | 0xF1..0xF4 integer
export class ListpackReader extends PackedReader {
  constructor() {
    super("listpack");
  }

  protected readHeader(sizeBytes: number): void {
    if (this.uint32() !== sizeBytes) throw this.damage();
    this.readCount();
  }

  protected readItem(into: Item): void {
    const start = this.position;
    const tag = this.byte();
    if (tag < 0x80) into.setInteger(tag);
    else if (tag < 0xc0) this.readString(into, tag & 0x3f);
    else if (tag < 0xe0) into.setInteger((((tag << 8) | this.byte()) << 19) >> 19);
    else if (tag < 0xf0) this.readString(into, ((tag & 0x0f) << 8) | this.byte());
    else if (tag === 0xf0) this.readString(into, this.uint32());
    else if (tag <= 0xf4) this.readInteger(into, LISTPACK_INTEGER_BYTES[tag - 0xf1]);
    else throw this.damage();
    this.take(backLengthBytes(this.position - start));
  }
}

const LONG_LENGTH_MARK = 0xfe;
const ZIPLIST_INTEGER_BYTES: Record<number, number | undefined> = { 192: 2, 208: 4, 224: 8, 240: 3, 254: 1 };

//   size:u32  tail:u32  count:u16  (previous item's size, item)*  0xFF
//
//   item = 00LLLLLL text | 01LLLLLL LLLLLLLL text | 0x80 length:u32 big-endian, text
//        | 0xF1..0xFD (0 to 12) | another tag, integer
export class ZiplistReader extends PackedReader {
  constructor() {
    super("ziplist");
  }

  protected readHeader(sizeBytes: number): void {
    if (this.uint32() !== sizeBytes) throw this.damage();
    this.take(4);
    this.readCount();
  }

  protected readItem(into: Item): void {
    if (this.byte() === LONG_LENGTH_MARK) this.take(4);
    const tag = this.byte();
    if (tag < 0x40) this.readString(into, tag);
    else if (tag < 0x80) this.readString(into, ((tag & 0x3f) << 8) | this.byte());
    else if (tag < 0xc0) this.readString(into, this.block.view.getUint32(this.take(4)));
    else if (tag >= 0xf1 && tag <= 0xfd) into.setInteger(tag - 0xf1);
    else {
      const widthBytes = ZIPLIST_INTEGER_BYTES[tag];
      if (widthBytes === undefined) throw this.damage();
      this.readInteger(into, widthBytes);
    }
  }
}

//   width:u32  count:u32  integer*
export class IntsetReader extends PackedReader {
  private widthBytes = 0;

  constructor() {
    super("intset");
  }

  protected readHeader(): void {
    const width = this.uint32();
    const count = this.uint32();
    if ((width !== 2 && width !== 4 && width !== 8) || count * width !== this.end - this.position) throw this.damage();
    this.widthBytes = width;
    this.promised = count;
  }

  protected override isAtEnd(): boolean {
    return this.position === this.end;
  }

  protected readItem(into: Item): void {
    this.readInteger(into, this.widthBytes);
  }
}

//   pairs:u8 (254 and up: unknown)  (length, field, length, padding:u8, value, padding bytes)*  0xFF
export class ZipmapReader extends PackedReader {
  private isValueNext = false;

  constructor() {
    super("zipmap");
  }

  protected readHeader(): void {
    const pairs = this.byte();
    this.promised = pairs >= LONG_LENGTH_MARK ? Number.POSITIVE_INFINITY : pairs * 2;
    this.isValueNext = false;
  }

  protected readItem(into: Item): void {
    const first = this.byte();
    if (first === END_MARK) throw this.damage();
    const length = first === LONG_LENGTH_MARK ? this.uint32() : first;
    const padding = this.isValueNext ? this.byte() : 0;
    this.readString(into, length);
    this.take(padding);
    this.isValueNext = !this.isValueNext;
  }
}
