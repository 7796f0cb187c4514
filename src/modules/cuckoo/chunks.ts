// A filter travels as its header, under the iterator 1, and then its slots. Their iterator is 1 more than where a chunk ends.
import { Bytes } from "../../memory/bytes.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import { ReplyError } from "../../protocol/errors.ts";
import {
  HEADER_ITERATOR,
  ITEM_EXISTS,
  MAX_CHUNK_BYTES,
  NOT_FOUND,
  READS_KEY,
  required,
  requireRoom,
  UPDATES_KEY,
} from "../sketch/commands.ts";
import { Cuckoo } from "./filter.ts";
import { HEADER_BYTES, Header } from "./header.ts";
import { command } from "./options.ts";

const BAD_POSITION = new ReplyError("Invalid position");
const BAD_HEADER = new ReplyError("Couldn't create filter!");

export const scandump = command({
  name: "cf.scandump",
  summary: "Returns the next chunk of a cuckoo filter, for CF.LOADCHUNK. Start at 0, and stop when 0 comes back.",
  complexity: "O(1)",
  arguments: "key iterator",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run({ args, db, reply }) {
    const iterator = args.integerBetween(2, 0, INT64_MAX, BAD_POSITION);
    const { header, parts } = required(db.read(args.at(1), Cuckoo), NOT_FOUND);
    const slots = new Bytes();
    parts.seek(iterator - HEADER_ITERATOR, slots);
    const length = Math.min(slots.length, MAX_CHUNK_BYTES);
    reply.array(2);
    if (header.items === 0 || (iterator > 0 && length === 0)) {
      reply.integer(0);
      reply.null();
    } else if (iterator === 0) {
      reply.integer(HEADER_ITERATOR);
      reply.bulk(header.bytes);
    } else {
      reply.integer(iterator + length);
      reply.bulkRange(slots.block, slots.start, length);
    }
  },
});

export const loadchunk = command({
  name: "cf.loadchunk",
  summary: "Restores a chunk of a cuckoo filter from CF.SCANDUMP.",
  complexity: "O(1)",
  arguments: "key iterator data",
  arity: 4,
  flags: ["write", "denyoom"],
  keys: UPDATES_KEY,
  run(call) {
    const { args, db, reply } = call;
    const iterator = args.integer(2, BAD_POSITION);
    if (iterator === 0) throw BAD_POSITION;
    const data = args.at(3);
    const filter = db.update(args.at(1), Cuckoo);
    if (iterator === HEADER_ITERATOR) {
      if (filter) throw ITEM_EXISTS;
      if (data.length !== HEADER_BYTES) throw new ReplyError("Invalid header");
      const header = new Header(data);
      if (!header.isValid) throw BAD_HEADER;
      requireRoom(call, header.tableSizes, BAD_HEADER);
      db.write(args.at(1), Cuckoo).create(header);
    } else {
      const { parts } = required(filter, NOT_FOUND);
      const offset = iterator - data.length - HEADER_ITERATOR;
      const slots = new Bytes();
      parts.seek(offset, slots);
      if (data.length === 0 || data.length > slots.length) throw new ReplyError("Couldn't load chunk!");
      parts.write(offset, data);
    }
    reply.ok();
  },
});
