import type { Call } from "../../engine/call.ts";
import { keyAt, keysFrom } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { Outcome } from "../../types/hyperloglog/format.ts";
import {
  addElement,
  cachedCount,
  initialise,
  isDense,
  isIntact,
  recount,
} from "../../types/hyperloglog/hyperloglog.ts";
import { Union } from "../../types/hyperloglog/union.ts";
import { Str, type StringValue } from "../../types/string.ts";
import { CORRUPT, checked, command } from "./checks.ts";
import { hllSparseMaxBytes } from "./settings.ts";

function create({ args, db }: Call): StringValue {
  const string = db.write(args.at(1), Str);
  initialise(string);
  return string;
}

function emptyUnion({ engine }: Call): Union {
  const union = engine.service(Union);
  union.clear();
  return union;
}

/** Adds the keys in [first, end) to `union`. */
function unite(call: Call, union: Union, first: number, end: number): void {
  for (let index = first; index < end; index++) {
    const string = checked(call.db.read(call.args.at(index), Str));
    if (string && !union.add(string)) throw CORRUPT;
    call.closeKeys();
  }
}

/** Tells how many registers rose. */
function addElements({ args, engine }: Call, string: StringValue): number {
  const sparseMaxBytes = isDense(string) ? 0 : engine.config.get(hllSparseMaxBytes);
  let raised = 0;
  for (let index = 2; index < args.count; index++) {
    const outcome = addElement(string, args.at(index), sparseMaxBytes);
    if (outcome === Outcome.corrupt) throw CORRUPT;
    if (outcome === Outcome.raised) raised++;
  }
  return raised;
}

export const pfadd = command({
  name: "pfadd",
  summary: "Adds elements to a HyperLogLog, and tells whether its estimate may have changed.",
  since: "2.8.9",
  complexity: "O(1) for each element",
  arguments: "key [element [element ...]]",
  arity: -2,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW insert")],
  event: "pfadd",
  run(call) {
    const { args, db, reply } = call;
    const existing = checked(db.update(args.at(1), Str));
    if (existing && args.count > 3 && !isIntact(existing)) {
      // A later element may meet the damage after an earlier one has made a change, so a copy goes first.
      const copy = db.draft(Str);
      copy.set(existing.bytes);
      addElements(call, copy);
    }
    const changes = addElements(call, existing ?? create(call)) + (existing ? 0 : 1);
    db.countChanges(changes);
    reply.flag(changes > 0);
  },
});

export const pfcount = command({
  name: "pfcount",
  summary: "Estimates how many distinct elements were added to any of the HyperLogLogs.",
  since: "2.8.9",
  complexity: "O(1) for each key",
  arguments: "key [key ...]",
  arity: -2,
  flags: ["readonly", "may_replicate"],
  isProportional: true,
  keys: [keysFrom(1, "RW access")],
  run(call) {
    const { args, db, reply } = call;
    if (args.count > 2) {
      const union = emptyUnion(call);
      unite(call, union, 1, args.count);
      return reply.integer(union.count());
    }
    const string = checked(db.read(args.at(1), Str));
    const cached = string ? cachedCount(string) : 0;
    if (!string || cached !== undefined) return reply.integer(cached ?? 0);
    // The cache is part of the value, so filling it is a change like any other.
    entryOf(string).preserve();
    const count = recount(string);
    if (count === undefined) throw CORRUPT;
    if (call.isPropagating) call.propagate(["PFCOUNT", args.at(1)]);
    reply.integer(count);
  },
});

export const pfmerge = command({
  name: "pfmerge",
  summary: "Adds the elements of other HyperLogLogs to one.",
  since: "2.8.9",
  complexity: "O(1) for each key",
  arguments: "destkey [sourcekey [sourcekey ...]]",
  arity: -2,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "RW access insert"), keysFrom(2, "RO access")],
  event: "pfadd",
  run(call) {
    const { args, db, engine, reply } = call;
    const union = emptyUnion(call);
    unite(call, union, 1, 2);
    union.markStored();
    unite(call, union, 2, args.count);
    union.storeIn(db.update(args.at(1), Str) ?? create(call), engine.config.get(hllSparseMaxBytes));
    reply.ok();
  },
});
