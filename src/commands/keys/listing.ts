import { family } from "../../engine/command.ts";
import type { Entry } from "../../keyspace/entry.ts";
import type { Reply } from "../../protocol/reply.ts";
import { Glob } from "../../structures/glob.ts";
import { beginScanReply, endScanReply, readCursor, ScanOptions } from "../scan.ts";

const command = family("generic", "keyspace");

const KEYS_STEP = 1024;

/** Writes the keys that it visits, if they have the wanted type. */
class KeyListing {
  itemCount = 0;

  constructor(
    private readonly reply: Reply,
    private readonly typeName?: string,
    private readonly withTypes = false,
  ) {}

  readonly visit = ({ key, type, db }: Entry): void => {
    if (db.keyspace.hiddenKeys?.has(key)) return;
    if (this.typeName !== undefined && this.typeName !== type.name.toLowerCase()) return;
    this.reply.bulk(key);
    if (this.withTypes) this.reply.text(type.name);
    this.itemCount += this.withTypes ? 2 : 1;
  };
}

export const keys = command({
  name: "keys",
  summary: "Returns all the keys that match a pattern.",
  since: "1.0.0",
  complexity: "O(N) for N keys",
  arguments: "pattern",
  arity: 2,
  flags: ["readonly"],
  categories: ["dangerous"],
  tips: ["request_policy:all_shards", "nondeterministic_output_order"],
  run({ args, db, reply }) {
    const pattern = new Glob(args.at(1));
    const listing = new KeyListing(reply);
    const begun = reply.begin();
    let cursor = 0;
    do cursor = db.scan(cursor, KEYS_STEP, listing.visit, pattern);
    while (cursor !== 0);
    reply.endArray(begun, listing.itemCount);
  },
});

export const scan = command({
  name: "scan",
  summary: "Returns some keys, and a cursor to go on from.",
  since: "2.8.0",
  complexity: "O(1) for each call, and O(N) for a whole walk of N items",
  arguments: "cursor [MATCH pattern] [COUNT count] [TYPE type] [WITHTYPE]",
  arity: -2,
  flags: ["readonly"],
  tips: ["nondeterministic_output", "request_policy:special", "response_policy:special"],
  run({ args, db, reply }) {
    const cursor = readCursor(args, 1);
    const options = new ScanOptions(args, 2, "type");
    const listing = new KeyListing(reply, options.typeName, options.withTypes);
    const begun = beginScanReply(reply);
    const next = db.scan(cursor, options.count, listing.visit, options);
    endScanReply(reply, begun, next, listing.itemCount);
  },
});

export const randomkey = command({
  name: "randomkey",
  summary: "Returns a key at random.",
  since: "1.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["readonly"],
  tips: ["request_policy:all_shards", "response_policy:special", "nondeterministic_output"],
  run: ({ db, reply }) => reply.bulkOrNull(db.random()?.key),
});
