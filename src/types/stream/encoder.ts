// The layout is drawn in rdb-format.ts. `stream.log` is read anew after every yield, as it may be a clone by then.

import type { Bytes } from "../../memory/bytes.ts";
import { ARRAYS_VERSION, PORTABLE_VERSION, RdbType } from "../../rdb/format.ts";
import { ListpackWriter } from "../../rdb/listpack-writer.ts";
import type { Writing } from "../../rdb/module-format.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import { type Codec, resumeWriting, STEP_ELEMENTS, SteppedDecoder } from "../codec.ts";
import { StreamBuilder } from "./builder.ts";
import type { EntryCursor } from "./cursor.ts";
import { readStream } from "./decoder.ts";
import { type Consumer, exactCount, type Group, NO_OWNER } from "./group.ts";
import { ID_BYTES, StreamId } from "./id.ts";
import type { IdList } from "./id-list.ts";
import { DEFAULT_IDMP_LIMIT } from "./idmp-limits.ts";
import type { StreamValue } from "./index.ts";
import { distanceOf, EntryFlag, writeRawId } from "./rdb-format.ts";

export const streamCodec: Codec<StreamValue, Writing> = {
  forms: [RdbType.stream1, RdbType.stream2, RdbType.stream3, RdbType.stream4, RdbType.stream5],
  versions: [PORTABLE_VERSION, ARRAYS_VERSION],
  createDecoder: (input, target, type) =>
    new SteppedDecoder(target, type, (stream, form) => readStream(input, form, new StreamBuilder(stream))),
  rdbType: oldestForm,
  note(stream) {
    const { log } = stream;
    if (oldestForm(stream) !== RdbType.stream2) return undefined;
    // A reader of version 10 takes the seen time for the active time.
    if (!log.groups.some(({ consumers }) => consumers.some(({ activeMs, seenMs }) => activeMs !== seenMs)))
      return undefined;
    const times: number[] = [];
    log.groups.visitAll(({ consumers }) => consumers.visitAll(({ activeMs }) => times.push(activeMs)));
    return times.join(" ");
  },
  begin: writeStream,
  resume: resumeWriting,
};

function oldestForm({ cell, log }: StreamValue): number {
  if (!cell.variant) return RdbType.stream2;
  if (log.groups.some((group) => group.releasedCount > 0)) return RdbType.stream5;
  return log.producers === undefined ? RdbType.stream2 : RdbType.stream4;
}

function* writeStream(stream: StreamValue, output: RdbOutput, form: number): Writing {
  let nodeCount = 0;
  yield* eachNode(stream, () => nodeCount++);
  output.count(nodeCount);
  const listpack = new ListpackWriter();
  yield* eachNode(stream, (cursor) => writeNode(cursor, listpack, output));

  const { length, lastId, firstId, maxDeletedId, entriesAdded, groups } = stream.log;
  output.count(length);
  for (const id of [lastId, firstId, maxDeletedId]) writeId(output, id);
  output.count(entriesAdded).count(groups.size);
  for (let name = groups.after()?.name.copy(); name; name = stream.log.groups.after(name)?.name.copy()) {
    yield* writeGroup(stream, name, output, form);
  }
  if (form >= RdbType.stream4) yield* writeProducers(stream, output);
}

function* writeProducers(stream: StreamValue, output: RdbOutput): Writing {
  const {
    idmpSeconds = DEFAULT_IDMP_LIMIT,
    idmpSize = DEFAULT_IDMP_LIMIT,
    byName,
    addedCount = 0,
    duplicateCount = 0,
  } = stream.log.producers ?? {};
  output
    .count(idmpSeconds)
    .count(idmpSize)
    .count(byName?.size ?? 0);
  for (let producer = byName?.after(); producer; ) {
    const producerName = producer.name.copy();
    output.string(producerName).count(producer.size);
    for (let index = 0; index < producer.size; index++) {
      const { name, id } = producer.messageAt(index);
      writeId(output.string(name), id);
    }
    yield;
    producer = stream.log.producers?.byName.after(producerName);
  }
  output.count(addedCount).count(duplicateCount);
}

