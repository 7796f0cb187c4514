// Most paths are only names and indexes, and many hold an index that differs each time. They need no full parser.
import { Bytes } from "../../../memory/bytes.ts";
import { Name } from "../value/names.ts";
import { Char } from "../value/strings.ts";
import type { Key } from "./query.ts";

/** What a name after a dot is made of. */
export const NAME_CHARACTER = /[\w\-`+#%$^/:]/;

const IS_IN_NAME = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(NAME_CHARACTER.test(String.fromCharCode(byte))),
);
const MAX_INDEX_DIGITS = 9;

/** The keys of a path such as `$.items[3].price`, with or without its `$`. Undefined for any other. The names view `text`. */
export function plainKeys(text: Bytes): Key[] | undefined {
  const { block, end } = text;
  const { bytes } = block;
  const keys: Key[] = [];
  let at = bytes[text.start] === Char.dollar ? text.start + 1 : text.start;
  while (at < end) {
    const opener = bytes[at++];
    const start = at;
    if (opener === Char.point) {
      while (at < end && IS_IN_NAME[bytes[at]] === 1) at++;
      if (at === start) return undefined;
      keys.push(new Name(new Bytes().point(block, start, at - start)));
    } else if (opener === Char.openBracket) {
      let index = 0;
      for (; at < end && (bytes[at] - Char.zero) >>> 0 <= 9; at++) index = index * 10 + bytes[at] - Char.zero;
      const digits = at - start;
      const isCanonical = digits === 1 || (digits > 1 && digits <= MAX_INDEX_DIGITS && bytes[start] !== Char.zero);
      if (!isCanonical || at === end || bytes[at++] !== Char.closeBracket) return undefined;
      keys.push(index);
    } else return undefined;
  }
  return keys.length > 0 ? keys : undefined;
}
