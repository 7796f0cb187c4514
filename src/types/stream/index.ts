import { type Cell, ValueType, type View } from "../value.ts";
import { streamCodec } from "./encoder.ts";
import { StreamId } from "./id.ts";
import { StreamLog } from "./log.ts";

/** A stream is always a large value. Whoever changes its entries reports that to the cell. */
export class StreamValue implements View {
  constructor(readonly cell: Cell) {}

  get log(): StreamLog {
    const { cell } = this;
    if (cell.large === undefined) cell.setLarge(new StreamLog(cell.memory));
    return cell.large as StreamLog;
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
