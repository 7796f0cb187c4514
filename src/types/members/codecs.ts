// What the codecs of sets and hashes share.
import { ByteBuilder } from "../../memory/builder.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { prefixedSize, writePrefixed } from "../../memory/prefixed.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import { STEP_BYTES, STEP_ELEMENTS } from "../codec.ts";
import { CollectionDecoder, repeated } from "../collection-decoder.ts";
import { COUNTED_HEADER } from "../counted.ts";
import { MAX_PACKED_BYTES, type View } from "../value.ts";
import type { Members, Place } from "./members.ts";
import type { Part } from "./record.ts";

/** A value whose count says that it will be a table is gathered first, so that it does not grow through every form. */
export abstract class MembersDecoder<V extends View & { readonly members: Members }> extends CollectionDecoder<V> {
  protected readonly header = COUNTED_HEADER;
  protected stagedCount = 0;
  private readonly staged = new ByteBuilder();

  override begin(form: number): boolean {
    this.stagedCount = this.staged.length = 0;
    return super.begin(form);
  }

  override finish(): void {
    if (this.stagedCount > 0) this.opened();
    super.finish();
  }

  /** Tells whether it took the record. It takes as many of the first as an entry could hold. */
  protected stage(name: Bytes, value: Bytes | undefined): boolean {
    const { staged } = this;
    const sizeBytes = prefixedSize(name.length) + (value === undefined ? 0 : prefixedSize(value.length));
    if (staged.length + sizeBytes > MAX_PACKED_BYTES) return false;
    const at = staged.reserve(sizeBytes);
    const nameEnd = writePrefixed(staged.block, at, name);
    if (value !== undefined) writePrefixed(staged.block, nameEnd, value);
    staged.length = at + sizeBytes;
    this.stagedCount++;
    return true;
  }

  protected override opened(): V {
    const view = super.opened();
    const { staged, stagedCount } = this;
    if (stagedCount === 0) return view;
    this.stagedCount = 0;
    const repeat = view.members.load(staged.block, staged.length, stagedCount, this.partCount);
    if (repeat !== undefined) throw repeated(repeat);
    return view;
  }
}

/** Appends the next records to `found`, and returns the cursor after them. */
export function findNext(members: Members, cursor: number, found: Place[]): number | undefined {
  const fitting = Math.ceil((STEP_BYTES * members.size) / (members.table?.sizeBytes ?? 1));
  const next = members.scan(cursor, Math.min(STEP_ELEMENTS, fitting), found);
  return members.isPacked || next === 0 ? undefined : next;
}

/** Writes the next records as strings, and returns the cursor after them. */
export function pourNext(members: Members, part: Part, output: RdbOutput, cursor: number): number | undefined {
  if (members.isPacked) return void members.pourAll(part, output);
  const found: Place[] = [];
  const next = findNext(members, cursor, found);
  members.pour(found, part, output);
  return next;
}
