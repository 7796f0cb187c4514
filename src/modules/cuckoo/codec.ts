/*
 * A cuckoo filter as the fields that RedisBloom saves in an RDB file:
 *
 *   tables, buckets, items, deletions, bucket size, iterations, expansion, and for each table: buckets, the slots
 */
import { DamageError } from "../../rdb/damage.ts";
import { moduleCodec } from "../../types/codec.ts";
import { MAX_PART_BYTES } from "../sketch/parts.ts";
import type { CuckooValue } from "./filter.ts";
import { Header } from "./header.ts";

/** Filters from before RedisBloom 2 have a lower one, and hash otherwise. */
const VERSION = 4;

export const cuckooCodec = moduleCodec<CuckooValue>({
  name: "MBbloomCF",
  version: VERSION,

  *save(filter, output) {
    const { tables, buckets, items, deletions, bucketSize, maxIterations, expansion } = filter.header;
    for (const field of [tables, buckets, items, deletions, bucketSize, maxIterations, expansion])
      output.integer(field);
    for (let index = 0; index < tables; index++) {
      yield* filter.parts.save(index + 1, output.integer(filter.header.bucketsOf(index)));
    }
  },

  *load(filter, input, version) {
    const unusable = (): DamageError =>
      new DamageError(`a cuckoo filter of encoding version ${version} that cannot be used`);
    if (version !== VERSION) throw unusable();
    const [tables, buckets, items, deletions, bucketSize, maxIterations, expansion] = yield* input.unsigneds(7);
    const header = Header.of({ tables, buckets, items, deletions, bucketSize, maxIterations, expansion });
    if (!header.isValid) throw unusable();
    filter.parts.append(header.bytes);
    for (const sizeBytes of header.tableSizes) {
      if ((yield* input.unsigned()) * bucketSize !== sizeBytes || sizeBytes > MAX_PART_BYTES) throw unusable();
      const slots = yield* input.string();
      if (slots.length !== sizeBytes) throw unusable();
      filter.parts.append(slots);
    }
  },
});
