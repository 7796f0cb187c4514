import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { discardExpiredFields } from "../../keyspace/field-expiry.ts";
import { type Field, Hash, type HashValue } from "../../types/hash.ts";
import { Part } from "../../types/members/record.ts";
import { type MemberScan, scanMembers } from "../member-scan.ts";
import { type Population, readSampleRequest, replyWithSample } from "../sampling.ts";
import { command } from "./fields.ts";

function listing(name: string, summary: string, part: Part): Command {
  return command({
    name,
    summary,
    since: "2.0.0",
    complexity: "O(N) for N fields",
    arguments: "key",
    arity: 2,
    flags: ["readonly"],
    isProportional: true,
    keys: [keyAt(1, "RO access")],
    tips: ["nondeterministic_output_order"],
    run({ args, db, reply }) {
      const hash = db.read(args.at(1), Hash);
      const live = hash?.mayHaveExpired ? hash.list() : undefined;
      const count = live?.length ?? hash?.size ?? 0;
      if (part === Part.both) reply.map(count);
      else reply.array(count);
      hash?.pour(reply, part, live);
    },
  });
}

export const hgetall = listing("hgetall", "Returns all the fields of a hash, with their values.", Part.both);

export const hkeys = listing("hkeys", "Returns the names of all the fields of a hash.", Part.name);

export const hvals = listing("hvals", "Returns all the values of a hash.", Part.value);

const HASH_SCAN: MemberScan<HashValue, Field> = {
  type: Hash,
  omission: "novalues",
  hasLonger: (hash, all, maxBytes) => all.some((field) => hash.valueAt(field).length > maxBytes),
  write(reply, hash, page, withValues) {
    const live = hash.withoutExpired(page);
    reply.array(withValues ? live.length * 2 : live.length);
    hash.pour(reply, withValues ? Part.both : Part.name, hash.isPacked && live.length === hash.size ? undefined : live);
  },
};

export const hscan = command({
  name: "hscan",
  summary: "Returns some fields of a hash, and a cursor to go on from.",
  since: "2.8.0",
  complexity: "O(1) for each call, and O(N) for a whole walk of N items",
  arguments: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run: (call) => scanMembers(call, HASH_SCAN),
});

/** The fields that have not expired, if there are any. The others are deleted, or on a replica left out. */
function liveFields({ db, engine }: Call, hash: HashValue): Population<Field> | undefined {
  if (!hash.mayHaveExpired) return hash;
  if (db.deletesExpired) return discardExpiredFields(hash) ? hash : undefined;
  const live = hash.list();
  const random = (): Field => live[engine.memory.random.below(live.length)];
  return live.length === 0 ? undefined : { size: live.length, isPacked: false, random, list: () => live.slice() };
}

export const hrandfield = command({
  name: "hrandfield",
  summary: "Returns random fields of a hash. A negative count allows repeats.",
  since: "6.2.0",
  complexity: "O(N) for N items returned",
  arguments: "key [count [WITHVALUES]]",
  arity: -2,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, db, reply } = call;
    const request = args.count > 2 ? readSampleRequest(args, "withvalues") : undefined;
    const hash = db.read(args.at(1), Hash);
    const fields = hash && liveFields(call, hash);
    if (!hash || !fields) return request ? reply.array(0) : reply.null();
    if (!request) return reply.bulk(hash.nameAt(fields.random()));
    const writeField = (field: Field): void => reply.bulk(hash.nameAt(field));
    replyWithSample(call, fields, request, writeField, (field) => reply.bulk(hash.valueAt(field)));
  },
});
