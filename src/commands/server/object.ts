import { type Command, family } from "../../engine/command.ts";
import { keyAt } from "../../engine/key-spec.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { ReplyError } from "../../protocol/errors.ts";

function inspection(name: string, since: string, summary: string, answer: (entry: Entry) => string | number): Command {
  return family(
    "generic",
    "keyspace",
  )({
    name: `object|${name}`,
    summary,
    since,
    complexity: "O(1)",
    arguments: "key",
    arity: 3,
    flags: ["readonly"],
    isProportional: true,
    keys: [keyAt(2, "RO")],
    tips: ["nondeterministic_output"],
    run(call) {
      const entry = call.db.find(call.args.at(2));
      call.reply.value(entry ? answer(entry) : null);
    },
  });
}

export const encoding = inspection(
  "encoding",
  "2.2.3",
  "Returns Redis's name for the way that a value is stored.",
  (entry) => entry.type.encoding(entry.view),
);

export const refcount = inspection("refcount", "2.2.3", "Returns 1, since no value is shared.", () => 1);

const POLICY_NOTE =
  "Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust.";

export const idletime = inspection("idletime", "2.2.3", "Returns the seconds since a key was last used.", (entry) => {
  const { access } = entry.db.keyspace;
  if (!access.isByFrequency) return access.idleSeconds(entry);
  throw new ReplyError(`ERR An LFU maxmemory policy is selected, idle time not tracked. ${POLICY_NOTE}`);
});

export const freq = inspection("freq", "4.0.0", "Returns how often a key is used, under an LFU policy.", (entry) => {
  const { access } = entry.db.keyspace;
  if (access.isByFrequency) return access.frequency(entry);
  throw new ReplyError(`ERR An LFU maxmemory policy is not selected, access frequency not tracked. ${POLICY_NOTE}`);
});
