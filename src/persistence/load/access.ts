import type { Engine } from "../../engine/engine.ts";
import type { Entry } from "../../keyspace/entry.ts";
import type { KeyRecord } from "../rdb/sink.ts";

/** Gives an entry the idle time or the frequency that came with it. */
export function restoreAccess(
  engine: Engine,
  entry: Entry,
  { idleSeconds, frequency }: Pick<KeyRecord, "idleSeconds" | "frequency">,
): void {
  engine.keyspace.access.restore(entry, idleSeconds, frequency);
}
