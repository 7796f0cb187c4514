import type { Command } from "../../engine/command.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { ReplyValue } from "../../protocol/reply.ts";
import { MESSAGE_TYPES } from "../bus/message.ts";
import type { Cluster } from "../cluster.ts";
import { type ClusterNode, NodeFlag, UNREACHABLE } from "../state/node.ts";
import { describeNode, describeNodes } from "../state/nodes-file.ts";
import { command, nodeAt, VARYING } from "./family.ts";

function offsetOf({ myself, host }: Cluster, node: ClusterNode): number {
  return node === myself ? host.data.replicationOffset() : node.replicationOffset;
}

export const myid = command({
  name: "cluster|myid",
  summary: "Returns this node's identifier.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: ["loading", "stale"],
  run: ({ reply }, { myself }) => reply.text(myself.id),
});

export const myshardid = command({
  name: "cluster|myshardid",
  summary: "Returns the identifier that this node shares with its primary or its replicas.",
  since: "7.2.0",
  complexity: "O(1)",
  arity: 2,
  flags: ["loading", "stale"],
  tips: VARYING,
  run: ({ reply }, { myself }) => reply.text(myself.shardId),
});

export const nodes = command({
  name: "cluster|nodes",
  summary: "Returns a line for each node that this one knows.",
  since: "3.0.0",
  complexity: "O(N) for N nodes",
  arity: 2,
  flags: ["loading", "stale"],
  tips: VARYING,
  run({ client, reply }, cluster, { router }) {
    reply.verbatim(describeNodes(cluster.topology, cluster.lineStyle(router.usesTls(client), false)));
  },
});

function replicaListing(name: string, since: string, summary: string): Command {
  return command({
    name: `cluster|${name}`,
    summary,
    since,
    complexity: "O(N) for N replicas",
    arguments: "node-id",
    arity: 3,
    flags: ["admin", "loading", "stale"],
    tips: VARYING,
    run(call, cluster, { router }) {
      const node = nodeAt(call, 2, cluster);
      if (node.isReplica) throw new ReplyError("ERR The specified node is not a master");
      const style = cluster.lineStyle(router.usesTls(call.client), false);
      call.reply.texts([...node.replicas].map((replica) => describeNode(cluster.topology, replica, style)));
    },
  });
}

export const replicas = replicaListing("replicas", "5.0.0", "Returns a line for each replica of a primary.");
export const slaves = replicaListing("slaves", "3.0.0", "The older name of CLUSTER REPLICAS.");

export const countFailureReports = command({
  name: "cluster|count-failure-reports",
  summary: "Returns how many other primaries have lately suspected a node.",
  since: "3.0.0",
  complexity: "O(N) for N nodes",
  arguments: "node-id",
  arity: 3,
  flags: ["admin", "loading", "stale"],
  tips: VARYING,
  run: (call, cluster) => call.reply.integer(cluster.failures.countReports(nodeAt(call, 2, cluster))),
});

export const slots = command({
  name: "cluster|slots",
  summary: "Returns each range of slots with the nodes that serve it.",
  since: "3.0.0",
  complexity: "O(N) for N nodes",
  arity: 2,
  flags: ["loading", "stale"],
  tips: VARYING,
  run({ client, reply }, cluster, { router }) {
    const { endpointType } = cluster.host.options;
    const describe = (node: ClusterNode): ReplyValue => [
      router.endpointOf(node),
      node.clientPort(router.usesTls(client)),
      node.id,
      {
        ...(endpointType !== "ip" && { ip: node.address.ip }),
        ...(endpointType !== "hostname" && node.hostname !== "" && { hostname: node.hostname }),
      },
    ];
    const ranges = cluster.topology.voters.flatMap((primary) => {
      const ready = [...primary.replicas].filter((node) => !node.is(NodeFlag.failed) && offsetOf(cluster, node) !== 0);
      const servers = [primary, ...ready].map(describe);
      return primary.slots.ranges().map((range) => [...range, ...servers] as const);
    });
    reply.value(ranges.sort((a, b) => a[0] - b[0]));
  },
});

