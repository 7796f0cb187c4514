import type { Bytes } from "../../memory/bytes.ts";
import type { Memory } from "../../memory/memory.ts";
import { EntryCursor } from "./cursor.ts";

const RECENT_NAMES = 64;
const MAX_SHARED_NAME_BYTES = 128;

const byMemory = new WeakMap<Memory, Commons>();

/** What the streams of one engine share. Objects of its own would cost each stream memory and cache misses. */
export class Commons {
  readonly cursor = new EntryCursor();
  private readonly recentNames = new Array<Bytes | undefined>(RECENT_NAMES).fill(undefined);

  private constructor(private readonly memory: Memory) {}

  static of(memory: Memory): Commons {
    const known = byMemory.get(memory);
    if (known) return known;
    const commons = new Commons(memory);
    byMemory.set(memory, commons);
    return commons;
  }

  /** A copy that must never change: many streams have groups and consumers of the same few names. */
  keepName(name: Bytes): Bytes {
    if (name.length > MAX_SHARED_NAME_BYTES) return name.copy();
    const index = this.memory.hasher.hash(name) & (RECENT_NAMES - 1);
    const recent = this.recentNames[index];
    if (recent?.equals(name)) return recent;
    const copy = name.copy();
    this.recentNames[index] = copy;
    return copy;
  }
}
