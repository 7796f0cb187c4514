// An array in RDB:
//
//   count  has an insert index  [the index last inserted]  (index  tag  value)*

import { Bytes } from "../../memory/bytes.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { DamageError } from "../../rdb/damage.ts";
import { ARRAYS_VERSION, RdbType } from "../../rdb/format.ts";
import type { RdbInput } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import type { Reading } from "../../rdb/module-format.ts";
import { type RdbOutput, STEP_COPY_BYTES } from "../../rdb/output.ts";
import { type Codec, STEP_ELEMENTS, SteppedDecoder } from "../../types/codec.ts";
import type { ArrayValue } from "./array.ts";
import { type Index, LAST_INDEX, plus, toIndex } from "./indexes.ts";

/** How a value is stored. Redis keeps short strings, and numbers that it can spell again, inside a pointer. */
enum Tag {
  string,
  integer,
  double,
  shortString,
}
const MAX_SHORT_BYTES = 7;

function writeIndex(output: RdbOutput, index: Index): RdbOutput {
  return typeof index === "number" ? output.count(index) : output.bigCount(index);
}

function readIndex(input: RdbInput): Index {
  const index = input.bigLength();
  if (index > LAST_INDEX) throw new DamageError("an array with an impossible index");
  return toIndex(index);
}

/** Only a number that was written with a point is stored as a double. */
function spell(value: number): string {
  const text = Object.is(value, -0) ? "-0" : formatDouble(value);
  return /^-?\d+$/.test(text) ? `${text}.0` : text;
}

function readValue(input: RdbInput, item: Item): Bytes {
  const tag = input.length();
  if (tag === Tag.string || tag === Tag.shortString) return input.string(item).bytes();
  if (tag === Tag.double) return Bytes.from(spell(input.double()));
  if (tag !== Tag.integer) throw new DamageError("an array's element of an unknown kind");
  const integer = input.exactInt64();
  if (typeof integer === "number") item.setInteger(integer);
  else item.setBigInteger(integer);
  return item.bytes();
}

function* readArray(array: ArrayValue, input: RdbInput): Reading<void> {
  const item = new Item();
  let left = 0;
  yield () => {
    left = input.length();
    const hasInserted = input.length();
    if (hasInserted > 1) throw new DamageError("an array with a damaged insert index");
    if (hasInserted) array.insertIndex = plus(readIndex(input), 1);
  };
  const readElement = (): void => {
    if (!array.set(readIndex(input), readValue(input, item)))
      throw new DamageError("an array that holds an index twice");
  };
  for (; left > 0; left--) yield readElement;
}

export const arrayCodec: Codec<ArrayValue, Index> = {
  forms: [RdbType.array],
  versions: [ARRAYS_VERSION, ARRAYS_VERSION],
  rdbType: () => RdbType.array,
  createDecoder: (input, target, type) => new SteppedDecoder(target, type, (array) => readArray(array, input)),
  begin({ count, insertIndex }, output) {
    output.count(count).count(insertIndex === 0 ? 0 : 1);
    if (insertIndex !== 0) writeIndex(output, plus(insertIndex, -1));
    return 0;
  },
  resume(array, output, from) {
    const limit = output.length + STEP_COPY_BYTES;
    let left = STEP_ELEMENTS;
    for (let hasMore = array.seek(from, 1); hasMore; hasMore = array.step(1)) {
      if (left-- === 0 || output.length > limit) return array.index;
      const { value } = array;
      writeIndex(output, array.index)
        .count(value.length > MAX_SHORT_BYTES ? Tag.string : Tag.shortString)
        .string(value);
    }
    return undefined;
  },
};
