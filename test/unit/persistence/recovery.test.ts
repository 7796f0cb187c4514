import assert from "node:assert/strict";
import { test } from "node:test";
import { AofScanner } from "../../../src/persistence/aof/scanner.ts";
import { encodeCommand } from "../../support/resp.ts";
import { AOF_DIRECTORY, DUMP, recovered, Simulated, START_MS, stringsOf } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const INCREMENT = `${AOF_DIRECTORY}/appendonly.aof.1.incr.aof`;
const MANIFEST = `${AOF_DIRECTORY}/appendonly.aof.manifest`;

async function diskAfter(commands: (string | number)[][], settings = {}) {
  const server = await Simulated.open(new SimulatedDisk(), settings);
  for (const words of commands) await server.call(...words);
  return server.disk.afterKill();
}

test("a torn end is cut at the last whole transaction, and kept beside the AOF", async () => {
  const disk = await diskAfter([["SET", "a", "1"]]);
  const torn = [["MULTI"], ["SET", "a", "2"], ["SET", "b", "2"]].map(encodeCommand).join("");
  const whole = disk.get(INCREMENT).toString();
  disk.put(INCREMENT, whole + torn);
  await assert.rejects(recovered(disk.afterKill(), { "aof-load-truncated": "no" }), /a torn end/);

  const server = await Simulated.open(disk);
  assert.equal(disk.get(INCREMENT).toString(), whole);
  const kept = [...disk.contents()].filter(([path]) => path.includes(".torn-"));
  assert.deepEqual(
    kept.map(([, bytes]) => String(bytes)),
    [torn],
  );
  assert.ok(server.messages.some((message) => message.includes(kept[0][0])));
  await server.call("SET", "c", "3");
  assert.deepEqual(await recovered(disk.afterKill()), { "0/a": "1", "0/c": "3" });
});

test("damage stops the start with the file and the offset, and nothing is overwritten", async () => {
  const healthy = await diskAfter([
    ["SET", "a", "first"],
    ["SET", "b", "second"],
  ]);
  const base = `${AOF_DIRECTORY}/appendonly.aof.1.base.rdb`;
  const changed = (path: string, from: string, to: string) =>
    healthy.afterKill().put(path, Buffer.from(healthy.get(path).toString("latin1").replace(from, to), "latin1"));
  const without = async (path: string) => {
    const disk = healthy.afterKill();
    await disk.remove(path);
    return disk;
  };
  const cases: [SimulatedDisk, RegExp][] = [
    [changed(INCREMENT, "first", "First"), /1\.incr\.aof: a group of writes that was changed.* at offset 0$/],
    [changed(INCREMENT, "$5", "$500"), /1\.incr\.aof: a damaged length .* at offset 63$/],
    [
      changed(INCREMENT, "SET", "SAT"),
      /1\.incr\.aof: a command that fails with "ERR unknown command 'SAT'.* at offset 63$/,
    ],
    [changed(base, "ctime", "Ctime"), /1\.base\.rdb: a wrong checksum/],
    [changed(MANIFEST, "seq", "sq"), /manifest: a line .* at offset 23$/],
    [await without(INCREMENT), /1\.incr\.aof: the manifest lists it, but it is missing/],
    [await without(MANIFEST), /belongs to an AOF, but .*manifest is missing/],
    [new SimulatedDisk().put(DUMP, "REDIS0010\x00"), /dump\.rdb: an unexpected end .* at offset 9$/],
  ];
  for (const [disk, message] of cases) {
    const before = disk.contents();
    const server = new Simulated(disk, { save: "1 1" });
    await assert.rejects(server.instance.open(), message);
    await server.close();
    assert.deepEqual(disk.contents(), before);
  }
});

