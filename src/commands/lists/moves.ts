import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { StringPool } from "../../structures/string-pool.ts";
import type { ListCursor } from "../../types/list/cursor.ts";
import { type End, List, type ListValue } from "../../types/list/list.ts";
import { BAD_COUNT, NO_WAIT } from "../pops.ts";
import { command, ENDS, popName, pushName, replyWithElements } from "./elements.ts";

const KEYS = [keyAt(1, "RW access delete"), keyAt(2, "RW insert")];
const MOVE_ARGUMENTS = "source destination <LEFT | RIGHT> <LEFT | RIGHT>";

const MANY_SYNTAX = "[<COUNT count | EXACTLY exactly> <OBO | BULK>]";

/** Opens the source if it has `needed` elements. If not, it blocks the client or replies with a null. */
function openSource(
  call: Call,
  needed: number,
  timeoutMs: number,
  writeNull: (reply: Reply) => void,
): ListValue | undefined {
  const { args, db, reply } = call;
  const source = db.update(args.at(1), List);
  if (source && source.length >= needed) return source;
  if (timeoutMs === NO_WAIT || !call.mayBlock) writeNull(reply);
  else call.engine.blocking.block(call, { keys: [args.at(1)], type: List, timeoutMs });
  return undefined;
}

const nullBulk = (reply: Reply): void => reply.null();
const nullArray = (reply: Reply): void => reply.nullArray();

const MAX_SCRATCH_BYTES = 4096;
/** Scratch, which spares each move a buffer. */
const scratch = new ByteBuilder();
const scratchView = new Bytes();
/** The elements of a batch that goes back into its own list. */
const rotated = new StringPool();

/** A copy that is valid until the next call. */
function hold(element: Bytes): Bytes {
  return element.length > MAX_SCRATCH_BYTES ? element.copy() : scratch.hold(element, scratchView);
}

/** Tells whether an element was moved. */
function move(call: Call, from: End, to: End, timeoutMs: number): boolean {
  const { args, db, reply } = call;
  const source = openSource(call, 1, timeoutMs, nullBulk);
  if (!source) return false;
  const destination = args.at(1).equals(args.at(2)) ? source : db.write(args.at(2), List);
  const element = source.seekEnd(from).step(from === "left");
  const held = destination === source ? hold(element) : element;
  reply.bulk(held);
  // The push comes first, since only it can run out of memory.
  destination.push(to, held);
  source.drop(from, 1);
  db.announceMove(entryOf(source), popName(from), entryOf(destination), pushName(to));
  return true;
}

export const lmove = command({
  name: "lmove",
  summary: "Moves an element from an end of one list to an end of another, and returns it.",
  since: "6.2.0",
  complexity: "O(1)",
  arguments: MOVE_ARGUMENTS,
  arity: 5,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    move(call, call.args.option(3, ENDS), call.args.option(4, ENDS), NO_WAIT);
  },
});

export const rpoplpush = command({
  name: "rpoplpush",
  summary: "Moves the last element of one list to the start of another, and returns it.",
  since: "1.2.0",
  complexity: "O(1)",
  arguments: "source destination",
  arity: 3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    move(call, "right", "left", NO_WAIT);
  },
});

export const blmove = command({
  name: "blmove",
  summary: "Moves an element from an end of one list to an end of another, or waits for one.",
  since: "6.2.0",
  complexity: "O(1)",
  arguments: `${MOVE_ARGUMENTS} timeout`,
  arity: 6,
  flags: ["write", "denyoom", "blocking"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    const { args } = call;
    const isMoved = move(call, args.option(3, ENDS), args.option(4, ENDS), readTimeoutMs(call, 5, "seconds"));
    if (isMoved && call.isPropagating) call.propagate(["LMOVE", args.at(1), args.at(2), args.at(3), args.at(4)]);
  },
});

export const brpoplpush = command({
  name: "brpoplpush",
  summary: "Moves the last element of one list to the start of another, or waits for one.",
  since: "2.2.0",
  complexity: "O(1)",
  arguments: "source destination timeout",
  arity: 4,
  flags: ["write", "denyoom", "blocking"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    const { args } = call;
    const isMoved = move(call, "right", "left", readTimeoutMs(call, 3, "seconds"));
    if (isMoved && call.isPropagating) call.propagate(["RPOPLPUSH", args.at(1), args.at(2)]);
  },
});

