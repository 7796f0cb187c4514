import type { Engine } from "../../engine/engine.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { type KeyRecord, UNKNOWN } from "../rdb/sink.ts";

const CLOCK_MASK = (1 << 24) - 1;

/** Gives an entry the idle time or the frequency that came with it. */
export function restoreAccess(
  engine: Engine,
  entry: Entry,
  { idleSeconds }: Pick<KeyRecord, "idleSeconds" | "frequency">,
): void {
  if (idleSeconds === UNKNOWN) return;
  entry.clock = (engine.keyspace.access.initial - Math.min(idleSeconds, CLOCK_MASK)) & CLOCK_MASK;
}
