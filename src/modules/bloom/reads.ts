import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { eachExistsIn, existsIn, NOT_FOUND, READS_KEY, required } from "../sketch/commands.ts";
import { Bloom, type BloomValue } from "./filter.ts";
import { command } from "./options.ts";

export const exists = command({
  name: "bf.exists",
  summary: "Tells whether an item may have been added to a Bloom filter.",
  complexity: "O(1) for each element",
  arguments: "key item",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run: existsIn(Bloom),
});

export const mexists = command({
  name: "bf.mexists",
  summary: "Tells for each item whether it may have been added to a Bloom filter.",
  complexity: "O(1) for each element",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run: eachExistsIn(Bloom),
});

export const card = command({
  name: "bf.card",
  summary: "Returns how many items a Bloom filter has taken as new.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), Bloom)?.itemCount ?? 0);
  },
});

/** RedisBloom counts its own structures in the size. MEMORY USAGE gives what the key takes here. */
const FILTER_OVERHEAD_BYTES = 32;
const LAYER_OVERHEAD_BYTES = 64;

function sumOverLayers(bloom: BloomValue, field: "capacity" | "sizeBytes"): number {
  let sum = 0;
  for (let index = 0; index < bloom.layerCount; index++) sum += bloom.layer(index)[field];
  return sum;
}

const FIGURES: Record<string, [label: string, read: (bloom: BloomValue) => number | null]> = {
  capacity: ["Capacity", (bloom) => sumOverLayers(bloom, "capacity")],
  size: [
    "Size",
    (bloom) => FILTER_OVERHEAD_BYTES + bloom.layerCount * LAYER_OVERHEAD_BYTES + sumOverLayers(bloom, "sizeBytes"),
  ],
  filters: ["Number of filters", (bloom) => bloom.layerCount],
  items: ["Number of items inserted", (bloom) => bloom.itemCount],
  expansion: ["Expansion rate", (bloom) => (bloom.isScaling ? bloom.expansion : null)],
};
const FIGURE_NAMES = Object.keys(FIGURES);
const UNKNOWN_FIGURE = new ReplyError("Invalid information value");

export const info = command({
  name: "bf.info",
  summary: "Describes a Bloom filter.",
  complexity: "O(1)",
  arguments: "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]",
  arity: -2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run({ args, db, reply }) {
    if (args.count > 3) throw wrongArity("bf.info");
    const bloom = required(db.read(args.at(1), Bloom), NOT_FOUND);
    const names = args.count === 3 ? [args.option(2, FIGURE_NAMES, UNKNOWN_FIGURE)] : FIGURE_NAMES;
    const hasLabels = names.length > 1 || reply.protocol === 3;
    if (hasLabels) reply.map(names.length);
    else reply.array(1);
    for (const name of names) {
      const [label, read] = FIGURES[name];
      if (hasLabels) reply.status(label);
      reply.value(read(bloom));
    }
  },
});

/** As C's `%g` gives a number below 1. */
function formatRate(rate: number): string {
  // Halved rates such as 2^-10 lie just between two roundings, and C takes the even one.
  const even = /^(0\.0*[1-9]\d{4}[02468])50*$/.exec(rate.toPrecision(100))?.[1];
  const rounded = Number(even ?? rate.toPrecision(6));
  return rounded >= 1e-4 ? String(rounded) : rounded.toExponential().replace(/-(\d)$/, "-0$1");
}

export const debug = command({
  name: "bf.debug",
  summary: "Describes each layer of a Bloom filter in one line.",
  complexity: "O(N) for N layers",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run({ args, db, reply }) {
    const bloom = required(db.read(args.at(1), Bloom), NOT_FOUND);
    const layers = Array.from({ length: bloom.layerCount }, (_, index) => {
      const { sizeBytes, hashes, capacity, items, errorRate } = bloom.layer(index);
      const size = `bytes:${sizeBytes} bits:${sizeBytes * 8} hashes:${hashes} hashwidth:64`;
      return `${size} capacity:${capacity} size:${items} ratio:${formatRate(errorRate)}`;
    });
    reply.texts([`size:${bloom.itemCount}`, ...layers]);
  },
});
