import { family } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NOWHERE } from "../../types/members/members.ts";
import { type Member, SetType, type SetValue } from "../../types/set.ts";
import { type MemberScan, scanMembers } from "../member-scan.ts";

const command = family("set", "set");

export const sadd = command({
  name: "sadd",
  summary: "Adds members to a set, and counts the new ones.",
  since: "1.0.0",
  complexity: "O(N) for N members",
  arguments: "key member [member ...]",
  arity: -3,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW insert")],
  event: "sadd",
  run({ args, db, reply }) {
    const set = db.write(args.at(1), SetType);
    let added = 0;
    for (let index = 2; index < args.count; index++) if (set.add(args.at(index))) added++;
    db.countChanges(added);
    reply.integer(added);
  },
});

export const srem = command({
  name: "srem",
  summary: "Removes members from a set, and counts those that were there.",
  since: "1.0.0",
  complexity: "O(N) for N members",
  arguments: "key member [member ...]",
  arity: -3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "srem",
  run({ args, db, reply }) {
    const set = db.update(args.at(1), SetType);
    let removed = 0;
    for (let index = 2; set && index < args.count; index++) if (set.delete(args.at(index))) removed++;
    db.countChanges(removed);
    reply.integer(removed);
  },
});

export const smove = command({
  name: "smove",
  summary: "Moves a member from one set to another.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "source destination member",
  arity: 4,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete"), keyAt(2, "RW insert")],
  event: "sadd",
  run({ args, db, reply }) {
    const member = args.at(3);
    const source = db.update(args.at(1), SetType);
    if (!source) return reply.integer(0);
    const target = db.write(args.at(2), SetType);
    const place = source.find(member);
    if (place === NOWHERE) return reply.integer(0);
    if (args.at(1).equals(args.at(2))) return reply.integer(1);
    // Adding comes first, so that running out of memory cannot lose the member.
    target.add(member);
    source.deleteAt(place, member);
    db.announce(entryOf(source), "srem");
    reply.integer(1);
  },
});

export const sismember = command({
  name: "sismember",
  summary: "Tells whether a set has a member.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key member",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.flag(db.read(args.at(1), SetType)?.has(args.at(2)) ?? false);
  },
});

export const smismember = command({
  name: "smismember",
  summary: "Tells which of several members a set has.",
  since: "6.2.0",
  complexity: "O(N) for N members",
  arguments: "key member [member ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const set = db.read(args.at(1), SetType);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.flag(set?.has(args.at(index)) ?? false);
  },
});

export const scard = command({
  name: "scard",
  summary: "Counts the members of a set.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  readsSizeOnly: true,
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), SetType)?.size ?? 0);
  },
});

export const smembers = command({
  name: "smembers",
  summary: "Returns all the members of a set.",
  since: "1.0.0",
  complexity: "O(N) for N members",
  arguments: "key",
  arity: 2,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output_order"],
  run({ args, db, reply }) {
    const set = db.read(args.at(1), SetType);
    reply.set(set?.size ?? 0);
    set?.pour(reply);
  },
});

const SET_SCAN: MemberScan<SetValue, Member> = {
  type: SetType,
  omission: undefined,
  hasLonger: () => false,
  write(reply, set, page) {
    reply.array(page.length);
    set.pour(reply, set.isPacked && page.length === set.size ? undefined : page);
  },
};

export const sscan = command({
  name: "sscan",
  summary: "Returns some members of a set, and a cursor to go on from.",
  since: "2.8.0",
  complexity: "O(1) for each call, and O(N) for a whole walk of N items",
  arguments: "key cursor [MATCH pattern] [COUNT count]",
  arity: -3,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run: (call) => scanMembers(call, SET_SCAN),
});
