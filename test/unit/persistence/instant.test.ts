// A snapshot holds what came before its command, and nothing that came after.
import assert from "node:assert/strict";
import { test } from "node:test";
import { recovered, Simulated } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

for (const command of ["BGSAVE", "BGREWRITEAOF"]) {
  const SEQUENCES = {
    pipelined: [["SET", "a", 1], [command], ["FLUSHDB"]],
    "in a transaction, which it follows": [["MULTI"], [command], ["SET", "a", 1], ["EXEC"], ["FLUSHDB"]],
  };
  for (const [title, commands] of Object.entries(SEQUENCES)) {
    test(`the instant of ${command} is its own, ${title}`, async () => {
      const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
      await Promise.all(commands.map((words) => server.call(...words)));
      await server.idle();
      assert.equal(await server.call("DBSIZE"), 0);
      assert.deepEqual(await recovered(server.disk.afterKill()), { "0/a": "1" });
    });
  }

  test(`another client's write after the reply to ${command} is not in the snapshot`, async () => {
    for (const words of [[[command]], [["MULTI"], [command], ["EXEC"]]]) {
      const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
      const other = server.connect();
      await server.call("SET", "a", 1);
      for (const each of words) await server.call(...each);
      await other.call("FLUSHDB");
      await server.idle();
      assert.deepEqual(await recovered(server.disk.afterKill()), { "0/a": "1" });
    }
  });

  test(`a ${command} that cannot make its file holds nobody back`, async () => {
    const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no" });
    server.disk.onOperation = (operation) => (operation === "create" ? "ENOSPC" : undefined);
    assert.match(String(await server.call(command)), /started$/);
    await server.idle();
    await Promise.all([["MULTI"], [command], ["EXEC"]].map((words) => server.call(...words)));
    assert.equal(await server.call("SET", "a", 1), "OK");
  });
}

test("BGSAVE behind a rewrite answers when its turn has come", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  const replies = await Promise.all(
    [["SET", "a", 1], ["BGREWRITEAOF"], ["BGSAVE"], ["FLUSHDB"]].map((words) => server.call(...words)),
  );
  assert.equal(replies[2], "Background saving started");
  await server.idle();
  assert.deepEqual(await recovered(server.disk.afterKill(), { "preload-file": "rdb:/data/dump.rdb" }), { "0/a": "1" });
});

const RDB_ONLY = { appendonly: "no", save: "3600 1" };

test("a FLUSHDB does not undo the save before it", async () => {
  const server = await Simulated.open(new SimulatedDisk(), RDB_ONLY);
  for (const words of [["SET", "a", 1], ["BGSAVE"], ["FLUSHDB"]]) await server.call(...words);
  for (let tick = 0; tick < 3; tick++) await server.idle().then(() => server.advance(100));
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/a": "1" });
});

test("with save rules and no AOF, FLUSHALL stops a running save, and is on the disk when it answers", async () => {
  const server = await Simulated.open(new SimulatedDisk(), RDB_ONLY);
  for (const words of [["SET", "a", 1], ["SAVE"], ["BGSAVE"], ["FLUSHALL"]]) await server.call(...words);
  assert.deepEqual(await recovered(server.disk.afterPowerCut()), {});
  assert.equal(server.messages.filter((message) => message.startsWith("Saving the RDB file finished")).length, 2);
});

test("BGSAVE CANCEL stops a save or a scheduled one, and the next is unharmed", async () => {
  const server = await Simulated.open(new SimulatedDisk(), RDB_ONLY);
  const pipeline = (...commands: string[]) =>
    Promise.all(commands.map((command) => server.call(...command.split(" "))));
  await assert.rejects(server.call("BGSAVE", "CANCEL"), /currently not in progress or scheduled/);
  assert.equal((await pipeline("SET a 1", "BGSAVE", "BGSAVE CANCEL"))[2], "Background saving cancelled");
  await server.idle();
  assert.deepEqual(await server.disk.list("/data"), []);
  const replies = await pipeline("BGREWRITEAOF", "BGSAVE SCHEDULE", "BGSAVE CANCEL", "INCR a", "SAVE");
  assert.deepEqual(replies.slice(2), ["Scheduled background saving cancelled", 2, "OK"]);
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/a": "2" });
});
