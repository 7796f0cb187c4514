import { Bytes } from "../../../memory/bytes.ts";
import { parseDouble } from "../../../memory/doubles.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { DocIterator } from "../iterators/iterator.ts";
import { DocCollector, RangeScan } from "../iterators/lists.ts";
import type { NumericRange } from "../query/tree.ts";
import { type Field, type FieldIndex, type FieldType, type FieldValue, IndexingError } from "../schema/field.ts";
import type { Column } from "../storage/columns.ts";
import { AFTER_EQUALS, BEFORE_EQUALS, SortedList } from "../storage/sorted-list.ts";
import { numbersOf } from "./json-values.ts";

/** A range that holds more than one document in this many is found sooner by reading the column. */
const SCAN_ABOVE_ONE_IN = 12;

export class NumericField implements FieldIndex<number[]> {
  /** Each document's first value, or NaN. */
  readonly firstValues: Column<Float64Array>;
  readonly sorted: SortedList;
  /** Whether any document has had several values. */
  hasSeveral = false;

  constructor(
    private readonly field: Field,
    private readonly index: SearchIndex,
  ) {
    this.firstValues = index.documents.columns.add(Float64Array, Number.NaN);
    this.sorted = new SortedList(index.arena);
  }

  get sizeBytes(): number {
    return this.sorted.sizeBytes;
  }

  prepare(value: FieldValue): number[] {
    if (!(value instanceof Bytes)) return numbersOf(value);
    const number = parseDouble(value);
    if (Number.isNaN(number)) throw new IndexingError(`Invalid numeric value: '${value}'`);
    return [number];
  }

  add(doc: number, numbers: number[]): void {
    if (numbers.length > 0) this.firstValues.values[doc] = numbers[0];
    if (!this.field.isIndexed) return;
    this.hasSeveral ||= numbers.length > 1;
    for (const number of numbers) this.sorted.insert(number, doc);
  }

  renumber(newDocs: Int32Array): void {
    this.sorted.renumber(newDocs);
  }

  /** Undefined if there are none. */
  find(range: NumericRange): DocIterator | undefined {
    const { sorted } = this;
    const { lastDoc } = this.index.documents;
    const from = sorted.seek(range.min, range.includesMin ? BEFORE_EQUALS : AFTER_EQUALS);
    const to = sorted.seek(range.max, range.includesMax ? AFTER_EQUALS : BEFORE_EQUALS);
    let count = 0;
    sorted.walk(from, to, (_, start, end) => {
      count += end - start;
    });
    if (count === 0) return undefined;
    if (!this.hasSeveral && count * SCAN_ABOVE_ONE_IN > lastDoc) {
      return new RangeScan(this.firstValues.values, lastDoc, range, count);
    }
    const found = new DocCollector(lastDoc, count);
    sorted.walk(from, to, ({ ids }, start, end) => {
      for (let at = start; at < end; at++) found.add(ids[at]);
    });
    return found.finish("NUMERIC");
  }
}

export const numericType: FieldType<void> = {
  name: "NUMERIC",
  code: 0x02,
  parse(reader, field) {
    field.indexesMissing = reader.accept("INDEXMISSING");
  },
  describe: () => ({}),
  createIndex: (field, index) => new NumericField(field, index),
};
