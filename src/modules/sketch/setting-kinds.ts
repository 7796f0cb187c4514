import { integer, type Kind, SettingError } from "../../settings/kinds.ts";

export const MAX_CAPACITY = 2 ** 30;
export const MAX_EXPANSION = 32768;

/** An integer whose refusal is in RedisBloom's words. */
export function inRange(min: number, max: number): Kind<number> {
  const { parse, format } = integer(-Infinity, Infinity);
  return {
    parse(text) {
      const value = parse(text);
      if (value < min || value > max) throw new SettingError(`the value must be in the range [${min}, ${max}]`);
      return value;
    },
    format,
  };
}
