import { integer, memorySize } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";

export const busyReplyThreshold = setting({
  name: "busy-reply-threshold",
  aliases: ["lua-time-limit"],
  summary: "The milliseconds after which a running script makes other clients get BUSY. 0 means never.",
  kind: integer(0, Number.MAX_SAFE_INTEGER),
  default: "5000",
});

export const luaMemoryLimit = setting({
  name: "lua-memory-limit",
  summary: "The memory that one run of a script may take. A third of what is free in Node's heap also caps it.",
  kind: memorySize(16 * 1024 * 1024),
  default: "512mb",
});
