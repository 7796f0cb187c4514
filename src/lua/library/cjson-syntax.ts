/** The bytes that mean something in JSON. An enum, because the build inlines its values. */
export enum Json {
  tab = 0x09,
  lineFeed = 0x0a,
  carriageReturn = 0x0d,
  space = 0x20,
  quote = 0x22,
  comma = 0x2c,
  minus = 0x2d,
  slash = 0x2f,
  zero = 0x30,
  nine = 0x39,
  colon = 0x3a,
  openArray = 0x5b,
  backslash = 0x5c,
  closeArray = 0x5d,
  openObject = 0x7b,
  closeObject = 0x7d,
  delete = 0x7f,
}

/** The field of a metatable that makes a table an array, even an empty one. */
export const ARRAY_MARK = "__is_cjson_array";
