import type { Call } from "../../engine/call.ts";
import { WARMED_MEMBERS } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { wrongArity } from "../../protocol/errors.ts";
import { Hash, NEVER } from "../../types/hash.ts";
import { NOWHERE } from "../../types/members/members.ts";
import { command } from "./family.ts";
import { readHash, updateHash, writeHash } from "./open.ts";

/** Returns how many of the fields are new. */
function setPairs(call: Call): number {
  const { args } = call;
  if (args.count % 2 !== 0) throw wrongArity(call.command.name);
  const hash = writeHash(call, 2);
  let added = 0;
  for (let index = 2; index < args.count; index += 2) if (hash.set(args.at(index), args.at(index + 1))) added++;
  return added;
}

export const hset = command({
  name: "hset",
  summary: "Sets fields of a hash, clearing their deadlines, and counts the new ones.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  arguments: "key field value [field value ...]",
  arity: -4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "hset",
  memberIndex: 2,
  run(call) {
    call.reply.integer(setPairs(call));
  },
});

export const hmset = command({
  ...hset.declaration,
  name: "hmset",
  summary: "An older form of HSET, which answers OK.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  run(call) {
    setPairs(call);
    call.reply.ok();
  },
});

export const hsetnx = command({
  name: "hsetnx",
  summary: "Sets a field of a hash unless the field exists.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field value",
  arity: 4,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW insert")],
  event: "hset",
  memberIndex: 2,
  run(call) {
    const { args, reply } = call;
    const hash = writeHash(call, 2);
    if (hash.has(args.at(2))) return reply.integer(0);
    hash.setAt(NOWHERE, args.at(2), args.at(3), NEVER);
    reply.integer(1);
  },
});

export const hget = command({
  name: "hget",
  summary: "Returns the value of a field.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  memberIndex: 2,
  run(call) {
    call.reply.bulkOrNull(readHash(call, 2)?.get(call.args.at(2)));
  },
});

export const hmget = command({
  name: "hmget",
  summary: "Returns the values of several fields.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  arguments: "key field [field ...]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  memberIndex: 2,
  memberCount: WARMED_MEMBERS,
  run(call) {
    const { args, reply } = call;
    const hash = readHash(call, 2);
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.bulkOrNull(hash?.get(args.at(index)));
  },
});

export const hdel = command({
  name: "hdel",
  summary: "Deletes fields of a hash, and counts those that were there.",
  since: "2.0.0",
  complexity: "O(N) for N fields",
  arguments: "key field [field ...]",
  arity: -3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete")],
  event: "hdel",
  memberIndex: 2,
  memberCount: WARMED_MEMBERS,
  run(call) {
    const { args, reply } = call;
    const hash = updateHash(call, 2);
    let deleted = 0;
    for (let index = 2; hash && index < args.count; index++) if (hash.delete(args.at(index))) deleted++;
    reply.integer(deleted);
  },
});

export const hexists = command({
  name: "hexists",
  summary: "Tells whether a hash has a field.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key field",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  memberIndex: 2,
  run(call) {
    call.reply.flag(readHash(call, 2)?.has(call.args.at(2)) ?? false);
  },
});

export const hstrlen = command({
  name: "hstrlen",
  summary: "Returns the length of a field's value.",
  since: "3.2.0",
  complexity: "O(1)",
  arguments: "key field",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  memberIndex: 2,
  run(call) {
    call.reply.integer(readHash(call, 2)?.get(call.args.at(2))?.length ?? 0);
  },
});

export const hlen = command({
  name: "hlen",
  summary: "Counts the fields of a hash.",
  since: "2.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO")],
  run({ args, db, reply }) {
    reply.integer(db.read(args.at(1), Hash)?.size ?? 0);
  },
});
