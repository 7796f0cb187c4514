import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { startMerzdb } from "../../support/servers.ts";

const COUNT = 20_000;
const BATCH = 1000;

test("streams take no heap, so a replica with a tiny one holds two copies of many during a full sync", async (t) => {
  const server = await startMerzdb([], { nodeFlags: ["--max-old-space-size=32"] });
  const leader = await startMerzdb(["--repl-diskless-sync-delay", 0]);
  t.after(() => Promise.all([server.stop("SIGKILL"), leader.stop("SIGKILL")]));
  const [replica, primary] = [await server.connect(), await leader.connect()];
  for (let first = 0; first < COUNT; first += BATCH) {
    const commands = Array.from({ length: BATCH }, (_, index) => [
      ["XADD", first + index, "1-1", "field", "value"],
      ["XGROUP", "CREATE", first + index, "group", 0],
      ["XREADGROUP", "GROUP", "group", "worker", "STREAMS", first + index, ">"],
    ]).flat();
    await Promise.all([replica.pipeline(commands), primary.pipeline(commands)]);
  }
  assert.equal(await replica.call("DBSIZE"), COUNT);
  await primary.call("SET", "synced", 1);
  await replica.call("REPLICAOF", "127.0.0.1", leader.port);
  await eventually(async () => (await info(replica, "replication")).master_link_status === "up", 120_000);
  assert.deepEqual([await replica.call("DBSIZE"), await replica.call("XLEN", COUNT - 1)], [COUNT + 1, 1]);
});
