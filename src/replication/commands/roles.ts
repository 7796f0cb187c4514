import type { Call } from "../../engine/call.ts";
import { type Command, family } from "../../engine/command.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { MAX_PORT } from "../../settings/kinds.ts";
import { Failover, type FailoverOptions } from "../failover.ts";
import { Replication } from "../replication.ts";
import { HOST_PATTERN } from "../settings.ts";

const command = family("server");

function refuseInCluster({ engine }: Call, name: string): void {
  const advice = name === "FAILOVER" ? " Use CLUSTER FAILOVER command instead." : "";
  if (engine.keyspace.isSharded) throw new ReplyError(`ERR ${name} not allowed in cluster mode.${advice}`);
}

function replicaOf(call: Call): void {
  const { args, engine, reply } = call;
  const replication = engine.service(Replication);
  refuseInCluster(call, "REPLICAOF");
  if (engine.service(Failover).isRunning) throw new ReplyError("ERR REPLICAOF not allowed while failing over.");
  if (call.client.isInternal) throw new ReplyError("ERR Command is not valid when client is a replica.");
  if (args.is(1, "no") && args.is(2, "one")) {
    replication.promote();
    return reply.ok();
  }
  const port = args.integerBetween(2, 0, MAX_PORT, new ReplyError("ERR Invalid master port"));
  const primary = { host: args.text(1), port };
  if (!HOST_PATTERN.test(primary.host)) throw new ReplyError("ERR Invalid master host");
  if (replication.isFollowing(primary)) return reply.status("OK Already connected to specified master");
  replication.follow(primary);
  reply.ok();
}

const role = command({
  name: "role",
  summary: "Tells whether this is a primary or a replica, with its offset and its peers.",
  since: "2.8.12",
  complexity: "O(1)",
  arity: 1,
  flags: ["noscript", "loading", "stale", "fast"],
  categories: ["admin", "dangerous"],
  run({ engine, reply }) {
    const { upstream, replicas, offset } = engine.service(Replication);
    if (upstream) {
      const { primary, state, isUp } = upstream;
      return reply.value(["slave", primary.host, primary.port, state, isUp ? offset : -1]);
    }
    const peers = replicas.online.map(({ host, port, ackedOffset }) => [
      host,
      `${port}`,
      `${Math.max(ackedOffset, 0)}`,
    ]);
    reply.value(["master", offset, peers]);
  },
});

function readFailoverOptions({ args }: Call): FailoverOptions {
  const options: FailoverOptions = {};
  for (let index = 1; index < args.count; index++) {
    if (args.is(index, "timeout") && options.timeoutMs === undefined) {
      options.timeoutMs = args.integer(args.require(++index));
      if (options.timeoutMs <= 0) throw new ReplyError("ERR FAILOVER timeout must be greater than 0");
    } else if (args.is(index, "to") && !options.target) {
      index = args.require(index + 2);
      options.target = { host: args.text(index - 1), port: args.integer(index) };
    } else if (args.is(index, "force") && !options.isForced) options.isForced = true;
    else throw SYNTAX_ERROR;
  }
  return options;
}

const failover = command({
  name: "failover",
  summary: "Swaps roles with a replica, holding writes back until it has them all.",
  since: "6.2.0",
  complexity: "O(1)",
  arguments: "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
  arity: -1,
  flags: ["admin", "noscript", "stale"],
  run(call) {
    const { args, engine, reply } = call;
    const failover = engine.service(Failover);
    refuseInCluster(call, "FAILOVER");
    if (args.count !== 2 || !args.is(1, "abort")) failover.start(readFailoverOptions(call));
    else if (failover.isRunning) failover.abort("it was aborted by a client");
    else throw new ReplyError("ERR No failover in progress.");
    reply.ok();
  },
});

export const roleCommands: Command[] = [
  ...[
    ["replicaof", "5.0.0", "Makes this server a replica of another, or a primary."],
    ["slaveof", "1.0.0", "An older name for REPLICAOF."],
  ].map(([name, since, summary]) =>
    command({
      name,
      summary,
      since,
      complexity: "O(1)",
      arguments: "<host port | NO ONE>",
      arity: 3,
      flags: ["admin", "noscript", "stale", "no_async_loading"],
      run: replicaOf,
    }),
  ),
  role,
  failover,
];
