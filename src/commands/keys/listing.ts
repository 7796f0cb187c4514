import type { Call } from "../../engine/call.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Ref } from "../../memory/heap.ts";
import { Glob } from "../../structures/glob.ts";
import { beginScanReply, endScanReply, readCursor, ScanOptions } from "../scan.ts";
import { command } from "./family.ts";

const KEYS_STEP = 1024;
/** On a replica every key may be past its deadline, and none can be deleted. */
const MAX_HIDDEN_PICKS = 100;

/** Looks at about `count` entries from `cursor` on, and passes on the live ones whose key and type are wanted. */
class KeyWalk {
  matchCount = 0;
  seenCount = 0;
  private readonly key = new Bytes();

  constructor(
    private readonly call: Call,
    private readonly filter: { matches(key: Bytes): boolean },
    private readonly typeName?: string,
  ) {}

  /** Writes the keys to the reply, and returns the next cursor. */
  step(cursor: number, count: number): number {
    const { call, typeName } = this;
    const { db, reply } = call;
    const found: Ref[] = [];
    const { table } = db.store;
    const next = table.scan(cursor, count, found);
    this.seenCount += found.length;
    for (const ref of found) {
      if (!this.filter.matches(table.keyOf(ref, this.key))) continue;
      const entry = db.visit(ref);
      if ((typeName === undefined || typeName === entry.type.name.toLowerCase()) && db.isLive(entry)) {
        reply.bulk(entry.key);
        this.matchCount++;
      }
      call.closeKeys();
    }
    return next;
  }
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
  run(call) {
    const walk = new KeyWalk(call, new Glob(call.args.at(1)));
    const list = call.reply.begin();
    let cursor = 0;
    do cursor = walk.step(cursor, KEYS_STEP);
    while (cursor !== 0);
    call.reply.endArray(list, walk.matchCount);
  },
});

export const scan = command({
  name: "scan",
  summary: "Returns some keys, and a cursor to go on from.",
  since: "2.8.0",
  complexity: "O(1) for each call, and O(N) for a whole walk of N items",
  arguments: "cursor [MATCH pattern] [COUNT count] [TYPE type]",
  arity: -2,
  flags: ["readonly"],
  tips: ["nondeterministic_output", "request_policy:special", "response_policy:special"],
  run(call) {
    const { args, reply } = call;
    let cursor = readCursor(args, 1);
    const options = new ScanOptions(args, 2, "type");
    const { typeName, count } = options;
    const walk = new KeyWalk(call, options, typeName);
    const list = beginScanReply(reply);
    do cursor = walk.step(cursor, count - walk.seenCount);
    while (cursor !== 0 && walk.seenCount < count);
    endScanReply(reply, list, cursor, walk.matchCount);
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
  run(call) {
    const { db, reply } = call;
    for (let picks = 1; db.store.size > 0; picks++) {
      const entry = db.visit(db.store.table.random());
      const isLastPick = picks === MAX_HIDDEN_PICKS && !db.keyspace.deletesExpired;
      if (isLastPick || db.isLive(entry)) return reply.bulk(entry.key);
      call.closeKeys();
    }
    reply.null();
  },
});
