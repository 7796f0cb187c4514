import type { Call } from "../engine/call.ts";
import type { Engine } from "../engine/engine.ts";
import type { Database } from "../keyspace/database.ts";
import type { Entry } from "../keyspace/entry.ts";
import type { Word } from "../keyspace/propagation.ts";
import type { Bytes } from "../memory/bytes.ts";
import { payloadOf } from "./commands/dump.ts";

/** Well under the longest argument that Redis takes from its primary. */
const MAX_RESTATED_BYTES = 128 << 20;

/** The command that makes a key what it is now. Its payload is valid until the next is made. */
export function restoreCommandOf(engine: Engine, entry: Entry): Word[] {
  const deadlineMs = entry.hasDeadline ? entry.exactDeadlineMs : 0;
  return ["RESTORE", entry.key, deadlineMs, payloadOf(engine, entry), "REPLACE", "ABSTTL"];
}

/**
 * For a write that broke off, as when memory ran out. Repeating it would do all of it, so the AOF and replicas get each
 * of its keys as it is now. If that cannot be done, they start anew from a snapshot.
 */
export function restateKeys({ call, changesBefore }: { call: Call; changesBefore: number }): void {
  const { keyspace } = call.engine;
  try {
    // A command may change keys that it does not name, or that are in another database.
    const changed = keyspace.entries.opened().filter(({ db, pending }) => pending !== 0 && db.index >= 0);
    const keys = changed.map(({ db, key }) => ({ db, key: key.copy() }));
    call.closeKeys();
    if (keyspace.changes === changesBefore && !call.hasPropagated) return;
    call.command.visitKeys(call.args, (index, flags) => {
      if (!flags.startsWith("RO")) keys.push({ db: call.client.db, key: call.args.at(index) });
    });
    if (keys.length === 0) throw new Error("it names no key");
    const distinct = new Map(keys.map((each) => [`${each.db.index} ${each.key}`, each]));
    for (const { db, key } of distinct.values()) restate(call, db, key);
  } catch (error) {
    keyspace.propagation.interrupt(new Error(`'${call.command.name}' failed halfway, and ${(error as Error).message}`));
  }
  call.hasPropagated = true;
}

function restate(call: Call, db: Database, key: Bytes): void {
  const entry = db.find(key);
  if (entry && entry.sizeBytes > MAX_RESTATED_BYTES) throw new Error("its key is too large to send whole");
  db.keyspace.propagation.effect(db.index, entry ? restoreCommandOf(call.engine, entry) : ["DEL", key]);
  call.closeKeys();
}
