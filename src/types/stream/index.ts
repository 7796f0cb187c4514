import { type Cell, ValueType, type View } from "../value.ts";
import { streamCodec } from "./encoder.ts";
import type { Group } from "./group.ts";
import { StreamId } from "./id.ts";
import { StreamLog } from "./log.ts";
import type { IdmpLimits, Producers } from "./producers.ts";

/**
 * A stream is always a large value. Whoever changes its entries reports that to the cell.
 * The cell's variant bit says that it may have producers or released entries, which RDB 10 cannot hold.
 */
export class StreamValue implements View {
  constructor(readonly cell: Cell) {}

  get log(): StreamLog {
    const { cell } = this;
    if (cell.large === undefined) cell.setLarge(new StreamLog(cell.memory));
    return cell.large as StreamLog;
  }

  /** The stream takes `defaults` as its own limits when it first needs any. */
  openProducers(defaults: IdmpLimits): Producers {
    this.cell.variant = true;
    return this.log.producers ?? this.log.addProducers(defaults);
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
  eventClass: "t",
  digestCode: 6,
  digest({ log }, digest) {
    for (const cursor = log.cursor.seek(new StreamId(), 1); cursor.next(); ) {
      digest.chain(`${cursor.id.ms}.${cursor.id.sequence}`);
      for (let left = cursor.openFields(); left > 0; left--) digest.chain(cursor.nextName()).chain(cursor.nextValue());
    }
  },
});
