import { type Cell, TypeId, ValueType, type View } from "../value.ts";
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
  id: TypeId.stream,
  name: "stream",
  createView: (cell) => new StreamValue(cell),
  encoding: () => "stream",
});
