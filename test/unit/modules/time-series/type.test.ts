import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../../../../src/index.ts";
import { Decoder } from "../../../../src/modules/time-series/storage/encoding.ts";
import { writeFooter } from "../../../../src/persistence/rdb/payload.ts";
import { RdbOutput } from "../../../../src/rdb/output.ts";
import { refuseMemory } from "../../../support/memory.ts";
import { range, Server } from "../../../support/recording-engine.ts";
import { startCluster } from "../../cluster/support.ts";
import { bodyOf, payloadOf } from "../sketch/support.ts";

function serverWith(...lines) {
  const server = new Server();
  server.run = (line) => server.call(...line.split(" "));
  for (const line of lines) assert.ok(!(server.run(line) instanceof Error), line);
  return server;
}

const RULE = ["TS.CREATE raw LABELS kind raw", "TS.CREATE sum", "TS.CREATERULE raw sum AGGREGATION sum 10"];
const dumpAll = (server) =>
  server
    .call("KEYS", "*")
    .sort()
    .map((key) => server.call("DUMP", key));
const wobble = (key, from, count) => range(count, (at) => [key, (from + at) * 10, Math.sin(from + at)]).flat();

test("* follows the server's clock, and replays the same under other defaults", () => {
  const server = serverWith(
    "CONFIG SET ts-compaction-policy max:1s:1h ts-retention-policy 5000 ts-duplicate-policy sum",
  );
  const startMs = server.nowMs;
  for (const line of [
    "TS.ADD a * 1 LABELS x y",
    "TS.MADD a * 2 none * 3",
    "TS.INCRBY b 4",
    "TS.DECRBY b 1 TIMESTAMP *",
  ]) {
    server.run(line);
    server.advance(700);
  }
  server.run("TS.ADD a * 5");
  assert.deepEqual(server.run("TS.RANGE a - +"), [
    [startMs, "1"],
    [startMs + 700, "2"],
    [startMs + 2800, "5"],
  ]);
  assert.deepEqual(server.run("TS.RANGE a_MAX_1000 - +"), [[startMs, "2"]]);
  const replica = server.replica();
  assert.deepEqual(dumpAll(replica), dumpAll(server));
  assert.deepEqual(replica.call("TS.INFO", "b"), server.run("TS.INFO b"));
});

test("changes have Redis's events, and a refusal has no effect", () => {
  const server = serverWith();
  const { events } = server.observe(() =>
    [...RULE, "TS.ADD raw 1 1", "TS.ADD raw 11 1", "TS.DEL raw 11 11"].map(server.run),
  );
  assert.deepEqual(
    events.filter((event) => event.startsWith("ts.")),
    [
      ...["ts.create raw", "ts.create sum", "ts.createrule:src raw", "ts.createrule:dest sum"],
      ...["ts.add raw", "ts.add:dest sum", "ts.add raw", "ts.del raw"],
    ],
  );
  const refused = ["TS.ADD raw 1 2", "TS.ADD new 1 1 RETENTION x", "TS.ADD raw 9007199254740992 1"];
  assert.deepEqual(
    server.observe(() => refused.map(server.run)),
    { effects: [], events: [] },
  );
});

test("a rule follows RENAME, is not copied, and ends with either key", () => {
  const server = serverWith(...RULE, "TS.ADD raw 1 1", "RENAME raw in", "RENAME sum out", "COPY in twin");
  for (const line of ["TS.ADD in 2 2", "TS.ADD twin 30 9", "TS.ADD in 10 4"]) server.run(line);
  assert.deepEqual(server.run("TS.RANGE out - + LATEST"), [
    [0, "3"],
    [10, "4"],
  ]);
  for (const line of ["DEL out", "TS.CREATE out", "TS.ADD in 50 1"]) server.run(line);
  assert.deepEqual([server.run("TS.RANGE out - + LATEST"), server.run("TS.INFO in")[23]], [[], []]);
});

test("retention hides old samples at once, and gives their memory back", () => {
  const server = serverWith("TS.CREATE s RETENTION 1000 CHUNK_SIZE 128");
  server.call("TS.MADD", ...wobble("s", 0, 5000));
  assert.deepEqual([server.run("TS.RANGE s - +").length, server.run("TS.INFO s")[1]], [101, 101]);
  assert.ok(server.run("MEMORY USAGE s") < 4000);
});

