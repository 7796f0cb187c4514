/** Why a setting's value was refused. The message continues a sentence such as "'port': ...". */
export class SettingError extends Error {}

/** How a setting's value is read and shown. */
export interface Kind<Value> {
  /** `text` is CONFIG SET's argument, or the words of a config line joined by spaces. Throws `SettingError`. */
  parse(text: string): Value;
  /** Reads a config line in place of `parse`, where a quoted word may hold spaces. */
  parseLine?(words: readonly string[], source: string): Value;
  /** The further settings that a config line gives, as `loadmodule`'s arguments do. */
  implied?(words: readonly string[], names: Iterable<string>): [name: string, value: string][];
  format(value: Value): string;
  /** Whether a config line may give several words. */
  takesWords?: boolean;
  /** For a value with parts that can be set one at a time: the value after `given` is applied to it. */
  amend?(current: Value, given: Value): Value;
  /** The words of each line that CONFIG REWRITE writes, when one line of `format`'s words will not do. */
  formatLines?(value: Value): string[][];
  /** Combines a repeated config line with the earlier ones. Without it, the last line wins. */
  merge?(earlier: Value, later: Value): Value;
}

export const yesNo: Kind<boolean> = {
  parse(text) {
    if (!/^(yes|no)$/i.test(text)) throw new SettingError("argument must be 'yes' or 'no'");
    return text.toLowerCase() === "yes";
  },
  format: (value) => (value ? "yes" : "no"),
};

export const anyText: Kind<string> = { parse: (text) => text, format: (value) => value };

export const wordList: Kind<string[]> = {
  parse: (text) => text.split(" ").filter(Boolean),
  format: (words) => words.join(" "),
  takesWords: true,
};

export function oneOf<const Choice extends string>(...choices: Choice[]): Kind<Choice> {
  return {
    parse(text) {
      const choice = choices.find((each) => each.toLowerCase() === text.toLowerCase());
      if (choice === undefined)
        throw new SettingError(`argument(s) must be one of the following: ${choices.join(", ")}`);
      return choice;
    },
    format: (value) => value,
  };
}

/** For a setting of Redis's that is true of merzdb only at these values. */
export function only(values: readonly string[], reason: string): Kind<string> {
  return {
    parse(text) {
      const value = values.find((each) => each.toLowerCase() === text.toLowerCase());
      if (value !== undefined) return value;
      throw new SettingError(`merzdb supports only ${values.map((each) => `"${each}"`).join(" or ")}. ${reason}`);
    },
    format: (value) => value,
    takesWords: true,
  };
}

export function integer(min = 0, max = 2 ** 31 - 1): Kind<number> {
  return {
    parse(text) {
      if (!/^(0|-?[1-9]\d*)$/.test(text)) throw new SettingError("argument couldn't be parsed into an integer");
      return within(Number(text), min, max);
    },
    format: formatInteger,
  };
}

export const MAX_PORT = 65_535;

export const portNumber: Kind<number> = integer(0, MAX_PORT);

const UNIT_BYTES: Record<string, number> = {
  "": 1,
  b: 1,
  k: 1e3,
  kb: 2 ** 10,
  m: 1e6,
  mb: 2 ** 20,
  g: 1e9,
  gb: 2 ** 30,
};

/** A number of bytes, with an optional unit such as `mb`. */
export function memorySize(min = 0, max = 2 ** 63): Kind<number> {
  return {
    parse(text) {
      const match = /^(\d+)([kmg]?b?)$/.exec(text.toLowerCase());
      if (!match) throw new SettingError("argument must be a memory value");
      return within(Number(match[1]) * UNIT_BYTES[match[2]], min, max);
    },
    format: formatInteger,
  };
}

function within(value: number, min: number, max: number): number {
  if (value >= min && value <= max) return value;
  throw new SettingError(`argument must be between ${formatInteger(min)} and ${formatInteger(max)} inclusive`);
}

/** 2^63 stands for the largest 64-bit integer, which no number holds. */
function formatInteger(value: number): string {
  return value === 2 ** 63 ? String(2n ** 63n - 1n) : BigInt(value).toString();
}
