import { runningOf } from "../../../cluster/service.ts";
import { spansShards } from "../../../cluster/shards.ts";
import { loadState } from "../../../persistence/rdb/copy-states.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { savedDictionaries, savedIndexes } from "../saved-states.ts";
import { command } from "./family.ts";

const NOT_A_NODE = new ReplyError("ERR only another node of a cluster may send this command");

export const adoptCommand = command({
  name: "_ft._adopt",
  summary: "Takes the indexes and dictionaries of another shard. Only a node of the cluster may send it.",
  complexity: "O(N) for N keys, in the background",
  arguments: "indexes dictionaries [node-id [node-id ...]]",
  arity: -3,
  flags: ["write"],
  run(call) {
    const { engine, client, args } = call;
    const isFromNode = engine.keyspace.isSharded && !spansShards(call) && client.user === undefined;
    if (!client.isInternal && !isFromNode) throw NOT_A_NODE;
    if (client.isInternal || args.texts(3).includes(runningOf(engine)?.cluster.myself.id ?? "")) {
      loadState(savedIndexes, args.at(1))(engine);
      loadState(savedDictionaries, args.at(2))(engine);
      engine.keyspace.changes++;
    }
    call.reply.ok();
  },
});