test("label queries refuse or leave out what the user may not read", () => {
  const server = serverWith("TS.CREATE mine LABELS a 1", "TS.CREATE theirs LABELS a 1 secret 1");
  server.run("ACL SETUSER guest on nopass ~mine +@timeseries");
  server.run("AUTH guest x");
  for (const line of ["TS.MGET FILTER a=1", "TS.MRANGE - + FILTER a=1"])
    assert.match(server.run(line).message, /^NOPERM/);
  assert.deepEqual(
    [server.run("TS.QUERYLABELS LABELS"), server.run("TS.MGET FILTER a=1 secret=")],
    [["a"], [["mine", [], []]]],
  );
});

test("EMPTY over a vast gap is refused, unless COUNT bounds it", () => {
  const server = serverWith("TS.ADD s 0 1", "TS.ADD s 9000000000000 1");
  assert.match(server.run("TS.RANGE s - + AGGREGATION avg 1 EMPTY").message, /too many buckets/);
  assert.equal(server.run("TS.REVRANGE s - + COUNT 3 AGGREGATION avg 1 EMPTY").length, 3);
});

test("EMPTY decodes a series a few times over, however many gaps and NaNs it has", (t) => {
  const server = serverWith("TS.CREATE s CHUNK_SIZE 256");
  const valueAt = (at) => (at < 1000 || at >= 2000 ? at : "nan");
  server.call("TS.MADD", ...range(3000, (at) => ["s", at * 20, valueAt(at)]).flat());
  const opens = t.mock.method(Decoder.prototype, "open");
  const expected = range(5999, (bucket) => [bucket * 10, String(valueAt(bucket >> 1) === "nan" ? 999 : bucket >> 1)]);
  assert.deepEqual(server.run("TS.RANGE s - + AGGREGATION last 10 EMPTY"), expected);
  assert.deepEqual(server.run("TS.REVRANGE s - + AGGREGATION last 10 EMPTY"), expected.toReversed());
  assert.ok(opens.mock.callCount() < 12 * server.run("TS.INFO s")[11]);
});

test("a bucket may be longer than all time", () => {
  const server = serverWith("TS.ADD s 5 1", "TS.MADD s 7 2 s 100 4 s 101 8");
  const sums = (alignment) => server.run(`TS.RANGE s - + ALIGN ${alignment} AGGREGATION sum 9223372036854775807`);
  assert.deepEqual([sums(0), sums(2n ** 62n), sums(100).flat()], [[[0, "15"]], [[0, "15"]], [0, "3", 100, "12"]]);
});

test("a dump with nanoseconds for timestamps is refused by name", () => {
  const server = serverWith("TS.ADD ticks 9007199254740991 1", "CONFIG SET rdbcompression no");
  const body = bodyOf(server.run("DUMP ticks")).replaceAll("\x81\x00\x1f", "\x81\x19\x1f");
  assert.equal(
    server.call("RESTORE", "copy", 0, payloadOf(body)).message,
    'ERR Bad data format: the time series "ticks" has a timestamp above the limit of 9007199254740991',
  );
});

test("an evicted series leaves the index and its rules, here and on a replica", () => {
  const server = serverWith(
    "CONFIG SET maxmemory 200kb maxmemory-policy allkeys-random maxmemory-eviction-tenacity 100",
  );
  server.run("TS.QUERYINDEX all=yes");
  for (let at = 0; at < 100; at++) {
    for (const key of [`raw${at}`, `sum${at}`]) server.run(`TS.CREATE ${key} LABELS all yes`);
    server.run(`TS.CREATERULE raw${at} sum${at} AGGREGATION sum 20`);
    server.call("TS.MADD", ...wobble(`raw${at}`, 0, 150), ...wobble(`raw${at >> 1}`, 150 + at * 9, 9));
  }
  const keys = server.run("KEYS *").sort();
  assert.ok(keys.length > 20 && keys.length < 180, `${keys.length} keys are left`);
  assert.deepEqual(server.run("TS.QUERYINDEX all=yes"), keys);
  for (const key of keys.filter((each) => each.startsWith("raw"))) {
    assert.equal(server.call("TS.INFO", key)[23].length, Number(keys.includes(key.replace("raw", "sum"))));
  }
  assert.deepEqual(dumpAll(server.replica()), dumpAll(server));
  server.call("DEL", ...keys);
  assert.equal(server.engine.memory.chargedBytes, 0);
});