interface Batch {
  readonly count: number;
  readonly isExact: boolean;
  readonly isOneByOne: boolean;
}

function readBatch(args: Args, index: number): Batch {
  if (args.count === index) return { count: 1, isExact: false, isOneByOne: true };
  if (args.count !== index + 3) throw SYNTAX_ERROR;
  const isExact = args.option(index, ["count", "exactly"]) === "exactly";
  const count = args.integerBetween(index + 1, 1, INT64_MAX, BAD_COUNT);
  return { count, isExact, isOneByOne: args.option(index + 2, ["obo", "bulk"]) === "obo" };
}

function moveMany(call: Call, from: End, to: End, timeoutMs: number, batch: Batch): void {
  const { args, db, reply } = call;
  const source = openSource(call, batch.isExact ? batch.count : 1, timeoutMs, nullArray);
  if (!source) return;
  const destination = args.at(1).equals(args.at(2)) ? source : db.write(args.at(2), List);
  const count = Math.min(batch.count, source.length);
  call.noteWork(count);
  // A batch keeps its order when it is read from its far end, if it goes back to the same side.
  const isReversed = !batch.isOneByOne && from === to;
  const walk = (): ListCursor =>
    isReversed ? source.seek(from === "left" ? count : source.length - count) : source.seekEnd(from);
  const isForward = (from === "left") !== isReversed;
  if (call.isPropagating) propagateMove(call, source, from, to, copies(walk(), count, isForward));
  if (destination === source) {
    try {
      for (let left = count, cursor = walk(); left > 0; left--) rotated.add(cursor.step(isForward));
      source.drop(from, count);
      for (let index = 0; index < count; index++) source.push(to, rotated.at(index, scratchView));
    } finally {
      rotated.clear();
      scratchView.release();
    }
  } else {
    for (let left = count, cursor = walk(); left > 0; left--) destination.push(to, cursor.step(isForward));
    source.drop(from, count);
  }
  db.countChanges(count);
  replyWithElements(reply, destination.seek(to === "left" ? 0 : destination.length - count), count, true);
  db.announceMove(entryOf(source), popName(from), entryOf(destination), pushName(to));
}

function copies(cursor: ListCursor, count: number, isForward: boolean): Bytes[] {
  return Array.from({ length: count }, () => cursor.step(isForward).copy());
}

/** As a pop and a push, which any Redis knows. A list that moves whole onto itself would lose its deadline in between. */
function propagateMove(call: Call, source: ListValue, from: End, to: End, elements: Bytes[]): void {
  const { key, hasDeadline, exactDeadlineMs } = entryOf(source);
  call.propagate([popName(from).toUpperCase(), key, elements.length]);
  call.propagate([pushName(to).toUpperCase(), call.args.at(2), ...elements]);
  if (hasDeadline && key.equals(call.args.at(2))) call.propagate(["PEXPIREAT", key, exactDeadlineMs]);
}

export const lmovem = command({
  name: "lmovem",
  summary: "Moves elements from an end of one list to an end of another, one by one or as a block, and returns them.",
  since: "8.10.0",
  complexity: "O(N) for N elements moved",
  arguments: `${MOVE_ARGUMENTS} ${MANY_SYNTAX}`,
  arity: -5,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    const { args } = call;
    moveMany(call, args.option(3, ENDS), args.option(4, ENDS), NO_WAIT, readBatch(args, 5));
  },
});

export const blmovem = command({
  name: "blmovem",
  summary: "Moves elements from an end of one list to an end of another, or waits until there are enough.",
  since: "8.10.0",
  complexity: "O(N) for N elements moved",
  arguments: `${MOVE_ARGUMENTS} timeout ${MANY_SYNTAX}`,
  arity: -6,
  flags: ["write", "denyoom", "blocking"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    const { args } = call;
    moveMany(call, args.option(3, ENDS), args.option(4, ENDS), readTimeoutMs(call, 5, "seconds"), readBatch(args, 6));
  },
});
