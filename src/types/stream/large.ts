import { OutOfMemoryError } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Memory } from "../../memory/memory.ts";
import { relocatorOf, Space } from "../../memory/space.ts";
import { type Annexed, moveOut, OwnSpace } from "../annexed.ts";
import type { Cell } from "../value.ts";
import type { Group } from "./group.ts";
import type { SortedOrder } from "./idle-order.ts";
import { STREAM_HEADER_BYTES, StreamLog } from "./log.ts";
import { relocatePages } from "./pages.ts";

/** A stream with a heap of its own. Only such a one can have what is kept in objects. */
export class LargeStream extends OwnSpace {
  /** By the names of their groups. */
  private idleOrders: Map<string, SortedOrder> | undefined = undefined;

  /** Makes the cell's stream a large one, unless it is. */
  static of(cell: Cell): LargeStream {
    const large = cell.large as LargeStream | undefined;
    return large ?? moveOut(cell, annexedStreams, (source) => new LargeStream(cell.memory, annexedStreams, source));
  }

  override clone(memory: Memory): LargeStream {
    const copy = new LargeStream(memory, annexedStreams, this);
    for (const { sizeBytes } of this.idleOrders?.values() ?? []) copy.heap.charge(-sizeBytes);
    return copy;
  }

  idleOrderOf(group: Group): SortedOrder | undefined {
    const order = this.idleOrders?.get(String(group.name));
    if (order !== undefined) order.pending = group.pending;
    return order;
  }

  keepIdleOrder(group: Group, order: SortedOrder | undefined): void {
    this.heap.charge((order?.sizeBytes ?? 0) - (this.idleOrderOf(group)?.sizeBytes ?? 0));
    if (order === undefined) this.idleOrders?.delete(String(group.name));
    else this.idleOrders = (this.idleOrders ?? new Map()).set(String(group.name), order);
  }
}

/** A view is dozens of objects, so one serves every trace. It must not keep the last stream's memory alive. */
let tracer: WeakRef<StreamLog> | undefined;

/** Valid until the next call. */
function viewOf({ heap, block, start }: Space): StreamLog {
  let log = tracer?.deref();
  if (log === undefined) {
    log = new StreamLog(new Space());
    tracer = new WeakRef(log);
  }
  log.space.point(heap, block, start);
  return log.open();
}

/** Commands run after each yield, so a group or a consumer is found again by its name. */
function* relocate(openSpace: () => Space): Generator<void, void> {
  const log = (): StreamLog => viewOf(openSpace());
  const nameAfter = (tree: { after(name?: Bytes): { name: Bytes } | undefined } | undefined, name?: Bytes) =>
    tree?.after(name)?.name.copy();
  yield* relocatePages(() => log().nodes);
  for (let name = nameAfter(log().groups); name !== undefined; name = nameAfter(log().groups, name)) {
    const groupName = name;
    const group = (): Group | undefined => log().groups.get(groupName);
    log().groups.relocate(groupName).traceNumbers(relocatorOf(openSpace().heap));
    yield* relocatePages(() => group()?.pending.openPages());
    for (let each = nameAfter(group()?.consumers); each !== undefined; each = nameAfter(group()?.consumers, each)) {
      const [owner, consumerName] = [group() as Group, each];
      owner.register(owner.consumers.relocate(consumerName));
      yield* relocatePages(() => group()?.consumers.get(consumerName)?.pending.openPages());
    }
  }
  log().traceProducers(relocatorOf(openSpace().heap));
  const producers = () => log().producers?.byName;
  for (let name = nameAfter(producers()); name !== undefined; name = nameAfter(producers(), name)) {
    log().producers?.relocate(name, relocatorOf(openSpace().heap));
    yield;
  }
}

export const annexedStreams: Annexed = {
  headerBytes: STREAM_HEADER_BYTES,
  isHeader: ({ length }) => length === STREAM_HEADER_BYTES,
  trace: (space, mover) => viewOf(space).trace(mover),
  relocate,
  moveOut(cell) {
    try {
      if (cell.packed.length === STREAM_HEADER_BYTES) LargeStream.of(cell);
    } catch (error) {
      // It is right where it is, and the next command tries again.
      if (!(error instanceof OutOfMemoryError)) throw error;
    }
  },
};
