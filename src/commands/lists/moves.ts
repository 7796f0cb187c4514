import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { type End, List } from "../../types/list/list.ts";
import { NO_WAIT } from "../pops.ts";
import { command, ENDS, popName, pushName } from "./family.ts";

const KEYS = [keyAt(1, "RW access delete"), keyAt(2, "RW insert")];
const MOVE_ARGUMENTS = "source destination <LEFT | RIGHT> <LEFT | RIGHT>";

const MAX_SCRATCH_BYTES = 4096;
const scratch = new ByteBuilder();
const held = new Bytes();

/** Tells whether an element was moved. */
function move(call: Call, from: End, to: End, timeoutMs: number): boolean {
  const { args, db, reply } = call;
  const source = db.update(args.at(1), List);
  if (!source) {
    if (timeoutMs === NO_WAIT || !call.mayBlock) reply.null();
    else call.engine.blocking.block(call, { keys: [args.at(1)], type: List, timeoutMs });
    return false;
  }
  const isRotation = args.at(1).equals(args.at(2));
  const destination = isRotation ? source : db.write(args.at(2), List);
  let element = source.seekEnd(from).step(from === "left");
  if (isRotation) {
    element = element.length > MAX_SCRATCH_BYTES ? element.copy() : scratch.hold(element, held);
  }
  reply.bulk(element);
  // The push comes first, since only it can run out of memory.
  destination.push(to, element);
  source.drop(from, 1);
  db.announce(entryOf(destination), pushName(to));
  db.announce(entryOf(source), popName(from));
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
  keys: KEYS,
  warmsValue: true,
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
  keys: KEYS,
  warmsValue: true,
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
  keys: KEYS,
  warmsValue: true,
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
  keys: KEYS,
  warmsValue: true,
  run(call) {
    const { args } = call;
    const isMoved = move(call, "right", "left", readTimeoutMs(call, 3, "seconds"));
    if (isMoved && call.isPropagating) call.propagate(["RPOPLPUSH", args.at(1), args.at(2)]);
  },
});
