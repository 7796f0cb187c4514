import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import type { Config } from "../../settings/config.ts";
import { BAD_CAPACITY, UNKNOWN_OPTION } from "../sketch/commands.ts";
import { MAX_CAPACITY, MAX_EXPANSION } from "../sketch/setting-kinds.ts";
import type { CuckooShape } from "./header.ts";
import * as settings from "./settings.ts";

export const command = family("cf", "cuckoo");

export function defaultShape(config: Config, capacity = config.get(settings.initialSize)): CuckooShape {
  const bucketSize = config.get(settings.bucketSize);
  return {
    capacity: Math.max(capacity, 2 * bucketSize),
    bucketSize,
    maxIterations: config.get(settings.maxIterations),
    expansion: config.get(settings.expansionFactor),
  };
}

const RESERVE_OPTIONS = {
  bucketsize: { field: "bucketSize", min: 1, max: settings.MAX_BUCKET_SIZE },
  maxiterations: { field: "maxIterations", min: 1, max: settings.MAX_ITERATIONS },
  expansion: { field: "expansion", min: 0, max: MAX_EXPANSION },
} as const;
const RESERVE_OPTION_NAMES = Object.keys(RESERVE_OPTIONS) as (keyof typeof RESERVE_OPTIONS)[];

export function readReservation(args: Args, config: Config): CuckooShape {
  if (args.count % 2 === 0) throw wrongArity("cf.reserve");
  const shape = { ...defaultShape(config), capacity: args.integer(2, BAD_CAPACITY) };
  for (let index = 3; index < args.count; index += 2) {
    const option = args.option(index, RESERVE_OPTION_NAMES, UNKNOWN_OPTION);
    const { field, min, max } = RESERVE_OPTIONS[option];
    const name = option.toUpperCase();
    shape[field] = args.integer(index + 1, new ReplyError(`Couldn't parse ${name}`));
    if (shape[field] < min || shape[field] > max) {
      throw new ReplyError(`${name}: value must be in the range [${min}, ${max}]`);
    }
  }
  if (shape.capacity < 2 * shape.bucketSize || shape.capacity > MAX_CAPACITY) {
    throw new ReplyError(`Capacity must be in the range [2 * BUCKETSIZE, ${MAX_CAPACITY}]`);
  }
  return shape;
}

const INSERT_OPTIONS = ["items", "capacity", "nocreate"] as const;

export interface Insertion {
  readonly creates: boolean;
  readonly capacity: number | undefined;
  readonly firstItem: number;
}

export function readInsertion({ args, client, command: { name }, engine }: Call): Insertion {
  let capacity: number | undefined;
  let creates = true;
  for (let index = 2; index < args.count; index++) {
    const option = args.option(index, INSERT_OPTIONS, UNKNOWN_OPTION);
    if (option === "nocreate") creates = false;
    else if (++index === args.count) break;
    else if (option === "items") return { creates, capacity, firstItem: index };
    else {
      capacity = args.integer(index, BAD_CAPACITY);
      // A primary has judged its command by its own settings.
      const least = client.isInternal ? 1 : 2 * engine.config.get(settings.bucketSize);
      if (capacity < least || capacity > MAX_CAPACITY) {
        throw new ReplyError(`Capacity must be in the range [cf-bucket-size * 2, ${MAX_CAPACITY}]`);
      }
    }
  }
  throw wrongArity(name);
}