const writeId = (output: RdbOutput, id: StreamId): RdbOutput =>
  output.bigCount(BigInt(id.ms)).bigCount(BigInt(id.sequence));

/** Visits each node that has live entries, with the cursor on the first. */
function* eachNode(stream: StreamValue, visit: (cursor: EntryCursor) => unknown): Writing {
  const from = new StreamId();
  for (let hasMore = true; hasMore && stream.log.cursor.seek(from, 1).next(); yield) {
    const { cursor } = stream.log;
    hasMore = cursor.node.readId(cursor.node.slotCount - 1, from).step(1);
    visit(cursor);
  }
}

function writeNode(cursor: EntryCursor, listpack: ListpackWriter, output: RdbOutput): void {
  const { liveCount } = cursor.node;
  const { ms, sequence } = cursor.id;
  writeRawId(output.count(ID_BYTES), cursor.id);
  const sharedNames = Array.from({ length: cursor.openFields() }, () => {
    const name = cursor.nextName().copy();
    cursor.nextValue();
    return name;
  });
  for (const count of [liveCount, 0, sharedNames.length]) listpack.integer(count);
  for (const name of sharedNames) listpack.string(name);
  listpack.integer(0);
  for (let left = liveCount; left > 0; left--) {
    const isShared = hasNames(cursor, sharedNames);
    const pairs = cursor.openFields();
    listpack.integer(isShared ? EntryFlag.sameFields : 0);
    listpack.integer(distanceOf(cursor.id.ms, ms));
    listpack.integer(distanceOf(cursor.id.sequence, sequence));
    if (!isShared) listpack.integer(pairs);
    for (let pair = 0; pair < pairs; pair++) {
      const name = cursor.nextName();
      if (!isShared) listpack.string(name);
      listpack.string(cursor.nextValue());
    }
    listpack.integer(isShared ? 3 + pairs : 4 + pairs * 2);
    cursor.next();
  }
  listpack.flush(output);
}

function hasNames(cursor: EntryCursor, names: readonly Bytes[]): boolean {
  if (cursor.openFields() !== names.length) return false;
  for (const name of names) {
    if (!cursor.nextName().equals(name)) return false;
    cursor.nextValue();
  }
  return true;
}

function* writeGroup(stream: StreamValue, groupName: Bytes, output: RdbOutput, form: number): Writing {
  const group = (): Group => stream.log.groups.get(groupName) as Group;
  const released: { id: StreamId; stamp: number }[] = [];
  writeId(output.string(group().name), group().lastId).count(group().entriesRead);
  yield* writeIds(
    () => group().pending,
    output,
    (pending) => {
      const count = exactCount(pending.deliveryCount);
      output.int64(pending.deliveredMs);
      if (typeof count === "number") output.count(count);
      else output.bigCount(count);
      if (pending.ownerNumber === NO_OWNER) released.push({ id: pending.readId(new StreamId()), stamp: pending.stamp });
    },
  );
  output.count(group().consumers.size);
  for (let consumer = group().consumers.after(); consumer; ) {
    const { seenMs, activeMs } = consumer;
    const name = consumer.name.copy();
    output.string(name).int64(seenMs);
    if (form >= RdbType.stream3) output.int64(activeMs);
    yield* writeIds(
      () => (group().consumers.get(name) as Consumer).pending,
      output,
      () => {},
    );
    consumer = group().consumers.after(name);
  }
  if (form < RdbType.stream5) return;
  output.count(released.length);
  for (const { id } of released.sort((a, b) => a.stamp - b.stamp)) writeRawId(output, id);
}

function* writeIds<List extends IdList>(
  listOf: () => List,
  output: RdbOutput,
  writeRest: (list: List) => unknown,
): Writing {
  const id = new StreamId();
  output.count(listOf().size);
  for (let hasMore = true; hasMore; yield) {
    const list = listOf();
    hasMore = list.seek(id);
    for (let left = STEP_ELEMENTS; hasMore && left > 0; left--) {
      writeRawId(output, list.readId(id));
      writeRest(list);
      hasMore = list.next();
    }
    if (hasMore) list.readId(id);
  }
}
