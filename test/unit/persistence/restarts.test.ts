// A server must start again on its own files, whatever has happened to its settings, its disk or its clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { contentsOf } from "./support/contents.ts";
import { recovered, Simulated, START_MS } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const MEBIBYTE = 1 << 20;

async function assertRestarts(server: Simulated, settings = {}) {
  const restarted = await Simulated.open(server.disk.afterKill(), settings);
  assert.deepEqual(await contentsOf(restarted), await contentsOf(server));
  return restarted;
}

test("strings that are over a lowered proto-max-bulk-len replay", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SETRANGE", "range", MEBIBYTE, "x");
  await server.call("APPEND", "range", "y");
  await server.call("SETBIT", "bit", 8 * MEBIBYTE, 1);
  await server.call("BITFIELD", "field", "SET", "u8", 8 * MEBIBYTE, 7);
  const restarted = await assertRestarts(server, { "proto-max-bulk-len": "1mb" });
  await assert.rejects(restarted.call("APPEND", "range", "z"), /proto-max-bulk-len/);
});

test("a script whose effects are over client-query-buffer-limit replays", async () => {
  const settings = { "client-query-buffer-limit": "1mb" };
  const server = await Simulated.open(new SimulatedDisk(), settings);
  await server.call("EVAL", "for i = 1, 3 do redis.call('SET', i, string.rep('x', 500000)) end", 0);
  assert.equal(await (await assertRestarts(server, settings)).call("DBSIZE"), 3);
});

test("a command that fails midway leaves an AOF that replays", async () => {
  // The first half of the registers are zero, and the rest are missing.
  const halfSketch = Buffer.concat([Buffer.from("HYLL\x01"), Buffer.alloc(11), Buffer.from([0x5f, 0xff])]);
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("MSET", "alone", halfSketch, "scripted", halfSketch);
  const elements = ["d", "f", "a"];
  await assert.rejects(server.call("PFADD", "alone", ...elements), /INVALIDOBJ/);
  await server.call("EVAL", "redis.pcall('PFADD', 'scripted', unpack(ARGV)) redis.call('INCR', 'n')", 0, ...elements);
  await assertRestarts(server);
});

test("an AOF that uses more databases than there are stops the start", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("EVAL", "redis.call('SET', 'a', 1) redis.call('MOVE', 'a', 9) redis.call('SET', 'b', 1)", 0);
  await assert.rejects(recovered(server.disk.afterKill(), { databases: "4" }), /DB index is out of range/);
});

test("a server that filled its disk starts again while the disk is still full", async () => {
  const isFull = (operation: string) => (operation === "write" ? "ENOSPC" : undefined);
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  server.disk.onOperation = isFull;
  await assert.rejects(server.call("SET", "b", "x".repeat(1000)), /connection is closed/);
  const disk = server.disk.afterKill();
  disk.onOperation = isFull;
  assert.deepEqual(await recovered(disk), { "0/a": "1" });
});

/** Whether a power cut now would keep the key, however the disk treats what was not synced. */
async function isDurable(server: Simulated, key: string) {
  for (let cut = 0; cut < 8; cut++) if (!(key in (await recovered(server.disk.afterPowerCut())))) return false;
  return true;
}

for (const [change, wallMs] of [
  ["is frozen", START_MS],
  ["has been set back", START_MS - 86_400_000],
] as const) {
  test(`syncs, save rules and retries go on when the clock ${change}`, async () => {
    const logged = await Simulated.open(new SimulatedDisk());
    const saved = await Simulated.open(new SimulatedDisk(), { appendonly: "no", save: "10 1" });
    for (const server of [logged, saved]) {
      server.advance(1000);
      server.frozenMs = wallMs;
      for (const key of ["a", "b"]) {
        await server.call("SET", key, "1");
        await server.until(() => isDurable(server, `0/${key}`));
      }
    }
    saved.disk.onOperation = (operation) => (operation === "write" ? "ENOSPC" : undefined);
    await assert.rejects(saved.call("SAVE"), /ENOSPC/);
    saved.disk.onOperation = () => undefined;
    await saved.until(() => saved.call("SET", "c", "1"));
  });
}

test("the AOF is synced while a long script runs", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "busy-reply-threshold": "1" });
  await server.call("SET", "a", "1");
  const script = assert.rejects(server.connect().call("EVAL", "while true do end", 0), /killed/);
  await eventually(() => server.instance.engine.scheduler.isSuspended);
  await server.until(() => isDurable(server, "0/a"));
  await server.call("SCRIPT", "KILL");
  await script;
});