test("a replay does not expire a key that later commands kept alive", async () => {
  const disk = await diskAfter([
    ["SET", "saved", "1", "PX", 1000],
    ["SET", "gone", "1", "PX", 1000],
    ["BGREWRITEAOF"],
    ["SAVE"],
    ["SET", "logged", "1"],
    ["PEXPIRE", "logged", 1000],
    ["SET", "both", "1", "PX", 1000],
    ...["saved", "logged", "both"].flatMap((key) => [
      ["INCR", key],
      ["PERSIST", key],
    ]),
  ]);
  const server = await Simulated.open(disk, {}, START_MS + 60_000);
  assert.equal(await server.call("DBSIZE"), 3);
  await server.call("INCR", "gone");
  assert.deepEqual(await recovered(disk.afterKill(), {}, START_MS + 60_000), {
    "0/saved": "2",
    "0/logged": "2",
    "0/both": "2",
    "0/gone": "1",
  });
});

test("turning the AOF on or off between starts keeps the newest data", async () => {
  let disk = new SimulatedDisk();
  for (const [index, appendonly] of ["no", "yes", "no", "no", "yes", "yes", "no"].entries()) {
    const server = await Simulated.open(disk, { appendonly });
    assert.equal(await server.call("INCR", "starts"), index + 1);
    if (appendonly === "no") await server.call("SAVE");
    disk = disk.afterKill();
  }
});

test("the single AOF of Redis 6 is loaded, and set aside once the new AOF has its data", async () => {
  const disk = new SimulatedDisk().put("/data/appendonly.aof", encodeCommand(["SET", "a", "1"]));
  await (await Simulated.open(disk)).call("INCR", "a");
  assert.deepEqual(await recovered(disk.afterKill()), { "0/a": "2" });
  assert.match(String(await disk.list("/data")), /^appendonly\.aof\.replaced-\d+$/);
});

test("clients get LOADING, and INFO shows the progress", async () => {
  const server = new Simulated(await diskAfter([["SETRANGE", "k", 0, "x".repeat(600_000)]]));
  const opened = server.instance.open();
  await assert.rejects(server.call("GET", "k"), /^CommandError: LOADING/);
  let info = await server.info();
  while (info.loading_loaded_perc === "0.00") info = await server.info();
  assert.equal(info.loading, "1");
  assert.ok(Number(info.loading_total_bytes) > 600_000 && Number(info.loading_loaded_perc) <= 100);
  await opened;
  assert.equal(await server.call("STRLEN", "k"), 600_000);
});

test("a shutdown during a load saves nothing", async () => {
  const disk = await diskAfter([["SET", "a", "1"], ["SAVE"]], { appendonly: "no" });
  const before = disk.contents();
  const server = new Simulated(disk, { save: "1 1" });
  const refused = assert.rejects(server.instance.open(), /shutting down/);
  await server.close();
  await refused;
  assert.deepEqual(disk.contents(), before);
});

test("on a full disk no write is acknowledged, reads go on, and writes return with the space", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  server.disk.onOperation = (operation) => (operation === "write" ? "ENOSPC" : undefined);
  await assert.rejects(server.call("SET", "b", "2"), /connection is closed/);
  server.reconnect();
  server.advance(1000);
  await assert.rejects(server.call("SET", "c", "3"), /MISCONF Errors writing to the AOF file: ENOSPC/);
  assert.equal(await server.call("GET", "a"), "1");
  assert.equal((await server.info()).aof_last_write_status, "err");
  assert.equal((await recovered(server.disk.afterKill()))["0/a"], "1");

  server.disk.onOperation = () => undefined;
  server.advance(1000);
  await server.call("SET", "d", "4");
  assert.deepEqual(await recovered(server.disk.afterKill()), await stringsOf(server));
});

test("after a failed sync, writes are refused until the AOF has been rewritten", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  server.disk.onOperation = (operation) => (operation === "sync" ? "EIO" : undefined);
  await server.until(() => server.persistence.aof.rewriting.consecutiveFailures > 1);
  await assert.rejects(server.call("SET", "b", "2"), /MISCONF .* EIO/);
  assert.equal(await server.call("GET", "a"), "1");

  server.disk.onOperation = () => undefined;
  await server.until(() => server.call("SET", "c", "3"));
  await server.close();
  assert.deepEqual(await recovered(server.disk.afterPowerCut()), { "0/a": "1", "0/c": "3" });
  assert.equal((await server.disk.list(AOF_DIRECTORY)).length, 3);
});

