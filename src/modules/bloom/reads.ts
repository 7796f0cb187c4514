import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { Bloom, type BloomValue } from "./filter.ts";
import { command, NOT_FOUND } from "./options.ts";

const KEYS = [keyAt(1, "RO access")];

/** As in RedisBloom, a key of another type is a filter that holds nothing. */
function filterOrNothing({ args, db }: Call): BloomValue | undefined {
  const entry = db.use(args.at(1));
  return entry?.type === Bloom ? entry.as(Bloom) : undefined;
}

export const exists = command({
  name: "bf.exists",
  summary: "Tells whether an item may have been added to a Bloom filter.",
  complexity: "O(1) for each element",
  arguments: "key item",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    call.reply.boolean(filterOrNothing(call)?.has(call.args.at(2)) ?? false);
  },
});

export const mexists = command({
  name: "bf.mexists",
  summary: "Tells for each item whether it may have been added to a Bloom filter.",
  complexity: "O(1) for each element",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const { args, reply } = call;
    const bloom = filterOrNothing(call);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.boolean(bloom?.has(args.at(index)) ?? false);
  },
});

export const card = command({
  name: "bf.card",
  summary: "Returns how many items a Bloom filter has taken as new.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: KEYS,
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
  keys: KEYS,
  run({ args, db, reply }) {
    if (args.count > 3) throw wrongArity("bf.info");
    const bloom = db.read(args.at(1), Bloom);
    if (!bloom) throw NOT_FOUND;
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
