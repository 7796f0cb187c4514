import type { Call } from "../../engine/call.ts";
import { type Command, type CommandDeclaration, family } from "../../engine/command.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { SLOT_COUNT } from "../../structures/key-slot.ts";
import type { Cluster } from "../cluster.ts";
import { type Running, runningOf } from "../service.ts";
import type { ClusterNode } from "../state/node.ts";
import { SlotSet } from "../state/slot-set.ts";

const DISABLED = new ReplyError("ERR This instance has cluster support disabled");
const LOADING = new ReplyError("LOADING Redis is loading the dataset in memory");
const BAD_SLOT = new ReplyError("ERR Invalid or out of range slot");

export const VARYING = ["nondeterministic_output"];

interface Declaration extends Omit<CommandDeclaration, "run"> {
  run(call: Call, cluster: Cluster, running: Running): void | Promise<void>;
}

const declare = family("cluster");

export function requireRunning({ engine }: Call): Running {
  const running = runningOf(engine);
  if (!running) throw engine.keyspace.isSharded ? LOADING : DISABLED;
  return running;
}

/** A command that only a cluster node answers. */
export function command({ run, ...declaration }: Declaration): Command {
  return declare({
    ...declaration,
    run(call) {
      const running = requireRunning(call);
      return run(call, running.cluster, running);
    },
  });
}

/** A command that changes the topology, and by default replies OK. */
export function change({ run, ...declaration }: Omit<Declaration, "flags"> & Partial<Declaration>): Command {
  return command({
    flags: ["admin", "stale", "no_async_loading"],
    ...declaration,
    run(call, cluster, running) {
      const { primary } = cluster.myself;
      const replyStart = call.reply.length;
      run(call, cluster, running);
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

export function slotAt({ args }: Call, index: number): number {
  return args.integerBetween(index, 0, SLOT_COUNT - 1, BAD_SLOT);
}

/** The slots that the arguments from `start` on name, each by itself or as a first and a last. `check` sees each. */
export function readSlotRanges(call: Call, start: number, width: 1 | 2 = 2, check?: (slot: number) => void): SlotSet {
  const { args } = call;
  const slots = new SlotSet();
  if ((args.count - start) % width !== 0) throw wrongArity(call.command.name);
  for (let index = start; index < args.count && width === 1; index++) slotAt(call, index);
  for (let index = start; index < args.count; index += width) {
    const [first, last] = [slotAt(call, index), slotAt(call, index + width - 1)];
    if (first > last) throw new ReplyError(`ERR start slot number ${first} is greater than end slot number ${last}`);
    for (let slot = first; slot <= last; slot++) {
      check?.(slot);
      if (slots.has(slot)) throw new ReplyError(`ERR Slot ${slot} specified multiple times`);
      slots.add(slot);
    }
  }
  return slots;
}
