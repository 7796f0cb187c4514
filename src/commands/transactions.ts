import { family } from "../engine/command.ts";
import type { Feature } from "../engine/feature.ts";
import { keysFrom } from "../engine/key-spec.ts";
import { ReplyError } from "../protocol/errors.ts";

const command = family("transactions", "transaction");
const CONTROL_FLAGS = ["noscript", "loading", "stale", "fast", "allow_busy"] as const;

const multi = command({
  name: "multi",
  summary: "Starts queueing commands for EXEC.",
  since: "1.2.0",
  complexity: "O(1)",
  arity: 1,
  flags: [...CONTROL_FLAGS],
  controlsTransaction: true,
  run({ client, engine, reply }) {
    if (client.transaction) throw new ReplyError("ERR MULTI calls can not be nested");
    engine.transactions.begin(client);
    reply.ok();
  },
});

const exec = command({
  name: "exec",
  summary: "Runs the queued commands, with nothing in between.",
  since: "1.2.0",
  complexity: "O(N) for N commands",
  arity: 1,
  flags: ["noscript", "loading", "stale", "skip_slowlog"],
  isProportional: true, // the commands inside it are timed themselves
  controlsTransaction: true,
  run(call) {
    const { transaction } = call.client;
    if (!transaction) throw new ReplyError("ERR EXEC without MULTI");
    return call.engine.transactions.exec(call, transaction);
  },
});

const discard = command({
  name: "discard",
  summary: "Drops the queued commands.",
  since: "2.0.0",
  complexity: "O(N) for N commands",
  arity: 1,
  flags: [...CONTROL_FLAGS],
  controlsTransaction: true,
  run({ client, engine, reply }) {
    if (!client.transaction) throw new ReplyError("ERR DISCARD without MULTI");
    engine.transactions.discard(client);
    reply.ok();
  },
});

const watch = command({
  name: "watch",
  summary: "Makes the next EXEC fail if one of these keys changes first.",
  since: "2.2.0",
  complexity: "O(N) for N keys",
  arguments: "key [key ...]",
  arity: -2,
  flags: [...CONTROL_FLAGS],
  keys: [keysFrom(1, "RO")],
  controlsTransaction: true,
  run({ args, client, engine, reply }) {
    if (client.transaction) throw new ReplyError("ERR WATCH inside MULTI is not allowed");
    engine.transactions.keys.checkRoom(args.count - 1);
    for (let index = 1; index < args.count; index++) engine.transactions.watch(client, args.at(index));
    reply.ok();
  },
});

const unwatch = command({
  name: "unwatch",
  summary: "Stops watching all keys.",
  since: "2.2.0",
  complexity: "O(1)",
  arity: 1,
  flags: [...CONTROL_FLAGS],
  run({ client, engine, reply }) {
    engine.transactions.unwatch(client);
    reply.ok();
  },
});

export const transactions: Feature = { commands: [multi, exec, discard, watch, unwatch] };
