import { RdbType } from "../../rdb/format.ts";
import type { StringValue } from "../../types/string.ts";
import { type Encoder, STEP_COPY_BYTES } from "./encoder.ts";

export const stringEncoder: Encoder<StringValue, number> = {
  rdbType: () => RdbType.string,
  begin({ bytes }, output) {
    if (bytes.length <= STEP_COPY_BYTES) return void output.string(bytes);
    output.count(bytes.length);
    return 0;
  },
  resume({ bytes }, output, offset) {
    const end = Math.min(offset + STEP_COPY_BYTES, bytes.length);
    output.append(bytes.block, bytes.start + offset, end - offset);
    return end < bytes.length ? end : undefined;
  },
};