export const shards = command({
  name: "cluster|shards",
  summary: "Returns each shard with its slots and its nodes.",
  since: "7.0.0",
  complexity: "O(N) for N nodes",
  arity: 2,
  flags: ["loading", "stale"],
  tips: VARYING,
  run({ reply }, cluster, { router }) {
    const describe = (node: ClusterNode): ReplyValue => {
      const { ip, tcpPort, tlsPort } = node.address;
      const isReplica = node.isReplica;
      const offset = offsetOf(cluster, node);
      return {
        id: node.id,
        ...(tcpPort !== 0 && { port: tcpPort }),
        ...(tlsPort !== 0 && { "tls-port": tlsPort }),
        ip,
        endpoint: router.endpointOf(node) ?? "",
        ...(node.hostname !== "" && { hostname: node.hostname }),
        role: isReplica ? "replica" : "master",
        "replication-offset": offset,
        health: node.is(NodeFlag.failed) ? "fail" : isReplica && offset === 0 ? "loading" : "online",
      };
    };
    // A failed primary stays with the replica that replaced it.
    const groups = new Map(cluster.topology.voters.map((node) => [node, [node]]));
    const votersByShard = new Map([...groups.keys()].map((node) => [node.shardId, node]));
    for (const node of [cluster.myself, ...cluster.members].filter((each) => !each.isVoter)) {
      const head = node.leader.isVoter ? node.leader : (votersByShard.get(node.leader.shardId) ?? node.leader);
      groups.set(head, [...(groups.get(head) ?? []), node]);
    }
    reply.value(
      [...groups].map(([head, group]) => ({ slots: head.slots.ranges().flat(), nodes: group.map(describe) })),
    );
  },
});

export const links = command({
  name: "cluster|links",
  summary: "Returns this node's links on the cluster bus.",
  since: "7.0.0",
  complexity: "O(N) for N nodes",
  arity: 2,
  flags: ["loading", "stale"],
  tips: VARYING,
  run({ reply }, cluster) {
    const { bus, topology } = cluster;
    const describe = (node: ClusterNode, direction: "to" | "from"): ReplyValue[] => {
      const link = (direction === "to" ? bus.outbound : bus.inbound).get(node);
      if (!link) return [];
      const { backlogBytes } = link.wire;
      return [
        {
          direction,
          node: node.id,
          "create-time": link.createdUnixMs,
          events: (link.isOpen ? "r" : "") + (backlogBytes > 0 || !link.isOpen ? "w" : ""),
          "send-buffer-allocated": backlogBytes,
          "send-buffer-used": backlogBytes,
        },
      ];
    };
    reply.value(topology.peers.flatMap((node) => [...describe(node, "to"), ...describe(node, "from")]));
  },
});

export const info = command({
  name: "cluster|info",
  summary: "Returns the state of the cluster as this node sees it.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: ["loading", "stale"],
  tips: VARYING,
  run({ reply }, { topology, myself, health, bus }, { migrations }) {
    const { voters } = topology;
    const { task, trimmer } = migrations;
    const countSlots = (isCounted: (node: ClusterNode) => boolean): number =>
      voters.filter(isCounted).reduce((sum, node) => sum + node.slotCount, 0);
    const traffic = (way: "sent" | "received"): string[] => {
      const counts = bus.statistics[way];
      const types = MESSAGE_TYPES.filter((type) => counts.has(type));
      return [
        ...types.map((type) => `cluster_stats_messages_${type}_${way}:${counts.get(type)}`),
        `cluster_stats_messages_${way}:${[...counts.values()].reduce((sum, count) => sum + count, 0)}`,
      ];
    };
    const lines = [
      `cluster_state:${health.isUp ? "ok" : "fail"}`,
      `cluster_slots_assigned:${countSlots(() => true)}`,
      `cluster_slots_ok:${countSlots((node) => !node.is(UNREACHABLE))}`,
      `cluster_slots_pfail:${countSlots((node) => node.is(NodeFlag.suspected) && !node.is(NodeFlag.failed))}`,
      `cluster_slots_fail:${countSlots((node) => node.is(NodeFlag.failed))}`,
      `cluster_known_nodes:${topology.nodes.size}`,
      `cluster_size:${voters.length}`,
      `cluster_current_epoch:${topology.currentEpoch}`,
      `cluster_my_epoch:${myself.leader.configEpoch}`,
      ...traffic("sent"),
      ...traffic("received"),
      `total_cluster_links_buffer_limit_exceeded:${bus.statistics.overfullLinks}`,
      `cluster_slot_migration_active_tasks:${Number(task !== undefined && (task.isRunning || task.operation === "import"))}`,
      `cluster_slot_migration_active_trim_running:${Number(trimmer.isRunning)}`,
      `cluster_slot_migration_active_trim_current_job_keys:${trimmer.counts.keys}`,
      `cluster_slot_migration_active_trim_current_job_trimmed:${trimmer.counts.trimmedKeys}`,
      `cluster_slot_migration_stats_active_trim_started:${trimmer.counts.started}`,
      `cluster_slot_migration_stats_active_trim_completed:${trimmer.counts.completed}`,
      "cluster_slot_migration_stats_active_trim_cancelled:0",
    ];
    reply.verbatim(lines.map((line) => `${line}\r\n`).join(""));
  },
});
