import type { Bytes } from "../../../memory/bytes.ts";
import type { Arena } from "../storage/arena.ts";
import { Documents, NO_DOC } from "../storage/documents.ts";
import { Deadlines } from "./deadlines.ts";

const RENUMBER_FROM_DEAD = 64;

/** The hashes that an index's FILTER, or a value of the wrong kind, keeps out, and that a field's expiry may let in. */
export class LeftOut {
  private readonly documents: Documents;
  private readonly deadlines: Deadlines;

  constructor(arena: Arena) {
    this.documents = new Documents(arena);
    this.deadlines = new Deadlines(this.documents);
  }

  /** Adds a key that is absent. */
  add(key: Bytes, deadlineMs: number): void {
    this.deadlines.set(this.documents.add(key), deadlineMs);
  }

  remove(key: Bytes): void {
    const { documents } = this;
    const doc = documents.find(key);
    if (doc === NO_DOC) return;
    documents.remove(doc);
    if (documents.deadCount < Math.max(RENUMBER_FROM_DEAD, documents.size)) return;
    documents.renumber();
    this.deadlines.renumbered();
  }

  takeDue(nowMs: number): Bytes[] {
    return this.deadlines.takeDue(nowMs);
  }
}
