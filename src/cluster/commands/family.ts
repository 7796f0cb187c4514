import type { Call } from "../../engine/call.ts";
import { type Command, type CommandDeclaration, family } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import type { Router } from "../router.ts";
import { ClusterService } from "../service.ts";
import type { ClusterNode } from "../state/node.ts";

const DISABLED = new ReplyError("ERR This instance has cluster support disabled");
const LOADING = new ReplyError("LOADING Redis is loading the dataset in memory");

export const VARYING = ["nondeterministic_output"];

interface Declaration extends Omit<CommandDeclaration, "run"> {
  run(call: Call, cluster: Cluster, router: Router): void;
}

const declare = family("cluster");

/** A command that only a cluster node answers. */
export function command({ run, ...declaration }: Declaration): Command {
  return declare({
    ...declaration,
    run(call) {
      if (!call.engine.keyspace.isSharded) throw DISABLED;
      const { running } = call.engine.service(ClusterService);
      if (!running) throw LOADING;
      run(call, running.cluster, running.router);
    },
  });
}

/** A command that changes the topology, and by default replies OK. */
export function change({ run, ...declaration }: Omit<Declaration, "flags"> & Partial<Declaration>): Command {
  return command({
    flags: ["admin", "stale", "no_async_loading"],
    ...declaration,
    run(call, cluster, router) {
      const { primary } = cluster.myself;
      const replyStart = call.reply.length;
      run(call, cluster, router);
      cluster.health.update();
      // Other changes share one save at the end of the turn, but the next command must already meet the new role.
      if (cluster.myself.primary !== primary) cluster.save();
      if (call.reply.length === replyStart) call.reply.ok();
    },
  });
}

export function nodeAt({ args }: Call, index: number, { topology }: Cluster, complaint = "Unknown node"): ClusterNode {
  const node = topology.nodes.get(args.text(index));
  if (!node) throw new ReplyError(`ERR ${complaint} ${args.text(index)}`);
  return node;
}
