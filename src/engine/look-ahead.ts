import type { Store } from "../keyspace/store.ts";
import type { Bytes } from "../memory/bytes.ts";
import { NO_REF, type Ref } from "../memory/heap.ts";
import { parseInt64 } from "../memory/integers.ts";
import type { Prefetcher } from "../memory/prefetcher.ts";
import type { Args } from "../protocol/args.ts";
import type { Table } from "../structures/table.ts";
import type { Command } from "./command.ts";

const MAX_KEYS = 512;
/** A script that names many keys seldom uses them all. */
const MAX_COUNTED_KEYS = 2;

/**
 * Loads what a batch of commands will read, one level for all of them at a time, so that their
 * cache misses overlap instead of queueing. It only warms the cache: commands still look keys up.
 */
export class LookAhead {
  private count = 0;
  private wantedCount = 0;
  private readonly tables: Table[] = [];
  private readonly positions = new Int32Array(MAX_KEYS);
  private readonly refs = new Int32Array(MAX_KEYS);
  /** The keys whose values or members are wanted too: their places above, and who wants them. */
  private readonly wantedPlaces = new Int32Array(MAX_KEYS);
  private readonly wantingCommands: Command[] = [];
  private readonly wantingArgs: Args[] = [];

  constructor(private readonly loads: Prefetcher) {}

  add(store: Store, command: Command, args: Args): void {
    const { leadingKeys, warmsValue } = command;
    if (leadingKeys === undefined) return this.addCounted(store, command, args);
    const { index, step, last } = leadingKeys;
    const end = last < 0 ? args.count + last : Math.min(index + last, args.count - 1);
    for (let at = index; at <= end && this.count < MAX_KEYS; at += step) {
      if (warmsValue) {
        this.wantedPlaces[this.wantedCount] = this.count;
        this.wantingCommands[this.wantedCount] = command;
        this.wantingArgs[this.wantedCount++] = args;
      }
      this.push(store.table, args.at(at));
    }
  }

  warm(store: Store): void {
    if (this.count > 1) this.touchAll();
    if (this.count > 1 && this.wantedCount > 0) {
      this.descend(store);
      this.touchAll();
    }
    this.count = 0;
    this.wantedCount = 0;
  }

  trim(): void {
    this.loads.trim();
    this.tables.length = 0;
    this.wantingArgs.length = 0;
  }

  private addCounted(store: Store, { keys }: Command, args: Args): void {
    if (keys.length === 0 || keys[0].shape !== "counted" || keys[0].index >= args.count) return;
    const { index } = keys[0];
    const keyCount = Math.min(Number(parseInt64(args.at(index)) ?? 0), MAX_COUNTED_KEYS);
    for (let at = index + 1; at <= index + keyCount && at < args.count && this.count < MAX_KEYS; at++) {
      this.push(store.table, args.at(at));
    }
  }

  private push(table: Table, key: Bytes): void {
    this.tables[this.count] = table;
    this.positions[this.count++] = table.positionOf(key);
  }

  private touchAll(): void {
    const { tables, positions, refs, count, loads } = this;
    for (let at = 0; at < count; at++) tables[at].prefetchSlot(positions[at]);
    loads.run();
    for (let at = 0; at < count; at++) {
      const table = tables[at];
      const ref = table.guess(positions[at]);
      refs[at] = ref;
      if (ref !== NO_REF) table.heap.prefetch(ref);
    }
    loads.run();
  }

  /** Replaces each key that holds a large collection by the members that its command names, and warms packed values. */
  private descend(store: Store): void {
    this.count = 0;
    for (let wanted = 0; wanted < this.wantedCount; wanted++) {
      const ref = this.refs[this.wantedPlaces[wanted]] as Ref;
      if (ref === NO_REF) continue;
      store.prefetchValue(ref);
      const { memberIndex, memberCount } = this.wantingCommands[wanted];
      const table = memberIndex > 0 ? store.peekLarge(ref)?.members : undefined;
      if (table === undefined) continue;
      const args = this.wantingArgs[wanted];
      const end = Math.min(memberIndex + memberCount, args.count);
      for (let at = memberIndex; at < end && this.count < MAX_KEYS; at++) this.push(table, args.at(at));
    }
  }
}
