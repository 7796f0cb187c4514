// A module's value, and a module's own state:
//
//   id  (tag, field)*  0
//   id  unsigned when  (tag, field)*  0
//
// The id packs the type's nine-letter name, six bits a letter, above a ten-bit encoding version.

import type { Bytes } from "../memory/bytes.ts";
import { DamageError, printable, UnsupportedError } from "./damage.ts";
import type { RdbInput, Step } from "./input.ts";
import { Item } from "./item.ts";
import { type RdbOutput, STEP_COPY_BYTES } from "./output.ts";

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const NAME_LETTERS = 9;
const VERSION_BITS = 10n;
const MAX_UNUSED_STATE_FIELDS = 64;

export enum Tag {
  end,
  signed,
  unsigned,
  float,
  double,
  string,
}

/** Work that reads. Each step that it yields is run once its input has arrived. */
export type Reading<Result> = Generator<Step, Result, void>;
/** Work that writes, and yields where other work may come between. */
export type Writing = Generator<undefined, void, void>;

export class UnknownModuleError extends UnsupportedError {
  constructor(name: string) {
    super(`data of the unsupported module type ${printable(name)}`);
  }
}

export function readModuleId(input: RdbInput): { name: string; version: number } {
  const id = input.bigLength();
  let name = "";
  for (let index = 0; index < NAME_LETTERS; index++) name += ALPHABET[Number((id >> BigInt(58 - index * 6)) & 63n)];
  return { name, version: Number(BigInt.asUintN(Number(VERSION_BITS), id)) };
}

/** Writes fields as Redis's RedisModule_Save* functions do. */
export class ModuleOutput {
  constructor(readonly rdb: RdbOutput) {}

  id(name: string, version: number): this {
    const letters = [...name].reduce((id, letter) => (id << 6n) | BigInt(ALPHABET.indexOf(letter)), 0n);
    this.rdb.bigCount((letters << VERSION_BITS) | BigInt(version));
    return this;
  }

  /** Redis gives signed and unsigned integers the same tag. */
  integer(value: number | bigint): this {
    if (typeof value === "bigint") this.rdb.byte(Tag.unsigned).bigCount(value);
    else this.rdb.byte(Tag.unsigned).count(value);
    return this;
  }

  double(value: number): this {
    this.rdb.byte(Tag.double).double(value);
    return this;
  }

  float(value: number): this {
    const at = this.rdb.byte(Tag.float).claim(4);
    this.rdb.block.view.setFloat32(at, value, true);
    return this;
  }

  string(value: Bytes): this {
    this.rdb.byte(Tag.string).string(value);
    return this;
  }

  /** A string whose characters are bytes. */
  text(text: string): this {
    this.rdb.byte(Tag.string).text(text);
    return this;
  }

  /** A string of any size. `from` gives some of the bytes from an offset on, and is asked anew after each step. */
  *longString(length: number, from: (offset: number) => Bytes): Writing {
    this.rdb.byte(Tag.string).count(length);
    for (let offset = 0; offset < length; yield) {
      const { block, start, length: available } = from(offset);
      const taken = Math.min(available, length - offset, STEP_COPY_BYTES);
      this.rdb.append(block, start, taken);
      offset += taken;
    }
  }

  end(): void {
    this.rdb.byte(Tag.end);
  }
}

/** Reads fields, as in `const count = yield* input.unsigned()`. A field of another kind is damage. */
export class ModuleInput {
  private readonly item = new Item();
  private tag = Tag.end;
  private number = 0;
  /** Set for an integer that `number` cannot hold. */
  private big: bigint | undefined;

  constructor(private readonly input: RdbInput) {}

  /** Rounded beyond 2^53. */
  *unsigned(): Reading<number> {
    yield this.readField;
    return this.expect(Tag.unsigned).number;
  }

  /** Many in one step, which is several times faster than `unsigned` for each. */
  *unsigneds(count: number): Reading<number[]> {
    const numbers: number[] = [];
    yield () => {
      for (let index = 0; index < count; index++) {
        this.readField();
        numbers[index] = this.expect(Tag.unsigned).number;
      }
    };
    return numbers;
  }

  *bigUnsigned(): Reading<bigint> {
    yield this.readField;
    return this.expect(Tag.unsigned).big ?? BigInt(this.number);
  }

  *signed(): Reading<bigint> {
    return BigInt.asIntN(64, yield* this.bigUnsigned());
  }

  *double(): Reading<number> {
    yield this.readField;
    return this.expect(Tag.double).number;
  }

  *float(): Reading<number> {
    yield this.readField;
    return this.expect(Tag.float).number;
  }

  /** Valid until the next field is read. */
  *string(): Reading<Bytes> {
    yield this.readField;
    return this.expect(Tag.string).item.bytes();
  }

  /** One character for each byte. */
  *text(): Reading<string> {
    return (yield* this.string()).toString();
  }

  *end(): Reading<void> {
    yield this.readField;
    this.expect(Tag.end);
  }

  /** Passes over the state of a module that we lack, if nothing is lost by that: an unused one saves only zeros. */
  *skipUnused(name: string): Reading<void> {
    for (let count = 0; count <= MAX_UNUSED_STATE_FIELDS; count++) {
      yield this.readField;
      if (this.tag === Tag.end) return;
      if (this.tag !== Tag.unsigned || this.number !== 0) break;
    }
    throw new UnknownModuleError(name);
  }

  private expect(tag: Tag): this {
    if (this.tag !== tag) throw new DamageError("a module's field of the wrong kind");
    return this;
  }

  private readonly readField: Step = () => {
    const { input } = this;
    const tag: Tag = input.length();
    this.tag = tag === Tag.signed ? Tag.unsigned : tag;
    if (this.tag === Tag.unsigned) {
      this.number = input.length();
      this.big = Number.isSafeInteger(this.number) ? undefined : input.block.view.getBigUint64(input.position - 8);
    } else if (tag === Tag.double) this.number = input.double();
    else if (tag === Tag.float) this.number = input.block.view.getFloat32(input.take(4), true);
    else if (tag === Tag.string) input.string(this.item);
    else if (tag !== Tag.end) throw new DamageError(`an unknown kind of module field ${tag}`);
  };
}
