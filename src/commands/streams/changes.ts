// What the stream commands share: changes to groups, with the effects that stand for them in the AOF and on replicas.

import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { Keys } from "../../keyspace/database.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { type Consumer, exactCount, type Group } from "../../types/stream/group.ts";
import type { StreamId } from "../../types/stream/id.ts";
import { Stream, type StreamValue } from "../../types/stream/index.ts";
import type { StreamLog } from "../../types/stream/log.ts";

export const command = family("stream", "stream");

/** The consumer of a released entry. */
export const NO_NAME = new Bytes();

export function noKeyOrGroup(key: Bytes, group: Bytes, context = ""): ReplyError {
  return new ReplyError(`NOGROUP No such key '${key}' or consumer group '${group}'${context}`);
}

export function noGroup(key: Bytes, group: Bytes): ReplyError {
  return new ReplyError(`NOGROUP No such consumer group '${group}' for key name '${key}'`);
}

/** Reports a change that leaves the entries alone. */
export function noteChange(db: Keys, key: Bytes, event?: string): void {
  db.changedQuietly(key, Stream, event);
}

/** Opens the stream and the group that the first two arguments name. */
export function openGroup({ args, db }: Call): { stream: StreamValue; group: Group } {
  const stream = db.update(args.at(1), Stream);
  const group = stream?.log.groups.get(args.at(2));
  if (!stream || !group) throw noKeyOrGroup(args.at(1), args.at(2));
  return { stream, group };
}

/** Finds or makes a consumer, and notes that it has been seen. */
export function meetConsumer(call: Call, key: Bytes, group: Group, name: Bytes): Consumer {
  const known = group.consumers.get(name);
  if (!known) return createConsumer(call, key, group, name);
  known.seenMs = call.nowMs;
  return known;
}

/** The name must be new. */
export function createConsumer(call: Call, key: Bytes, group: Group, name: Bytes): Consumer {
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
  const facts = ["TIME", deliveredMs, "RETRYCOUNT", exactCount(deliveryCount), "FORCE", "JUSTID"];
  call.propagate(["XCLAIM", key, group.name, consumer.name, 0, id.format(), ...facts]);
}

/** Tells whether the entry was pending. */
export function acknowledge(call: Call, key: Bytes, group: Group, id: StreamId): boolean {
  if (!group.acknowledge(id)) return false;
  noteChange(call.db, key);
  if (call.isPropagating) call.propagate(["XACK", key, group.name, id.format()]);
  return true;
}

export function acknowledgeForAll(call: Call, key: Bytes, { groups }: StreamLog, id: StreamId): void {
  groups.visitAll((group) => acknowledge(call, key, group, id));
}

/** Reports that a group's last ID has moved. */
export function noteProgress(call: Call, key: Bytes, group: Group): void {
  noteChange(call.db, key);
  if (!call.isPropagating) return;
  call.propagate(["XGROUP", "SETID", key, group.name, group.lastId.format(), "ENTRIESREAD", group.entriesRead]);
}
