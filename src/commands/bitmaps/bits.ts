import { keyAt } from "../../engine/key-spec.ts";
import { countBits, findBit } from "../../memory/bit-scans.ts";
import { byteOfBit, flipBit, readBit } from "../../memory/bits.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { clampRange } from "../strings/store.ts";
import { command, NO_BITS, readBitOffset } from "./offset.ts";

const BAD_BIT = new ReplyError("ERR bit is not an integer or out of range");
const WORD_BITS = 32;
const UNITS = ["byte", "bit"] as const;

/** The bits in one step of a range, by the optional unit at `index`. */
function readUnitBits(args: Args, index: number): number {
  return index < args.count && args.option(index, UNITS) === "bit" ? 1 : 8;
}

export const getbit = command({
  name: "getbit",
  summary: "Returns one bit of a string.",
  since: "2.2.0",
  complexity: "O(1)",
  arguments: "key offset",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run(call) {
    const offset = readBitOffset(call, 2);
    call.reply.integer(readBit(call.db.read(call.args.at(1), Str)?.bytes ?? NO_BITS, offset));
  },
});

export const setbit = command({
  name: "setbit",
  summary: "Sets or clears one bit of a string, and returns what it was.",
  since: "2.2.0",
  complexity: "O(1)",
  arguments: "key offset value",
  arity: 4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW access update")],
  event: "setbit",
  run(call) {
    const { args, db, reply } = call;
    const offset = readBitOffset(call, 2);
    const bit = args.integerBetween(3, 0, 1, BAD_BIT);
    const string = db.write(args.at(1), Str);
    const bits = string.extend(byteOfBit(offset) + 1, byteOfBit(offset));
    const oldBit = readBit(bits, offset);
    if (oldBit !== bit) {
      flipBit(bits, offset);
      string.cell.changed();
    }
    reply.integer(oldBit);
  },
});

export const bitcount = command({
  name: "bitcount",
  summary: "Counts the ones in a string, or in a range of it.",
  since: "2.6.0",
  complexity: "O(N) for N bytes",
  arguments: "key [start end [BYTE | BIT]]",
  arity: -2,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run(call) {
    const { args, db, reply } = call;
    if (args.count === 3 || args.count > 5) throw SYNTAX_ERROR;
    const start = args.count > 2 ? args.int64(2) : 0;
    const end = args.count > 2 ? args.int64(3) : -1;
    const unitBits = readUnitBits(args, 4);
    const bits = db.read(args.at(1), Str)?.bytes ?? NO_BITS;
    if (end < 0 && start < 0 && start > end) return reply.integer(0);
    const { from, to } = clampRange(start, end, (bits.length * 8) / unitBits);
    call.noteWork(((to - from) * unitBits) / WORD_BITS);
    reply.integer(countBits(bits, from * unitBits, to * unitBits));
  },
});

export const bitpos = command({
  name: "bitpos",
  summary: "Finds the first one or zero in a string, or in a range of it.",
  since: "2.8.7",
  complexity: "O(N) for N bytes",
  arguments: "key bit [start [end [BYTE | BIT]]]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  run(call) {
    const { args, db, reply } = call;
    const bit = args.integer(2);
    if (bit !== 0 && bit !== 1) throw new ReplyError("ERR The bit argument must be 1 or 0.");
    if (args.count > 6) throw SYNTAX_ERROR;
    const start = args.count > 3 ? args.int64(3) : 0;
    const unitBits = readUnitBits(args, 5);
    const hasEnd = args.count > 4;
    const end = hasEnd ? args.int64(4) : -1;
    const bits = db.read(args.at(1), Str)?.bytes;
    if (!bits) return reply.integer(bit === 1 ? -1 : 0);
    const { from, to } = clampRange(start, end, (bits.length * 8) / unitBits);
    call.noteWork(((to - from) * unitBits) / WORD_BITS);
    const position = findBit(bits, bit, from * unitBits, to * unitBits);
    // With no end given, the zeros after the string count.
    reply.integer(position < 0 && bit === 0 && !hasEnd && from < to ? to * unitBits : position);
  },
});
