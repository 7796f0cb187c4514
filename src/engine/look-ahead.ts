import type { Store } from "../keyspace/store.ts";
import { NO_REF } from "../memory/heap.ts";
import type { Args } from "../protocol/args.ts";
import { MAX_BATCH_REQUESTS } from "../protocol/request-parser.ts";
import type { Table } from "../structures/table.ts";
import { MAX_WARMED_KEYS, warmer } from "../structures/warmer.ts";
import type { Command } from "./command.ts";
import { firstKeyOf, type KeySpec, lastKeyOf } from "./key-spec.ts";

/** A script that names many keys seldom uses them all. */
const MAX_SCRIPT_KEYS = 2;
const MAX_MEMBERS = 8;
/** Their commands mostly leave the value unread, or read a short one. */
const SHALLOW_GROUPS = ["string", "generic", "bitmap", "scripting"];

/** What a command will read, as its declared keys and arguments tell. */
export class Reach {
  /** Where the key of the first spec is, if that is one key at a fixed place, as it mostly is. Otherwise 0. */
  readonly keyIndex: number;
  /** The other specs. */
  readonly specs: readonly KeySpec[];
  readonly maxKeysOfSpec: number;
  readonly readsValue: boolean;
  /** The argument that names a member or a field. After options it counts from the end, and is negative. 0 is none. */
  readonly memberIndex: number = 0;
  /** From there to the next member, or 0 if there is only one. */
  readonly memberStep: number = 0;

  constructor({ keys, leadingKeys, group, declaration }: Command) {
    this.keyIndex = leadingKeys?.last === 0 ? leadingKeys.index : 0;
    this.specs = keys.slice(this.keyIndex > 0 ? 1 : 0).filter(({ shape }) => shape !== "unknown");
    this.maxKeysOfSpec = group === "scripting" ? MAX_SCRIPT_KEYS : MAX_WARMED_KEYS;
    this.readsValue = !SHALLOW_GROUPS.includes(group) && !declaration.readsSizeOnly;
    const [, before, after] = /^(.*?)\b(?:member|field)\d?\b(.*)$/.exec(declaration.arguments ?? "") ?? [];
    if (before === undefined) return;
    const countWords = (text: string): number => text.match(/[\w-]+/g)?.length ?? 0;
    const repeated = countWords(/\[([^[\]]*) \.\.\.\]/.exec(after)?.[1] ?? "");
    const followsOptions = before.includes("]");
    this.memberIndex = followsOptions ? -1 - countWords(after.split("[")[0]) : 1 + countWords(before);
    this.memberStep = followsOptions ? -repeated : repeated;
  }
}

/** Warms what a batch of commands will read: all their keys, then their values, and then the members that they name. */
export class LookAhead {
  /** Where each request's keys end in the warmer. */
  private readonly keyEnds = new Int32Array(MAX_BATCH_REQUESTS);

  warm(store: Store, commands: readonly (Command | undefined)[], requests: readonly Args[], count: number): void {
    const { keyEnds } = this;
    const { table } = store;
    // A lone key has no other whose misses could overlap its own.
    if (count === 1 && requests[0].count <= 2) return;
    let readsValues = false;
    for (let index = 0; index < count; index++) {
      const command = commands[index];
      if (command !== undefined) {
        command.reach ??= new Reach(command);
        const { reach } = command;
        const args = requests[index];
        if (reach.keyIndex > 0 && reach.keyIndex < args.count) warmer.add(table, args.at(reach.keyIndex));
        if (reach.specs.length > 0) addKeys(table, reach, args);
        if (reach.readsValue) readsValues = true;
      }
      keyEnds[index] = warmer.count;
    }
    if (warmer.count <= 1) return warmer.skip();
    warmer.run();
    if (!readsValues) return;
    for (let index = 0, from = 0; index < count; from = keyEnds[index++]) {
      const reach = commands[index]?.reach;
      if (reach?.readsValue) descend(store, reach, requests[index], from, keyEnds[index]);
    }
    store.memory.loads.run();
    warmer.run();
  }
}

function addKeys(table: Table, { specs, maxKeysOfSpec }: Reach, args: Args): void {
  for (let index = 0; index < specs.length; index++) {
    const spec = specs[index];
    const first = firstKeyOf(spec, args);
    if (first === 0) continue;
    const last = Math.min(lastKeyOf(spec, args, first), args.count - 1, first + maxKeysOfSpec - 1);
    for (let at = first; at <= last; at += spec.step) warmer.add(table, args.at(at));
  }
}

/** Queues the values of the keys that were at [from, to) in the warmer, and the members that the request names. */
function descend(store: Store, { memberIndex, memberStep }: Reach, args: Args, from: number, to: number): void {
  for (let key = from; key < to; key++) {
    const ref = warmer.refAt(key);
    const members = ref === NO_REF ? undefined : store.prefetchValue(ref);
    if (members === undefined || memberIndex === 0) continue;
    let at = memberIndex < 0 ? args.count + memberIndex : memberIndex;
    for (let left = memberStep === 0 ? 1 : MAX_MEMBERS; left > 0 && at > 1 && at < args.count; left--) {
      warmer.add(members, args.at(at));
      at += memberStep;
    }
  }
}
