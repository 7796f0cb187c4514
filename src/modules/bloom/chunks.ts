// A filter travels as its header, under the iterator 1, and then its bits. Their iterator is 1 more than where a chunk ends.
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import {
  HEADER_ITERATOR,
  MAX_CHUNK_BYTES,
  NOT_FOUND,
  READS_KEY,
  required,
  requireRoom,
  UPDATES_KEY,
} from "../sketch/commands.ts";
import { Bloom } from "./filter.ts";
import { isValidHeader, layerSizesOf } from "./header.ts";
import { command } from "./options.ts";

const BAD_DATA = new ReplyError("ERR received bad data");

export const scandump = command({
  name: "bf.scandump",
  summary: "Returns the next chunk of a Bloom filter, for BF.LOADCHUNK. Start at 0, and stop when 0 comes back.",
  complexity: "O(1)",
  arguments: "key iterator",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: READS_KEY,
  run({ args, db, reply }) {
    const bloom = required(db.read(args.at(1), Bloom), NOT_FOUND);
    const iterator = args.integer(2, new ReplyError("Second argument must be numeric"));
    reply.array(2);
    if (iterator === 0) {
      reply.integer(HEADER_ITERATOR);
      return reply.bulk(bloom.header);
    }
    const bits = new Bytes();
    bloom.parts.seek(iterator - HEADER_ITERATOR, bits);
    const length = Math.min(bits.length, MAX_CHUNK_BYTES);
    reply.integer(length === 0 ? 0 : iterator + length);
    reply.bulkRange(bits.block, bits.start, length);
  },
});

export const loadchunk = command({
  name: "bf.loadchunk",
  summary: "Restores a chunk of a Bloom filter from BF.SCANDUMP.",
  complexity: "O(1)",
  arguments: "key iterator data",
  arity: 4,
  flags: ["write", "denyoom"],
  keys: UPDATES_KEY,
  run(call) {
    const { args, db, reply } = call;
    const iterator = args.integer(2, new ReplyError("ERR Second argument must be numeric"));
    const data = args.at(3);
    const bloom = db.update(args.at(1), Bloom);
    if (!bloom) {
      if (iterator !== HEADER_ITERATOR) throw NOT_FOUND;
      if (!isValidHeader(data)) throw BAD_DATA;
      requireRoom(call, layerSizesOf(data), BAD_DATA);
      db.write(args.at(1), Bloom).create(data);
      return reply.ok();
    }
    if (iterator <= 0 || iterator < data.length) throw BAD_DATA;
    const offset = iterator - data.length - HEADER_ITERATOR;
    const bits = new Bytes();
    bloom.parts.seek(offset, bits);
    if (bits.length === 0) throw new ReplyError("ERR invalid offset - no link found");
    if (data.length > bits.length) throw new ReplyError("ERR invalid chunk - Too big for current filter");
    bloom.parts.write(offset, data);
    reply.ok();
  },
});
