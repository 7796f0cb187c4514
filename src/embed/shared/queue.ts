/** An array's `shift` takes linear time once the array is large. */
export class Queue<Item> {
  private head: { item: Item; next: Queue<Item>["head"] } | undefined = undefined;
  private tail: Queue<Item>["head"] = undefined;

  get isEmpty(): boolean {
    return this.head === undefined;
  }

  get first(): Item | undefined {
    return this.head?.item;
  }

  push(item: Item): void {
    const node = { item, next: undefined };
    if (this.tail) this.tail.next = node;
    else this.head = node;
    this.tail = node;
  }

  shift(): Item | undefined {
    const { head } = this;
    this.head = head?.next;
    if (this.head === undefined) this.tail = undefined;
    return head?.item;
  }
}
