import { TextMap } from "../../../text-map.ts";
import type { Deadline } from "../iterators/iterator.ts";
import type { Value } from "../values.ts";
import type { Accumulator, List } from "./accumulators.ts";
import { identityOf, isList } from "./expressions/coercion.ts";
import { Row } from "./rows.ts";

interface Group {
  readonly keys: readonly Value[];
  readonly accumulators: readonly Accumulator[];
}

/** A level for each key, so that no key is built from several values. */
type Tree = TextMap<unknown, Tree | Group>;

/** The groups of one GROUPBY. A row whose key is a list belongs to a group for each item. */
export class Groups {
  private readonly all: Group[] = [];
  private readonly tree: Tree = new TextMap();
  private readonly keys: Value[];

  constructor(
    private readonly keySlots: readonly number[],
    private readonly reducers: readonly (() => Accumulator)[],
    private readonly deadline: Deadline,
  ) {
    this.keys = keySlots.map(() => null);
  }

  add(row: Row, from = 0): void {
    const { keySlots, keys } = this;
    for (let at = from; at < keySlots.length; at++) {
      const value = row.values[keySlots[at]] ?? null;
      if (isList(value) && value.length > 0) return this.addEach(row, at, value);
      keys[at] = isList(value) ? null : value;
    }
    for (const accumulator of this.groupOf(keys).accumulators) accumulator.add(row);
  }

  /** Takes in one of another node's `partials`. */
  merge({ values }: Row): void {
    const { length } = this.keySlots;
    const { accumulators } = this.groupOf(values.slice(0, length) as Value[]);
    for (const [at, accumulator] of accumulators.entries()) accumulator.merge(values[length + at] as List);
  }

  results(): Row[] {
    return this.rows((accumulator) => accumulator.result());
  }

  partials(): Row[] {
    return this.rows((accumulator) => accumulator.partial());
  }

  private rows(finish: (accumulator: Accumulator) => Value): Row[] {
    return this.all.map(({ keys, accumulators }) => new Row(0, [...keys, ...accumulators.map(finish)]));
  }

  private addEach(row: Row, at: number, items: List): void {
    for (const item of items) {
      this.deadline.step();
      this.keys[at] = item;
      this.add(row, at + 1);
    }
  }

  private groupOf(keys: readonly Value[]): Group {
    let { tree } = this;
    for (let at = 1; at < keys.length; at++) {
      const identity = identityOf(keys[at]);
      if (!tree.has(identity)) tree.set(identity, new TextMap());
      tree = tree.get(identity) as Tree;
    }
    const identity = identityOf(keys.at(0));
    let group = tree.get(identity) as Group | undefined;
    if (group === undefined) {
      group = { keys: [...keys], accumulators: this.reducers.map((create) => create()) };
      tree.set(identity, group);
      this.all.push(group);
      this.deadline.charge(keys.length + this.reducers.length);
    }
    return group;
  }
}
