import type { Bytes } from "../../client/text.ts";
import type { KeyEntry } from "../protocol.ts";
import { prefixesOf } from "./prefix-tree.ts";

const MAX_GROUPS = 20_000;
const MAX_CHILDREN = 200;
const LARGEST_KEPT = 25;

/** Memory by prefix. What falls past the limits counts towards its parent, so millions of keys take little room. */
export interface Group {
  /** A prefix, or the name of a key. */
  name: Bytes;
  isKey: boolean;
  sizeBytes: number;
  count: number;
  children: Map<Bytes, Group>;
}

const newGroup = (name: Bytes, isKey: boolean): Group => ({ name, isKey, sizeBytes: 0, count: 0, children: new Map() });

export class MemoryUse {
  readonly root = newGroup("", false);
  largest: KeyEntry[] = [];
  private groups = 0;

  add(entry: KeyEntry): void {
    let group: Group | undefined = this.root;
    for (const prefix of [...prefixesOf(entry.key), undefined]) {
      group.sizeBytes += entry.size;
      group.count++;
      group = prefix === undefined ? undefined : this.childOf(group, prefix);
      if (!group) break;
    }
    if (entry.size <= (this.largest[LARGEST_KEPT - 1]?.size ?? -1)) return;
    const others = this.largest.filter(({ key }) => key !== entry.key);
    this.largest = [...others, entry].sort((a, b) => b.size - a.size).slice(0, LARGEST_KEPT);
  }

  /** Splits a group into its prefixes, its largest keys, and a part under its own name for the rest. */
  partsOf(group: Group): Group[] {
    const ownKeys = this.largest.filter(({ key }) => (prefixesOf(key).at(-1) ?? "") === group.name);
    const parts = [
      ...group.children.values(),
      ...ownKeys.map(({ key, size }) => ({ ...newGroup(key, true), sizeBytes: size, count: 1 })),
    ];
    const rest = { ...newGroup(group.name, false), sizeBytes: group.sizeBytes, count: group.count };
    for (const part of parts) {
      rest.sizeBytes -= part.sizeBytes;
      rest.count -= part.count;
    }
    return rest.count > 0 ? [...parts, rest] : parts;
  }

  private childOf(group: Group, prefix: Bytes): Group | undefined {
    const hasRoom =
      group === this.root
        ? group.children.size < 10 * MAX_CHILDREN
        : group.children.size < MAX_CHILDREN && this.groups < MAX_GROUPS;
    if (hasRoom && !group.children.has(prefix)) {
      group.children.set(prefix, newGroup(prefix, false));
      this.groups++;
    }
    return group.children.get(prefix);
  }
}
