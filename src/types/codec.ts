// How the values of a type are written to RDB and read from it. Both go in steps, so that clients never wait for a large one.
import type { Block } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { FieldNames } from "../memory/field-names.ts";
import { RdbType } from "../rdb/format.ts";
import type { RdbInput, Step } from "../rdb/input.ts";
import { ModuleInput, ModuleOutput, type Reading, type Writing } from "../rdb/module-format.ts";
import type { RdbOutput } from "../rdb/output.ts";
import type { ValueType, View } from "./value.ts";

/** One step writes about this many elements, or this many bytes if that is less. */
export const STEP_ELEMENTS = 128;
export const STEP_BYTES = 64 * 1024;

/** A layout of a value in RDB: its type byte, or a module type's nine-letter name. */
export type RdbForm = number | string;

/** Between steps the view may be moved onto a clone, so a cursor is a position and never refers to the value's memory. */
export interface Codec<V extends View = View, Cursor = unknown> {
  /** All the forms that it reads. */
  readonly forms: readonly RdbForm[];
  /** The RDB version that a value may need when its variant bit is clear, and when it is set. The default is 10. */
  readonly versions?: readonly [plain: number, variant: number];
  /** The type byte of the oldest form that holds this value. */
  rdbType(view: V): number;
  /** What that form has no field for. It is saved beside the value, where Redis passes over it. */
  note?(view: V): string | undefined;
  /** Writes the start of the value. Like `resume`, it returns undefined once the value is complete. */
  begin(view: V, output: RdbOutput, rdbType: number): Cursor | undefined;
  resume(view: V, output: RdbOutput, cursor: Cursor): Cursor | undefined;
  /** One decoder reads all the values of its type in a file. */
  createDecoder(input: RdbInput, target: ValueTarget, type: ValueType<V>): Decoder;
}

/** `begin` and `step` are each a `Step` of the input, and tell whether another follows. All three may throw a `DamageError`. */
export interface Decoder {
  /** A module's form comes with its encoding version in place of its name. */
  begin(form: number): boolean;
  step(): boolean;
  finish(note: string | undefined): void;
}

/** Where a small collection is packed: there must be MAX_PACKING_BYTES to spare after the used ones. */
export interface Workspace {
  readonly block: Block;
  readonly usedBytes: number;
  readonly fieldNames: FieldNames;
}

/** Receives the value that is being read. */
export abstract class ValueTarget {
  abstract readonly workspace: Workspace;

  /** Makes the value to fill, with `length` unspecified packed bytes. */
  abstract open<V extends View>(type: ValueType<V>, length: number): V;
  /** The value is complete. It may be an empty collection. */
  abstract close(): void;

  /** Makes a value whose packed bytes are known in full. */
  put(type: ValueType, packed: Bytes, variant: boolean): void {
    this.openWith(type, packed, variant);
    this.close();
  }

  openWith<V extends View>(type: ValueType<V>, packed: Bytes, variant: boolean): V {
    const view = this.open(type, packed.length);
    const { cell } = view;
    packed.copyTo(cell.packed.block, cell.packed.start);
    cell.variant = variant;
    return view;
  }
}

export function writeWholeValue(codec: Codec, view: View, output: RdbOutput, rdbType: number): void {
  let cursor = codec.begin(view, output, rdbType);
  while (cursor !== undefined) cursor = codec.resume(view, output, cursor);
}

/** The `resume` of a codec whose cursor is a generator. */
export function resumeWriting(_view: View, _output: RdbOutput, steps: Writing): Writing | undefined {
  return steps.next().done ? undefined : steps;
}

/** For a value with too many kinds of part for a loop: `read` fills a new value, and may return what takes its note. */
export class SteppedDecoder<V extends View> implements Decoder {
  private steps = undefined as unknown as Reading<unknown>;
  private next = undefined as unknown as IteratorResult<Step, unknown>;

  constructor(
    private readonly target: ValueTarget,
    private readonly type: ValueType<V>,
    private readonly read: (view: V, form: number) => Reading<unknown>,
  ) {}

  begin(form: number): boolean {
    this.steps = this.read(this.target.open(this.type, 0), form);
    return this.advance();
  }

  step(): boolean {
    (this.next.value as Step)();
    return this.advance();
  }

  finish(note: string | undefined): void {
    if (typeof this.next.value === "function") this.next.value(note);
    this.target.close();
  }

  private advance(): boolean {
    this.next = this.steps.next();
    return !this.next.done;
  }
}

export interface ModuleCodecDeclaration<V extends View> {
  /** The module type's nine letters. */
  readonly name: string;
  /** The encoding version that `save` writes. */
  readonly version: number;
  /** It yields after each bounded piece of work, and then reaches the value through `view` anew. */
  save(view: V, output: ModuleOutput): Writing;
  /** Fills a new value, or throws a `DamageError`. */
  load(view: V, input: ModuleInput, version: number): Reading<void>;
}

/** The codec of a type that Redis has from a module. */
export function moduleCodec<V extends View>({ name, version, save, load }: ModuleCodecDeclaration<V>): Codec<V> {
  function* write(view: V, output: ModuleOutput): Writing {
    output.id(name, version);
    yield* save(view, output);
    output.end();
  }
  const codec: Codec<V, Writing> = {
    forms: [name],
    rdbType: () => RdbType.module,
    begin: (view, output) => write(view, new ModuleOutput(output)),
    resume: resumeWriting,
    createDecoder(input, target, type) {
      const fields = new ModuleInput(input);
      return new SteppedDecoder(target, type, function* (view, savedVersion) {
        yield* load(view, fields, savedVersion);
        yield* fields.end();
      });
    },
  };
  return codec;
}
