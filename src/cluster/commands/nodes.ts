import { isIP, SocketAddress } from "node:net";
import { checkArgumentLimit } from "../../commands/subcommand-error.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Replication } from "../../replication/replication.ts";
import { MAX_PORT } from "../../settings/kinds.ts";
import { ClusterService } from "../service.ts";
import { BUS_PORT_OFFSET, NodeFlag } from "../state/node.ts";
import { MAX_EPOCH } from "../state/topology.ts";
import { change, nodeAt, VARYING } from "./family.ts";

export const meet = change({
  name: "cluster|meet",
  summary: "Joins this node and another, and with them their clusters.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "ip port [cluster-bus-port]",
  arity: -4,
  run(call, { membership, host }) {
    const { args, engine } = call;
    checkArgumentLimit(args, 5);
    const portAt = (index: number, kind: string): number =>
      args.integer(index, new ReplyError(`ERR Invalid ${kind} port specified: ${args.text(index)}`));
    const port = portAt(3, "base");
    const busPort = args.count === 5 ? portAt(4, "bus") : port + BUS_PORT_OFFSET;
    const family = isIP(args.text(2));
    if (family === 0 || [port, busPort].some((each) => each <= 0 || each > MAX_PORT)) {
      throw new ReplyError(`ERR Invalid node address specified: ${args.text(2)}:${args.text(3)}`);
    }
    if (engine.service(ClusterService).busPort === 0) throw new ReplyError("ERR This node has no cluster bus");
    const ip = new SocketAddress({ address: args.text(2), family: family === 6 ? "ipv6" : "ipv4" }).address;
    const { isTls } = host.options;
    membership.meet({ ip, tcpPort: isTls ? 0 : port, tlsPort: isTls ? port : 0, busPort }, NodeFlag.meet);
  },
});

export const forget = change({
  name: "cluster|forget",
  summary: "Removes a node, and ignores gossip of it for a minute.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "node-id",
  arity: 3,
  run(call, cluster) {
    const { membership, bans, topology, myself } = cluster;
    const id = call.args.text(2);
    if (bans.has(id) && !topology.nodes.has(id)) return;
    const node = nodeAt(call, 2, cluster);
    if (node === myself) throw new ReplyError("ERR I tried hard but I can't forget myself...");
    if (node === myself.primary) throw new ReplyError("ERR Can't forget my master!");
    membership.forget(node);
  },
});

export const replicate = change({
  name: "cluster|replicate",
  summary: "Makes this node a replica of a primary. It must be empty, or a replica already.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "node-id",
  arity: 3,
  run(call, cluster) {
    const { myself, ownership } = cluster;
    const node = nodeAt(call, 2, cluster);
    if (node === myself) throw new ReplyError("ERR Can't replicate myself");
    if (node.is(NodeFlag.handshake)) throw new ReplyError(`ERR Unknown node ${node.id}`);
    if (node.isReplica) throw new ReplyError("ERR I can only replicate a master, not a replica.");
    if (myself.is(NodeFlag.primary) && (myself.slotCount > 0 || call.db.size > 0)) {
      throw new ReplyError("ERR To set a master the node must be empty and without assigned slots.");
    }
    // Asking for the same primary again revives a link that has halted.
    cluster.replicated = undefined;
    ownership.follow(node);
    cluster.save();
  },
});

export const failover = change({
  name: "cluster|failover",
  summary: "Has this replica replace its primary. FORCE does without the primary, and TAKEOVER without a vote too.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "[FORCE | TAKEOVER]",
  arity: -2,
  run(call, { myself, bus, manualFailover, host, topology }) {
    checkArgumentLimit(call.args, 3);
    const mode = call.args.count === 3 ? call.args.option(2, ["force", "takeover"]) : "agreed";
    if (myself.is(NodeFlag.primary)) throw new ReplyError("ERR You should send CLUSTER FAILOVER to a replica");
    if (!myself.primary) throw new ReplyError("ERR I'm a replica but my master is unknown to me");
    if (mode === "agreed" && (myself.primary.is(NodeFlag.failed) || !bus.isConnected(myself.primary))) {
      throw new ReplyError("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE");
    }
    // It would hold the primary's writes back, for an offset that it can never reach.
    if (mode === "agreed" && host.data.isHalted()) {
      throw new ReplyError("ERR Replication has stopped. Start it again with CLUSTER REPLICATE, or use FORCE");
    }
    if (mode === "agreed" && call.engine.service(Replication).history.divergence !== undefined) {
      throw new ReplyError("ERR The data may differ from the master's. Wait for the full sync, or use FORCE");
    }
    if (topology.currentEpoch === MAX_EPOCH) throw new ReplyError("ERR The cluster's epoch can go no higher");
    manualFailover.begin(mode);
  },
});

export const reset = change({
  name: "cluster|reset",
  summary: "Forgets all other nodes and all slots. A replica drops its data. HARD also takes a new identity.",
  since: "3.0.0",
  complexity: "O(N) for N nodes",
  arguments: "[HARD | SOFT]",
  arity: -2,
  flags: ["admin", "noscript", "stale"],
  run(call, cluster) {
    const { args, db } = call;
    checkArgumentLimit(args, 3);
    const isHard = args.count === 3 && args.option(2, ["hard", "soft"]) === "hard";
    const wasReplica = cluster.myself.isReplica;
    if (!wasReplica && db.size > 0) {
      throw new ReplyError("ERR CLUSTER RESET can't be called with master nodes containing keys");
    }
    cluster.manualFailover.end();
    cluster.membership.reset(isHard);
    cluster.save();
    if (!wasReplica) return;
    call.client.db.flush();
    call.propagate(["FLUSHALL"]);
  },
});

export const bumpepoch = change({
  name: "cluster|bumpepoch",
  summary: "Gives this node's claims the newest epoch, without a vote.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 2,
  tips: VARYING,
  run({ reply }, { topology, myself, gossip }) {
    const verdict = topology.bumpEpoch() ? "BUMPED" : "STILL";
    gossip.announceSoon();
    reply.status(`${verdict} ${myself.configEpoch}`);
  },
});

export const setConfigEpoch = change({
  name: "cluster|set-config-epoch",
  summary: "Sets the epoch of a new node.",
  since: "3.0.0",
  complexity: "O(1)",
  arguments: "config-epoch",
  arity: 3,
  run({ args }, { topology, myself }) {
    const epoch = BigInt(args.int64(2));
    if (epoch < 0n) throw new ReplyError(`ERR Invalid config epoch specified: ${epoch}`);
    if (topology.peers.length > 0) {
      throw new ReplyError("ERR The user can assign a config epoch only when the node does not know any other node.");
    }
    if (myself.configEpoch !== 0n) throw new ReplyError("ERR Node config epoch is already non-zero");
    topology.update(myself, "configEpoch", epoch);
    topology.noteEpoch(epoch);
  },
});

export const saveconfig = change({
  name: "cluster|saveconfig",
  summary: "Writes nodes.conf again.",
  since: "3.0.0",
  complexity: "O(N) for N nodes",
  arity: 2,
  run(_, cluster) {
    cluster.topology.isChanged = true;
    cluster.save();
    if (cluster.saveFailure)
      throw new ReplyError(`ERR error saving the cluster node config: ${cluster.saveFailure.message}`);
  },
});
