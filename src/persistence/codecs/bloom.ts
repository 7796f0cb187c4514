import { RdbType } from "../../rdb/format.ts";
import { writeModuleEnd, writeModuleFieldStart, writeModuleId } from "../../rdb/module-format.ts";
import { Bloom, type BloomValue } from "../../types/bloom/bloom.ts";
import { BLOOM_MODULE_VERSION, bloomToFields } from "../../types/bloom/module-fields.ts";
import { type Encoder, STEP_COPY_BYTES } from "./encoder.ts";

/** The field to write, and how much of its bit array has been written. */
type Cursor = readonly [index: number, offset: number];

export const bloomEncoder: Encoder<BloomValue, Cursor> = {
  rdbType: () => RdbType.module,
  begin(_bloom, output) {
    writeModuleId(output, Bloom.name, BLOOM_MODULE_VERSION);
    return [0, 0];
  },
  resume(bloom, output, [first, firstOffset]) {
    const fields = bloomToFields(bloom);
    for (let index = first, offset = firstOffset; index < fields.length; index++, offset = 0) {
      const field = fields[index];
      if (offset === 0) writeModuleFieldStart(output, field);
      if (typeof field !== "object") continue;
      const end = offset + STEP_COPY_BYTES;
      output.raw(field.subarray(offset, end));
      if (end < field.length) return [index, end];
    }
    writeModuleEnd(output);
    return undefined;
  },
};
