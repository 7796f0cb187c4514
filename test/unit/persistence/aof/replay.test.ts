import assert from "node:assert/strict";
import { test } from "node:test";
import { encodeCommand } from "../../../support/resp.ts";
import { contentsOf } from "../support/contents.ts";
import { AOF_DIRECTORY, recovered, Simulated } from "../support/instances.ts";
import { SimulatedDisk } from "../support/simulated-disk.ts";

const INCREMENT = `${AOF_DIRECTORY}/appendonly.aof.1.incr.aof`;

test("a command that fails on replay gets a warning, and the rest of its transaction loads", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SADD", "a", "1");
  const hidden = "redis.set_repl(redis.REPL_NONE) redis.call('SUNIONSTORE', 'tmp', 'a') redis.set_repl(redis.REPL_ALL)";
  await server.call("EVAL", `${hidden} redis.call('RENAME', 'tmp', 'out') redis.call('SET', 'after', 1)`, 0);
  const restarted = await Simulated.open(server.disk.afterKill());
  assert.equal(await restarted.call("GET", "after"), "1");
  assert.match(restarted.messages.join("\n"), /RENAME at offset \d+ of .*incr\.aof failed with "ERR no such key"/);
});

test("a replay leaves nothing in the slow log or the statistics", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  const restarted = await Simulated.open(server.disk.afterKill(), { "slowlog-log-slower-than": "0" });
  assert.equal(await restarted.call("SLOWLOG", "LEN"), 0);
  assert.doesNotMatch(String(await restarted.call("INFO", "everything")), /cmdstat_set|usec_set/);
});

test("a transaction too large to hold is loaded whole, or not at all", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "n", "0");
  const script = "for i = 1, 5 do redis.call('SET', 'big', string.rep('x', 2^24)) redis.call('INCR', 'n') end";
  await server.call("EVAL", `${script} redis.call('DEL', 'big')`, 0);
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/n": "5" });
  const torn = await Simulated.open(
    server.disk.afterKill().put(INCREMENT, server.disk.get(INCREMENT).subarray(0, 2 ** 25 + 999)),
  );
  await torn.call("INCR", "n");
  assert.deepEqual(await recovered(torn.disk.afterKill()), { "0/n": "1" });
});

test("aof-load-corrupt-tail-max-size cuts damage near the end, and none of the damaged group is applied", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  for (const value of ["first", "second", "third"]) await server.call("SET", "a", value);
  const text = server.disk.get(INCREMENT).toString("latin1");
  const damaged = (contents: string) => server.disk.afterKill().put(INCREMENT, contents);
  const within = (bytes: number) => ({ "aof-load-corrupt-tail-max-size": String(bytes) });
  await assert.rejects(recovered(damaged(text.replace("second", "Second")), within(100)), /was changed/);
  for (const [contents, value] of [
    [text.replace("second", "Second"), "first"],
    [`${text}junk`, "third"],
  ]) {
    const repaired = await Simulated.open(damaged(contents), within(200));
    await repaired.call("SET", "b", "1");
    assert.deepEqual(await recovered(repaired.disk.afterKill()), { "0/a": value, "0/b": "1" });
  }
});

test("the AOF keeps the replication position of its last write", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  const positionOf = async (disk: SimulatedDisk) => (await Simulated.open(disk)).persistence.recovery.auxFields.offset;
  let offset = 1;
  server.persistence.trackPosition(() => ({ offset: String(offset) }));
  await server.call("SET", "a", "1");
  offset = 2;
  await server.call("SET", "a", "2");
  assert.equal(await positionOf(server.disk.afterKill()), "2");
  const followed = `${server.disk.get(INCREMENT)}${encodeCommand(["SET", "a", "3"])}`;
  assert.equal(await positionOf(server.disk.afterKill().put(INCREMENT, followed)), undefined);
  offset = 3;
  await server.call("BGREWRITEAOF");
  await server.idle();
  assert.equal(await positionOf(server.disk.afterKill()), "3");
});

test("a stream whose delivery count is the greatest there is loads after XAUTOCLAIM", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  const commands = ["XADD s 1-1 f v", "XGROUP CREATE s g 0", `XCLAIM s g c 0 1-1 FORCE RETRYCOUNT ${2n ** 63n - 1n}`];
  for (const command of commands) await server.call(...command.split(" "));
  await server.call("RESTORE", "copy", 0, await server.callBuffer("DUMP", "s"));
  await server.call("XAUTOCLAIM", "copy", "g", "other", 0, 0);
  const restarted = await Simulated.open(server.disk.afterKill());
  assert.deepEqual(await contentsOf(restarted), await contentsOf(server));
  assert.doesNotMatch(restarted.messages.join(), /failed/);
});
