import { RdbType } from "../../rdb/format.ts";
import type { ListValue } from "../../types/list/list.ts";
import type { Encoder } from "./encoder.ts";

/** Finding an index takes a walk along its chunk, so the steps are long. */
const STEP_BYTES = 16 * 1024;

export const listEncoder: Encoder<ListValue, number> = {
  rdbType: () => RdbType.list,
  begin(list, output) {
    output.count(list.length);
    return 0;
  },
  resume(list, output, from) {
    const { length } = list;
    const cursor = list.seek(from);
    const limit = output.length + STEP_BYTES;
    let index = from;
    for (; index < length && output.length < limit; index++) output.string(cursor.next());
    return index < length ? index : undefined;
  },
};
