// Files that a release wrote must open for ever. Never change them: a new format gets a new folder.
// Each holds the same keys in databases 0 and 1. In the AOF, the first are in the base and the second in the increment.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Simulated } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const FIXTURES = new URL("../../fixtures/", import.meta.url);
const YEAR_2100_MS = 4_102_444_800_000;

const CONTENTS: [command: string, reply: unknown][] = [
  ["DBSIZE", 13],
  ["MGET string number long count", ["text", "-70000", "ab".repeat(100), "2"]],
  ["PEXPIRETIME number", YEAR_2100_MS],
  ["PEXPIRETIME string", -1],
  ["LRANGE list 0 -1", ["a", "1", ""]],
  ["SMEMBERS integers", ["1", "2"]],
  ["SORT set ALPHA", ["a", "b"]],
  ["ZRANGE zset 0 -1 WITHSCORES", ["low", "-inf", "mid", "1.5"]],
  ["HGETALL hash", ["f", "v"]],
  ["HGETALL timed", ["f", "v", "g", "w"]],
  ["HPEXPIRETIME timed FIELDS 2 f g", [YEAR_2100_MS, -1]],
  ["PFCOUNT hll", 3],
  ["BF.MEXISTS bloom in out", [1, 0]],
  [
    "XRANGE stream - +",
    [
      ["1-1", ["f", "v"]],
      ["2-1", ["g", "w"]],
    ],
  ],
  ["XPENDING stream group", [1, "1-1", "1-1", [["reader", "1"]]]],
  ["XREADGROUP GROUP group reader STREAMS stream >", [["stream", [["2-1", ["g", "w"]]]]]],
];

function diskWith(folder: string, isWanted = (_path: string) => true) {
  const disk = new SimulatedDisk();
  const root = fileURLToPath(new URL(folder, FIXTURES));
  for (const path of readdirSync(root, { recursive: true }) as string[]) {
    if (statSync(join(root, path)).isFile() && isWanted(path))
      disk.put(`/data/${path}`, readFileSync(join(root, path)));
  }
  return disk;
}

async function assertWhole(server: Simulated) {
  for (const db of [0, 1]) {
    await server.call("SELECT", db);
    for (const [command, reply] of CONTENTS) assert.deepEqual(await server.call(...command.split(" ")), reply, command);
    assert.equal(await server.call("FCALL", `f${db}`, 0), db);
  }
}

const FOLDERS: [title: string, disk: () => SimulatedDisk, settings?: Record<string, string>][] = [
  ["RDB file", () => diskWith("format-1", (path) => path === "dump.rdb")],
  ["AOF", () => diskWith("format-1", (path) => path !== "dump.rdb")],
  ["folder after a shutdown", () => diskWith("0.1.0/stopped")],
  // In these the RDB file has only database 0.
  ["folder after a kill", () => diskWith("0.1.0/killed")],
  ["folder with another dbfilename", () => diskWith("0.1.0/renamed"), { dbfilename: "app.rdb" }],
];

for (const [title, makeDisk, settings] of FOLDERS) {
  test(`the first release's ${title} opens with every type, and takes new writes`, async () => {
    for (const mode of [{}, { appendonly: "yes" }, { appendonly: "no" }]) {
      await assertWhole(await Simulated.open(makeDisk(), { ...settings, ...mode }));
    }
    const server = await Simulated.open(makeDisk(), settings);
    await server.call("SELECT", 2);
    await server.call("SET", "new", "1");
    const restarted = await Simulated.open(server.disk.afterKill(), settings);
    await restarted.call("SELECT", 2);
    assert.equal(await restarted.call("GET", "new"), "1");
    await assertWhole(restarted);
  });
}

for (const origin of ["rdb", "aof"]) {
  test(`the first release's writes are kept when it had started from Redis's ${origin.toUpperCase()}`, async () => {
    const server = await Simulated.open(diskWith(`0.1.0/killed-on-redis-${origin}`));
    assert.deepEqual(await server.call("MGET", "redis", "merzdb"), ["1", "2"]);
  });
}
