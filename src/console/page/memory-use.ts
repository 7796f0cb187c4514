import type { Bytes } from "../../client/text.ts";
import type { KeyEntry } from "../protocol.ts";
import { prefixesOf } from "./prefix-tree.ts";

const MAX_GROUPS = 20_000;
const MAX_CHILDREN = 200;
const LARGEST_KEPT = 25;

export interface Part {
  /** A prefix, or the name of a key. */
  name: Bytes;
  isKey: boolean;
  sizeBytes: number;
  count: number;
}

function rank(largest: KeyEntry[], entry: KeyEntry): void {
  if (entry.size <= (largest[LARGEST_KEPT - 1]?.size ?? -1) || largest.some(({ key }) => key === entry.key)) return;
  largest.splice(largest.findLastIndex(({ size }) => size >= entry.size) + 1, 0, entry);
  largest.splice(LARGEST_KEPT);
}

/** The memory of the keys under a prefix. */
export class Group implements Part {
  readonly isKey = false;
  sizeBytes = 0;
  count = 0;
  readonly children = new Map<Bytes, Group>();
  readonly largest: KeyEntry[] = [];
  /** The largest of the keys that are in none of the children. */
  readonly largestOwn: KeyEntry[] = [];

  constructor(readonly name: Bytes) {}

  get parts(): Part[] {
    const keys = this.largestOwn.map(({ key, size }) => ({ name: key, isKey: true, sizeBytes: size, count: 1 }));
    return [...this.children.values(), ...keys];
  }

  /** What `parts` leaves out. */
  get rest(): { sizeBytes: number; count: number } {
    const less = (field: "sizeBytes" | "count"): number =>
      this.parts.reduce((left, part) => left - part[field], this[field]);
    return { sizeBytes: less("sizeBytes"), count: less("count") };
  }
}

/** Memory by prefix. What falls past the limits counts towards its parent, so millions of keys take little room. */
export class MemoryUse {
  readonly root = new Group("");
  private groups = 0;

  add(entry: KeyEntry): void {
    const path = this.pathTo(entry.key, true);
    for (const group of path) {
      group.sizeBytes += entry.size;
      group.count++;
      rank(group.largest, entry);
    }
    rank(path[path.length - 1].largestOwn, entry);
  }

  /** The groups that hold a name, from the root on. */
  pathTo(name: Bytes, mayGrow = false): Group[] {
    const path = [this.root];
    for (const prefix of prefixesOf(name)) {
      const parent = path[path.length - 1];
      if (mayGrow && !parent.children.has(prefix) && this.hasRoomIn(parent)) {
        parent.children.set(prefix, new Group(prefix));
        this.groups++;
      }
      const child = parent.children.get(prefix);
      if (!child) break;
      path.push(child);
    }
    return path;
  }

  private hasRoomIn(group: Group): boolean {
    const { size } = group.children;
    return group === this.root ? size < 10 * MAX_CHILDREN : size < MAX_CHILDREN && this.groups < MAX_GROUPS;
  }
}
