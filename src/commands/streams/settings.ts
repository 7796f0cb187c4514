import type { Engine } from "../../engine/engine.ts";
import { integer, memorySize } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import type { NodeLimits } from "../../types/stream/node.ts";

export const streamNodeMaxEntries = setting({
  name: "stream-node-max-entries",
  summary: "The most entries in one node of a stream, or 0 for no limit. Trimming with ~ removes whole nodes.",
  kind: integer(0, 2 ** 63),
  default: "100",
});

export const streamNodeMaxBytes = setting({
  name: "stream-node-max-bytes",
  summary: "The most bytes in one node of a stream that has several entries. It is never more than 64 KiB.",
  kind: memorySize(),
  default: "4096",
});

export class StreamSettings implements NodeLimits {
  maxEntries = 0;
  maxBytes = 0;

  constructor({ config }: Engine) {
    config.watch(streamNodeMaxEntries, (count) => {
      this.maxEntries = count;
    });
    config.watch(streamNodeMaxBytes, (bytes) => {
      this.maxBytes = bytes;
    });
  }
}
