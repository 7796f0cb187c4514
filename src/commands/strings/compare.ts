import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { digestOf } from "../../memory/xxh3.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { COMPARISONS, satisfies } from "./options.ts";
import { command } from "./store.ts";

const BAD_CONDITION = new ReplyError("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");

function deleteIf(call: Call, shouldDelete: boolean): void {
  const key = call.args.at(1);
  const isDeleted = shouldDelete && call.db.delete(key);
  if (isDeleted) call.propagate(["DEL", key]);
  call.reply.flag(isDeleted);
}

export const delex = command({
  name: "delex",
  summary: "Deletes a key, optionally only if its string equals or differs from a value or a digest.",
  since: "8.4.0",
  complexity: "O(1)",
  arguments: "key [IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest]",
  arity: -2,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW delete variable_flags")],
  findKeys: (args, visit) => visit(1, args.findOption(2, COMPARISONS) ? "RW delete" : "RM delete"),
  run(call) {
    const { args, db } = call;
    if (args.count !== 2 && args.count !== 4) throw wrongArity("delex");
    const entry = db.find(args.at(1));
    if (!entry || args.count === 2) return deleteIf(call, entry !== undefined);
    if (entry.type !== Str) throw new ReplyError("ERR Key should be of string type if conditions are specified");
    const condition = args.option(2, COMPARISONS, BAD_CONDITION);
    deleteIf(call, satisfies(call, args.at(1), condition, args.at(3)));
  },
});

export const delifeq = command({
  name: "delifeq",
  summary: "Deletes a key if its string equals a value.",
  complexity: "O(1)",
  arguments: "key value",
  arity: 3,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete")],
  run(call) {
    deleteIf(call, satisfies(call, call.args.at(1), "ifeq", call.args.at(2)));
  },
});

export const digest = command({
  name: "digest",
  summary: "Returns the XXH3 hash of a string, for the IFDEQ and IFDNE conditions.",
  since: "8.4.0",
  complexity: "O(N) for N bytes",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: [keyAt(1, "RO access")],
  run({ args, db, reply }) {
    const string = db.read(args.at(1), Str);
    reply.bulkOrNull(string && digestOf(string.bytes));
  },
});
