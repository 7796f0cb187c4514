import type { Bytes } from "../../client/text.ts";
import type { KeyEntry } from "../protocol.ts";

const MAX_DEPTH = 12;

/** The prefixes of a key that end in a colon, shortest first. */
export function prefixesOf(key: Bytes): Bytes[] {
  const prefixes: Bytes[] = [];
  for (let at = key.indexOf(":"); at >= 0 && prefixes.length < MAX_DEPTH; at = key.indexOf(":", at + 1)) {
    prefixes.push(key.slice(0, at + 1));
  }
  return prefixes;
}

/** The keys that share a prefix. */
export class Folder {
  readonly folders = new Map<Bytes, Folder>();
  readonly keys = new Map<Bytes, KeyEntry>();
  count = 0;

  constructor(readonly prefix: Bytes = "") {}

  /** SCAN may give a key twice; it counts once. */
  add(entry: KeyEntry): void {
    this.remove(entry.key);
    let folder: Folder = this;
    for (const prefix of prefixesOf(entry.key)) {
      folder.count++;
      const child = folder.folders.get(prefix) ?? new Folder(prefix);
      folder.folders.set(prefix, child);
      folder = child;
    }
    folder.count++;
    folder.keys.set(entry.key, entry);
  }

  remove(key: Bytes, prefixes = prefixesOf(key)): boolean {
    const [prefix, ...deeper] = prefixes;
    const child = prefix === undefined ? undefined : this.folders.get(prefix);
    if (!(child ? child.remove(key, deeper) : this.keys.delete(key))) return false;
    if (child?.count === 0) this.folders.delete(child.prefix);
    this.count--;
    return true;
  }
}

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
