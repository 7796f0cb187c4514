import { integer, memorySize } from "../settings/kinds.ts";
import { type Setting, setting } from "../settings/setting.ts";
import { clientOutputBufferLimit } from "./output-limit-setting.ts";

const MEBIBYTE = 1024 * 1024;

export const databases = setting({
  name: "databases",
  summary: "The number of databases.",
  kind: integer(1, 16384),
  default: "16",
  isFixed: true,
});

/** The longest string under any settings. An AOF or a primary is held only to this, since its own limit was another. */
export const MAX_STRING_BYTES = 1024 * MEBIBYTE;

export const protoMaxBulkLen = setting({
  name: "proto-max-bulk-len",
  summary: "The largest argument and the longest string.",
  kind: memorySize(MEBIBYTE, MAX_STRING_BYTES),
  default: "512mb",
});

export const clientQueryBufferLimit = setting({
  name: "client-query-buffer-limit",
  summary: "A client with this much input that has not run, or is queued in a transaction, is closed.",
  kind: memorySize(MEBIBYTE),
  default: "1gb",
});

export const engineSettings: Setting[] = [databases, protoMaxBulkLen, clientQueryBufferLimit, clientOutputBufferLimit];