test("a damaged payload is refused, or else is a sound series", () => {
  const server = serverWith("TS.CREATE s CHUNK_SIZE 48 LABELS a b", "CONFIG SET rdbcompression no");
  server.call("TS.MADD", ...wobble("s", 0, 12));
  const body = server.run("DUMP s").slice(0, -10);
  let refusedCount = 0;
  for (let bit = 80; bit < body.length * 8; bit += 3) {
    const output = new RdbOutput();
    output.appendText(body);
    output.block.bytes[bit >> 3] ^= 1 << (bit & 7);
    writeFooter(output, 10);
    const reply = server.call("RESTORE", "t", 0, output.block.bytes.toString("latin1", 0, output.length));
    if (reply === "OK") {
      const times = server.run("TS.RANGE t - +").map(([timeMs]) => timeMs);
      assert.ok(times.every((timeMs, at) => at === 0 || timeMs > times[at - 1]));
    } else {
      assert.match(reply.message, /^ERR Bad data format/);
      refusedCount++;
    }
    assert.equal(server.run("DEL t"), Number(reply === "OK"));
  }
  assert.ok(refusedCount > body.length * 1.5);
});

test("without memory, a sample is refused and the others stay", (t) => {
  const server = serverWith("TS.CREATE s CHUNK_SIZE 48", "TS.ADD s 1000000 1");
  const refusal = refuseMemory(t);
  const replies = range(400, (at) => server.call("TS.ADD", "s", at % 2 ? at : 2_000_000 + at, Math.sin(at)));
  refusal.restore();
  const kept = replies.filter((reply) => !(reply instanceof Error));
  assert.ok(kept.length < 400);
  assert.deepEqual(
    server.run("TS.RANGE s - +").map(([timeMs]) => timeMs),
    [1_000_000, ...kept].sort((a, b) => a - b),
  );
});

test("series stay whole while memory is compacted", () => {
  const server = serverWith("TS.CREATE large CHUNK_SIZE 256");
  for (let from = 0; from < 40_000; from += 2000) server.call("TS.MADD", ...wobble("large", from, 2000));
  for (let at = 0; at < 300; at++) {
    server.run(`TS.CREATE s${at} LABELS n ${at}`);
    server.call("TS.MADD", ...wobble(`s${at}`, at, 60));
  }
  for (let at = 0; at < 300; at++) {
    if (at % 5 > 0) server.run(`DEL s${at}`);
    server.call("TS.DEL", "large", at * 1300, at * 1300 + 900);
  }
  const before = dumpAll(server);
  let steps = 0;
  while (server.engine.memory.compactStep(true)) steps++;
  assert.ok(steps > 2);
  assert.deepEqual(dumpAll(server), before);
});

for (const appendonly of ["yes", "no"]) {
  test(`samples, labels and open buckets survive a restart with appendonly ${appendonly}`, async (t) => {
    const dir = mkdtempSync(join(tmpdir(), "merzdb-series-"));
    t.after(() => rmSync(dir, { recursive: true, force: true }));
    const read = (db) =>
      Promise.all(
        ["raw", "sum"].map((key) => db.call("TS.RANGE", key, "-", "+", "LATEST", "AGGREGATION", "sum,count", 1e5)),
      );
    const db = await open({ dir, config: { appendonly } });
    for (const line of RULE) await db.call(...line.split(" "));
    for (let from = 0; from < 40_000; from += 2000) await db.call("TS.MADD", ...wobble("raw", from, 2000));
    const saving = db.call(appendonly === "yes" ? "BGREWRITEAOF" : "PING");
    await Promise.all([saving, db.call("TS.ADD", "raw", 15, 1), db.call("TS.ADD", "raw", 400_001, 2)]);
    const before = await read(db);
    await db.close();
    const again = await open({ dir, config: { appendonly } });
    assert.deepEqual(await read(again), before);
    await again.call("RENAME", "sum", "total");
    await again.call("TS.MADD", "raw", 400_002, 3, "raw", 400_010, 0);
    assert.deepEqual(await again.call("TS.GET", "total"), [400_000, "5"]);
    assert.deepEqual(await again.call("TS.QUERYINDEX", "kind=raw"), ["raw"]);
    await again.close();
  });
}

