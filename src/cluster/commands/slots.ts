import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { SLOT_COUNT, slotOfKey } from "../../structures/key-slot.ts";
import type { Cluster } from "../cluster.ts";
import { type ClusterNode, NodeFlag } from "../state/node.ts";
import { change, command, nodeAt, readSlotRanges, slotAt, VARYING } from "./family.ts";

const BAD_ACTION = new ReplyError("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP");

const isSlot = (slot: number): boolean => slot >= 0 && slot < SLOT_COUNT;

export const keyslot = command({
  name: "cluster|keyslot",
  summary: "Returns the slot of a key.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 3,
  flags: ["loading", "stale"],
  run: ({ args, reply }) => reply.integer(slotOfKey(args.at(2))),
});

export const countkeysinslot = command({
  name: "cluster|countkeysinslot",
  summary: "Returns how many keys of a slot this node has.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "slot",
  arity: 3,
  flags: ["stale"],
  run({ args, db, reply }, _, { migrations }) {
    const slot = args.integer(2);
    if (!isSlot(slot)) throw new ReplyError("ERR Invalid slot");
    reply.integer(migrations.trimmer.hides(slot) ? 0 : db.countKeysInSlot(slot));
  },
});

export const getkeysinslot = command({
  name: "cluster|getkeysinslot",
  summary: "Returns some of the keys of a slot that this node has.",
  since: "3.0.0",
  complexity: "O(N) for N items returned",
  arguments: "slot count",
  arity: 4,
  flags: ["stale"],
  tips: VARYING,
  run({ args, db, reply }, _, { migrations }) {
    const [slot, limit] = [args.integer(2), args.integer(3)];
    if (!isSlot(slot) || limit < 0) throw new ReplyError("ERR Invalid slot or number of keys");
    const keys = migrations.trimmer.hides(slot) ? [] : db.keysInSlot(slot, limit);
    reply.array(keys.length);
    for (const key of keys) reply.bulk(key);
  },
});

function assignment(verb: "add" | "del", takesRanges: boolean): Command {
  const what = takesRanges ? "ranges of slots" : "slots";
  return change({
    name: `cluster|${verb}slots${takesRanges ? "range" : ""}`,
    summary:
      verb === "add" ? `Gives this node ${what} that have no owner.` : `Makes this node forget who owns ${what}.`,
    since: takesRanges ? "7.0.0" : "3.0.0",
    complexity: "O(N) for N slots",
    arguments: takesRanges ? "start-slot end-slot [start-slot end-slot ...]" : "slot [slot ...]",
    arity: takesRanges ? -4 : -3,
    run(call, { topology, myself, gossip }, { migrations }) {
      const slots = readSlotRanges(call, 2, takesRanges ? 2 : 1, (slot) => {
        if (verb === "del" && !topology.owners[slot]) throw new ReplyError(`ERR Slot ${slot} is already unassigned`);
        if (verb === "add" && topology.owners[slot]) throw new ReplyError(`ERR Slot ${slot} is already busy`);
      });
      if (verb === "add" && myself.isReplica) throw new ReplyError("ERR A replica cannot be given slots");
      for (const slot of slots.list()) {
        if (migrations.task?.slots.has(slot)) migrations.task.cancel("slots configuration updated");
        if (verb === "add") migrations.trimmer.finish(slot);
        topology.importing.delete(slot);
        topology.assign(slot, verb === "add" ? myself : undefined);
      }
      gossip.announceSoon();
    },
  });
}

export const addslots = assignment("add", false);
export const addslotsrange = assignment("add", true);
export const delslots = assignment("del", false);
export const delslotsrange = assignment("del", true);

export const flushslots = change({
  name: "cluster|flushslots",
  summary: "Gives up all the slots of this node, which must have no keys.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 2,
  run({ db }, { topology, myself }) {
    if (db.size > 0) throw new ReplyError("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.");
    topology.releaseSlots(myself);
  },
});

function primaryAt(call: Call, cluster: Cluster, complaint?: string): ClusterNode {
  const node = nodeAt(call, 4, cluster, complaint);
  if (node.isReplica) throw new ReplyError("ERR Target node is not a master");
  if (node.is(NodeFlag.handshake)) throw new ReplyError(`ERR I don't know about node ${node.id}`);
  return node;
}

function handOver({ db }: Call, cluster: Cluster, slot: number, owner: ClusterNode): void {
  const { topology, myself, host, ownership, gossip } = cluster;
  const isLeaving = topology.owners[slot] === myself && owner !== myself;
  if (db.countKeysInSlot(slot) === 0) topology.migrating.delete(slot);
  else if (isLeaving) {
    throw new ReplyError(
      `ERR Can't assign hashslot ${slot} to a different node while I still hold keys for this hash slot.`,
    );
  }
  topology.assign(slot, owner);
  if (isLeaving && myself.slotCount === 0 && host.options.allowsReplicaMigration) ownership.follow(owner);
  if (owner !== myself || !topology.importing.delete(slot)) return;
  // The former owner's claim must lose wherever the two meet.
  topology.bumpEpoch();
  gossip.announce();
}

export const setslot = change({
  name: "cluster|setslot",
  summary: "Begins, ends or abandons the move of a slot.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>",
  arity: -4,
  run(call, cluster, { migrations }) {
    const { args } = call;
    const { topology, myself } = cluster;
    // Valkey tells its replicas. The keys come as writes, and the outcome over the bus.
    if (call.client.isInternal) return;
    if (myself.isReplica) throw new ReplyError("ERR Please use SETSLOT only with masters.");
    const slot = slotAt(call, 2);
    if (migrations.task?.slots.has(slot)) {
      throw new ReplyError(
        `ERR Slot ${slot} is currently in an active atomic slot migration. CLUSTER SETSLOT cannot be used at this time. To perform a legacy slot migration instead, first cancel the ongoing task with CLUSTER MIGRATION CANCEL`,
      );
    }
    const action = args.option(3, ["importing", "migrating", "node", "stable"], BAD_ACTION);
    if (args.count !== (action === "stable" ? 4 : 5)) throw BAD_ACTION;
    const isOwn = topology.owners[slot] === myself;
    if (action === "migrating" && !isOwn) throw new ReplyError(`ERR I'm not the owner of hash slot ${slot}`);
    if (action === "importing" && isOwn) throw new ReplyError(`ERR I'm already the owner of hash slot ${slot}`);
    migrations.trimmer.finish(slot);
    if (action === "node") handOver(call, cluster, slot, primaryAt(call, cluster));
    else if (action !== "stable") topology[action].set(slot, primaryAt(call, cluster, "I don't know about node"));
    else for (const open of [topology.importing, topology.migrating]) open.delete(slot);
    topology.isChanged = true;
  },
});
