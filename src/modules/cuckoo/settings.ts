import { setting } from "../../settings/setting.ts";
import { inRange, MAX_CAPACITY, MAX_EXPANSION } from "../sketch/setting-kinds.ts";

export const MAX_BUCKET_SIZE = 255;
export const MAX_ITERATIONS = 65535;

export const initialSize = setting({
  name: "cf-initial-size",
  summary: "The capacity of a cuckoo filter that is made without one. It counts as at least two buckets.",
  kind: inRange(2, MAX_CAPACITY),
  default: "1024",
});

export const bucketSize = setting({
  name: "cf-bucket-size",
  summary: "The default number of items in each bucket of a cuckoo filter.",
  kind: inRange(1, MAX_BUCKET_SIZE),
  default: "2",
});

export const maxIterations = setting({
  name: "cf-max-iterations",
  summary: "The default number of items that a cuckoo filter moves to make room, before it counts as full.",
  kind: inRange(1, MAX_ITERATIONS),
  default: "20",
});

export const expansionFactor = setting({
  name: "cf-expansion-factor",
  summary: "How much larger each new table of a cuckoo filter is by default. With 0 a filter does not grow.",
  kind: inRange(0, MAX_EXPANSION),
  default: "1",
});

export const maxExpansions = setting({
  name: "cf-max-expansions",
  summary: "A cuckoo filter with this many tables refuses further items.",
  kind: inRange(1, 65536),
  default: "32",
});

export const settings = [initialSize, bucketSize, maxIterations, expansionFactor, maxExpansions];
