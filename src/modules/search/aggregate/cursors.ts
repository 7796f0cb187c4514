import type { Call } from "../../../engine/call.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { Timer } from "../../../engine/host.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { checkAccess, Indexes } from "../indexing/indexes.ts";
import { indexCursorLimit } from "../settings.ts";
import type { Aggregation } from "./aggregation.ts";
import type { CursorOptions } from "./request.ts";

interface Cursor extends CursorOptions {
  readonly id: number;
  readonly aggregation: Aggregation;
  idleTimer?: Timer;
}

/** The aggregations that wait to be read on. */
export class Cursors {
  private readonly byId = new Map<number, Cursor>();

  constructor(private readonly engine: Engine) {}

  /** Comes before the work of an aggregation that will need a cursor. */
  checkRoom({ index }: Aggregation): void {
    const limit = this.engine.config.get(indexCursorLimit);
    if (index.statistics.openCursors >= limit) {
      throw new ReplyError(`INDEX_CURSOR_LIMIT of ${limit} has been reached for an index`);
    }
  }

  /** Replies with the first rows. */
  open(call: Call, aggregation: Aggregation, options: CursorOptions): void {
    const { memory } = this.engine;
    let id = 0;
    while (id === 0 || this.byId.has(id)) id = memory.random.int32() >>> 1;
    const cursor = { ...options, id, aggregation };
    this.byId.set(id, cursor);
    aggregation.index.statistics.openCursors++;
    memory.charge(aggregation.heldBytes);
    this.advance(call, cursor);
  }

  /** A `count` holds for later reads too. */
  read(call: Call, id: number, count: number): void {
    const cursor = this.find(call, id, `Cursor not found, id: ${id}`);
    const { index } = cursor.aggregation;
    if (this.engine.service(Indexes).byName.get(index.schema.name) !== index) {
      this.close(cursor);
      throw new ReplyError("The index was dropped while the cursor was idle");
    }
    index.followExpiry();
    if (count > 0) cursor.count = count;
    this.advance(call, cursor);
  }

  delete(call: Call, id: number): void {
    this.close(this.find(call, id, "Cursor does not exist"));
  }

  private find(call: Call, id: number, missing: string): Cursor {
    const cursor = this.byId.get(id);
    if (cursor === undefined) throw new ReplyError(missing);
    checkAccess(call, cursor.aggregation.index.schema, "access");
    return cursor;
  }

  private advance({ reply }: Call, cursor: Cursor): void {
    const { aggregation } = cursor;
    let isOpen = false;
    try {
      const chunk = aggregation.read(reply.protocol, cursor.count);
      reply.array(2);
      aggregation.write(reply, chunk);
      reply.integer(chunk.isLast ? 0 : cursor.id);
      isOpen = !chunk.isLast;
    } finally {
      cursor.idleTimer?.cancel();
      if (isOpen) cursor.idleTimer = this.engine.host.setTimer(cursor.maxIdleMs, () => this.close(cursor));
      else this.close(cursor);
    }
  }

  private close({ id, aggregation, idleTimer }: Cursor): void {
    idleTimer?.cancel();
    this.byId.delete(id);
    aggregation.index.statistics.openCursors--;
    this.engine.memory.refund(aggregation.heldBytes);
  }
}
