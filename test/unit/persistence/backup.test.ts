import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { recovered, Simulated, START_MS, stringsOf } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const DIRECTORY = "/data/backupdir";
const FILES = ["1.base.rdb", "1.incr.aof", "manifest"].map((name) => `${DIRECTORY}/appendonly.aof.${name}`);

const stateOf = async (server: Simulated) => (await server.call("BACKUP", "STATUS"))[1];

async function startBackup(server: Simulated) {
  assert.equal(await server.call("BACKUP", "START"), "OK");
  await eventually(async () => (await stateOf(server)) === "incrementing");
}

for (const appendonly of ["yes", "no"]) {
  test(`a backup holds the data as of BACKUP SEAL, with appendonly ${appendonly}`, async () => {
    const server = await Simulated.open(new SimulatedDisk(), { appendonly });
    assert.deepEqual(await server.call("BACKUP", "STATUS"), [
      "state",
      "idle",
      "error",
      "",
      "start_time",
      "0",
      "end_time",
      "0",
    ]);
    await server.call("SELECT", 1);
    await server.call("INCR", "n");
    await server.call("BACKUP", "START");
    let count = 1;
    while ((await stateOf(server)) !== "incrementing") count = Number(await server.call("INCR", "n"));
    assert.deepEqual(await server.call("BACKUP", "LIST"), FILES.slice(0, 1));
    assert.equal((await server.info()).backup_in_progress, "1");
    await server.call("BGREWRITEAOF");
    server.advance(5000);
    await Promise.all([["INCR", "n"], ["BACKUP", "SEAL"], ["FLUSHALL"]].map((words) => server.call(...words)));
    const times = ["start_time", String(START_MS / 1000), "end_time", String(START_MS / 1000 + 5)];
    assert.deepEqual(await server.call("BACKUP", "STATUS"), ["state", "sealed", "error", "", ...times]);
    assert.deepEqual(await server.call("BACKUP", "LIST"), FILES);

    const restored = await Simulated.open(server.disk.afterPowerCut(), { "preload-file": `aof:${FILES[2]}` });
    assert.deepEqual(await recovered(restored.disk.afterKill()), { "1/n": String(count + 1) });
    await assert.rejects(restored.call("BACKUP", "START"), /is not empty/);
    await assert.rejects(server.call("BACKUP", "START"), /Use BACKUP CLEANUP/);
    await server.call("BACKUP", "CLEANUP");
    assert.deepEqual([await stateOf(server), await server.disk.list(DIRECTORY)], ["idle", []]);
  });
}

test("a backup that is aborted at any step, or whose disk fails, leaves nothing and can be begun again", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  for (const step of ["SEAL", "ABORT"]) await assert.rejects(server.call("BACKUP", step), /^CommandError: ERR/);
  for (let turns = 0; turns < 20; turns++) {
    await server.call("BACKUP", "START");
    for (let turn = 0; turn < turns; turn++) await server.call("INCR", "n");
    await assert.rejects(server.call("BACKUP", "CLEANUP"), /in progress/);
    await server.call("BACKUP", "ABORT");
    assert.deepEqual([await stateOf(server), await server.disk.list(DIRECTORY)], ["failed", []]);
  }
  await startBackup(server);
  server.disk.onOperation = (operation, path) => (operation === "write" && path === FILES[1] ? "ENOSPC" : undefined);
  await server.call("SET", "a", "1");
  assert.match(String(await server.call("BACKUP", "STATUS")), /^state,failed,error,ENOSPC/);
  server.disk.onOperation = () => undefined;
  await startBackup(server);
  await server.close();
  assert.deepEqual(await server.disk.list(DIRECTORY), []);
});

test("backup-sealed-ttl removes a sealed backup", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "backup-sealed-ttl": "60" });
  await startBackup(server);
  await server.call("BACKUP", "SEAL");
  server.advance(59_000);
  assert.equal(await stateOf(server), "sealed");
  await server.until(async () => (await stateOf(server)) === "idle");
  assert.deepEqual(await server.disk.list(DIRECTORY), []);
});

test("a preload that fails changes nothing", async () => {
  const server = await Simulated.open(new SimulatedDisk().put("/empty", "").put("/junk", "junk"));
  await server.call("SET", "a", "1");
  await server.call("SAVE");
  for (const source of ["rdb:/none", "rdb:/empty", "rdb:/junk", "aof:/none", "aof:/empty", "aof:/junk", "aof:/data"]) {
    const disk = server.disk.afterKill();
    await assert.rejects(recovered(disk, { "preload-file": source }), new RegExp(source.slice(4)));
    assert.deepEqual(disk.contents(), server.disk.contents());
  }
});

for (const preamble of ["yes", "no"]) {
  test(`a restore goes back to any time since the last rewrite, with aof-use-rdb-preamble ${preamble}`, async () => {
    const server = await Simulated.open(new SimulatedDisk(), { "aof-use-rdb-preamble": preamble });
    await server.call("INCR", "n");
    server.advance(10);
    await server.call("BGREWRITEAOF");
    await server.idle();
    for (const words of [
      ["INCR", "n"],
      ["EVAL", "redis.call('INCR', 'n') redis.call('FLUSHALL')", 0],
      ["SET", "z", 1],
    ]) {
      server.advance(10);
      await server.call(...words);
    }
    const restored = async (until) => {
      const restoring = new Simulated(server.disk.afterKill());
      await restoring.persistence.open({ type: "aof", until });
      assert.deepEqual(await recovered(restoring.disk.afterKill()), await stringsOf(restoring));
      return stringsOf(restoring);
    };
    await assert.rejects(restored({ timeMs: START_MS + 9 }), /goes back only to 2030-03-17T17:46:40.010Z/);
    const states = { 10: { "0/n": "1" }, 19: { "0/n": "1" }, 20: { "0/n": "2" }, 30: {}, 99: { "0/z": "1" } };
    for (const [ms, state] of Object.entries(states))
      assert.deepEqual(await restored({ timeMs: START_MS + Number(ms) }), state);
    assert.deepEqual(await restored({ beforeCommand: "flushall" }), { "0/n": "2" });
    await assert.rejects(restored({ beforeCommand: "flushdb" }), /has no FLUSHDB/);
  });
}