test("TS.READ waits for enough samples, and gives what there is when its time is up", async () => {
  const { nodes, clock } = await startCluster(1, 0);
  const [reader, writer] = [nodes[0].connect(), nodes[0]];
  await writer.call("TS.ADD", "s", 1, 1);
  const waiting = reader.call("TS.READ", "s", "$", "BLOCK", 0, 2);
  await clock.run(50);
  for (const timeMs of [2, 3]) await writer.call("TS.ADD", "s", timeMs, timeMs);
  assert.deepEqual(await clock.settle(waiting), [
    [2, "2"],
    [3, "3"],
  ]);
  assert.deepEqual(await writer.call("TS.READ", "s", "+", "BLOCK", 100, 2), [[3, "3"]]);
});

test("in a cluster any node answers for all shards as one server would, or fails", async () => {
  const { nodes, call } = await startCluster(3, 1);
  const alone = new Server();
  for (let at = 0; at < 40; at++) {
    const words = ["TS.ADD", `s${at % 12}`, at * 3, at / 4, "LABELS", "all", "yes", "group", at % 3];
    await call(...words);
    alone.call(...words);
  }
  const lines = [
    "TS.QUERYINDEX all=yes group!=1",
    "TS.QUERYLABELS VALUES group",
    "TS.MGET SELECTED_LABELS group FILTER all=yes",
    "TS.MREVRANGE 10 + WITHLABELS COUNT 2 AGGREGATION min,avg 50 FILTER group=(0,2)",
    "TS.MRANGE - + WITHLABELS AGGREGATION sum 40 FILTER all=yes GROUPBY group REDUCE avg",
  ].map((line) => line.split(" "));
  for (const words of lines) {
    for (const node of [nodes[1], nodes[5]]) assert.deepEqual(await node.call(...words), alone.call(...words));
  }
  nodes[2].kill();
  await assert.rejects(nodes[0].call(...lines[2]), { message: /^CLUSTERDOWN/ });
});

test("a rule and its labels move with their slot, and reach the new owner's replica", async () => {
  const { nodes, call, clock } = await startCluster(2, 1);
  await call("TS.CREATE", "{b}raw", "LABELS", "kind", "raw");
  await call("TS.CREATE", "{b}sum");
  await call("TS.CREATERULE", "{b}raw", "{b}sum", "AGGREGATION", "sum", 10);
  await call("TS.ADD", "{b}raw", 1, 2);
  assert.deepEqual(await nodes[1].call("TS.QUERYINDEX", "kind=raw"), ["{b}raw"]);
  const slot = await nodes[0].call("CLUSTER", "KEYSLOT", "b");
  await nodes[1].call("CLUSTER", "MIGRATION", "IMPORT", slot, slot);
  await clock.run(3000);
  await nodes[1].call("TS.MADD", "{b}raw", 2, 3, "{b}raw", 10, 0);
  await clock.run(200);
  await nodes[3].call("READONLY");
  assert.deepEqual(await nodes[3].call("TS.GET", "{b}sum"), [0, "5"]);
  assert.deepEqual(await nodes[0].call("TS.MGET", "FILTER", "kind=raw"), [["{b}raw", [], [10, "0"]]]);
});

test("WATCH sees a rule's write, and a script's sample is propagated with its time", () => {
  const server = serverWith(...RULE, "TS.ADD raw 1 1", "WATCH sum");
  const { effects } = server.observe(() =>
    server.call("EVAL", "return redis.call('TS.ADD', KEYS[1], '*', 2)", 1, "raw"),
  );
  assert.deepEqual(effects, [`TS.ADD raw ${server.nowMs} 2`]);
  assert.deepEqual(["MULTI", "EXEC"].map(server.run), ["OK", null]);
});
