// Files that a release wrote must open for ever. Never change them: a new format gets a new folder.
// Each holds the same keys in databases 0 and 1. In the AOF, the first are in the base and the second in the increment.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { Simulated } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

const FOLDER = new URL("../../fixtures/format-1/", import.meta.url);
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

const SOURCES = {
  dump: ["dump.rdb"],
  log: readdirSync(new URL("appendonlydir", FOLDER)).map((name) => `appendonlydir/${name}`),
};

for (const [source, paths] of Object.entries(SOURCES)) {
  test(`the first release's ${source} opens, with every type`, async () => {
    const disk = new SimulatedDisk();
    for (const path of paths) disk.put(`/data/${path}`, readFileSync(new URL(path, FOLDER)));
    const server = await Simulated.open(disk);
    for (const db of [0, 1]) {
      await server.call("SELECT", db);
      for (const [command, reply] of CONTENTS)
        assert.deepEqual(await server.call(...command.split(" ")), reply, command);
      assert.equal(await server.call("FCALL", `f${db}`, 0), db);
    }
  });
}
