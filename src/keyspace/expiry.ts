import type { Ref } from "../memory/heap.ts";
import type { ExpiringParts } from "../types/value.ts";
import type { Database } from "./database.ts";
import type { Entry } from "./entry.ts";
import type { Keyspace } from "./keyspace.ts";
import { discardFields } from "./part-expiry.ts";

/** About how many fields one step looks at. Values with more to do stay due. */
const FIELDS_PER_STEP = 512;
const HIDDEN_RECHECK_MS = 1000;

/** Deletes keys and fields that are past their deadlines and that nobody looks up. */
export class ActiveExpiry {
  private dbIndex = 0;
  private fieldBudget = 0;

  constructor(private readonly keyspace: Keyspace) {}

  /** Sweeps one group of keys. Returns false once a pass over all the databases has ended. */
  step(): boolean {
    const { databases, deletesExpired, expiresActively } = this.keyspace;
    if (!deletesExpired || !expiresActively) return false;
    for (; this.dbIndex < databases.length; this.dbIndex++) {
      const db = databases[this.dbIndex];
      if (db.store.size > 0 && this.sweepGroup(db)) return true;
    }
    this.dbIndex = 0;
    return false;
  }

  private sweepGroup(db: Database): boolean {
    const { deadlines } = db.store;
    const { entries, nowMs, hiddenKeys } = this.keyspace;
    if (deadlines.earliest >= nowMs) return false;
    const found: Ref[] = [];
    const position = deadlines.takeDue(nowMs, found);
    const { depth } = entries;
    this.fieldBudget = FIELDS_PER_STEP;
    for (const ref of found) {
      const entry = db.visit(ref);
      if (hiddenKeys?.has(entry.key)) deadlines.note(position, nowMs + HIDDEN_RECHECK_MS);
      else if (entry.isExpired) {
        db.discard(entry, "expired");
        this.keyspace.sweptKeys++;
      } else {
        if (entry.hasDeadline) deadlines.note(position, entry.deadlineMs);
        const parts = entry.expiringParts;
        if (parts !== undefined) this.sweepParts(entry, parts);
      }
      entries.settle(depth, undefined);
    }
    return position >= 0;
  }

  private sweepParts(entry: Entry, parts: ExpiringParts): void {
    const { nowMs } = this.keyspace;
    const expired: number[] = [];
    if (this.fieldBudget > 0 && parts.earliestDeadlineMs < nowMs) {
      // Taking fields changes the index of deadlines, which a snapshot reads.
      entry.preserve();
      this.fieldBudget -= parts.takeExpired(nowMs, this.fieldBudget, expired);
    }
    this.keyspace.sweptFields += expired.length;
    if (discardFields(entry, expired)) parts.noteEarliestDeadline();
  }
}
