import type { ListValue } from "../../types/list/list.ts";
import { RdbType } from "../rdb/format.ts";
import { type Encoder, STEP_BYTES } from "./encoder.ts";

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
