import assert from "node:assert/strict";
import { test } from "node:test";
import { caughtUp, follow, restart, start } from "../../../support/peers.ts";
import { range } from "../../../support/recording-engine.ts";
import { blobOf, clusteredVectors } from "../../../support/vectors.ts";

const SCHEMA = "SCHEMA t TEXT n NUMERIC v VECTOR HNSW 6 TYPE FLOAT32 DIM 8 DISTANCE_METRIC L2".split(" ");

test("a replica, and a primary that was killed, answer as the primary did", async (t) => {
  const [primary, replica] = await Promise.all([
    start(t, "merzdb", ["--appendonly", "yes", "--appendfsync", "always"]),
    start(t, "merzdb"),
  ]);
  const vectors = range(500, clusteredVectors(8, 5)).map(blobOf);
  const writes = vectors.map((vector, id) => ["HSET", id, "t", `hunting w${id % 5}`, "n", id, "v", vector]);
  await primary.client.pipeline([["FT.CREATE", "idx", ...SCHEMA], ...writes.slice(0, 400)]);
  await follow(replica, primary);
  await caughtUp(primary, replica);
  await primary.client.pipeline([
    ...writes.slice(400),
    ["DEL", ...range(100, (id) => id)],
    ["FT.ALIASADD", "live", "idx"],
    ["FT.SYNUPDATE", "idx", "group", "w1", "first"],
  ]);
  await caughtUp(primary, replica);

  const check = async ({ client }) => {
    assert.deepEqual(await client.call("FT.ALIASLIST", "idx"), ["live"]);
    assert.deepEqual(await client.call("FT.SEARCH", "live", "hunt first @n:[0 449]", "LIMIT", 0, 0), [70]);
    const nearest = ["*=>[KNN 1 @v $q EF_RUNTIME 40]", "NOCONTENT", "DIALECT", 2, "PARAMS", 2, "q"];
    for (const id of [150, 450]) {
      assert.deepEqual(await client.call("FT.SEARCH", "live", ...nearest, vectors[id]), [1, String(id)]);
    }
  };
  await check(replica);
  await restart(primary);
  await check(primary);
});
