// The layout is drawn in group.ts.
import type { Ref } from "../../memory/heap.ts";
import type { Space } from "../../memory/space.ts";
import { LINKS_BYTES, NamedRecord } from "../../structures/name-tree.ts";
import { ID_LIST_HEADER_BYTES, IdList } from "./id-list.ts";

const NUMBER = LINKS_BYTES;
const SEEN_MS = NUMBER + 4;
const ACTIVE_MS = SEEN_MS + 8;
const PENDING = ACTIVE_MS + 8;
const NAME = PENDING + ID_LIST_HEADER_BYTES;

export class Consumer extends NamedRecord {
  readonly pending: IdList;

  constructor(space: Space) {
    super(space, NAME);
    this.pending = new IdList(space);
  }

  override open(ref: Ref): this {
    const { block, start } = super.open(ref);
    this.pending.point(block, start + PENDING);
    return this;
  }

  /** What its group's pending records know it by, which stays the same when it moves. */
  get number(): number {
    return this.block.view.getInt32(this.start + NUMBER, true);
  }

  set number(number: number) {
    this.block.view.setInt32(this.start + NUMBER, number, true);
  }

  /** When it last tried to get or claim an entry. */
  get seenMs(): number {
    return this.block.view.getFloat64(this.start + SEEN_MS, true);
  }

  set seenMs(ms: number) {
    this.block.view.setFloat64(this.start + SEEN_MS, ms, true);
  }

  /** When it last did. */
  get activeMs(): number {
    return this.block.view.getFloat64(this.start + ACTIVE_MS, true);
  }

  set activeMs(ms: number) {
    this.block.view.setFloat64(this.start + ACTIVE_MS, ms, true);
  }
}
