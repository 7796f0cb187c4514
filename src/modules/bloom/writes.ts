import type { Call } from "../../engine/call.ts";
import { ReplyError } from "../../protocol/errors.ts";
import {
  ADDS_TO_KEY,
  ITEM_EXISTS,
  NO_ROOM_FOR_FILTER,
  NOT_FOUND,
  propagateAccepted,
  propagateHeader,
  required,
  requireRoom,
  roomFor,
} from "../sketch/commands.ts";
import { Bloom, type BloomShape, type BloomValue, headerOfShape } from "./filter.ts";
import { layerSizesOf } from "./header.ts";
import { command, defaultShape, readInsertion, readReservation } from "./options.ts";

const REFUSALS = {
  full: new ReplyError("ERR non scaling filter is full"),
  tooLarge: new ReplyError("ERR problem inserting into filter"),
};

function create(call: Call, shape: BloomShape): BloomValue {
  const header = required(headerOfShape(shape), NO_ROOM_FOR_FILTER);
  requireRoom(call, layerSizesOf(header), NO_ROOM_FOR_FILTER);
  const bloom = call.db.write(call.args.at(1), Bloom);
  bloom.create(header);
  propagateHeader(call, "BF.LOADCHUNK", header);
  return bloom;
}

function open(call: Call): BloomValue {
  return call.db.update(call.args.at(1), Bloom) ?? create(call, defaultShape(call.engine.config));
}

/** An item that does not fit gets an error in its place, and a full filter ends the reply there. */
function addAll(call: Call, bloom: BloomValue, firstItem: number): void {
  const { args, reply } = call;
  const room = (): number => roomFor(call);
  let refused: Set<number> | undefined;
  const begun = reply.begin();
  let index = firstItem;
  while (index < args.count) {
    const addition = bloom.add(args.at(index), room);
    if (addition === "tooLarge") refused = (refused ?? new Set()).add(index);
    index++;
    if (addition === "added" || addition === "present") reply.boolean(addition === "added");
    else reply.error(REFUSALS[addition].message);
    if (addition === "full") break;
  }
  reply.endArray(begun, index - firstItem);
  propagateAccepted(call, firstItem, refused);
}

export const reserve = command({
  name: "bf.reserve",
  summary: "Creates a Bloom filter for a number of items and a rate of false positives.",
  complexity: "O(1)",
  arguments: "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: ADDS_TO_KEY,
  run(call) {
    const shape = readReservation(call.args, call.engine.config);
    if (call.db.read(call.args.at(1), Bloom)) throw ITEM_EXISTS;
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
  isProportional: true,
  keys: ADDS_TO_KEY,
  run(call) {
    const addition = open(call).add(call.args.at(2), () => roomFor(call));
    if (addition === "full" || addition === "tooLarge") throw REFUSALS[addition];
    propagateAccepted(call, 2);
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
  isProportional: true,
  keys: ADDS_TO_KEY,
  run: (call) => addAll(call, open(call), 2),
});

export const insert = command({
  name: "bf.insert",
  summary: "Adds items to a Bloom filter, with options for creating it.",
  complexity: "O(1) for each element",
  arguments:
    "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: ADDS_TO_KEY,
  run(call) {
    const { shape, firstItem } = readInsertion(call.args, call.engine.config);
    const bloom = call.db.update(call.args.at(1), Bloom) ?? create(call, required(shape, NOT_FOUND));
    addAll(call, bloom, firstItem);
  },
});
