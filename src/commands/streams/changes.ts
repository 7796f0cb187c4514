// Changes to groups, and the effects that stand for them in the log and on replicas.

import type { Call } from "../../engine/call.ts";
import type { Database } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Consumer, Group } from "../../types/stream/group.ts";
import type { StreamId } from "../../types/stream/id.ts";
import { Stream } from "../../types/stream/index.ts";

export function noKeyOrGroup(key: Bytes, group: Bytes, context = ""): ReplyError {
  return new ReplyError(`NOGROUP No such key '${key}' or consumer group '${group}'${context}`);
}

export function noGroup(key: Bytes, group: Bytes): ReplyError {
  return new ReplyError(`NOGROUP No such consumer group '${group}' for key name '${key}'`);
}

/** Reports a change that leaves the entries alone. As in Redis, it breaks no WATCH and wakes no reader. */
export function noteChange(db: Database, key: Bytes, event?: string): void {
  db.keyspace.changes++;
  if (event !== undefined) db.keyspace.emit(db, key, event, Stream);
}

/** Finds or makes a consumer, and notes that it has been seen. */
export function meetConsumer(call: Call, key: Bytes, group: Group, name: Bytes): Consumer {
  const known = group.consumers.get(name);
  if (known) {
    known.seenMs = call.nowMs;
    return known;
  }
  const consumer = group.addConsumer(name, call.nowMs);
  noteChange(call.db, key, "xgroup-createconsumer");
  if (call.isPropagating) call.propagate(["XGROUP", "CREATECONSUMER", key, group.name, name]);
  return consumer;
}

/** Makes an entry that exists pending for a consumer, and propagates that. */
export function deliver(
  call: Call,
  key: Bytes,
  group: Group,
  consumer: Consumer,
  id: StreamId,
  deliveredMs: number,
  deliveryCount: number,
): void {
  group.assign(id, consumer, deliveredMs, deliveryCount);
  if (!call.isPropagating) return;
  const facts = ["TIME", deliveredMs, "RETRYCOUNT", deliveryCount, "FORCE", "JUSTID"];
  call.propagate(["XCLAIM", key, group.name, consumer.name, 0, id.format(), ...facts]);
}

/** Tells whether the entry was pending. */
export function acknowledge(call: Call, key: Bytes, group: Group, id: StreamId): boolean {
  if (!group.acknowledge(id)) return false;
  noteChange(call.db, key);
  if (call.isPropagating) call.propagate(["XACK", key, group.name, id.format()]);
  return true;
}

/** Reports that a group's last ID has moved. */
export function noteProgress(call: Call, key: Bytes, { name, lastId, entriesRead }: Group): void {
  noteChange(call.db, key);
  if (call.isPropagating) call.propagate(["XGROUP", "SETID", key, name, lastId.format(), "ENTRIESREAD", entriesRead]);
}
