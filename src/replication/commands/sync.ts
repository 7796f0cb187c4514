// The commands that a replica sends to its primary.

import type { Call } from "../../engine/call.ts";
import { type Command, type FlagName, family } from "../../engine/command.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { splitWords } from "../../protocol/words.ts";
import { Failover } from "../failover.ts";
import type { Introduction } from "../primary/replica.ts";
import { Replication } from "../replication.ts";
import { HOST_PATTERN } from "../settings.ts";

const command = family("server");
const SYNC_FLAGS: FlagName[] = ["admin", "noscript", "no_async_loading", "no_multi"];

function prepareSync({ engine, client }: Call): Replication {
  const replication = engine.service(Replication);
  if (client.isInternal) throw new ReplyError("ERR A primary cannot follow its replica");
  if (engine.service(Failover).isRunning) throw new ReplyError("NOMASTERLINK Can't SYNC while failing over");
  if (replication.upstream?.isUp === false) {
    throw new ReplyError("NOMASTERLINK Can't SYNC while not connected with my master");
  }
  // Such replies could tell of writes that the AOF does not have yet.
  if (client.outputBytes > 0) throw new ReplyError("ERR SYNC and PSYNC are invalid with pending output");
  replication.startBeat();
  return replication;
}

const sync = command({
  name: "sync",
  summary: "Sends a snapshot, and then every change.",
  since: "1.0.0",
  complexity: "O(N) for N keys",
  arity: 1,
  flags: SYNC_FLAGS,
  run: (call) => prepareSync(call).replicas.syncWithoutOffsets(call.client),
});

const psync = command({
  name: "psync",
  summary: "Sends a replica the changes that it lacks, or a snapshot, and then every change.",
  since: "2.8.0",
  complexity: "O(N) for N keys",
  arguments: "replicationid offset",
  arity: -3,
  flags: SYNC_FLAGS,
  run(call) {
    const { args, engine, client } = call;
    const [id, nextByte] = [args.text(1), args.integer(2)];
    if (args.is(3, "failover")) {
      const replication = engine.service(Replication);
      const { history } = replication;
      if (engine.keyspace.isSharded)
        throw new ReplyError("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.");
      // The old primary asks again if the answer was lost.
      const isRepeat = !replication.upstream && id === history.previousId;
      if (!replication.upstream && !isRepeat) throw new ReplyError("ERR PSYNC FAILOVER can't be sent to a master.");
      if (id !== history.id && !isRepeat) throw new ReplyError("ERR PSYNC FAILOVER replid must match my replid.");
      if (history.divergence) throw new ReplyError("ERR PSYNC FAILOVER is refused until this replica has resynced.");
      replication.promote();
    }
    prepareSync(call).replicas.resume(client, id, nextByte);
  },
});

function readIntroduction({ args }: Call, index: number): Introduction {
  const value = args.text(index + 1);
  switch (args.text(index).toLowerCase()) {
    case "listening-port":
      return { port: args.integer(index + 1) };
    case "ip-address":
      if (!HOST_PATTERN.test(value)) throw new ReplyError("ERR REPLCONF ip-address is not a host name or an address");
      return { host: value };
    case "capa":
      if (args.is(index + 1, "eof")) return { takesEofMark: true };
      if (args.is(index + 1, "merzdb")) return { isMerzdb: true };
      return args.is(index + 1, "psync2") ? { takesNewId: true } : {};
    case "rdb-only":
      return { wantsOnlyDump: args.integerBetween(index + 1, 0, 1) === 1 };
    case "rdb-no-compress":
      return { wantsUncompressed: args.integerBetween(index + 1, 0, 1) === 1 };
    case "rdb-filter-only": {
      const filter = splitWords(value.toLowerCase()) ?? [value];
      const unknown = filter.find((part) => part !== "functions");
      if (unknown !== undefined) throw new ReplyError(`ERR Unsupported rdb-filter-only option: ${unknown}`);
      return { filter, wantsOnlyDump: true };
    }
    case "version":
      return { hasVersion: true };
    // These only say what the replica could do without, and who it is on the cluster bus.
    case "rdb-no-checksum":
    case "set-cluster-node-id":
      return {};
    default:
      throw new ReplyError(`ERR Unrecognized REPLCONF option: ${args.text(index)}`);
  }
}

const replconf = command({
  name: "replconf",
  summary: "Sets up a replication link. Replicas and primaries send it to each other.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: -1,
  flags: ["admin", "noscript", "loading", "stale", "allow_busy"],
  run(call) {
    const { args, engine, client, reply } = call;
    const { replicas, upstream } = engine.service(Replication);
    if (args.count % 2 === 0) throw SYNTAX_ERROR;
    if (args.is(1, "getack") && upstream?.session?.client === client) return upstream.session.noteAckRequest();
    // Neither has a reply, except in a transaction, which must have one for each command.
    if (args.is(1, "ack") || args.is(1, "getack")) return call.origin === "client" ? undefined : reply.ok();
    const introduction: Introduction = {};
    for (let index = 1; index < args.count; index += 2) Object.assign(introduction, readIntroduction(call, index));
    Object.assign(replicas.introductionOf(client), introduction);
    reply.ok();
  },
});

export const syncCommands: Command[] = [sync, psync, replconf];
