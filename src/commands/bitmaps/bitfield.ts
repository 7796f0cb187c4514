import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { byteOfBit, readField, writeField } from "../../memory/bits.ts";
import { Bytes } from "../../memory/bytes.ts";
import { addInt64, type Int64, parseInt64, toInt64 } from "../../memory/integers.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { command, NO_BITS, readBitOffset } from "./offset.ts";

const ACTIONS = ["get", "set", "incrby", "overflow"] as const;
const OVERFLOW_MODES = ["wrap", "sat", "fail"] as const;
const BAD_OVERFLOW = new ReplyError("ERR Invalid OVERFLOW type specified");
const BAD_TYPE = new ReplyError(
  "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.",
);
const [SIGNED, UNSIGNED] = Buffer.from("iu");
/** 2^n - 1 and -2^n. */
const MAXIMA = Array.from({ length: 64 }, (_, bits) => toInt64((1n << BigInt(bits)) - 1n) as Int64);
const MINIMA = Array.from({ length: 64 }, (_, bits) => toInt64(-(1n << BigInt(bits))) as Int64);

interface Operation {
  readonly action: "get" | "set" | "incrby";
  readonly isSigned: boolean;
  readonly width: number;
  readonly offset: number;
  readonly operand: Int64;
  readonly overflow: (typeof OVERFLOW_MODES)[number];
}

/** Scratch: new views, here and for the offset, add about 9% to BITFIELD's time. */
const digits = new Bytes();

function readWidth(type: Bytes): number {
  const letter = type.length > 0 ? type.at(0) : 0;
  if (letter !== SIGNED && letter !== UNSIGNED) throw BAD_TYPE;
  const width = parseInt64(digits.point(type.block, type.start + 1, type.length - 1));
  if (typeof width !== "number" || width < 1 || width > (letter === SIGNED ? 64 : 63)) throw BAD_TYPE;
  return width;
}

function readOperations(call: Call): Operation[] {
  const { args } = call;
  const operations: Operation[] = [];
  let overflow: Operation["overflow"] = "wrap";
  for (let index = 2; index < args.count; index++) {
    const action = args.option(index, ACTIONS);
    if (action === "overflow") {
      overflow = args.option(args.require(++index), OVERFLOW_MODES, BAD_OVERFLOW);
      continue;
    }
    const last = args.require(index + (action === "get" ? 2 : 3));
    const type = args.at(index + 1);
    const width = readWidth(type);
    const offset = readBitOffset(call, index + 2, width);
    const operand = action === "get" ? 0 : args.int64(last);
    operations.push({ action, isSigned: type.at(0) === SIGNED, width, offset, operand, overflow });
    index = last;
  }
  return operations;
}

/** What a write leaves in its field, or undefined if it fails. */
function resultOf({ action, isSigned, width, operand, overflow }: Operation, current: Int64): Int64 | undefined {
  const min = isSigned ? MINIMA[width - 1] : 0;
  const max = MAXIMA[isSigned ? width - 1 : width];
  let exact = action === "set" ? operand : (addInt64(current, operand) ?? BigInt(current) + BigInt(operand));
  // Redis sets an unsigned field from the operand's 64 bits, so a negative one is too large.
  if (action === "set" && !isSigned && exact < 0) exact = BigInt.asUintN(64, BigInt(exact));
  if (exact >= min && exact <= max) return exact;
  if (overflow === "fail") return undefined;
  if (overflow === "sat") return exact < min ? min : max;
  return toInt64(isSigned ? BigInt.asIntN(width, BigInt(exact)) : BigInt.asUintN(width, BigInt(exact)));
}

function runOperations(call: Call, operations: readonly Operation[]): void {
  const { args, db, reply } = call;
  let writtenBits = 0;
  for (const { action, offset, width } of operations)
    if (action !== "get") writtenBits = Math.max(writtenBits, offset + width);
  const string = writtenBits > 0 ? db.write(args.at(1), Str) : db.read(args.at(1), Str);
  const oldLength = string?.length ?? 0;
  const bits = string?.extend(byteOfBit(writtenBits + 7), Infinity) ?? NO_BITS;
  // As in Redis, the padding alone, when every write fails, is no event.
  let changes = 0;
  reply.array(operations.length);
  for (const operation of operations) {
    const { action, offset, width, isSigned } = operation;
    const current = readField(bits, offset, width, isSigned);
    const result = action === "get" ? current : resultOf(operation, current);
    if (result === undefined) reply.null();
    else reply.integer(action === "set" ? current : result);
    if (result === undefined || action === "get") continue;
    if (result !== current || bits.length > oldLength) changes++;
    if (result === current) continue;
    string?.extend(byteOfBit(offset + width + 7), byteOfBit(offset));
    writeField(bits, offset, width, result);
    string?.cell.changed();
  }
  if (changes === 0) return;
  db.countChanges(changes);
  call.closeKeys();
  call.engine.keyspace.emit(call.client.db, args.at(1), "setbit", Str);
}

export const bitfield = command({
  name: "bitfield",
  summary: "Reads, sets and adds to integers of any width inside a string.",
  since: "3.2.0",
  complexity: "O(1) for each operation",
  arguments:
    "key [GET encoding offset | [OVERFLOW <WRAP | SAT | FAIL>] <SET encoding offset value | INCRBY encoding offset increment> ...]",
  arity: -2,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, "RW access update variable_flags")],
  findKeys(args, visit) {
    let index = 2;
    while (args.is(index, "get") || args.is(index, "overflow")) index += args.is(index, "get") ? 3 : 2;
    visit(1, index === args.count ? "RO access" : "RW access update");
  },
  run(call) {
    runOperations(call, readOperations(call));
  },
});

export const bitfieldReadOnly = command({
  name: "bitfield_ro",
  summary: "Reads integers of any width inside a string.",
  since: "6.0.0",
  complexity: "O(1) for each operation",
  arguments: "key [GET encoding offset [GET encoding offset ...]]",
  arity: -2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run(call) {
    const operations = readOperations(call);
    if (operations.some(({ action }) => action !== "get"))
      throw new ReplyError("ERR BITFIELD_RO only supports the GET subcommand");
    runOperations(call, operations);
  },
});