test("everysec syncs within a second", async () => {
  const server = await Simulated.open(new SimulatedDisk());
  await server.call("SET", "a", "1");
  server.advance(1000);
  while ((await server.info()).aof_pending_bio_fsync === "1");
  for (let cut = 0; cut < 10; cut++) assert.deepEqual(await recovered(server.disk.afterPowerCut()), { "0/a": "1" });
});

test("an AOF that has doubled is rewritten", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "auto-aof-rewrite-min-size": "1kb" });
  await Promise.all(Array.from({ length: 100 }, () => server.call("INCR", "n")));
  assert.ok(Number((await server.info()).aof_current_size) > 2000);
  server.advance(100);
  await server.idle();
  assert.ok(Number((await server.info()).aof_current_size) < 200);
  assert.deepEqual(await recovered(server.disk.afterPowerCut()), { "0/n": "100" });
});

test("save rules fire when both their time and their changes have passed, and at shutdown", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no", save: "10 2" });
  const savedAfter = async (durationMs: number) => {
    server.advance(durationMs);
    await server.idle();
    return recovered(server.disk.afterPowerCut());
  };
  await server.call("MSET", "a", "1", "b", "2");
  assert.deepEqual(await savedAfter(9000), {});
  assert.deepEqual(await savedAfter(2000), { "0/a": "1", "0/b": "2" });
  assert.equal(await server.call("LASTSAVE"), server.nowMs / 1000);
  await server.call("DEL", "a");
  assert.deepEqual(await savedAfter(20_000), { "0/a": "1", "0/b": "2" });
  await server.call("FLUSHALL");
  assert.deepEqual(await savedAfter(100), {});
  await server.call("SET", "c", "3");
  await server.close();
  assert.deepEqual(await savedAfter(0), { "0/c": "3" });
});

test("a failed snapshot keeps the old dump, and refuses writes until one succeeds", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { appendonly: "no", save: "3600 1" });
  await server.call("SET", "a", "1");
  await server.call("SAVE");
  const before = server.disk.contents();
  await server.call("SET", "a", "2");
  server.disk.onOperation = (operation) => (operation === "write" ? "ENOSPC" : undefined);
  await assert.rejects(server.call("SAVE"), /ERR ENOSPC/);
  assert.deepEqual(server.disk.contents(), before);
  await assert.rejects(server.call("SET", "a", "3"), /MISCONF Redis is configured to save RDB/);
  server.disk.onOperation = () => undefined;
  await server.until(() => server.call("SET", "b", "1"));
  assert.deepEqual(await recovered(server.disk.afterPowerCut()), { "0/a": "2" });
});

test("a replay is not subject to passwords, permissions or the memory limit", async () => {
  const disk = await diskAfter([
    ["SET", "a", "x".repeat(100_000)],
    ["SET", "b", "2"],
  ]);
  const server = await Simulated.open(disk, { requirepass: "secret", maxmemory: "1" });
  await server.call("AUTH", "secret");
  assert.equal(await server.call("DBSIZE"), 2);
});

test("offsets beyond 4 GiB are exact", async () => {
  const command = Buffer.from(encodeCommand(["SET", "a", "1"]));
  const scanner = new AofScanner({ command() {}, annotation() {} }, 2 ** 33, 2 ** 34);
  scanner.push(command);
  assert.throws(() => scanner.push(Buffer.from("?")), { offset: 2 ** 33 + command.length });
});

test("an AOF that fails to load leaves the keys and the search indexes as they were", async () => {
  const server = await Simulated.open(new SimulatedDisk(), { "enable-debug-command": "yes" });
  await server.call("HSET", "book:1", "title", "whale");
  await server.call("FT.CREATE", "books", "SCHEMA", "title", "TEXT");
  await server.call("FT.DICTADD", "words", "whale");
  const path = `${AOF_DIRECTORY}/appendonly.aof.1.incr.aof`;
  server.disk.put(path, server.disk.get(path).toString("latin1").replace("whale", "Whale"));
  await assert.rejects(server.call("DEBUG", "LOADAOF"));
  assert.deepEqual(await server.call("FT.SEARCH", "books", "whale"), [1, "book:1", ["title", "whale"]]);
  assert.deepEqual(await server.call("FT.DICTDUMP", "words"), ["whale"]);
});
