import { RdbType } from "../../rdb/format.ts";
import type { ZSetValue } from "../../types/zset/zset.ts";
import { type Encoder, STEP_ELEMENTS } from "./encoder.ts";

export const zsetEncoder: Encoder<ZSetValue, number> = {
  rdbType: () => RdbType.zset,
  begin(zset, output) {
    output.count(zset.size);
    return 0;
  },
  resume(zset, output, rank) {
    const end = Math.min(rank + STEP_ELEMENTS, zset.size);
    for (const walk = zset.walk(rank, end - rank); walk.next(); ) output.string(walk.member).double(walk.score);
    return end < zset.size ? end : undefined;
  },
};
