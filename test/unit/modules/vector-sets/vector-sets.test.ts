import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { open } from "../../../../src/index.ts";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { Filter } from "../../../../src/modules/vector-sets/filter.ts";
import { matrixRow, project } from "../../../../src/modules/vector-sets/projection.ts";
import { folderWith } from "../../../support/files.ts";
import { range, Server } from "../../../support/recording-engine.ts";
import { blobOf, clusteredVectors } from "../../../support/vectors.ts";

test("a set follows a model through changes, a copy, a dump and propagation", () => {
  const name = fc.nat(60).map((id) => `e${id}`);
  const attributes = fc.oneof(fc.constant(""), fc.string({ maxLength: 400, size: "max" }));
  const change = fc.oneof(
    fc.tuple(fc.constant("VADD"), name, fc.integer({ min: 1, max: 99 })),
    fc.tuple(fc.constant("VSETATTR"), name, attributes),
    fc.tuple(fc.constant("VREM"), name),
  );
  const property = fc.property(fc.array(change, { maxLength: 300, size: "max" }), (changes) => {
    const server = new Server();
    const model = new Map();
    for (const [command, element, value] of [["VADD", "first", 1], ...changes]) {
      const words =
        command === "VADD" ? ["VALUES", 2, 0, value, element] : value === undefined ? [element] : [element, value];
      assert.equal(server.call(command, "v", ...words), +(model.has(element) !== (command === "VADD")));
      const [length, text = null] = model.get(element) ?? [];
      if (command === "VADD") model.set(element, [value, text]);
      else if (command === "VREM") model.delete(element);
      else if (length) model.set(element, [length, value || null]);
    }
    server.call("COPY", "v", "copy");
    server.call("RESTORE", "restored", 0, server.call("DUMP", "v"));
    const names = [...model.keys()].sort();
    for (const [each, key] of [
      [server, "v"],
      [server, "copy"],
      [server, "restored"],
      [server.replica(), "v"],
    ]) {
      assert.deepEqual(each.call("VRANGE", key, "-", "+"), names);
      assert.deepEqual(each.call("VSIM", key, "ELE", "first", "COUNT", 100).sort(), names);
      const found = names.map((element) => [+each.call("VEMB", key, element)[1], each.call("VGETATTR", key, element)]);
      assert.deepEqual(
        found,
        names.map((element) => model.get(element)),
      );
    }
    server.call("FLUSHALL");
    assert.equal(server.engine.memory.usedBytes, new Server().engine.memory.usedBytes);
  });
  fc.assert(property, { seed: 1, numRuns: 15 });
});

test("a restart has the graph as it was when the snapshot began", async (t) => {
  const options = { dir: folderWith()(), seed: 1, config: { appendonly: "no", save: "" } };
  const first = await open(options);
  const next = clusteredVectors(512, 5);
  const add = (id) =>
    first.call("VADD", "v", "FP32", blobOf(next()), id, "NOQUANT", "EF", 16, "SETATTR", `{"id":${id}}`);
  const describe = (db) => Promise.all(range(1200, (id) => db.call("VLINKS", "v", id, "WITHSCORES")));
  await Promise.all(range(1200, add));
  const before = await describe(first);
  await first.call("BGSAVE");
  for (let id = 0; /rdb_bgsave_in_progress:1/.test(await first.call("INFO", "persistence")); id++) {
    await Promise.all([first.call("VREM", "v", id), add(2000 + id), new Promise(setImmediate)]);
  }
  assert.notDeepEqual(await describe(first), before);
  await first.close();
  const second = await open(options);
  t.after(() => second.close());
  assert.deepEqual(await describe(second), before);
  const even = await second.call("VSIM", "v", "ELE", 7, "FILTER", ".id % 2 == 0");
  assert.deepEqual(
    even.map((id) => id % 2),
    Array(10).fill(0),
  );
});

test("a script can use a set", () => {
  const script =
    "redis.call('VADD', 'v', 'VALUES', 2, 1, 0, 'a') return redis.call('VSIM', 'v', 'ELE', 'a', 'WITHSCORES')";
  assert.deepEqual(new Server().call("EVAL", script, 0), ["a", "1"]);
});

test("the projection is the product with the matrix that a dump holds", () => {
  const vectors = fc.array(fc.integer({ min: -99, max: 99 }), { minLength: 1, maxLength: 300, size: "max" });
  const property = fc.property(vectors, fc.nat(), (vector, pick) => {
    for (const [row, found] of project(Float32Array.from(vector), 1 + (pick % vector.length)).entries()) {
      const entries = matrixRow(row, vector.length);
      assert.ok(Math.abs(found - vector.reduce((sum, x, at) => sum + x * entries.readFloatLE(at * 4), 0)) < 1e-3);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a filter finds a field among any others, however its text is escaped", () => {
  const utf8 = (text) => Buffer.from(text).toString("latin1");
  const property = fc.property(fc.jsonValue(), fc.string({ unit: "grapheme" }), (other, text) => {
    const json = JSON.stringify({ other, s: text, n: 7 }, null, 1);
    const filter = new Filter(utf8(`.s == ${JSON.stringify(text)} and .n == 7`));
    const ascii = json.replace(/[^\0-\x7f]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
    assert.ok(filter.matches(Bytes.from(utf8(json))) && filter.matches(Bytes.from(ascii)));
    assert.ok(!filter.matches(Bytes.from(ascii.slice(0, -4))));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a long filter runs, and a deep one is refused", () => {
  assert.ok(new Filter(range(20_000, (n) => `.n == ${n}`).join(" or ")).matches(Bytes.from('{"n":19999}')));
  assert.throws(() => new Filter(`${"(".repeat(100_000)}1`), { message: /nested too deeply/ });
  const quoted = (bytes) => `"${"a".repeat(bytes - 2)}"`;
  assert.ok(new Filter(quoted(2 ** 21)).matches(Bytes.from("{}")));
  assert.throws(() => new Filter(quoted(2 ** 24)), { message: /too long/ });
});

// On Arm, Redis fuses a multiplication with a subtraction, so its last digits depend on the processor.
test("int8 scores are those of Redis 8.6, to single precision", () => {
  const server = new Server();
  server.call("VADD", "v", "VALUES", 3, 1, 0, 0, "x");
  server.call("VADD", "v", "VALUES", 3, 3, 4, 0, "w");
  const [, x, , w] = server.call("VSIM", "v", "VALUES", 3, 1, 0, 0, "WITHSCORES");
  assert.ok(Math.abs(x - 0.9999999907449819) < 1e-7 && Math.abs(w - 0.7992125898599625) < 1e-7, `${x} ${w}`);
});
