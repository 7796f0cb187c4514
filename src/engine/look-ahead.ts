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
  private hasValues = false;
  private readonly tables: Table[] = [];
  private readonly positions = new Int32Array(MAX_KEYS);
  private readonly refs = new Int32Array(MAX_KEYS);
  private readonly members: (Bytes | undefined)[] = [];
  /** 1 for each key whose value is wanted. */
  private readonly wantsValue = new Uint8Array(MAX_KEYS);

  constructor(private readonly loads: Prefetcher) {}

  add(store: Store, command: Command, args: Args): void {
    const { leadingKeys, memberIndex, warmsValue } = command;
    if (leadingKeys === undefined) return this.addCounted(store, command, args);
    const { index, step, last } = leadingKeys;
    const end = last < 0 ? args.count + last : Math.min(index + last, args.count - 1);
    const member = memberIndex > 0 && memberIndex < args.count ? args.at(memberIndex) : undefined;
    if (warmsValue) this.hasValues = true;
    for (let at = index; at <= end && this.count < MAX_KEYS; at += step) {
      const key = args.at(at);
      this.members[this.count] = member;
      this.wantsValue[this.count] = warmsValue ? 1 : 0;
      this.push(store.table, key);
    }
    if (command.memberCount > 1) this.addFurtherMembers(store, args.at(index), command, args);
  }

  warm(store: Store): void {
    if (this.count > 1) this.touchAll();
    if (this.count > 1 && this.hasValues) {
      this.descend(store);
      this.touchAll();
    }
    this.count = 0;
    this.hasValues = false;
  }

  trim(): void {
    this.loads.trim();
    this.tables.length = 0;
    this.members.length = 0;
  }

  private addCounted(store: Store, { keys }: Command, args: Args): void {
    if (keys.length === 0 || keys[0].shape !== "counted" || keys[0].index >= args.count) return;
    const { index } = keys[0];
    const keyCount = Math.min(Number(parseInt64(args.at(index)) ?? 0), MAX_COUNTED_KEYS);
    for (let at = index + 1; at <= index + keyCount && at < args.count && this.count < MAX_KEYS; at++) {
      this.members[this.count] = undefined;
      this.wantsValue[this.count] = 0;
      this.push(store.table, args.at(at));
    }
  }

  private addFurtherMembers(store: Store, key: Bytes, { memberIndex, memberCount }: Command, args: Args): void {
    const end = Math.min(memberIndex + memberCount, args.count);
    for (let at = memberIndex + 1; at < end && this.count < MAX_KEYS; at++) {
      this.members[this.count] = args.at(at);
      this.wantsValue[this.count] = 0;
      this.push(store.table, key);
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

  /** Replaces each key that holds a large collection by the member that its command names, and warms packed values. */
  private descend(store: Store): void {
    const { count } = this;
    this.count = 0;
    for (let at = 0; at < count; at++) {
      const ref = this.refs[at] as Ref;
      const member = this.members[at];
      if (ref === NO_REF) continue;
      if (this.wantsValue[at] === 1) store.prefetchValue(ref);
      if (member === undefined) continue;
      const table = store.peekLarge(ref)?.members;
      if (table !== undefined) this.push(table, member);
    }
  }
}
