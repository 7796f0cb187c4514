import type { Engine } from "../../engine/engine.ts";
import { integer, memorySize } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import { DEFAULT_IDMP_LIMIT, MAX_IDMP_SECONDS, MAX_IDMP_SIZE } from "../../types/stream/idmp-limits.ts";
import type { NodeLimits } from "../../types/stream/node.ts";
import type { IdmpLimits } from "../../types/stream/producers.ts";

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

export const streamIdmpDuration = setting({
  name: "stream-idmp-duration",
  summary: "The seconds for which a stream remembers an idempotent ID, unless XCFGSET says otherwise.",
  kind: integer(1, MAX_IDMP_SECONDS),
  default: String(DEFAULT_IDMP_LIMIT),
});

export const streamIdmpMaxsize = setting({
  name: "stream-idmp-maxsize",
  summary: "The most idempotent IDs that a stream remembers for one producer, unless XCFGSET says otherwise.",
  kind: integer(1, MAX_IDMP_SIZE),
  default: String(DEFAULT_IDMP_LIMIT),
});

export class StreamSettings implements NodeLimits, IdmpLimits {
  idmpSeconds = 0;
  idmpSize = 0;
  maxEntries = 0;
  maxBytes = 0;

  constructor({ config }: Engine) {
    config.watch(streamNodeMaxEntries, (count) => {
      this.maxEntries = count;
    });
    config.watch(streamIdmpDuration, (seconds) => {
      this.idmpSeconds = seconds;
    });
    config.watch(streamIdmpMaxsize, (count) => {
      this.idmpSize = count;
    });
    config.watch(streamNodeMaxBytes, (bytes) => {
      this.maxBytes = bytes;
    });
  }
}
