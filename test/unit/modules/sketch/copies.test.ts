import assert from "node:assert/strict";
import { test } from "node:test";
import { CommandStream } from "../../../interop/differential/stream.ts";
import { eventually } from "../../../support/eventually.ts";
import { info } from "../../../support/info.ts";
import { caughtUp, follow, restart, start, startNode } from "../../../support/peers.ts";
import { range } from "../../../support/recording-engine.ts";
import { KINDS } from "./support.ts";

const DEBUGGABLE = ["--enable-debug-command", "yes"];
const KEYS = Object.keys(KINDS);

const readAll = async ({ client }) =>
  (await client.pipeline(KEYS.map((key) => KINDS[key].read(key)))).map(({ raw }) => raw);

test("replicas and a restart hold what the primary holds, whenever they joined and whatever was read", async (t) => {
  const [primary, early, late] = await Promise.all([
    start(t, "merzdb", [...DEBUGGABLE, "--appendonly", "yes"]),
    start(t, "merzdb", [...DEBUGGABLE, "--cf-initial-size", 8, "--cf-max-expansions", 2, "--bf-error-rate", 0.2]),
    start(t, "merzdb", DEBUGGABLE),
  ]);
  const families = ["bloom", "cuckoo", "count-min", "top-k", "t-digest"];
  const stream = new CommandStream({ seed: 1, oracleVersion: "8.10", families });
  await follow(early, primary);
  await caughtUp(primary, early);
  for (const key of KEYS) await primary.client.call(...KINDS[key].create(key, 0.3));
  for (let round = 0; round < 6; round++) {
    await primary.client.pipeline(stream.take(200));
    const numbers = range(130, (index) => (index * index * (round + 1)) % 89);
    await primary.client.pipeline(KEYS.map((key) => KINDS[key].change(key, numbers)));
    if (round === 2) {
      await follow(late, primary);
      await caughtUp(primary, late);
      await primary.client.call("BGREWRITEAOF");
      await eventually(async () => (await info(primary.client)).aof_rewrite_in_progress === "0");
    }
    await caughtUp(primary, early);
    const onReplica = await readAll(early);
    if (round % 3 === 1) assert.deepEqual(onReplica, await readAll(primary));
  }
  await caughtUp(primary, early, late);
  const digest = await primary.client.call("DEBUG", "DIGEST");
  for (const { client } of [early, late]) assert.equal(await client.call("DEBUG", "DIGEST"), digest);
  assert.equal(Number((await info(primary.client, "stats")).sync_full), 2);
  await restart(primary, "SIGTERM");
  await eventually(async () => assert.equal(await primary.client.call("DEBUG", "DIGEST"), digest));
});

test("sketches leave a cluster node by MIGRATE, tell trackers, and keep to slots and ACL rules", async (t) => {
  const [node, target] = await Promise.all([startNode(t, "merzdb"), start(t, "merzdb")]);
  const { client } = node;
  await client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
  await eventually(async () => /cluster_state:ok/.test(await client.call("CLUSTER", "INFO")));
  const tracker = await node.server.connect();
  await tracker.call("HELLO", 3);
  await tracker.call("CLIENT", "TRACKING", "ON");
  for (const [key, { create, change, read }] of Object.entries(KINDS)) {
    await client.call(...create(key, 30));
    await tracker.call(...read(key));
    await client.call(...change(key, [1, 2, 3]));
    assert.equal(await tracker.readRaw(), `>2\r\n$10\r\ninvalidate\r\n*1\r\n$9\r\n${key}\r\n`);
    const expected = await client.raw(...read(key));
    assert.equal(await client.call("MIGRATE", "127.0.0.1", target.port, key, 0, 30_000), "OK");
    assert.equal(await target.client.raw(...read(key)), expected);
  }
  await target.client.call("ACL", "SETUSER", "default", "resetkeys", "~*TYPE", "-@cuckoo");
  for (const [command, key] of [
    ["CMS.MERGE", "CMSk-TYPE"],
    ["TDIGEST.MERGE", "TDIS-TYPE"],
  ]) {
    assert.match(await client.raw(command, key, 1, "other"), /^-CROSSSLOT/);
    assert.match(await target.client.raw(command, key, 1, "other"), /^-NOPERM/);
  }
  assert.match(await target.client.raw("CF.ADD", "TYPE", 1), /^-NOPERM .* 'cf.add'/);
});
