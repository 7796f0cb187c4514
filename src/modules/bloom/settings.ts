import { parseDoubleText } from "../../memory/doubles.ts";
import { SettingError } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { inRange, MAX_CAPACITY, MAX_EXPANSION } from "../sketch/setting-kinds.ts";

/** A higher rate is lowered to this. */
export const MAX_ERROR_RATE = 0.25;

export const errorRate = setting<number>({
  name: "bf-error-rate",
  summary: "The rate of false positives of a Bloom filter that is made without one.",
  kind: {
    parse(text) {
      const rate = parseDoubleText(text);
      if (!(rate > 0 && rate < 1)) throw new SettingError("the value must be in the range (0, 1)");
      return Math.min(rate, MAX_ERROR_RATE);
    },
    format: String,
  },
  default: "0.01",
});

export const initialSize = setting({
  name: "bf-initial-size",
  summary: "The capacity of a Bloom filter that is made without one.",
  kind: inRange(1, MAX_CAPACITY),
  default: "100",
});

export const expansionFactor = setting({
  name: "bf-expansion-factor",
  summary: "How much larger each new layer of a Bloom filter is by default. With 0 a filter does not grow.",
  kind: inRange(0, MAX_EXPANSION),
  default: "2",
});

export const settings = [errorRate, initialSize, expansionFactor];
