import { type Block, EMPTY_BLOCK } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type Int64, parseInt64 } from "../memory/integers.ts";
import { Marker } from "./markers.ts";

const CR = 0x0d;

/** Walks replies that a `Reply` wrote, one element at a time. It trusts them to be whole. */
export class ReplyReader {
  /** The contents of the element just read: a string's bytes, or the text after the marker. */
  readonly payload = new Bytes();
  /** The value of an integer, or the size of an aggregate. */
  number: Int64 = 0;
  offset = 0;
  private block: Block = EMPTY_BLOCK;

  open(block: Block, offset: number): this {
    this.block = block;
    this.offset = offset;
    return this;
  }

  /** Reads one element, or an aggregate's header. RESP2's two nulls read as `Marker.null`. */
  next(): Marker {
    const { block } = this;
    const marker: Marker = block.bytes[this.offset];
    const start = this.offset + 1;
    let end = start;
    while (block.bytes[end] !== CR) end++;
    this.payload.point(block, start, end - start);
    this.offset = end + 2;
    switch (marker) {
      case Marker.bulk:
      case Marker.verbatim: {
        const length = parseInt64(this.payload) as number;
        if (length < 0) return Marker.null;
        this.payload.point(block, this.offset, length | 0);
        this.offset += (length | 0) + 2;
        return marker;
      }
      case Marker.integer:
      case Marker.array:
      case Marker.map:
      case Marker.set:
      case Marker.push:
        this.number = parseInt64(this.payload) as Int64;
        return marker === Marker.array && this.number < 0 ? Marker.null : marker;
      default:
        return marker;
    }
  }
}
