import { Bytes } from "../../memory/bytes.ts";
import { StreamId } from "./id.ts";
import { Node } from "./node.ts";
import type { Pages } from "./pages.ts";

/**
 * Walks a stream's entries, either way. It is valid until the stream changes.
 *
 *   for (cursor.seek(MIN_ID, 1); cursor.next(); )
 *     for (let pairs = cursor.openFields(); pairs > 0; pairs--) use(cursor.nextName(), cursor.nextValue());
 */
export class EntryCursor {
  readonly id = new StreamId();
  readonly node = new Node();
  nodeIndex = 0;
  slot = 0;
  private direction = 1;
  /** Of the open node. */
  private slotCount = 0;
  private readonly name = new Bytes();
  private readonly value = new Bytes();

  constructor(private readonly nodes: Pages) {}

  /** After this, `next` gives the entries from `id` on, or with -1 from `id` back. */
  seek(id: StreamId, direction: 1 | -1): this {
    this.direction = direction;
    if (this.nodes.count === 0) return this;
    const node = this.openNode(this.nodes.indexFor(id));
    const guess = this.nodes.guessIn(this.nodeIndex, id, this.slotCount);
    if (direction < 0) this.slot = id.isMax ? this.slotCount : node.countBefore(id, true, guess);
    else this.slot = Math.max(id.isZero ? 0 : node.countBefore(id, false, guess), node.firstLiveSlot) - 1;
    return this;
  }

  next(): boolean {
    const { nodes, node, direction } = this;
    if (nodes.count === 0) return false;
    for (let slot = this.slot + direction; ; slot += direction) {
      if (slot < 0 || slot >= this.slotCount) {
        const index = this.nodeIndex + direction;
        if (index < 0 || index >= nodes.count) return false;
        this.openNode(index);
        slot = direction > 0 ? 0 : this.slotCount - 1;
      }
      if (!node.choose(slot, this.id)) continue;
      this.slot = slot;
      return true;
    }
  }

  /** Moves to the entry with this ID, if there is one. */
  find(id: StreamId): boolean {
    return this.seek(id, 1).next() && this.id.compare(id) === 0;
  }

  /** Returns the number of the entry's fields. Call `nextName` and `nextValue` in turn that many times. */
  openFields(): number {
    this.node.openEntry();
    return this.node.pairCount;
  }

  nextName(): Bytes {
    return this.node.nextName(this.name);
  }

  nextValue(): Bytes {
    return this.node.nextValue(this.value);
  }

  private openNode(index: number): Node {
    this.nodeIndex = index;
    this.slotCount = this.node.open(this.nodes, index).slotCount;
    return this.node;
  }
}
