import type { Bytes } from "../memory/bytes.ts";
import { DamageError, printable } from "../rdb/damage.ts";
import type { RdbInput, Step } from "../rdb/input.ts";
import { Item } from "../rdb/item.ts";
import { ListpackReader, type PackedReader, ZiplistReader } from "../rdb/packed.ts";
import type { Decoder, ValueTarget } from "./codec.ts";
import { type PackedHeader, Packing } from "./packing.ts";
import type { ValueType, View } from "./value.ts";

/** One RDB form of a collection. A part is an element, or a packed run of elements. */
export interface Layout {
  /** Reads what comes before the parts, and returns how many they are. */
  readonly readHead: (input: RdbInput) => number;
  readonly readPart: Step;
}

/** A count of parts comes first, after what `readFirst` reads. */
export const counted = (readPart: Step, readFirst?: Step): Layout => ({
  readHead(input) {
    readFirst?.();
    return input.length();
  },
  readPart,
});

export const single = (readPart: Step, readFirst?: Step): Layout => ({
  readHead() {
    readFirst?.();
    return 1;
  },
  readPart,
});

export const repeated = (name: Bytes): DamageError =>
  new DamageError(`a collection that holds ${printable(String(name))} twice`);

/** Reads a collection a part at a time. It is packed in one pass for as long as it is small. */
export abstract class CollectionDecoder<V extends View> implements Decoder {
  protected abstract readonly header: PackedHeader;
  protected abstract readonly layouts: Record<number, Layout>;
  protected readonly first = new Item();
  protected readonly second = new Item();
  protected readonly listpack = new ListpackReader();
  protected readonly ziplist = new ZiplistReader();
  protected readonly packing: Packing;
  /** Undefined while the packing has all of the collection. */
  protected view: V | undefined = undefined;
  private readonly run = new Item();
  private readPart = undefined as unknown as Step;
  protected partCount = 0;
  private partsLeft = 0;

  constructor(
    protected readonly input: RdbInput,
    private readonly target: ValueTarget,
    private readonly type: ValueType<V>,
  ) {
    this.packing = new Packing(target.workspace.fieldNames);
  }

  begin(form: number): boolean {
    const { readHead, readPart } = this.layouts[form];
    const { block, usedBytes } = this.target.workspace;
    this.partCount = this.partsLeft = readHead(this.input);
    this.readPart = readPart;
    this.view = undefined;
    this.packing.begin(this.header, block, usedBytes);
    return this.partsLeft > 0;
  }

  step(): boolean {
    this.readPart();
    return --this.partsLeft > 0;
  }

  finish(): void {
    if (this.view === undefined) this.target.put(this.type, this.packing.bytes, this.packing.variant);
    else this.target.close();
  }

  protected openRun(reader: PackedReader): void {
    reader.open(this.input.string(this.run).bytes());
  }

  protected opened(): V {
    this.view ??= this.target.openWith(this.type, this.packing.bytes, this.packing.variant);
    return this.view;
  }
}
