import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { open } from "../../../../../src/index.ts";
import { Hnsw } from "../../../../../src/modules/vectors/hnsw.ts";
import { folderWith } from "../../../../support/files.ts";
import { range, Server } from "../../../../support/recording-engine.ts";
import { blobOf, clusteredVectors, rankByCosine, recallOf } from "../../../../support/vectors.ts";
import { withIndex } from "../support.ts";

const field = (algorithm, dimension, metric = "L2", type = "FLOAT32") =>
  `VECTOR ${algorithm} 6 TYPE ${type} DIM ${dimension} DISTANCE_METRIC ${metric}`;
const given = (vector) => ["PARAMS", 2, "q", blobOf(Float32Array.from(vector))];

for (const algorithm of ["FLAT", "HNSW"]) {
  test(`${algorithm} over JSON with several vectors a document agrees with a scan`, () => {
    const points = fc.array(fc.integer({ min: -500, max: 500 }), { maxLength: 3 });
    const changes = fc.array(fc.tuple(fc.nat(40), fc.option(points), fc.nat(1)), { maxLength: 150, size: "max" });
    const property = fc.property(changes, fc.integer({ min: 1, max: 12 }), (list, k) => {
      const { server, search } = withIndex(`ON JSON SCHEMA $.v[*] AS v ${field(algorithm, 1)} $.n AS n NUMERIC`);
      const model = new Map();
      for (const [id, xs, n] of list) {
        if (xs === null) server.call("DEL", id);
        else server.call("JSON.SET", id, "$", JSON.stringify({ v: xs.map((x) => [x]), n }));
        model.set(String(id), { n, distance: Math.min(...(xs ?? []).map((x) => x * x)) });
      }
      const expected = (keeps) =>
        [...model.values()]
          .filter(keeps)
          .map(({ distance }) => distance)
          .sort((a, b) => a - b);
      const found = (query) => {
        const reply = search(query, ...given([0]), "SORTBY", "d", "RETURN", 1, "d", "LIMIT", 0, 100);
        for (let at = 1; at < reply.length; at += 2) assert.equal(+reply[at + 1][1], model.get(reply[at]).distance);
        return reply.filter(Array.isArray).map(([, distance]) => +distance);
      };
      assert.deepEqual(found(`*=>[KNN ${k} @v $q AS d]`), expected(({ distance }) => distance < Infinity).slice(0, k));
      assert.deepEqual(
        found(`@n:[1 1]=>[KNN ${k} @v $q AS d]`),
        expected(({ n, distance }) => n && distance < Infinity).slice(0, k),
      );
      assert.deepEqual(
        found("@v:[VECTOR_RANGE 10000 $q]=>{$yield_distance_as: d}"),
        expected(({ distance }) => distance <= 10_000),
      );
      server.call("FLUSHALL");
      assert.equal(server.engine.memory.usedBytes, new Server().engine.memory.usedBytes);
    });
    fc.assert(property, { seed: 1, numRuns: 20 });
  });
}

test("an HNSW field finds the nearest with wide and narrow filters, in ranges, and after deletes", () => {
  const { server, find } = withIndex(`SCHEMA v ${field("HNSW", 32, "COSINE")} n NUMERIC`);
  const next = clusteredVectors(32, 10);
  const vectors = range(4000, next);
  for (const [id, vector] of vectors.entries()) server.call("HSET", id, "v", blobOf(vector), "n", id);
  const queries = range(20, next);
  const truths = (end, count) =>
    queries.map((query) => rankByCosine(vectors.slice(0, end), query).slice(0, count).map(String));
  const recall = (filter, end) =>
    recallOf(
      queries.map((query) => find(`${filter}=>[KNN 10 @v $q EF_RUNTIME 40]`, ...given(query))),
      truths(end, 10),
    );
  assert.ok(recall("*", 4000) > 0.98);
  assert.ok(recall("@n:[0 2999]", 3000) > 0.98);
  assert.equal(recall("@n:[0 29]", 30), 1);
  const within = queries.map((query) => {
    const [, , [, radius]] = server.call(
      "FT.SEARCH",
      "idx",
      "*=>[KNN 200 @v $q EF_RUNTIME 4000 AS d]",
      ...given(query),
      "SORTBY",
      "d",
      "DESC",
      "DIALECT",
      2,
    );
    return find(`@v:[VECTOR_RANGE ${radius} $q]`, ...given(query));
  });
  assert.ok(recallOf(within, truths(4000, 200)) > 0.99);
  server.call("DEL", ...range(2500, (at) => 1500 + at));
  assert.ok(recall("*", 1500) > 0.98);
});

