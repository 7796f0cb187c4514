import { spendFuel, vm } from "../runtime/machine.ts";
import { LuaTable } from "../runtime/table.ts";
import type { LuaFunction, LuaValue } from "../runtime/values.ts";
import { argumentCount, checkInt32, checkOption, checkString, failOnArgument } from "./arguments.ts";
import { NULL } from "./base.ts";
import { decodeJson } from "./cjson-decode.ts";
import { encodeJson } from "./cjson-encode.ts";

const MAX_INT32 = 2 ** 31 - 1;
const MAX_PRECISION = 14;

const DEFAULTS = {
  convertsSparse: false as boolean | string,
  sparseRatio: 2,
  sparseSafe: 10,
  encodeMaxDepth: 1000,
  decodeMaxDepth: 1000,
  precision: MAX_PRECISION,
  keepsBuffer: true as boolean | string,
  encodesInvalidNumbers: false as boolean | string,
  marksArrays: false as boolean | string,
  decodesInvalidNumbers: true as boolean | string,
};

export type JsonSettings = typeof DEFAULTS;
type Option = [name: keyof JsonSettings, parse: (value: LuaValue, position: number) => LuaValue];

function integer(min: number, max: number): Option[1] {
  return (value, position) => {
    const number = checkInt32(value, position);
    return number >= min && number <= max ? number : failOnArgument(1, `expected integer between ${min} and ${max}`);
  };
}

function toggle(...others: string[]): Option[1] {
  return (value, position) => {
    if (typeof value === "boolean") return value;
    const option = checkOption(value, position, ["off", "on", ...others]);
    return others.includes(option) ? option : option === "on";
  };
}

/** `read` gives the module's settings, and `write` replaces them. */
function members(read: () => JsonSettings, write: (settings: JsonSettings) => void): Record<string, LuaValue> {
  const configure =
    (...options: Option[]): LuaFunction =>
    (...values) => {
      if (values.length > options.length) failOnArgument(options.length + 1, "found too many arguments");
      return options.map(([name, parse], at) => {
        if (values[at] !== undefined) write({ ...read(), [name]: parse(values[at], at + 1) });
        return read()[name];
      });
    };
  const checkOneArgument = (): void => {
    if (argumentCount() !== 1) failOnArgument(1, "expected 1 argument");
  };
  return {
    encode(value) {
      checkOneArgument();
      return encodeJson(value, read());
    },
    decode(text) {
      checkOneArgument();
      const json = checkString(text, 1);
      spendFuel(json.length >> 3);
      return decodeJson(json, read());
    },
    null: NULL,
    decode_array_with_array_mt: configure(["marksArrays", toggle()]),
    encode_sparse_array: configure(
      ["convertsSparse", toggle()],
      ["sparseRatio", integer(0, MAX_INT32)],
      ["sparseSafe", integer(0, MAX_INT32)],
    ),
    encode_max_depth: configure(["encodeMaxDepth", integer(1, MAX_INT32)]),
    decode_max_depth: configure(["decodeMaxDepth", integer(1, MAX_INT32)]),
    encode_number_precision: configure(["precision", integer(1, MAX_PRECISION)]),
    encode_keep_buffer: configure(["keepsBuffer", toggle()]),
    encode_invalid_numbers: configure(["encodesInvalidNumbers", toggle("null")]),
    decode_invalid_numbers: configure(["decodesInvalidNumbers", toggle()]),
    new: createModule,
    _NAME: "cjson",
    _VERSION: "2.1.0",
  };
}

function createModule(): LuaTable {
  let settings = DEFAULTS;
  const write = (changed: JsonSettings): void => {
    settings = changed;
  };
  return LuaTable.of(members(() => settings, write));
}

export function cjsonLibrary(): LuaTable {
  const read = (): JsonSettings => vm.execution.recall<JsonSettings>(DEFAULTS) ?? DEFAULTS;
  return LuaTable.readonlyOf(members(read, (settings) => vm.execution.remember(DEFAULTS, settings)));
}
