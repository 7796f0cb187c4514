import { OutOfMemoryError } from "../memory/block.ts";
import type { Ref } from "../memory/heap.ts";
import { Entry } from "./entry.ts";
import type { Keyspace } from "./keyspace.ts";

/** A cursor takes about 400 bytes of V8's heap, and exhausting that ends the process. */
const MAX_OPEN_ENTRIES = 2 ** 20;

/** The entries that the running commands have open. Nested commands stack theirs on top. */
export class EntryStack {
  depth = 0;
  private entries: Entry[] = [];

  constructor(private readonly keyspace: Keyspace) {}

  /** The cursor that `push` would keep. */
  peek(): Entry {
    if (this.depth === this.entries.length) this.grow();
    return this.entries[this.depth];
  }

  opened(): Entry[] {
    return this.entries.slice(0, this.depth);
  }

  push(): void {
    this.depth++;
  }

  /** Keeps the other cursors on an entry right, after `changed` has changed or moved it from `oldRef`. */
  follow(changed: Entry, oldRef: Ref): void {
    for (let index = 0; index < this.depth; index++) {
      const entry = this.entries[index];
      if (entry !== changed && entry.ref === oldRef && entry.store === changed.store) entry.load(changed.ref);
    }
  }

  /** Closes the entries above `depth`, oldest first, and reports their changes under `event`. */
  settle(depth: number, event: string | undefined): void {
    for (let index = depth; index < this.depth; index++) {
      const entry = this.entries[index];
      if (entry.pending !== 0) entry.db.commit(entry, event);
    }
    this.depth = depth;
    if (depth === 0) this.keyspace.memory.settle();
  }

  /** Lets go of the idle cursors, which may point at dropped memory. */
  trim(): void {
    this.entries = this.entries.slice(0, this.depth);
    // A collection that finds no object of a shape discards the optimised code that uses it, which here is every command's.
    this.entries.push(new Entry(this.keyspace).createViews());
  }

  private grow(): void {
    if (this.depth >= MAX_OPEN_ENTRIES) throw new OutOfMemoryError("too many keys in one command");
    this.entries.push(new Entry(this.keyspace));
  }
}
