import { TextMap } from "../../../text-map.ts";
import type { Value } from "../values.ts";
import { identityOf, isList, toNumber } from "./expressions/coercion.ts";
import { type Order, type Row, Top } from "./rows.ts";

export type List = readonly Value[];

/** Sums up the rows of one group. In a cluster each shard has one, and they are merged. */
export interface Accumulator {
  add(row: Row): void;
  result(): Value;
  /** All that another node's `merge` needs. */
  partial(): List;
  merge(partial: List): void;
}

function eachItem(value: Value | undefined, visit: (item: Value) => void): void {
  if (isList(value)) for (const item of value) visit(item);
  else if (value !== undefined) visit(value);
}

export class Count implements Accumulator {
  private count = 0;

  add(): void {
    this.count++;
  }

  result(): number {
    return this.count;
  }

  partial(): List {
    return [this.count];
  }

  merge([count]: readonly number[]): void {
    this.count += count;
  }
}

/** SUM, AVG, MIN and MAX. */
export class Totals implements Accumulator {
  count = 0;
  sum = 0;
  min = Infinity;
  max = -Infinity;

  constructor(
    private readonly slot: number,
    private readonly resultOf: (totals: Totals) => number,
  ) {}

  add({ values }: Row): void {
    const number = toNumber(values[this.slot]);
    if (number !== undefined) this.include(1, number, number, number);
  }

  result(): number {
    return this.resultOf(this);
  }

  partial(): List {
    return [this.count, this.sum, this.min, this.max];
  }

  merge([count, sum, min, max]: readonly number[]): void {
    this.include(count, sum, min, max);
  }

  private include(count: number, sum: number, min: number, max: number): void {
    this.count += count;
    this.sum += sum;
    if (min < this.min) this.min = min;
    if (max > this.max) this.max = max;
  }
}

/** Chan's method, which keeps its precision when the mean is far from 0. */
export class Deviation implements Accumulator {
  private count = 0;
  private mean = 0;
  private squares = 0;

  constructor(private readonly slot: number) {}

  add({ values }: Row): void {
    eachItem(values[this.slot], (item) => {
      const number = toNumber(item);
      if (number !== undefined) this.merge([1, number, 0]);
    });
  }

  result(): number {
    return this.count > 1 ? Math.sqrt(this.squares / (this.count - 1)) : 0;
  }

  partial(): List {
    return [this.count, this.mean, this.squares];
  }

  merge([count, mean, squares]: readonly number[]): void {
    if (count === 0) return;
    const gap = mean - this.mean;
    this.count += count;
    this.mean += (gap * count) / this.count;
    this.squares += squares + gap * (mean - this.mean) * count;
  }
}

export class Quantile implements Accumulator {
  private readonly numbers: number[] = [];

  constructor(
    private readonly slot: number,
    private readonly share: number,
  ) {}

  add({ values }: Row): void {
    eachItem(values[this.slot], (item) => {
      const number = toNumber(item);
      if (number !== undefined) this.numbers.push(number);
    });
  }

  result(): number {
    const sorted = Float64Array.from(this.numbers).sort();
    return sorted[Math.max(Math.ceil(this.share * sorted.length) - 1, 0)] ?? Number.NaN;
  }

  partial(): List {
    return this.numbers;
  }

  merge(numbers: readonly number[]): void {
    for (const number of numbers) this.numbers.push(number);
  }
}

/** TOLIST, which takes a list's items one by one, and the counts, which take it whole. */
export class Distinct implements Accumulator {
  private readonly seen = new TextMap<unknown, Value>();

  constructor(
    private readonly slot: number,
    private readonly isListed: boolean,
  ) {}

  add({ values }: Row): void {
    const value = values[this.slot];
    if (this.isListed && isList(value)) this.merge(value);
    else if (value !== undefined && (this.isListed || value !== null)) this.seen.set(identityOf(value), value);
  }

  result(): Value {
    return this.isListed ? this.partial() : this.seen.size;
  }

  partial(): List {
    return [...this.seen.values()];
  }

  merge(values: List): void {
    for (const value of values) this.seen.set(identityOf(value), value);
  }
}

/** Keeps the first items in some order. An item is what to give, and then what to order by. */
export class Selection implements Accumulator {
  private readonly top: Top<List>;
  /** With DISTINCT: the first item for each thing to give. */
  private readonly best: Map<unknown, List> | undefined;

  constructor(private readonly rules: SelectionRules) {
    this.top = new Top(rules.capacity, rules.order);
    this.best = rules.isDistinct ? new Map() : undefined;
  }

  add(row: Row): void {
    const item = this.rules.itemOf(row);
    if (item !== undefined) this.offer(item);
  }

  result(): Value {
    return this.rules.resultOf(this.partial().map(([value]) => value));
  }

  partial(): List[] {
    for (const item of this.best?.values() ?? []) this.top.add(item);
    return this.top.finish();
  }

  merge(items: readonly List[]): void {
    for (const item of items) this.offer(item);
  }

  private offer(item: List): void {
    if (this.best === undefined) return this.top.add(item);
    const identity = identityOf(item[0]);
    const rival = this.best.get(identity);
    if (rival === undefined || this.rules.order(item, rival) < 0) this.best.set(identity, item);
  }
}

export interface SelectionRules {
  readonly capacity: number;
  readonly isDistinct?: boolean;
  readonly order: Order<List>;
  itemOf(row: Row): List | undefined;
  resultOf(values: List): Value;
}
