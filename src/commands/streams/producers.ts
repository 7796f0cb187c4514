// Idempotent producers: XADD's IDMP and IDMPAUTO, and the commands that configure and restore them.

import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { Word64 } from "../../memory/word64.ts";
import { Xxh3 } from "../../memory/xxh3.ts";
import type { Args } from "../../protocol/args.ts";
import { NO_SUCH_KEY, ReplyError } from "../../protocol/errors.ts";
import { StreamId } from "../../types/stream/id.ts";
import { MAX_IDMP_SECONDS, MAX_IDMP_SIZE } from "../../types/stream/idmp-limits.ts";
import { Stream } from "../../types/stream/index.ts";
import type { Producers } from "../../types/stream/producers.ts";
import { command, noteChange } from "./changes.ts";
import { readId } from "./ids.ts";
import { StreamSettings } from "./settings.ts";

const NO_LIMITS = new ReplyError("ERR At least one parameter must be specified");
const NO_ENTRY = new ReplyError("ERR No such message in stream");
const OTHER_ENTRY = new ReplyError("ERR IID already exists for this producer with a different stream ID");

const KEPT_PAIR_BYTES = 4096;

const LIMIT_NAMES = ["idmp-duration", "idmp-maxsize"] as const;

/** Works out IDMPAUTO's ID as Redis does, so that a retry is known for one after a move between the two. */
export class ContentHasher {
  private readonly xxh3 = new Xxh3();
  private readonly pair = allocateBlock(KEPT_PAIR_BYTES);
  private readonly view = new Bytes();
  private readonly words = Array.from({ length: 4 }, () => new Word64());
  private readonly result = Bytes.from(Buffer.alloc(16));

  /** The fields and values start at `first`. The order of the pairs does not matter. The result is reused. */
  idOf(args: Args, first: number): Bytes {
    const [lowSum, highSum, lowXor, highXor] = this.words;
    for (const word of this.words) word.set(0, 0);
    for (let index = first; index < args.count; index += 2) {
      const { low, high } = this.hashPair(args.at(index), args.at(index + 1));
      lowSum.add(low);
      highSum.add(high);
      lowXor.xor(low);
      highXor.xor(high);
    }
    lowSum.xor(highXor.rotateLeft(1)).write(this.result.block.view, 0);
    highSum.xor(lowXor.rotateLeft(1)).write(this.result.block.view, 8);
    return this.result;
  }

  /** The field, its length in 8 bytes, and the value. */
  private hashPair(field: Bytes, value: Bytes): Xxh3 {
    const length = field.length + 8 + value.length;
    const block = length > KEPT_PAIR_BYTES ? allocateBlock(length) : this.pair;
    field.copyTo(block, 0);
    block.view.setInt32(field.length, field.length, true);
    block.view.setInt32(field.length + 4, 0);
    value.copyTo(block, field.length + 8);
    this.xxh3.hash128(this.view.point(block, 0, length));
    this.view.release();
    return this.xxh3;
  }
}

export function remember(call: Call, producers: Producers, producer: Bytes, name: Bytes, id: StreamId): void {
  // All of a producer's messages may have grown too old at once.
  call.noteWork(producers.idmpSize);
  producers.add(producer, name, id, call.nowMs);
}

/** Reads the value of the option at `index`. `earlier` is what an earlier one of that name gave, or 0. */
function readLimit(args: Args, index: number, earlier: number, max: number, unit: string): number {
  args.require(index + 1);
  if (earlier > 0) throw new ReplyError(`ERR ${args.text(index).toUpperCase()} specified multiple times`);
  const value = args.integer(index + 1);
  if (value >= 1 && value <= max) return value;
  throw new ReplyError(`ERR ${args.text(index).toUpperCase()} must be between 1 and ${max} ${unit}`);
}

export const xcfgset = command({
  name: "xcfgset",
  summary: "Sets how long a stream remembers idempotent IDs, and how many. A change forgets those that it has.",
  since: "8.6.0",
  complexity: "O(N) for N idempotent IDs forgotten",
  arguments: "key [IDMP-DURATION duration] [IDMP-MAXSIZE maxsize]",
  arity: -2,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW update")],
  run(call) {
    const { args, db, engine, reply } = call;
    const stream = db.update(args.at(1), Stream);
    if (!stream) throw NO_SUCH_KEY;
    let seconds = 0;
    let size = 0;
    for (let index = 2; index < args.count; index += 2) {
      if (args.option(index, LIMIT_NAMES) === "idmp-maxsize")
        size = readLimit(args, index, size, MAX_IDMP_SIZE, "entries");
      else seconds = readLimit(args, index, seconds, MAX_IDMP_SECONDS, "seconds");
    }
    if (args.count === 2) throw NO_LIMITS;
    const known = stream.log.producers;
    const producers = known ?? stream.openProducers(engine.service(StreamSettings));
    seconds ||= producers.idmpSeconds;
    size ||= producers.idmpSize;
    reply.ok();
    if (known && seconds === producers.idmpSeconds && size === producers.idmpSize) return;
    call.noteWork(producers.byName.size * producers.idmpSize);
    producers.setLimits(seconds, size);
    noteChange(db, args.at(1));
  },
});

export const xidmprecord = command({
  name: "xidmprecord",
  summary: "Records the idempotent ID of an entry. Redis writes it when it rewrites an AOF as commands.",
  since: "8.6.2",
  complexity: "O(log N) for N entries",
  arguments: "key pid iid stream-id",
  arity: 5,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  run(call) {
    const { args, db, engine, nowMs, reply } = call;
    const id = readId(args.at(4), new StreamId());
    const [producer, name] = [args.at(2), args.at(3)];
    if (producer.length === 0 || name.length === 0)
      throw new ReplyError(`ERR ${producer.length > 0 ? "idempotent" : "producer"} ID must be non-empty`);
    const stream = db.update(args.at(1), Stream);
    if (!stream) throw NO_SUCH_KEY;
    if (!stream.log.cursor.find(id)) throw NO_ENTRY;
    const producers = stream.openProducers(engine.service(StreamSettings));
    const known = producers.find(producer, name, nowMs);
    if (known && known.compare(id) !== 0) throw OTHER_ENTRY;
    reply.ok();
    if (known) return;
    remember(call, producers, producer, name, id);
    noteChange(db, args.at(1));
  },
});
