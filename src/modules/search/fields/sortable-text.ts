import { Bytes } from "../../../memory/bytes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { Field } from "../schema/field.ts";
import { BytesColumn } from "../storage/columns.ts";
import { foldCase } from "../text/letters.ts";

/** The index of a field whose values are text. If it is SORTABLE, the first value of each document is kept to sort by. */
export abstract class SortableText<Settings = unknown> {
  readonly sortValues: BytesColumn | undefined;

  constructor(
    readonly field: Field<Settings>,
    protected readonly index: SearchIndex,
  ) {
    this.sortValues = field.isSortable ? new BytesColumn(index.documents.columns) : undefined;
  }

  remove(doc: number): void {
    this.sortValues?.delete(doc);
  }

  protected keepSortValue(doc: number, value: Bytes | undefined): void {
    if (this.sortValues === undefined || value === undefined) return;
    this.sortValues.set(doc, this.field.isUnnormalized ? value : Bytes.from(foldCase(value.toString())));
  }
}
