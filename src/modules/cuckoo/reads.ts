import type { Call } from "../../engine/call.ts";
import {
  eachExistsIn,
  existsIn,
  filterOrNothing,
  NOT_FOUND,
  READS_KEY,
  replyFigures,
  required,
} from "../sketch/commands.ts";
import { Cuckoo } from "./filter.ts";
import type { Header } from "./header.ts";
import { command } from "./options.ts";

export const exists = command({
  name: "cf.exists",
  summary: "Tells whether an item may be in a cuckoo filter.",
  complexity: "O(N) for N tables",
  arguments: "key item",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run: existsIn(Cuckoo),
});

export const mexists = command({
  name: "cf.mexists",
  summary: "Tells for each item whether it may be in a cuckoo filter.",
  complexity: "O(N) for each item, for N tables",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run: eachExistsIn(Cuckoo),
});

export const count = command({
  name: "cf.count",
  summary: "Returns how often an item is in a cuckoo filter, or a higher number.",
  complexity: "O(N) for N tables",
  arguments: "key item",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run(call) {
    call.reply.integer(filterOrNothing(call, Cuckoo)?.count(call.args.at(2)) ?? 0);
  },
});

/** RedisBloom counts its own structures in the size. MEMORY USAGE gives what the key takes here. */
const FILTER_OVERHEAD_BYTES = 40;
const TABLE_OVERHEAD_BYTES = 16;

function headerOf({ args, db }: Call): Header {
  return required(db.read(args.at(1), Cuckoo), NOT_FOUND).header;
}

export const info = command({
  name: "cf.info",
  summary: "Describes a cuckoo filter.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run(call) {
    const header = headerOf(call);
    replyFigures(call.reply, {
      Size: header.tableSizes.reduce((sum, size) => sum + TABLE_OVERHEAD_BYTES + size, FILTER_OVERHEAD_BYTES),
      "Number of buckets": header.buckets,
      "Number of filters": header.tables,
      "Number of items inserted": header.items,
      "Number of items deleted": header.deletions,
      "Bucket size": header.bucketSize,
      "Expansion rate": header.expansion,
      "Max iterations": header.maxIterations,
    });
  },
});

export const debug = command({
  name: "cf.debug",
  summary: "Describes a cuckoo filter in one line.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run(call) {
    const { bucketSize, buckets, items, deletions, tables, maxIterations, expansion } = headerOf(call);
    const contents = `bktsize:${bucketSize} buckets:${buckets} items:${items} deletes:${deletions} filters:${tables}`;
    call.reply.text(`${contents} max_iterations:${maxIterations} expansion:${expansion}`);
  },
});
