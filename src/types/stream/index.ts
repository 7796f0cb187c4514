import { Space } from "../../memory/space.ts";
import { MAX_ANNEXED_BYTES, openSpace } from "../annexed.ts";
import { type Cell, ValueType, type View } from "../value.ts";
import { streamCodec } from "./encoder.ts";
import type { Group } from "./group.ts";
import { StreamId } from "./id.ts";
import { annexedStreams, LargeStream } from "./large.ts";
import { STREAM_HEADER_BYTES, StreamLog } from "./log.ts";
import type { IdmpLimits, Producers } from "./producers.ts";

/**
 * A stream starts in its database's annex. Whoever changes its entries reports that to the cell.
 * The cell's variant bit says that it may have producers or released entries, which RDB 10 cannot hold.
 */
export class StreamValue implements View {
  private readonly view: StreamLog;

  constructor(readonly cell: Cell) {
    this.view = new StreamLog(new Space(), cell);
  }

  /** Whether the key has only just been made for it. */
  get isNew(): boolean {
    return this.cell.large === undefined && this.cell.packed.length === 0;
  }

  get log(): StreamLog {
    const { cell, view } = this;
    if (this.isNew) {
      cell.resize(STREAM_HEADER_BYTES);
      cell.packed.block.bytes.fill(0, cell.packed.start, cell.packed.end);
    }
    openSpace(cell, view.space);
    return view.open();
  }

  /** For a caller that holds no view of a group, and cannot wait for the key to be closed. */
  moveOutIfLarge(): void {
    if (this.log.space.sizeBytes > MAX_ANNEXED_BYTES) LargeStream.of(this.cell);
  }

  /** The stream takes `defaults` as its own limits when it first needs any. */
  openProducers(defaults: IdmpLimits): Producers {
    const { cell, log } = this;
    const producers = log.producers ?? log.addProducers(defaults);
    cell.variant = true;
    return producers;
  }

  release(group: Group, id: StreamId, deliveryCount: number): void {
    this.cell.variant = true;
    group.release(id, deliveryCount);
  }
}

export const Stream = new ValueType<StreamValue>({
  name: "stream",
  createView: (cell) => new StreamValue(cell),
  encoding: () => "stream",
  codec: streamCodec,
  annexed: annexedStreams,
  eventClass: "t",
  digestCode: 6,
  digest({ log }, digest) {
    for (const cursor = log.cursor.seek(new StreamId(), 1); cursor.next(); ) {
      digest.chain(`${cursor.id.ms}.${cursor.id.sequence}`);
      for (let left = cursor.openFields(); left > 0; left--) digest.chain(cursor.nextName()).chain(cursor.nextValue());
    }
  },
});
