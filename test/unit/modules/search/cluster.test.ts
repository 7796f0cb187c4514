import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterService } from "../../../../src/cluster/service.ts";
import { CLIENT_PORT } from "../../../support/simulation/simulation.ts";
import { clusterOf, startCluster } from "../../cluster/support.ts";
import { withIndex } from "./support.ts";

const DEFINITION = "SCHEMA t TEXT n NUMERIC g TAG";

async function startFilled() {
  const group = await startCluster(3, 1);
  const alone = withIndex(DEFINITION).server;
  await group.nodes[0].call("FT.CREATE", "idx", ...DEFINITION.split(" "));
  for (let at = 0; at < 40; at++) {
    const fields = ["t", at % 2 ? "hello world" : "goodbye world", "n", (at * 7) % 40, "g", `g${at % 13}`];
    await group.call("HSET", `doc:${at}`, ...fields);
    alone.call("HSET", `doc:${at}`, ...fields);
  }
  return { ...group, alone };
}

test("any node answers for all shards as one server would", async () => {
  const { nodes, alone } = await startFilled();
  for (const command of [
    "FT.SEARCH idx hello SORTBY n DESC LIMIT 3 6 WITHSORTKEYS HIGHLIGHT",
    "FT.SEARCH idx @g:{g1|g2} SORTBY n RETURN 1 g",
    "FT.SEARCH idx world LIMIT 0 0",
    "FT.TAGVALS idx g",
    "FT.SPELLCHECK idx helo|world",
  ]) {
    const words = command.split(" ");
    for (const node of [nodes[1], nodes[5]]) assert.deepEqual(await node.call(...words), alone.call(...words), command);
  }
  const info = await nodes[2].call("FT.INFO", "idx");
  assert.equal(info[info.indexOf("num_docs") + 1], 40);
  const [results, [, profiles]] = await nodes[2].call("FT.PROFILE", "idx", "SEARCH", "QUERY", "hello", "NOCONTENT");
  assert.deepEqual([results[0], results.length, profiles.length], [20, 11, 3]);
});

test("pages by score neither repeat nor miss a key", async () => {
  const { nodes } = await startFilled();
  const keys: string[] = [];
  for (let offset = 0; offset < 40; offset += 7) {
    keys.push(...(await nodes[0].call("FT.SEARCH", "idx", "world", "NOCONTENT", "LIMIT", offset, 7)).slice(1));
  }
  assert.deepEqual([keys.length, new Set(keys).size], [40, 40]);
});

test("a query fails while a shard is away or lacks the index", async () => {
  const { nodes } = await startFilled();
  await nodes[1].call("_FT.DROPINDEX", "idx");
  await assert.rejects(nodes[0].call("FT.SEARCH", "idx", "*"), { message: "No such index idx" });
  await nodes[0].call("FT._CREATEIFNX", "idx", ...DEFINITION.split(" "));
  assert.deepEqual(await nodes[0].call("FT.SEARCH", "idx", "*", "LIMIT", 0, 0), [40]);
  nodes[2].kill();
  await assert.rejects(nodes[0].call("FT.SEARCH", "idx", "*"), { message: /^CLUSTERDOWN/ });
});

test("a shard that joins later is given the indexes and dictionaries", async () => {
  const { simulation, clock, nodes, call } = await startFilled();
  await nodes[0].call("FT.DICTADD", "slang", "yo");
  await clock.run(200);
  const added = await simulation.start({ "cluster-enabled": "yes" });
  await added.engine.service(ClusterService).listen([added.host]);
  await added.call("CLUSTER", "MEET", nodes[0].host, CLIENT_PORT);
  await clock.until(() => nodes.every((node) => clusterOf(node).members.length === 6));
  await clock.run(2000);
  const slot = await added.call("CLUSTER", "KEYSLOT", "fresh");
  await added.call("CLUSTER", "SETSLOT", slot, "IMPORTING", clusterOf(nodes[0]).myself.id);
  await added.call("CLUSTER", "SETSLOT", slot, "NODE", clusterOf(added).myself.id);
  await clock.run(3000);
  await call("HSET", "fresh", "t", "newcomer");
  for (const node of [nodes[1], added]) {
    assert.deepEqual(await node.call("FT.SEARCH", "idx", "newcomer", "NOCONTENT"), [1, "fresh"]);
  }
  assert.deepEqual([await added.call("DBSIZE"), await added.call("FT.DICTDUMP", "slang")], [1, ["yo"]]);
  await assert.rejects(added.call("_FT._ADOPT", "", ""), /only another node/);
});
