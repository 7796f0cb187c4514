import type { Bytes } from "../../memory/bytes.ts";

/** Groups or consumers, in the order of their names, as XINFO lists them. */
export class NamedList<Item extends { readonly name: Bytes }> {
  items: Item[] = [];

  get(name: Bytes): Item | undefined {
    const index = this.indexOf(name);
    return index < 0 ? undefined : this.items[index];
  }

  /** The name must be new. */
  add(item: Item): void {
    const index = ~this.indexOf(item.name);
    // Pushing would make room for 16 more, and most lists have one item.
    if (this.items.length === 0) this.items = [item];
    else this.items.splice(index, 0, item);
  }

  remove(item: Item): void {
    this.items.splice(this.indexOf(item.name), 1);
  }

  /** For an absent name, the complement of where it would go. */
  private indexOf(name: Bytes): number {
    let low = 0;
    let high = this.items.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const order = this.items[middle].name.compare(name);
      if (order === 0) return middle;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    return ~low;
  }
}
