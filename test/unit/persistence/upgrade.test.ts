import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { contentsOf } from "../../support/contents.ts";
import { eventually } from "../../support/eventually.ts";
import { folderWith } from "../../support/files.ts";
import { freePort } from "../../support/ports.ts";
import { releasedFolder } from "../../support/released.ts";
import { encodeCommand } from "../../support/resp.ts";
import { startMerzdb } from "../../support/servers.ts";

async function start(t, dir: string, ...args: string[]) {
  const server = await startMerzdb(["--dir", dir, ...args], { volatile: false });
  t.after(() => server.stop("SIGKILL"));
  return server;
}

for (const name of ["killed", "stopped"] as const) {
  test(`a ${name} 0.1.0's folder opens whole, and stays so through a kill and a shutdown`, async (t) => {
    const { dir, contents } = releasedFolder(name);
    const server = await start(t, dir);
    const client = await server.connect();
    assert.deepEqual(await contentsOf(client), contents);
    await client.call("SET", "new", "1");
    for (const signal of ["SIGKILL", "SIGTERM"] as const) {
      await server.kill(signal);
      await server.restart();
      assert.deepEqual(await contentsOf(await server.connect()), { ...contents, "0/new": 'string -1 "1"' });
    }
  });
}

test("0.1.0's dump opens whole by itself, and its values work as they did", async (t) => {
  const { dir, contents } = releasedFolder("stopped");
  rmSync(join(dir, "appendonlydir"), { recursive: true });
  const client = await (await start(t, dir)).connect();
  assert.deepEqual(await contentsOf(client), contents);
  const added = Array.from({ length: 60 }, (_, index) => index);
  assert.deepEqual(await client.call("BF.MEXISTS", "large:layers", ...added), Array(60).fill(1));
  assert.deepEqual(await client.call("BF.MEXISTS", "large:bloom", "a", "b", "c", "d"), [1, 1, 1, 0]);
  assert.equal(await client.call("PFCOUNT", "large:hll"), 20);
  assert.equal(await client.call("FCALL", "second", 0), "second");
  // 7 of its 16 units were taken, and one comes back every ten years.
  assert.equal((await client.call("CL.THROTTLE", "throttle", 15, 1, 315_360_000, 12))[0], 1);
});

test("a SORT that 0.1.0 logged is replayed, though a client may no longer give such weights", async (t) => {
  const commands = [
    ["RPUSH", "weights", "3\0x", " 2", "", "1"],
    ["SORT", "weights", "STORE", "sorted"],
  ];
  const dir = folderWith({ "appendonly.aof": commands.map(encodeCommand).join("") })();
  const client = await (await start(t, dir)).connect();
  assert.deepEqual(await client.call("LRANGE", "sorted", 0, -1), ["", "1", " 2", "3\0x"]);
  await assert.rejects(client.call("SORT", "weights"), /can't be converted/);
});

test("a 0.1.0 cluster node keeps its identity, slots, replica and data", async (t) => {
  const { dir, contents } = releasedFolder("node");
  // The replica's ports may be in use here.
  const path = join(dir, "nodes.conf");
  const file = readFileSync(path, "utf8").replace(/\d+@\d+(?=\S+ slave)/, `${await freePort()}@${await freePort()}`);
  writeFileSync(path, file);
  const client = await (await start(t, dir, "--cluster-enabled", "yes", "--cluster-node-timeout", "600000")).connect();
  const layoutOf = (text: string) =>
    [...text.matchAll(/^(\w{40}) \S+ (\S+ \S+) \d+ \d+ (\d+) \w+(.*)$/gm)].map((match) => match.slice(1)).sort();
  assert.equal(layoutOf(file).length, 2);
  assert.deepEqual(layoutOf(String(await client.call("CLUSTER", "NODES"))), layoutOf(file));
  await eventually(async () => String(await client.call("CLUSTER", "INFO")).includes("cluster_state:ok"));
  assert.deepEqual(await contentsOf(client), contents);
});
