// What the commands share. RedisBloom's BF.RESERVE and BF.INSERT take the same numbers, but word their errors differently.
import { family } from "../../engine/command.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import type { BloomShape } from "./filter.ts";

export const command = family("bf", "bloom");
export const NOT_FOUND = new ReplyError("ERR not found");

export const DEFAULT_SHAPE: BloomShape = { capacity: 100, errorRate: 0.01, expansion: 2, isScaling: true };

const MAX_CAPACITY = 2 ** 30;
const MAX_EXPANSION = 32768;
/** A higher rate is lowered to this. */
const MAX_ERROR_RATE = 0.25;

function readErrorRate(args: Args, index: number, badNumber: string, outOfRange = badNumber): number {
  const rate = args.float(index, new ReplyError(badNumber));
  if (rate <= 0 || rate >= 1) throw new ReplyError(outOfRange);
  return Math.min(rate, MAX_ERROR_RATE);
}

function checkRange(name: string, value: number, min: number, max: number): number {
  if (value < min || value > max) throw new ReplyError(`ERR ${name} must be in the range [${min}, ${max}]`);
  return value;
}

export function readReservation(args: Args): BloomShape {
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
  expansion = checkRange("expansion", expansion ?? DEFAULT_SHAPE.expansion, 0, MAX_EXPANSION);
  return { capacity, errorRate, expansion, isScaling: isScaling && expansion > 0 };
}

const INSERT_OPTIONS = ["items", "capacity", "error", "expansion", "nocreate", "nonscaling"] as const;
const UNKNOWN_OPTION = new ReplyError("Unknown argument received");
const BAD_CAPACITY = new ReplyError("Bad capacity");
const BAD_EXPANSION = new ReplyError("Bad expansion");

export interface Insertion {
  /** Undefined with NOCREATE. */
  readonly shape: BloomShape | undefined;
  readonly firstItem: number;
}

export function readInsertion(args: Args): Insertion {
  let { capacity, errorRate, expansion, isScaling } = DEFAULT_SHAPE;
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
