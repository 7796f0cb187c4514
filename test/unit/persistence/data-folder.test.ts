// A start serves what Redis would, or something newer from merzdb's own AOF. What was not loaded is never lost.
import assert from "node:assert/strict";
import { test } from "node:test";
import { encodeCommand } from "../../support/resp.ts";
import { AOF_DIRECTORY, DUMP, recovered, Simulated, stringsOf } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const MANIFEST = `${AOF_DIRECTORY}/appendonly.aof.manifest`;
const SAVING = { save: "3600 1" };

const keptFiles = (disk: SimulatedDisk) => [...disk.contents()].filter(([path]) => path.includes(".replaced-"));
const holds = (disk: SimulatedDisk, bytes: Buffer) => [...disk.contents().values()].some((each) => each.equals(bytes));

/** A stopped server's folder, into which an earlier dump.rdb has been copied back. */
async function folderWithBackup(settings = {}) {
  const server = await Simulated.open(new SimulatedDisk(), { ...SAVING, ...settings });
  await server.call("SET", "a", "backup");
  await server.call("SAVE");
  const backup = server.disk.get(DUMP);
  await server.call("SET", "a", "latest");
  await server.close();
  return { disk: server.disk.put(DUMP, backup), backup };
}

test("a dump that is copied back is loaded, and the AOF is set aside", async () => {
  for (const settings of [{}, { appendonly: "no" }]) {
    const { disk } = await folderWithBackup();
    const server = await Simulated.open(disk, { ...SAVING, ...settings });
    assert.equal(await server.call("GET", "a"), "backup");
    assert.match(
      server.messages.join("\n"),
      /set aside as \/data\/appendonlydir\.replaced-.*\nLoaded 1 keys from \/data\/dump\.rdb/,
    );
    await server.close();
    assert.deepEqual(await recovered(disk.afterKill()), { "0/a": "backup" });
    const manifest = keptFiles(disk).find(([path]) => path.endsWith(".manifest"))?.[0];
    assert.deepEqual(await recovered(disk.afterKill(), { "preload-file": `aof:${manifest}` }), { "0/a": "latest" });
  }
});

test("with appendonly yes the AOF is loaded, as in Redis, and no later save overwrites the dump", async () => {
  const { disk, backup } = await folderWithBackup();
  const first = await Simulated.open(disk, { appendonly: "yes" });
  assert.equal(await first.call("GET", "a"), "latest");
  await first.call("SET", "b", "1");
  const second = await Simulated.open(disk.afterKill(), SAVING);
  assert.deepEqual(await stringsOf(second), { "0/a": "latest", "0/b": "1" });
  await second.close();
  assert.ok(holds(second.disk, backup));
});

test("a dump that is copied in under a running server outlives its saves", async () => {
  const { backup } = await folderWithBackup();
  const server = await Simulated.open(new SimulatedDisk(), SAVING);
  await server.call("SAVE");
  server.disk.put(DUMP, backup);
  await server.call("SAVE");
  await server.close();
  assert.deepEqual(
    keptFiles(server.disk).map(([, bytes]) => bytes),
    [backup],
  );
});

test("ordinary saves, kills and restarts set nothing aside", async () => {
  let disk = new SimulatedDisk();
  for (const [index, appendonly] of [undefined, "yes", "no", undefined, undefined, "no", "yes"].entries()) {
    const server = await Simulated.open(disk, appendonly ? { appendonly } : {});
    await server.call("INCR", "n");
    await server.call("SAVE");
    await server.call("INCR", appendonly === "no" ? "lost" : "n2");
    assert.equal(await server.call("GET", "n"), String(index + 1));
    disk = disk.afterKill();
  }
  assert.deepEqual(await recovered(disk), { "0/n": "7", "0/n2": "5" });
  assert.deepEqual(keptFiles(disk), []);
});

test("a crash while an AOF is set aside loses neither it nor the dump", async () => {
  const { disk } = await folderWithBackup();
  const increment = disk.get(`${AOF_DIRECTORY}/appendonly.aof.1.incr.aof`);
  const images: SimulatedDisk[] = [];
  disk.onOperation = (operation) => void (operation !== "read" && images.push(disk.afterKill(), disk.afterPowerCut()));
  await Simulated.open(disk);
  for (const image of images) {
    assert.deepEqual(await recovered(image), { "0/a": "backup" });
    assert.ok(holds(image, increment));
  }
});

