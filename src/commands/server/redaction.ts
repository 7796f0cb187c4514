import type { Call } from "../../engine/call.ts";
import { Bytes } from "../../memory/bytes.ts";

const REDACTED = Bytes.from("(redacted)");

/** An argument as MONITOR and the slow log may show it. */
export function shownArgument(call: Call, index: number): Bytes {
  return index > 0 && call.command.declaration.isSecret?.(call, index) ? REDACTED : call.args.at(index);
}
