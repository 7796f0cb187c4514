import { ReplyError } from "../../../protocol/errors.ts";
import type { Value } from "../values.ts";
import { compare } from "./expressions/coercion.ts";

/** A document on its way through a pipeline, or after GROUPBY a group. */
export class Row {
  score = 0;
  /** Set once the row may outlive the command or leave the node, since `doc` then means nothing. */
  key: string | undefined = undefined;
  /** For `matched_terms`. */
  terms: readonly string[] | undefined = undefined;

  constructor(
    /** It also orders rows that tie. */
    readonly doc: number,
    /** By the slots of a `Scope`. */
    readonly values: (Value | undefined)[],
  ) {}
}

/** Gives the next row, or undefined at the end. */
export type Rows = () => Row | undefined;

export function rowsOf(list: readonly Row[]): Rows {
  let at = 0;
  return () => list[at++];
}

export function listOf(rows: Rows): Row[] {
  const list: Row[] = [];
  for (let row = rows(); row !== undefined; row = rows()) list.push(row);
  return list;
}

export interface Column {
  readonly name: string;
  readonly slot: number;
  /** "index" is what the index keeps to sort by, which a LOAD replaces by the key's own value. */
  readonly origin: "index" | "loaded" | "computed";
  isHidden: boolean;
}

/** The properties of the rows before a GROUPBY, or after one. Each write has a slot of its own, so none undoes another. */
export class Scope {
  /** The latest of each name, in the order of the reply. */
  readonly columns = new Map<string, Column>();
  readonly bySlot: Column[] = [];

  write(name: string, origin: Column["origin"], isHidden = false): Column {
    const column = { name, slot: this.bySlot.length, origin, isHidden };
    this.bySlot.push(column);
    this.columns.set(name, column);
    return column;
  }

  writeOnce(name: string): Column {
    if (this.columns.has(name)) throw new ReplyError(`Property \`${name}\` specified more than once`);
    return this.write(name, "computed");
  }

  /** What a row shows. */
  fieldsOf({ values }: Row): Map<string, Value> {
    const fields = new Map<string, Value>();
    for (const { name, slot, isHidden } of this.columns.values()) {
      const value = values[slot];
      if (value !== undefined && !isHidden) fields.set(name, value);
    }
    return fields;
  }
}

export type Order<Item> = (a: Item, b: Item) => number;

/** Rows without a value come last, in either direction. */
export function orderBy(keys: readonly { slot: number; isDescending: boolean }[]): Order<Row> {
  const tieDirection = keys.at(-1)?.isDescending ? -1 : 1;
  return (a, b) => {
    for (const { slot, isDescending } of keys) {
      const left = a.values[slot];
      const right = b.values[slot];
      if (left === right) continue;
      if (left === undefined || right === undefined) return left === undefined ? 1 : -1;
      const order = compare(left, right);
      if (order !== 0) return isDescending ? -order : order;
    }
    return tieDirection * (a.doc - b.doc);
  };
}

export const BY_SCORE: Order<Row> = (a, b) => b.score - a.score || a.doc - b.doc;

/** Keeps the first `capacity` of what it is given. It gathers twice as many, and then drops the worse half. */
export class Top<Item> {
  private readonly items: Item[] = [];
  private cutoff: Item | undefined = undefined;

  constructor(
    private readonly capacity: number,
    private readonly order: Order<Item>,
  ) {}

  add(item: Item): void {
    if (this.cutoff !== undefined && this.order(item, this.cutoff) >= 0) return;
    if (this.items.push(item) >= 2 * this.capacity + 16) this.cutoff = this.finish().at(-1);
  }

  finish(): Item[] {
    const items = this.items.sort(this.order);
    if (items.length > this.capacity) items.length = this.capacity;
    return items;
  }
}
