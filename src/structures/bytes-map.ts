import type { Bytes } from "../memory/bytes.ts";
import type { Hasher } from "../memory/hasher.ts";

interface Node<Value> {
  readonly key: Bytes;
  value: Value;
  next: Node<Value> | undefined;
}

/** A map from byte strings to objects, such as from a key to its watchers. Looking up allocates nothing. */
export class BytesMap<Value> {
  size = 0;
  private readonly chains = new Map<number, Node<Value>>();

  constructor(private readonly hasher: Hasher) {}

  get(key: Bytes): Value | undefined {
    return this.size === 0 ? undefined : this.find(key)?.value;
  }

  /** The map keeps `key` itself, so it must be a `copy()`. */
  set(key: Bytes, value: Value): void {
    const node = this.find(key);
    if (node) {
      node.value = value;
      return;
    }
    const hash = this.hasher.hash(key);
    this.chains.set(hash, { key, value, next: this.chains.get(hash) });
    this.size++;
  }

  delete(key: Bytes): void {
    const node = this.find(key);
    if (!node) return;
    const hash = this.hasher.hash(key);
    let before = this.chains.get(hash) as Node<Value>;
    if (before !== node) {
      while (before.next !== node) before = before.next as Node<Value>;
      before.next = node.next;
    } else if (node.next) this.chains.set(hash, node.next);
    else this.chains.delete(hash);
    this.size--;
  }

  *[Symbol.iterator](): Generator<[Bytes, Value]> {
    for (const first of this.chains.values()) {
      for (let node: Node<Value> | undefined = first; node; node = node.next) yield [node.key, node.value];
    }
  }

  private find(key: Bytes): Node<Value> | undefined {
    let node = this.chains.get(this.hasher.hash(key));
    while (node && !node.key.equals(key)) node = node.next;
    return node;
  }
}
