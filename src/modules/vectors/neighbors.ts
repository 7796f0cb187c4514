const FIRST_CAPACITY = 256;
/** Room beyond this is given up when the list is cleared. */
const MAX_KEPT_CAPACITY = 2 ** 16;

/** Vectors with their distances: a binary heap with the farthest at 0, or after `sort` a list with the nearest first. */
export class Neighbors {
  count = 0;
  ids = new Int32Array(0);
  distances = new Float64Array(0);

  /** V8 takes a field that was written once for a constant, and would compile every walk again when it first changed. */
  constructor() {
    this.resize(FIRST_CAPACITY);
  }

  clear(): this {
    this.count = 0;
    if (this.ids.length > MAX_KEPT_CAPACITY) this.resize(FIRST_CAPACITY);
    return this;
  }

  push(id: number, distance: number): void {
    if (this.count === this.ids.length) this.resize(this.count * 2);
    const { ids, distances } = this;
    let at = this.count++;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (distances[parent] >= distance) break;
      ids[at] = ids[parent];
      distances[at] = distances[parent];
      at = parent;
    }
    ids[at] = id;
    distances[at] = distance;
  }

  /** Keeps the nearest `limit`. */
  offer(id: number, distance: number, limit: number): void {
    if (this.count < limit) this.push(id, distance);
    else if (distance < this.distances[0]) this.replaceTop(id, distance);
  }

  pop(): void {
    const last = --this.count;
    if (last > 0) this.replaceTop(this.ids[last], this.distances[last]);
  }

  /** Ends the heap, and leaves its nearest `limit` in order. */
  sort(limit = this.count): this {
    while (this.count > limit) this.pop();
    const { count, ids, distances } = this;
    for (let last = count - 1; last > 0; last--) {
      const id = ids[0];
      const distance = distances[0];
      this.pop();
      ids[last] = id;
      distances[last] = distance;
    }
    this.count = count;
    return this;
  }

  private replaceTop(id: number, distance: number): void {
    const { count, ids, distances } = this;
    let at = 0;
    for (let child = 1; child < count; child = 2 * at + 1) {
      // Adding the comparison, where an `if` would branch on it, spares a misprediction at every level.
      if (child + 1 < count) child += +(distances[child + 1] > distances[child]);
      if (distances[child] <= distance) break;
      ids[at] = ids[child];
      distances[at] = distances[child];
      at = child;
    }
    ids[at] = id;
    distances[at] = distance;
  }

  private resize(capacity: number): void {
    const { ids, distances, count } = this;
    this.ids = new Int32Array(capacity);
    this.distances = new Float64Array(capacity);
    this.ids.set(ids.subarray(0, count));
    this.distances.set(distances.subarray(0, count));
  }
}
