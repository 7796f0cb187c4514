import type { Engine } from "../engine/engine.ts";
import { MemoryLimit, maxMemory } from "../engine/memory-limit.ts";
import { limitFittingIn } from "../engine/resident-limit.ts";

/** A little below the promised 1.15 × `maxmemory` + 100 MB. */
const ALARM_SHARE = 1.14;
const ALARM_BYTES = 90e6;
/** Eviction leaves this much more for what comes and goes, such as a snapshot's buffers. */
const MARGIN_BYTES = 8e6;
/** Less than this is not worth a pause. */
const MIN_GARBAGE_BYTES = 12e6;
/** Overhead that lasts this many ticks is here to stay. */
const LASTING_TICKS = 15;
/** After a collection, V8 takes a moment to give the memory back. */
const RELEASE_TICKS = 3;
/** Under a lower limit Node is most of the process, and no eviction would make up for it. */
const MIN_LOWERED_BYTES = 100e6;
const MAX_LOWERED_SHARE = 1 / 3;

/**
 * Holds the promise on resident memory against what the process really has. Its overhead is all that the engine does
 * not count: Node, compiled code, V8's heap, the C allocator's gaps, and garbage.
 */
export class ResidentGuard {
  /** The least overhead since the last collection that this forced, and in the current run of ticks. */
  private collectedBytes = Infinity;
  private lastingBytes = Infinity;
  private ticksLeft = LASTING_TICKS;
  /** So much of the overhead is known not to be garbage, since it has outlasted a collection. */
  private provenBytes = 0;
  private isProving = false;

  constructor(
    private readonly engine: Engine,
    private readonly measureResidentBytes: () => number,
  ) {
    engine.hooks.tick.add(() => this.watch());
  }

  private watch(): void {
    const { memory, config } = this.engine;
    const limitBytes = config.get(maxMemory);
    if (limitBytes === 0) return;
    const alarmBytes = limitBytes * ALARM_SHARE + ALARM_BYTES;
    const residentBytes = this.measureResidentBytes();
    const overheadBytes = residentBytes - memory.reservedBytes - memory.clientBytes - this.replicaBytes();
    this.collectIfGrown(overheadBytes, residentBytes > alarmBytes);
    if (limitBytes < MIN_LOWERED_BYTES) return;
    this.lastingBytes = Math.min(this.lastingBytes, overheadBytes);
    if (--this.ticksLeft === 0) this.makeRoom(limitBytes, alarmBytes);
  }

  /** Moves the start of eviction to fit the lasting overhead. Garbage lasts too on a quiet heap, and must cost no key. */
  private makeRoom(limitBytes: number, alarmBytes: number): void {
    const { engine, lastingBytes } = this;
    const limit = engine.service(MemoryLimit);
    const roomBytes = alarmBytes - MARGIN_BYTES - lastingBytes;
    const fittingBytes = Math.max(limitFittingIn(roomBytes), limitBytes * (1 - MAX_LOWERED_SHARE));
    const costsKeys = fittingBytes < limitBytes && limit.mayEvictEarly;
    this.provenBytes = this.isProving ? lastingBytes : Math.min(this.provenBytes, lastingBytes);
    this.isProving = costsKeys && lastingBytes - this.provenBytes >= MIN_GARBAGE_BYTES;
    this.ticksLeft = this.isProving ? RELEASE_TICKS : LASTING_TICKS;
    if (this.isProving) return engine.host.collectGarbage(true);
    limit.evictFrom(Math.floor(fittingBytes));
    this.lastingBytes = Infinity;
  }

  /** V8's threads can fall far behind on a busy machine, and a pause is better than being killed. */
  private collectIfGrown(overheadBytes: number, isNearBound: boolean): void {
    this.collectedBytes = Math.min(this.collectedBytes, overheadBytes);
    if (!isNearBound || overheadBytes - this.collectedBytes < MIN_GARBAGE_BYTES) return;
    this.collectedBytes = overheadBytes;
    this.engine.host.collectGarbage(true);
  }

  /** What waits for a replica must not evict keys, whose deletions would wait for it too. */
  private replicaBytes(): number {
    let sizeBytes = 0;
    for (const { outputBytes } of this.engine.takenOver) sizeBytes += outputBytes;
    return sizeBytes;
  }
}
