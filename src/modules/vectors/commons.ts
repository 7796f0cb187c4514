import type { Memory } from "../../memory/memory.ts";
import { Arena, FIRST_ADDRESS, MAX_ARENA_BYTES } from "./arena.ts";

/** A run of an arena. */
export interface Region {
  readonly arena: Arena;
  readonly base: number;
}

const commonsByMemory = new WeakMap<Memory, Common[]>();

/**
 * An arena that an engine's small stores share, since V8 reserves gigabytes of addresses for each WebAssembly memory.
 * Its regions are powers of two. It cannot shrink, so it is dropped when its last region is freed.
 */
class Common {
  readonly arena = new Arena();
  regionCount = 0;
  end = FIRST_ADDRESS;
  readonly freeBySize = new Map<number, number[]>();

  hasRoom(sizeBytes: number): boolean {
    return this.end + sizeBytes <= MAX_ARENA_BYTES || Boolean(this.freeBySize.get(sizeBytes)?.length);
  }
}

export function takeRegion(memory: Memory, sizeBytes: number): Region {
  const commons = commonsByMemory.get(memory) ?? [];
  const common = commons.find((candidate) => candidate.hasRoom(sizeBytes)) ?? new Common();
  let base = common.freeBySize.get(sizeBytes)?.pop();
  if (base === undefined) {
    base = common.end;
    common.arena.reach(base + sizeBytes);
    common.end += sizeBytes;
    memory.charge(sizeBytes);
  } else memory.usedBytes += sizeBytes;
  if (common.regionCount++ === 0) commonsByMemory.set(memory, [...commons, common]);
  return { arena: common.arena, base };
}

export function freeRegion(memory: Memory, { arena, base }: Region, sizeBytes: number): void {
  const commons = commonsByMemory.get(memory) as Common[];
  const index = commons.findIndex((candidate) => candidate.arena === arena);
  const common = commons[index];
  memory.usedBytes -= sizeBytes;
  if (--common.regionCount > 0) {
    const free = common.freeBySize.get(sizeBytes);
    if (free) free.push(base);
    else common.freeBySize.set(sizeBytes, [base]);
    return;
  }
  commons.splice(index, 1);
  // Free regions count as reserved but not as used, and a refund takes from both.
  memory.usedBytes += common.end - FIRST_ADDRESS;
  memory.refund(common.end - FIRST_ADDRESS);
}
