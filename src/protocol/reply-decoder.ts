import type { Block } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import { Marker } from "./markers.ts";
import { ReplyReader } from "./reply-reader.ts";

const LF = 0x0a;
const ITEMS_PER_ENTRY = new Map([
  [Marker.array, 1],
  [Marker.set, 1],
  [Marker.push, 1],
  [Marker.map, 2],
  [Marker.attribute, 2],
]);

/** What a decoder makes of the elements. */
export interface Shapes<Value> {
  /** It must copy what it keeps of `reader.payload`. */
  scalar(marker: Marker, reader: ReplyReader): Value;
  /** A map's items are its keys and values in turn. */
  aggregate(marker: Marker, items: Value[]): Value;
}

export interface Frame<Value> {
  reply: Value;
  isPush: boolean;
}

/** Turns another server's RESP2 or RESP3, cut anywhere, into values. Attributes are passed over. */
export class ReplyDecoder<Value> {
  private readonly input = new ByteBuilder();
  private readonly reader = new ReplyReader();
  private offset = 0;
  /** The aggregates that have begun, innermost last. */
  private readonly open: { marker: Marker; items: Value[]; count: number }[] = [];

  constructor(private readonly shapes: Shapes<Value>) {}

  /** What has arrived and has not been decoded. It is valid until the next `push`. */
  get rest(): Buffer {
    return this.input.block.bytes.subarray(this.offset, this.input.length);
  }

  push(block: Block, length: number): void {
    if (this.offset > 0) this.input.dropFront(this.offset);
    this.offset = 0;
    this.input.append(block, 0, length);
  }

  /** The next reply, once it is whole. Throws a `SyntaxError` at bytes that are not RESP. */
  next(): Frame<Value> | undefined {
    const { input, reader } = this;
    for (;;) {
      // A server that is slow to answer keeps the link alive with bare line ends.
      while (this.offset < input.length && input.block.bytes[this.offset] === LF) this.offset++;
      const marker = reader.open(input.block, this.offset).nextBefore(input.length);
      if (marker === undefined) return undefined;
      this.offset = reader.offset;
      const frame = this.take(marker);
      if (frame) return frame;
    }
  }

  private take(marker: Marker): Frame<Value> | undefined {
    const { open, shapes, reader } = this;
    const width = ITEMS_PER_ENTRY.get(marker);
    if (width) open.push({ marker, items: [], count: Number(reader.number) * width });
    else if (open.length === 0) return { reply: shapes.scalar(marker, reader), isPush: false };
    else open[open.length - 1].items.push(shapes.scalar(marker, reader));
    for (let last = open.at(-1); last && last.items.length === last.count; last = open.at(-1)) {
      open.pop();
      if (last.marker === Marker.attribute) continue;
      const reply = shapes.aggregate(last.marker, last.items);
      if (open.length === 0) return { reply, isPush: last.marker === Marker.push };
      open[open.length - 1].items.push(reply);
    }
    return undefined;
  }
}
