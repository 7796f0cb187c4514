// What the commands share. RedisBloom's BF.RESERVE and BF.INSERT take the same numbers, but word their errors differently.
import { family } from "../../engine/command.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import type { Config } from "../../settings/config.ts";
import { BAD_CAPACITY, UNKNOWN_OPTION } from "../sketch/commands.ts";
import { MAX_CAPACITY, MAX_EXPANSION } from "../sketch/setting-kinds.ts";
import type { BloomShape } from "./filter.ts";
import * as settings from "./settings.ts";

export const command = family("bf", "bloom");

export function defaultShape(config: Config): BloomShape {
  const expansion = config.get(settings.expansionFactor);
  const capacity = config.get(settings.initialSize);
  return { capacity, errorRate: config.get(settings.errorRate), expansion, isScaling: expansion > 0 };
}

function readErrorRate(args: Args, index: number, badNumber: string, outOfRange = badNumber): number {
  const rate = args.float(index, new ReplyError(badNumber));
  if (rate <= 0 || rate >= 1) throw new ReplyError(outOfRange);
  return Math.min(rate, settings.MAX_ERROR_RATE);
}

function checkRange(name: string, value: number, min: number, max: number): number {
  if (value < min || value > max) throw new ReplyError(`ERR ${name} must be in the range [${min}, ${max}]`);
  return value;
}

export function readReservation(args: Args, config: Config): BloomShape {
  if (args.count > 7) throw wrongArity("bf.reserve");
  const errorRate = readErrorRate(
    args,
    2,
    "ERR bad error rate",
    "ERR error rate must be in the range (0.000000, 1.000000)",
  );
  const capacity = checkRange("capacity", args.integer(3, new ReplyError("ERR bad capacity")), 1, MAX_CAPACITY);
  let expansion: number | undefined;
  let isScaling = true;
  for (let index = 4; index < args.count; index++) {
    if (args.option(index, ["nonscaling", "expansion"]) === "nonscaling") isScaling = false;
    else if (++index === args.count) throw new ReplyError("ERR no expansion");
    else expansion = args.integer(index, new ReplyError("ERR bad expansion"));
  }
  if (expansion && !isScaling) throw new ReplyError("Nonscaling filters cannot expand");
  expansion = checkRange("expansion", expansion ?? config.get(settings.expansionFactor), 0, MAX_EXPANSION);
  return { capacity, errorRate, expansion, isScaling: isScaling && expansion > 0 };
}

const INSERT_OPTIONS = ["items", "capacity", "error", "expansion", "nocreate", "nonscaling"] as const;
const BAD_EXPANSION = new ReplyError("Bad expansion");

export interface Insertion {
  /** Undefined with NOCREATE. */
  readonly shape: BloomShape | undefined;
  readonly firstItem: number;
}

export function readInsertion(args: Args, config: Config): Insertion {
  let { capacity, errorRate, expansion } = defaultShape(config);
  let isScaling = true;
  let creates = true;
  for (let index = 2; index < args.count; index++) {
    const option = args.option(index, INSERT_OPTIONS, UNKNOWN_OPTION);
    if (option === "nocreate") creates = false;
    else if (option === "nonscaling") isScaling = false;
    else if (++index === args.count) break;
    else if (option === "capacity") capacity = args.integerBetween(index, 1, MAX_CAPACITY, BAD_CAPACITY);
    else if (option === "expansion") expansion = args.integerBetween(index, 0, MAX_EXPANSION, BAD_EXPANSION);
    else if (option === "error") errorRate = readErrorRate(args, index, "Bad error rate");
    else {
      const shape = { capacity, errorRate, expansion, isScaling: isScaling && expansion > 0 };
      return { shape: creates ? shape : undefined, firstItem: index };
    }
  }
  throw wrongArity("bf.insert");
}
