import { type Block, EMPTY_BLOCK } from "../memory/block.ts";
import { Bytes } from "../memory/bytes.ts";
import { type Int64, parseInt64 } from "../memory/integers.ts";
import { Marker } from "./markers.ts";

const CR = 0x0d;
const LF = 0x0a;
const LINE_MARKERS = "+-:_#,(";
const BLOB_MARKERS = "$=!";
const AGGREGATE_MARKERS = "*~>%|";

/** Walks replies, one element at a time. */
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

  /** `next` for bytes from outside. Undefined if the element goes past `end`. Throws a `SyntaxError` if it is none. */
  nextBefore(end: number): Marker | undefined {
    const { block, offset } = this;
    if (offset === end) return undefined;
    const marker = String.fromCharCode(block.bytes[offset]);
    const isBlob = BLOB_MARKERS.includes(marker);
    const hasSize = isBlob || AGGREGATE_MARKERS.includes(marker);
    if (!hasSize && !LINE_MARKERS.includes(marker)) throw new SyntaxError("an unknown type");
    const lineEnd = block.bytes.subarray(0, end - 1).indexOf(CR, offset);
    if (lineEnd < 0) return undefined;
    if (block.bytes[lineEnd + 1] !== LF) throw new SyntaxError("a bad line end");
    if (!hasSize && marker !== ":") return this.next();
    const number = parseInt64(this.payload.point(block, offset + 1, lineEnd - offset - 1));
    const least = marker === "$" || marker === "*" ? -1 : 0;
    if (number === undefined || (hasSize && number < least)) throw new SyntaxError("a bad number");
    return isBlob && number >= 0 && lineEnd + 2 + Number(number) + 2 > end ? undefined : this.next();
  }

  /** Reads one element, or an aggregate's header, that a `Reply` wrote. RESP2's two nulls read as `Marker.null`. */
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
      case Marker.blobError:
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
      case Marker.attribute:
        this.number = parseInt64(this.payload) as Int64;
        return marker === Marker.array && this.number < 0 ? Marker.null : marker;
      default:
        return marker;
    }
  }
}
