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