test("a damaged dump beside an AOF stops the start, and says how to go on", async () => {
  const { disk, backup } = await folderWithBackup();
  disk.put(DUMP, backup.subarray(0, -3));
  await assert.rejects(recovered(disk.afterKill()), /dump\.rdb: .* start with 'appendonly yes'/);
  assert.deepEqual(await recovered(disk, { appendonly: "yes" }), { "0/a": "latest" });
});

for (const second of [{}, { appendonly: "no", ...SAVING }]) {
  test(`servers with different dbfilenames share a folder, the second with ${JSON.stringify(second)}`, async () => {
    const settings = [{ dbfilename: "a.rdb" }, { dbfilename: "b.rdb", ...second }, {}];
    let disk = new SimulatedDisk();
    const servers = await Promise.all(settings.map((each) => Simulated.open(disk, each)));
    for (const [index, server] of servers.entries()) await server.call("SET", `k${index}`, "1");
    await servers[1].call("SAVE");
    await assert.rejects(Simulated.open(disk, settings[1]), { code: "MERZDB_FOLDER_IN_USE" });
    for (const index of [2, 1, 0, 1, 2]) {
      disk = disk.afterKill();
      const server = await Simulated.open(disk, settings[index]);
      assert.deepEqual(await stringsOf(server), { [`0/k${index}`]: "1" });
      await server.call("FLUSHALL");
      await server.call("SET", `k${index}`, "1");
      await server.close();
    }
    assert.deepEqual(keptFiles(disk), []);
  });
}

test("the AOF follows CONFIG SET dbfilename", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "enable-protected-configs": "yes" });
  await server.call("CONFIG", "SET", "dbfilename", "new.rdb");
  await server.idle();
  await server.call("SET", "a", "1");
  for (const settings of [{}, { dbfilename: "new.rdb" }]) {
    assert.deepEqual(await recovered(server.disk.afterKill(), settings), { "0/a": "1" });
  }
});

test("a save does not remove an AOF that appeared after the start", async () => {
  const disk = new SimulatedDisk();
  const idle = await Simulated.open(disk, { appendonly: "no" });
  const other = await Simulated.open(disk);
  await other.call("SET", "a", "1");
  await other.close();
  const increment = disk.get(`${AOF_DIRECTORY}/appendonly.aof.1.incr.aof`);
  await idle.call("SAVE");
  assert.ok(holds(disk, increment));
});

test("a server without an AOF serves from a read-only folder", async () => {
  const { backup } = await folderWithBackup();
  const disk = new SimulatedDisk().put(DUMP, backup);
  disk.onOperation = (operation) => (["open", "read"].includes(operation) ? undefined : "EROFS");
  assert.deepEqual(await recovered(disk, { appendonly: "no", ...SAVING }), { "0/a": "backup" });
  await assert.rejects(recovered(disk), /EROFS/);
});

test("a manifest that has lost a line loses no write", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  const without = (pattern: RegExp) =>
    server.disk.afterKill().put(MANIFEST, String(server.disk.get(MANIFEST)).replace(pattern, ""));
  const healed = await Simulated.open(without(/.*type i\n/));
  assert.match(healed.messages.join(), /has lost its line for appendonly\.aof\.1\.incr\.aof/);
  assert.deepEqual(healed.disk.get(MANIFEST), server.disk.get(MANIFEST));
  assert.equal(await healed.call("GET", "a"), "1");
  await assert.rejects(recovered(without(/.*type b\n/)), /1\.base\.rdb belongs to an AOF, but .* does not list it/);
});

test("a file that the manifest does not account for is kept", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("BGREWRITEAOF");
  await server.idle();
  const stray = Buffer.from(encodeCommand(["SET", "stray", "1"]));
  const disk = server.disk.afterKill().put(`${AOF_DIRECTORY}/appendonly.aof.1.incr.aof`, stray);
  assert.deepEqual(await recovered(disk), {});
  assert.deepEqual(
    keptFiles(disk).map(([, bytes]) => bytes),
    [stray],
  );
});

test("aof-disable-auto-gc keeps what a rewrite replaces, until it is turned off", async () => {
  const settings = { "aof-disable-auto-gc": "yes" };
  const first = await Simulated.open(new SimulatedDisk(), settings);
  await first.call("INCR", "n");
  await first.call("BGREWRITEAOF");
  await first.idle();
  const server = await Simulated.open(first.disk.afterKill(), settings);
  assert.equal(await server.call("GET", "n"), "1");
  assert.equal((await server.disk.list(AOF_DIRECTORY)).length, 5);
  await server.call("CONFIG", "SET", "aof-disable-auto-gc", "no");
  await server.call("BGREWRITEAOF");
  await server.idle();
  assert.equal((await server.disk.list(AOF_DIRECTORY)).length, 3);
});
