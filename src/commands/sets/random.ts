import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { propagateRemovals } from "../../keyspace/part-expiry.ts";
import { NOT_POSITIVE, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { Part } from "../../types/members/record.ts";
import { SetType } from "../../types/set.ts";
import { pickDistinct, readSampleRequest, replyWithSample } from "../sampling.ts";
import { command } from "./family.ts";
import { replyWithSet } from "./reply.ts";

function popOne(call: Call): void {
  const { args, db, reply } = call;
  const set = db.update(args.at(1), SetType);
  if (!set) return reply.null();
  const place = set.members.random();
  const member = set.members.nameAt(place);
  reply.bulk(member);
  if (call.isPropagating) call.propagate(["SREM", args.at(1), member]);
  set.deleteAt(place, member);
}

function popMany(call: Call, count: number): void {
  const { args, db, engine, reply } = call;
  const set = db.update(args.at(1), SetType);
  if (!set) return reply.set(0);
  const entry = entryOf(set);
  if (count >= set.size) {
    replyWithSet(reply, set);
    db.announce(entry, "spop");
    db.remove(entry, "del");
    return call.propagate(["DEL", args.at(1)]);
  }
  const places = pickDistinct(engine.memory.random, set.members, count);
  reply.set(count);
  set.members.pour(places, Part.name, reply);
  propagateRemovals(entry, "SREM", set.members, places);
  call.hasPropagated = true;
  set.deleteAll(places);
}

export const spop = command({
  name: "spop",
  summary: "Removes random members from a set and returns them.",
  since: "1.0.0",
  complexity: "O(N) for N items returned",
  arguments: "key [count]",
  arity: -2,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete")],
  tips: ["nondeterministic_output"],
  warmsValue: true,
  event: "spop",
  run(call) {
    const { args } = call;
    if (args.count > 3) throw SYNTAX_ERROR;
    if (args.count === 2) popOne(call);
    else popMany(call, args.integerBetween(2, 0, Infinity, NOT_POSITIVE));
  },
});

export const srandmember = command({
  name: "srandmember",
  summary: "Returns random members of a set. A negative count allows repeats.",
  since: "1.0.0",
  complexity: "O(N) for N items returned",
  arguments: "key [count]",
  arity: -2,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  warmsValue: true,
  run(call) {
    const { args, db, reply } = call;
    const request = args.count > 2 ? readSampleRequest(args) : undefined;
    const members = db.read(args.at(1), SetType)?.members;
    if (!request) reply.bulkOrNull(members?.nameAt(members.random()));
    else if (!members) reply.array(0);
    else replyWithSample(call, members, request, (place) => reply.bulk(members.nameAt(place)));
  },
});
