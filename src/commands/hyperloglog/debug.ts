import { keyAt } from "../../engine/key-spec.ts";
import type { Keys } from "../../keyspace/database.ts";
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { emptyUnpacked } from "../../types/hyperloglog/dense.ts";
import { REGISTER_COUNT, REGISTER_VALUES } from "../../types/hyperloglog/format.ts";
import {
  addElement,
  initialise,
  isDense,
  makeDense,
  mergeInto,
  recount,
  storeDense,
} from "../../types/hyperloglog/hyperloglog.ts";
import { describeSparse } from "../../types/hyperloglog/sparse.ts";
import { Str, type StringValue } from "../../types/string.ts";
import { CORRUPT, checked, command } from "./checks.ts";
import { hllSparseMaxBytes } from "./settings.ts";

function registersOf(string: StringValue): Uint8Array {
  const unpacked = emptyUnpacked();
  mergeInto(unpacked, string);
  return Uint8Array.from(unpacked.registers);
}

export const pfdebug = command({
  name: "pfdebug",
  summary: "Shows the inside of a HyperLogLog, or makes it dense.",
  since: "2.8.9",
  complexity: "Depends on the subcommand",
  arguments: "<GETREG | DECODE | ENCODING | TODENSE> key",
  arity: 3,
  flags: ["write", "denyoom", "admin"],
  keys: [keyAt(2, "RW access")],
  run({ args, db, reply }) {
    // Redis can turn its SIMD kernels off, to compare their results. There are none here.
    if (args.is(1, "simd")) return reply.status("disabled");
    const string = checked(db.update(args.at(2), Str));
    if (!string) throw new ReplyError("ERR The specified key does not exist");
    const subcommand = args.findOption(1, ["getreg", "decode", "encoding", "todense"]);
    if (!subcommand) throw new ReplyError(`ERR Unknown PFDEBUG subcommand '${args.text(1).split("\0", 1)[0]}'`);
    const wasDense = isDense(string);
    if (subcommand === "encoding") return reply.status(wasDense ? "dense" : "sparse");
    if (subcommand === "decode") {
      if (wasDense) throw new ReplyError("ERR HLL encoding is not sparse");
      if (string.cell.large !== undefined) throw CORRUPT;
      return reply.text(describeSparse(string.bytes));
    }
    if (!wasDense && !makeDense(string)) throw CORRUPT;
    if (subcommand === "todense") reply.flag(!wasDense);
    else reply.value([...registersOf(string)]);
  },
});

const PACKING_ROUNDS = 20;
const TEST_ELEMENTS = 1_000_000;
const TOLERATED_ERROR = 6 * (1.04 / Math.sqrt(REGISTER_COUNT));

function draft(db: Keys): StringValue {
  const string = db.draft(Str);
  initialise(string);
  return string;
}

function testPacking(db: Keys): void {
  const string = draft(db);
  for (let round = 0; round < PACKING_ROUNDS; round++) {
    const registers = new Uint8Array(REGISTER_COUNT).map(() => db.memory.random.int32() & (REGISTER_VALUES - 1));
    const unpacked = emptyUnpacked();
    unpacked.registers.set(registers);
    storeDense(string, unpacked);
    const wrong = registersOf(string).findIndex((value, index) => value !== registers[index]);
    if (wrong >= 0) throw new ReplyError(`ERR TESTFAILED Register ${wrong} did not keep its value`);
  }
}

function testEstimates(db: Keys, sparseMaxBytes: number): void {
  const sparse = draft(db);
  const dense = draft(db);
  makeDense(dense);
  const element = new Bytes().point(allocateBlock(8), 0, 8);
  element.block.view.setInt32(4, db.memory.random.int32());
  for (let added = 1, checkpoint = 1; added <= TEST_ELEMENTS; added++) {
    element.block.view.setInt32(0, added);
    addElement(sparse, element, sparseMaxBytes);
    addElement(dense, element, sparseMaxBytes);
    if (added < checkpoint) continue;
    checkpoint *= 10;
    const count = recount(dense);
    if (recount(sparse) !== count) throw new ReplyError("ERR TESTFAILED dense/sparse disagree");
    const error = Math.abs(Number(count) - added);
    // Two of a few elements can share a register, which is no fault.
    if (error > Math.max(2, added * TOLERATED_ERROR)) {
      throw new ReplyError(`ERR TESTFAILED Too big error. card:${added} abserr:${error}`);
    }
  }
}

export const pfselftest = command({
  name: "pfselftest",
  summary: "Checks the registers and the accuracy of HyperLogLog on random data.",
  since: "2.8.9",
  complexity: "O(1)",
  arity: 1,
  flags: ["admin"],
  run({ db, engine, reply }) {
    testPacking(db);
    testEstimates(db, engine.config.get(hllSparseMaxBytes));
    reply.ok();
  },
});
