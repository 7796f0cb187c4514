import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Bloom, type BloomShape, type BloomValue } from "./filter.ts";
import { command, DEFAULT_SHAPE, NOT_FOUND, readInsertion, readReservation } from "./options.ts";

const KEYS = [keyAt(1, "RW access insert")];

const REFUSALS = {
  full: new ReplyError("ERR non scaling filter is full"),
  tooLarge: new ReplyError("ERR problem inserting into filter"),
};

function create({ args, db }: Call, shape: BloomShape): BloomValue {
  const bloom = db.write(args.at(1), Bloom);
  if (!bloom.create(shape)) throw new ReplyError("ERR Insufficient memory to create filter");
  return bloom;
}

/** Without a shape, the filter must exist. */
function open(call: Call, shape: BloomShape | undefined): BloomValue {
  const bloom = call.db.update(call.args.at(1), Bloom);
  if (bloom) return bloom;
  if (!shape) throw NOT_FOUND;
  return create(call, shape);
}

/** An item that does not fit gets an error in its place, and a full filter ends the reply there. */
function addAll({ args, reply }: Call, bloom: BloomValue, firstItem: number): void {
  const begun = reply.begin();
  let index = firstItem;
  while (index < args.count) {
    const addition = bloom.add(args.at(index++));
    if (addition === "added" || addition === "present") reply.boolean(addition === "added");
    else reply.error(REFUSALS[addition].message);
    if (addition === "full") break;
  }
  reply.endArray(begun, index - firstItem);
}

export const reserve = command({
  name: "bf.reserve",
  summary: "Creates a Bloom filter for a number of items and a rate of false positives.",
  complexity: "O(1)",
  arguments: "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: KEYS,
  run(call) {
    const shape = readReservation(call.args);
    if (call.db.read(call.args.at(1), Bloom)) throw new ReplyError("ERR item exists");
    create(call, shape);
    call.reply.ok();
  },
});

export const add = command({
  name: "bf.add",
  summary: "Adds an item to a Bloom filter, and tells whether it was surely new.",
  complexity: "O(1) for each element",
  arguments: "key item",
  arity: 3,
  flags: ["write", "denyoom"],
  keys: KEYS,
  run(call) {
    const addition = open(call, DEFAULT_SHAPE).add(call.args.at(2));
    if (addition === "full" || addition === "tooLarge") throw REFUSALS[addition];
    call.reply.boolean(addition === "added");
  },
});

export const madd = command({
  name: "bf.madd",
  summary: "Adds items to a Bloom filter, and tells for each whether it was surely new.",
  complexity: "O(1) for each element",
  arguments: "key item [item ...]",
  arity: -3,
  flags: ["write", "denyoom"],
  keys: KEYS,
  run: (call) => addAll(call, open(call, DEFAULT_SHAPE), 2),
});

export const insert = command({
  name: "bf.insert",
  summary: "Adds items to a Bloom filter, with options for creating it.",
  complexity: "O(1) for each element",
  arguments:
    "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: KEYS,
  run(call) {
    const { shape, firstItem } = readInsertion(call.args);
    addAll(call, open(call, shape), firstItem);
  },
});
