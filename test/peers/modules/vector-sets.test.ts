import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { caughtUp, follow, start } from "../../support/peers.ts";
import { range } from "../../support/recording-engine.ts";
import { toValue } from "../../support/resp.ts";
import { blobOf, clusteredVectors } from "../../support/vectors.ts";

const SETS = { q8: [[], []], f32: [[], ["NOQUANT", "M", 4]], bin: [[], ["BIN"]], reduced: [["REDUCE", 24], []] };
const next = clusteredVectors(70, 10);
const additions = (from, count) =>
  Object.entries(SETS).flatMap(([key, [before, after]]) =>
    range(count, (at) => [
      "VADD",
      key,
      ...before,
      "FP32",
      blobOf(next()),
      from + at,
      ...after,
      "SETATTR",
      `{"n":${at}}`,
    ]),
  );
const removals = (from) => Object.keys(SETS).flatMap((key) => range(200, (at) => ["VREM", key, from + at * 3]));
const askEach = async ({ client }, make) => (await client.pipeline(range(100, (at) => make(2 + at * 3)))).map(toValue);

/** How many of 100 searches find the third nearest. A graph of few links misses some, on any server. */
async function exactAnswers(node, key) {
  const best = (...more) => askEach(node, (id) => ["VSIM", key, "ELE", id, "COUNT", 3, "WITHSCORES", ...more]);
  const [found, exact] = [await best(), await best("TRUTH")];
  return found.filter((reply, at) => reply[5] === exact[at][5]).length;
}

for (const [from, to] of [
  ["merzdb", "redis 8"],
  ["redis 8", "merzdb"],
] as const) {
  test(`vector sets move from ${from} to ${to}, by replication and by DUMP`, async (t) => {
    const [source, replica, target] = await Promise.all([from, to, to].map((kind) => start(t, kind)));
    await source.client.pipeline([...additions(0, 2000), ...removals(0)]);
    await follow(replica, source);
    await caughtUp(source, replica);
    await source.client.pipeline([...additions(2000, 200), ...removals(1)]);
    await caughtUp(source, replica);
    for (const key of Object.keys(SETS)) {
      await target.client.call("RESTORE", key, 0, await source.client.call("DUMP", key));
      for (const copy of [replica, target]) {
        for (const make of [(id) => ["VEMB", key, id, "RAW"], (id) => ["VGETATTR", key, id], () => ["VCARD", key]]) {
          assert.deepEqual(await askEach(copy, make), await askEach(source, make));
        }
        const [hits, sourceHits] = [await exactAnswers(copy, key), await exactAnswers(source, key)];
        assert.ok(
          hits >= Math.max(sourceHits - 8, 80),
          `${key}: ${hits} exact answers, and ${sourceHits} at the source`,
        );
      }
    }
  });
}

test("Redis passes over the saved graphs of search indexes", async (t) => {
  const source = await start(t, "merzdb");
  const field = "v VECTOR HNSW 6 TYPE FLOAT32 DIM 70 DISTANCE_METRIC L2".split(" ");
  await source.client.call("FT.CREATE", "idx", "SCHEMA", ...field);
  await source.client.pipeline(range(500, (id) => ["HSET", id, "v", blobOf(next())]));
  await source.client.call("SAVE");
  // A server without the query engine cannot load the index's definition, but its checker reads the whole file.
  const checker = join(dirname(process.env.REDIS_SERVER), "redis-check-rdb");
  assert.match(execFileSync(checker, [join(source.server.dir, "dump.rdb")], { encoding: "latin1" }), /RDB looks OK/);
});
