/*
 * Small stores share arenas, since V8 reserves gigabytes of addresses for each WebAssembly memory. A store has a region,
 * whose size is a power of two. An arena cannot shrink, so one with many holes has its regions moved to the others, and
 * is dropped.
 */
import type { Compactable, Memory } from "../../memory/memory.ts";
import { Arena, FIRST_ADDRESS, MAX_ARENA_BYTES } from "./arena.ts";

const MIN_COMMON_BYTES = 8 * 1024 * 1024;
/** Arenas grow with the total, which keeps them few. One that is being emptied is there twice. */
const COMMON_SHARE = 1 / 48;
const STEP_BYTES = 256 * 1024;
/** What it costs to move a region, however small. */
const STEP_BYTES_EACH = 256;

/** A run of an arena. A shared one may move between commands. */
export interface Region {
  arena: Arena;
  base: number;
}

export interface Tenant {
  /** Its region has moved. Any view that it keeps would keep the old arena alive. */
  forgetViews(): void;
}

export interface SharedRegion extends Region {
  readonly sizeBytes: number;
  common: Common;
  tenant: Tenant;
}

/** A whole new arena. It has the fields of a shared region, so that the code which reads both meets one shape of object. */
export function ownRegion(): Region {
  const region = { arena: new Arena(), base: FIRST_ADDRESS, sizeBytes: 0, common: undefined, tenant: undefined };
  return region;
}

class Common {
  readonly arena = new Arena();
  readonly regions = new Set<SharedRegion>();
  readonly freeBySize = new Map<number, number[]>();
  /** Regions and holes. The rest has never been touched. */
  cutBytes = 0;
  regionBytes = 0;

  constructor(readonly capacityBytes: number) {}

  /** What emptying it gives back, for each byte that has to move. */
  get gain(): number {
    return (this.cutBytes - this.regionBytes) / (this.regionBytes + 1);
  }
}

const byMemory = new WeakMap<Memory, SharedArenas>();

export class SharedArenas implements Compactable {
  /** Those that regions are cut from, oldest first. */
  private readonly open: Common[] = [];
  private draining: Common | undefined = undefined;
  private cutBytes = 0;
  private regionBytes = 0;

  private constructor(private readonly memory: Memory) {}

  static of(memory: Memory): SharedArenas {
    const shared = byMemory.get(memory) ?? new SharedArenas(memory);
    byMemory.set(memory, shared);
    return shared;
  }

  take(sizeBytes: number, tenant: Tenant): SharedRegion {
    const { common, base } = this.cut(sizeBytes);
    const region = { arena: common.arena, base, sizeBytes, common, tenant };
    this.enter(region);
    this.checkWaste();
    return region;
  }

  free(region: SharedRegion): void {
    const { common, sizeBytes, base } = region;
    const free = common.freeBySize.get(sizeBytes);
    if (free) free.push(base);
    else common.freeBySize.set(sizeBytes, [base]);
    this.leave(region);
    this.checkWaste();
  }

  compactStep(): boolean {
    this.draining ??= this.withdraw(this.open.reduce((best, each) => (each.gain > best.gain ? each : best)));
    let movedBytes = 0;
    for (const region of this.draining.regions) {
      this.move(region);
      movedBytes += region.sizeBytes + STEP_BYTES_EACH;
      if (movedBytes > STEP_BYTES) break;
    }
    this.checkWaste();
    return this.draining !== undefined;
  }

  private cut(sizeBytes: number): { common: Common; base: number } {
    for (const common of this.open) {
      const base = common.freeBySize.get(sizeBytes)?.pop();
      if (base !== undefined) return { common, base };
    }
    const last = this.open.at(-1);
    const wantedBytes = Math.min(MIN_COMMON_BYTES + this.regionBytes * COMMON_SHARE, MAX_ARENA_BYTES - FIRST_ADDRESS);
    const common = last && last.cutBytes + sizeBytes <= last.capacityBytes ? last : new Common(wantedBytes);
    const base = FIRST_ADDRESS + common.cutBytes;
    common.arena.reach(base + sizeBytes);
    if (common !== last) this.open.push(common);
    common.cutBytes += sizeBytes;
    this.reserve(sizeBytes);
    return { common, base };
  }

  private move(region: SharedRegion): void {
    const { common, base } = this.cut(region.sizeBytes);
    common.arena.copyFrom(region.arena, region.base, base, region.sizeBytes);
    this.leave(region);
    Object.assign(region, { arena: common.arena, base, common });
    this.enter(region);
    region.tenant.forgetViews();
  }

  private enter(region: SharedRegion): void {
    region.common.regions.add(region);
    this.count(region.common, region.sizeBytes);
  }

  private leave(region: SharedRegion): void {
    const { common } = region;
    common.regions.delete(region);
    this.count(common, -region.sizeBytes);
    if (common.regions.size > 0) return;
    if (common === this.draining) this.draining = undefined;
    else this.withdraw(common);
    this.reserve(-common.cutBytes);
    this.memory.abandon(common.cutBytes);
  }

  private withdraw(common: Common): Common {
    this.open.splice(this.open.indexOf(common), 1);
    return common;
  }

  private count(common: Common, sizeBytes: number): void {
    common.regionBytes += sizeBytes;
    this.regionBytes += sizeBytes;
    this.memory.usedBytes += sizeBytes;
  }

  /** Holes count as reserved, but not as used. */
  private reserve(sizeBytes: number): void {
    this.cutBytes += sizeBytes;
    this.memory.chargedBytes += sizeBytes;
    if (this.memory.isForSnapshot) this.memory.pool.keepOutside(sizeBytes);
  }

  private checkWaste(): void {
    const wasteBytes = this.draining === undefined ? this.cutBytes - this.regionBytes : Infinity;
    this.memory.noteHoles(this, wasteBytes, this.regionBytes);
  }
}
