import { readTimeoutMs } from "../../engine/blocking.ts";
import { type Command, type CommandDeclaration, family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Replication } from "../replication.ts";

const command = family("generic", "connection");
const SHARED: Pick<CommandDeclaration, "flags" | "tips"> = {
  flags: ["blocking"],
  tips: ["request_policy:all_shards", "response_policy:agg_min"],
};

const wait = command({
  ...SHARED,
  name: "wait",
  summary: "Waits until that many replicas have all earlier writes, and returns how many do.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "numreplicas timeout",
  arity: 3,
  run(call) {
    const { upstream, waits } = call.engine.service(Replication);
    if (upstream) {
      throw new ReplyError(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.",
      );
    }
    waits.wait(call, { replicaCount: call.args.integer(1), timeoutMs: readTimeoutMs(call, 2, "milliseconds") });
  },
});

const waitAof = command({
  ...SHARED,
  name: "waitaof",
  summary: "Waits until all earlier writes are on disk in this server's log, and in those of that many replicas.",
  since: "7.2.0",
  complexity: "O(1)",
  arguments: "numlocal numreplicas timeout",
  arity: 4,
  run(call) {
    const { args, engine } = call;
    const { upstream, waits } = engine.service(Replication);
    const needsOwnLog = args.integerBetween(1, 0, 1) === 1;
    const replicaCount = args.integerBetween(
      2,
      0,
      Infinity,
      new ReplyError("ERR value is out of range, must be positive"),
    );
    const timeoutMs = readTimeoutMs(call, 3, "milliseconds");
    if (upstream) {
      throw new ReplyError(
        "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and are not propagated.",
      );
    }
    waits.wait(call, { replicaCount, needsOwnLog, timeoutMs });
  },
});

export const waitCommands: Command[] = [wait, waitAof];
