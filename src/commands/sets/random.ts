import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NOT_POSITIVE, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { SetType } from "../../types/set.ts";
import { pickDistinct, readSampleRequest, replyWithSample } from "../sampling.ts";

const command = family("set", "set");

/** Keeps each propagated command small, however many members go at once. */
const MAX_MEMBERS_PER_EFFECT = 1024;

function popOne(call: Call): void {
  const { args, db, reply } = call;
  const set = db.update(args.at(1), SetType);
  if (!set) return reply.null();
  const picked = set.random();
  const member = set.nameAt(picked);
  reply.bulk(member);
  if (call.isPropagating) call.propagate(["SREM", args.at(1), member]);
  set.deleteAt(picked, member);
}

function popMany(call: Call, count: number): void {
  const { args, db, engine, reply } = call;
  const set = db.update(args.at(1), SetType);
  if (!set) return reply.set(0);
  const entry = entryOf(set);
  db.countChanges(Math.min(count, set.size));
  if (count >= set.size) {
    reply.set(set.size);
    set.pour(reply);
    db.announce(entry, "spop");
    db.remove(entry, "del");
    return call.propagate(["DEL", args.at(1)]);
  }
  const picked = pickDistinct(engine.memory.random, set, count);
  reply.set(count);
  set.pour(reply, picked);
  for (let first = 0; call.isPropagating && first < count; first += MAX_MEMBERS_PER_EFFECT) {
    const batch = picked.slice(first, first + MAX_MEMBERS_PER_EFFECT);
    const effect = call.beginPropagating(2 + batch.length);
    effect.text("SREM");
    effect.bulk(args.at(1));
    set.pour(effect, batch);
  }
  set.deleteAll(picked);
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
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run(call) {
    const { args, db, reply } = call;
    const request = args.count > 2 ? readSampleRequest(args) : undefined;
    const set = db.read(args.at(1), SetType);
    if (!request) reply.bulkOrNull(set?.nameAt(set.random()));
    else if (!set) reply.array(0);
    else replyWithSample(call, set, request, (handle) => reply.bulk(set.nameAt(handle)));
  },
});
