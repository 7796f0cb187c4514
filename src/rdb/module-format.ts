// A module's value:
//
//   id  (tag, field)*  0
//
// The id packs the type's nine-letter name, six bits a letter, above a ten-bit encoding version.

import { DamageError, printable } from "./damage.ts";
import type { RdbInput, Step } from "./input.ts";
import { Item } from "./item.ts";
import type { RdbOutput } from "./output.ts";

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const NAME_LETTERS = 9;
const VERSION_BITS = 10n;
/** Far more than any Bloom filter has. It bounds the heap that a damaged value can take. */
const MAX_FIELDS = 1 << 20;
const MAX_UNUSED_AUX_FIELDS = 64;
const Tag = { end: 0, signed: 1, unsigned: 2, float: 3, double: 4, string: 5 } as const;

/** An unsigned integer, a double or a string. */
export type ModuleField = bigint | number | Uint8Array;

export interface ModuleValue {
  readonly name: string;
  readonly version: number;
  readonly fields: readonly ModuleField[];
}

export class UnknownModuleError extends DamageError {
  constructor(name: string) {
    super(`data of the unsupported module type ${printable(name)}`);
  }
}

function moduleNameOf(id: bigint): string {
  const letterAt = (index: number): string => ALPHABET[Number((id >> BigInt(58 - index * 6)) & 63n)];
  return Array.from({ length: NAME_LETTERS }, (_, index) => letterAt(index)).join("");
}

export function writeModuleId(output: RdbOutput, name: string, version: number): void {
  const letters = [...name].reduce((id, letter) => (id << 6n) | BigInt(ALPHABET.indexOf(letter)), 0n);
  output.bigCount((letters << VERSION_BITS) | BigInt(version));
}

/** Writes a number whole, and of a string all but its bytes. */
export function writeModuleFieldStart(output: RdbOutput, field: ModuleField): void {
  if (typeof field === "bigint") output.byte(Tag.unsigned).bigCount(field);
  else if (typeof field === "number") output.byte(Tag.double).double(field);
  else output.byte(Tag.string).count(field.length);
}

export function writeModuleEnd(output: RdbOutput): void {
  output.byte(Tag.end);
}

export function* readModuleValue(
  input: RdbInput,
  sink: { knowsModule(name: string): boolean; module(value: ModuleValue): void },
): Generator<Step, undefined> {
  let id = 0n;
  yield () => {
    id = input.bigLength();
    const name = moduleNameOf(id);
    if (!sink.knowsModule(name)) throw new UnknownModuleError(name);
  };
  const fields: ModuleField[] = [];
  const item = new Item();
  let isOpen = true;
  const readField = (): void => {
    const tag = input.length();
    if (tag === Tag.end) isOpen = false;
    else if (tag === Tag.unsigned || tag === Tag.signed) fields.push(input.bigLength());
    else if (tag === Tag.double) fields.push(input.double());
    else if (tag === Tag.float) fields.push(input.block.view.getFloat32(input.take(4), true));
    else if (tag === Tag.string) fields.push(input.string(item).buffer());
    else throw new DamageError(`an unknown kind of module field ${tag}`);
    if (fields.length > MAX_FIELDS) throw new DamageError("a module value with too many fields");
  };
  while (isOpen) yield readField;
  sink.module({ name: moduleNameOf(id), version: Number(BigInt.asUintN(Number(VERSION_BITS), id)), fields });
}

/**
 * Passes over a module's auxiliary record, if nothing is lost by that. Redis Stack's modules write one even when they
 * are unused, and it is then only counts of zero. Anything else, such as the definition of an index, is refused.
 *
 *   id  unsigned  when  (tag, field)*  0
 */
export function skipUnusedModuleAux(input: RdbInput): void {
  const name = moduleNameOf(input.bigLength());
  if (input.length() !== Tag.unsigned) throw new DamageError("a damaged auxiliary record of a module");
  input.length();
  for (let tag = input.length(), count = 1; tag !== Tag.end; tag = input.length(), count++) {
    const isZero = (tag === Tag.unsigned || tag === Tag.signed) && input.length() === 0;
    if (!isZero || count > MAX_UNUSED_AUX_FIELDS) throw new UnknownModuleError(name);
  }
}
