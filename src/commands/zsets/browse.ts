import { keyAt } from "../../engine/key-spec.ts";
import type { Item } from "../../types/zset/walk.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";
import { type MemberScan, scanMembers } from "../member-scan.ts";
import { type Population, readSampleRequest, replyWithSample } from "../sampling.ts";
import { command } from "./results.ts";

const ZSET_SCAN: MemberScan<ZSetValue, Item> = {
  type: ZSet,
  omission: "noscores",
  hasLonger: (zset, all, maxBytes) => all.some((item) => zset.nameAt(item).length > maxBytes),
  write(reply, zset, page, withScores) {
    reply.array(withScores ? page.length * 2 : page.length);
    for (const item of page) {
      reply.bulk(zset.nameAt(item));
      if (withScores) reply.bulkDouble(zset.scoreAt(item));
    }
  },
};

export const zscan = command({
  name: "zscan",
  summary: "Walks the members and scores of a sorted set, a few at a time.",
  since: "2.8.0",
  complexity: "O(1) for each call, and O(N) for a whole walk of N items",
  arguments: "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run: (call) => scanMembers(call, ZSET_SCAN),
});

function populationOf(zset: ZSetValue): Population<Item> {
  return {
    size: zset.size,
    isPacked: zset.isPacked,
    random: () => zset.randomItem(),
    list() {
      const items: Item[] = [];
      zset.scan(0, Infinity, items);
      return items;
    },
  };
}

export const zrandmember = command({
  name: "zrandmember",
  summary: "Gives members of a sorted set at random. A negative count allows repeats.",
  since: "6.2.0",
  complexity: "O(N) for N items returned",
  arguments: "key [count [WITHSCORES]]",
  arity: -2,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, db, reply } = call;
    const request = args.count > 2 ? readSampleRequest(args, "withscores") : undefined;
    const zset = db.read(args.at(1), ZSet);
    if (request === undefined) return reply.bulkOrNull(zset?.nameAt(zset.randomItem()));
    if (zset === undefined) return reply.array(0);
    replyWithSample(
      call,
      populationOf(zset),
      request,
      (item) => reply.bulk(zset.nameAt(item)),
      (item) => reply.double(zset.scoreAt(item)),
    );
  },
});