test("a change to another field does not link the vector again", (t) => {
  const { server, find } = withIndex(`SCHEMA v ${field("HNSW", 2)} n NUMERIC`);
  server.call("HSET", "a", "v", blobOf(Float32Array.of(1, 2)), "n", 1);
  const insert = t.mock.method(Hnsw.prototype, "insert");
  server.call("HSET", "a", "n", 2);
  assert.deepEqual([find("@n:[2 2]=>[KNN 1 @v $q]", ...given([0, 0])), insert.mock.callCount()], [["a"], 0]);
});

test("SVS-VAMANA checks a compression, and says that it keeps vectors whole", () => {
  const definition = "SCHEMA v VECTOR SVS-VAMANA 8 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2";
  const { server, info } = withIndex(`${definition} COMPRESSION LVQ8`);
  assert.ok(info("attributes")[0].includes("NO_COMPRESSION"));
  const refusal = (option) => server.call("FT.CREATE", "other", ...`${definition} ${option}`.split(" ")).message;
  assert.match(refusal("COMPRESSION zip"), /Unknown argument/);
  assert.match(refusal("REDUCE 1"), /REDUCE is irrelevant/);
  assert.match(refusal("TRAINING_THRESHOLD 2000"), /TRAINING_THRESHOLD is irrelevant/);
});

test("a vector of the wrong size keeps its key out of the index, and FT.INFO says why", () => {
  const { server, find, info } = withIndex(`SCHEMA v ${field("FLAT", 2)}`);
  server.call("HSET", "a", "v", "abc");
  assert.deepEqual(find("*"), []);
  assert.ok(info("Index Errors").includes("Could not add vector with blob size 3 (expected size 8)"));
});

test("a restart takes the saved graph, though keys changed while it was written", async (t) => {
  const options = { dir: folderWith()(), seed: 1, config: { appendonly: "no", save: "" } };
  const first = await open(options);
  await first.call("FT.CREATE", "idx", ...`ON JSON SCHEMA $.v[*] AS v ${field("HNSW", 16)}`.split(" "));
  const next = clusteredVectors(16, 5);
  const documents = range(1500, (id) => range(1 + (id % 3), () => [...next()]));
  await Promise.all(documents.map((v, id) => first.call("JSON.SET", id, "$", JSON.stringify({ v }))));
  await Promise.all([first.call("BGSAVE"), first.call("DEL", ...range(30, (id) => id))]);
  while (/rdb_bgsave_in_progress:1/.test(await first.call("INFO", "persistence"))) await new Promise(setImmediate);
  await first.close();

  const insert = t.mock.method(Hnsw.prototype, "insert");
  const second = await open(options);
  t.after(() => second.close());
  const nearest = (vector) =>
    second.call("FT.SEARCH", "idx", "*=>[KNN 1 @v $q EF_RUNTIME 40]", ...given(vector), "NOCONTENT", "DIALECT", 2);
  for (let id = 0; id < 200; id++) assert.deepEqual(await nearest(documents[id].at(id % 2 ? 0 : -1)), [1, String(id)]);
  assert.ok(insert.mock.callCount() <= 60, `${insert.mock.callCount()} vectors were linked again`);
});
