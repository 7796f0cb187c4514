import { memorySize } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";

export const hllSparseMaxBytes = setting({
  name: "hll-sparse-max-bytes",
  summary: "A sparse HyperLogLog that would grow past this becomes dense, which takes 12 KB.",
  kind: memorySize(),
  default: "3000",
});
