import { OutOfMemoryError } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Memory } from "../../memory/memory.ts";
import { relocatorOf, type Space } from "../../memory/space.ts";
import { type Annexed, moveOut, OwnSpace } from "../annexed.ts";
import type { Cell } from "../value.ts";
import type { Group } from "./group.ts";
import type { IdleOrder } from "./idle-order.ts";
import { STREAM_HEADER_BYTES, StreamLog } from "./log.ts";
import { relocatePages } from "./pages.ts";
import { type IdmpLimits, Producers } from "./producers.ts";

/** About what a stream with producers takes on V8's heap besides them. It may be tiny otherwise. */
const OBJECT_BYTES = 1024;

/** A stream with a heap of its own. Only such a one can have what is kept in objects. */
export class LargeStream extends OwnSpace {
  producers: Producers | undefined = undefined;
  /** By the names of their groups. */
  private idleOrders: Map<string, IdleOrder> | undefined = undefined;

  /** Makes the cell's stream a large one, unless it is. */
  static of(cell: Cell): LargeStream {
    const large = cell.large as LargeStream | undefined;
    return large ?? moveOut(cell, annexedStreams, (source) => new LargeStream(cell.memory, annexedStreams, source));
  }

  override clone(memory: Memory): LargeStream {
    const copy = new LargeStream(memory, annexedStreams, this);
    copy.producers = this.producers?.cloneInto(copy.heap);
    for (const { sizeBytes } of this.idleOrders?.values() ?? []) copy.heap.charge(-sizeBytes);
    return copy;
  }

  addProducers(limits: IdmpLimits): Producers {
    if (this.producers === undefined) this.heap.charge(OBJECT_BYTES);
    this.producers = new Producers(this.heap, limits);
    return this.producers;
  }

  idleOrderOf(group: Group): IdleOrder | undefined {
    const order = this.idleOrders?.get(String(group.name));
    if (order !== undefined) order.pending = group.pending;
    return order;
  }

  keepIdleOrder(group: Group, order: IdleOrder | undefined): void {
    this.heap.charge((order?.sizeBytes ?? 0) - (this.idleOrderOf(group)?.sizeBytes ?? 0));
    if (order === undefined) this.idleOrders?.delete(String(group.name));
    else this.idleOrders = (this.idleOrders ?? new Map()).set(String(group.name), order);
  }
}

/** Commands run after each yield, so a group or a consumer is found again by its name. */
function* relocate(openSpace: () => Space): Generator<void, void> {
  const log = (): StreamLog => new StreamLog(openSpace()).open();
  const nameAfter = (tree: { after(name?: Bytes): { name: Bytes } | undefined } | undefined, name?: Bytes) =>
    tree?.after(name)?.name.copy();
  yield* relocatePages(() => log().nodes);
  for (let name = nameAfter(log().groups); name !== undefined; name = nameAfter(log().groups, name)) {
    const groupName = name;
    const group = (): Group | undefined => log().groups.get(groupName);
    log().groups.relocate(groupName).traceNumbers(relocatorOf(openSpace().heap));
    yield* relocatePages(() => group()?.pending.pages);
    for (let each = nameAfter(group()?.consumers); each !== undefined; each = nameAfter(group()?.consumers, each)) {
      const [owner, consumerName] = [group() as Group, each];
      owner.register(owner.consumers.relocate(consumerName));
      yield* relocatePages(() => group()?.consumers.get(consumerName)?.pending.pages);
    }
  }
}

export const annexedStreams: Annexed = {
  headerBytes: STREAM_HEADER_BYTES,
  isHeader: ({ length }) => length === STREAM_HEADER_BYTES,
  trace: (space, mover) => new StreamLog(space).open().trace(mover),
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
