// When memory fails in the middle of a write, the AOF and replicas get what happened.
import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { open } from "../../../src/index.ts";
import { OutOfMemoryError } from "../../../src/memory/block.ts";
import { Reply } from "../../../src/protocol/reply.ts";
import { eventually } from "../../support/eventually.ts";
import { refuseMemory } from "../../support/memory.ts";
import { contentsOf } from "./support/contents.ts";
import { recovered, Simulated } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const many = (make: (name: string, index: number) => (string | number)[]) =>
  Array.from({ length: 3000 }, (_, index) => make(`${index}`.padEnd(200, "."), index)).flat();

const WRITES: [setUp: (string | number)[], write: (string | number)[]][] = [
  [
    ["MSET", "k", 1],
    ["MSET", ...many((name) => [name, name])],
  ],
  [
    ["SADD", "k", ...many((_, index) => [`a${index}`])],
    ["SADD", "k", ...many((name) => [name])],
  ],
  [
    ["HSET", "k", ...many((_, index) => [index, 1])],
    ["HSET", "k", ...many((name) => [name, 1])],
  ],
  [
    ["ZADD", "k", ...many((_, index) => [1, index])],
    ["ZADD", "k", ...many((name, index) => [index, name])],
  ],
  [
    ["RPUSH", "k", ...many((_, index) => [index])],
    ["RPUSH", "k", ...many((name) => [name])],
  ],
];

for (const [setUp, write] of WRITES) {
  test(`${write[0]} that runs out of memory halfway is loaded as far as it got`, async (t) => {
    const server = await Simulated.open(new SimulatedDisk());
    await server.call(...setUp);
    await server.call("PEXPIRE", "k", 60_000);
    const refusal = refuseMemory(t);
    await assert.rejects(server.call(...write), /OOM/);
    refusal.restore();
    assert.deepEqual(await contentsOf(await Simulated.open(server.disk.afterKill())), await contentsOf(server));
    assert.equal((await server.info()).aof_rewrites, "1");
  });
}

/** Has there be no room for the word "unwritable" in any reply or effect. */
function refuseWord(t: TestContext) {
  const { bulk } = Reply.prototype;
  return t.mock.method(Reply.prototype, "bulk", function (value) {
    if (value.is("unwritable")) throw new OutOfMemoryError("no more memory");
    bulk.call(this, value);
  }).mock;
}

test("an effect that breaks off is taken back, and the key is sent whole", async (t) => {
  const server = await Simulated.open(new SimulatedDisk());
  const refusal = refuseWord(t);
  await Promise.allSettled(
    [["MULTI"], ["SET", "a", 1], ["XADD", "s", "*", "f", "unwritable"], ["SET", "b", 1], ["EXEC"]].map((words) =>
      server.call(...words),
    ),
  );
  refusal.restore();
  assert.equal(await server.call("DBSIZE"), 3);
  assert.deepEqual(await contentsOf(await Simulated.open(server.disk.afterKill())), await contentsOf(server));
});

test("a write that cannot be propagated is not acknowledged, and the AOF is rewritten before the next", async (t) => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  const refusal = refuseWord(t);
  await assert.rejects(server.call("APPEND", "b", "unwritable"), /connection is closed/);
  refusal.restore();
  server.reconnect();
  assert.equal((await recovered(server.disk.afterKill()))["0/a"], "1");
  await server.until(() => server.call("SET", "c", "3"));
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/a": "1", "0/b": "unwritable", "0/c": "3" });
});

test("a replica gets what happened, and syncs in full if that cannot be told", async (t) => {
  await using primary = await open({ config: { "repl-diskless-sync-delay": 0 }, log() {} });
  await using replica = await open({ log() {} });
  await replica.call("REPLICAOF", "127.0.0.1", new URL(await primary.listen()).port);
  const assertFollows = async (fullSyncs: number) => {
    await eventually(async () => (await primary.call("WAIT", 1, 100)) === 1);
    assert.equal(await replica.call("DBSIZE"), await primary.call("DBSIZE"));
    assert.match(String(await primary.call("INFO", "stats")), new RegExp(`sync_full:${fullSyncs}`));
  };
  await assertFollows(1);
  for (const [refuse, words, fullSyncs] of [
    [refuseMemory, WRITES[0][1], 1],
    [refuseWord, ["APPEND", "b", "unwritable"], 2],
  ] as const) {
    await primary.call("SET", "first", 1);
    // The refusal would reach the replica too, which is in this process.
    await primary.call("WAIT", 1, 0);
    const keyCount = Number(await primary.call("DBSIZE"));
    const refusal = refuse(t);
    await primary.call(...words).catch(() => {});
    refusal.restore();
    assert.ok(Number(await primary.call("DBSIZE")) > keyCount);
    await assertFollows(fullSyncs);
  }
});
