import { keyAt } from "../../engine/key-spec.ts";
import { ZSet } from "../../types/zset/zset.ts";
import { beginScanReply, endScanReply, readCursor, ScanOptions } from "../scan.ts";
import { command } from "./family.ts";

export const zscan = command({
  name: "zscan",
  summary: "Walks the members and scores of a sorted set, a few at a time.",
  arguments: "key cursor [MATCH pattern] [COUNT count]",
  arity: -3,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run({ args, db, reply }) {
    const cursor = readCursor(args, 2);
    const zset = db.read(args.at(1), ZSet);
    const begun = beginScanReply(reply);
    if (zset === undefined) return endScanReply(reply, begun, 0, 0);
    const options = new ScanOptions(args, 3);
    let itemCount = 0;
    const next = zset.scan(cursor, options.count, (member, score) => {
      if (!options.matches(member)) return;
      reply.bulk(member);
      reply.bulkDouble(score);
      itemCount += 2;
    });
    endScanReply(reply, begun, next, itemCount);
  },
});
