import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { describe, test } from "node:test";
import { promisify } from "node:util";
import { Authority } from "../../support/certificates.ts";
import { eventually } from "../../support/eventually.ts";
import { info, isAtLeast, redisVersion } from "../../support/info.ts";
import { caughtUp, follow, type Node, restart, start, syncCounts } from "../../support/peers.ts";
import { freePort } from "../../support/ports.ts";
import { assertSameData } from "../differential/dataset.ts";

const lines = (...texts: string[]) => texts.map((text) => text.split(" "));

/** More than a socket's buffers, or the memory that a full sync holds, can take. */
async function fill({ client }: Node) {
  await client.call("CONFIG", "SET", "rdbcompression", "no");
  await client.pipeline(Array.from({ length: 12 }, (_, index) => ["SETRANGE", index, 1_000_000, index]));
}

describe("with Redis", { concurrency: 2 }, () => {
  test("dumps with a size and with an end mark go both ways, and FAILOVER swaps the roles", async (t) => {
    let [primary, replica] = await Promise.all([start(t, "merzdb"), start(t, "redis")]);
    await fill(primary);
    for (let turn = 0; turn < 2; turn++) {
      for (const isDiskless of ["yes", "no"]) {
        await replica.client.pipeline(lines("REPLICAOF NO ONE", "FLUSHALL"));
        await primary.client.call("CONFIG", "SET", "repl-diskless-sync", isDiskless, "rdbcompression", "no");
        await follow(replica, primary);
        await caughtUp(primary, replica);
        await primary.client.call("INCR", "n");
        assert.equal(await primary.client.call("WAIT", 1, 0), 1);
        await assertSameData(replica.client, primary.client);
      }
      const { full } = await syncCounts(replica);
      await primary.client.call("FAILOVER", "TO", "127.0.0.1", replica.port);
      [primary, replica] = [replica, primary];
      await caughtUp(primary, replica);
      assert.equal((await syncCounts(primary)).full, full);
    }
  });

  test("commands and INFO answer as Redis's do, and messages and durability reach across", async (t) => {
    const logged = ["--appendonly", "yes"];
    const [ours, theirs, ourReplica, theirReplica] = await Promise.all(
      (["merzdb", "redis", "merzdb", "redis"] as const).map((kind) => start(t, kind, logged)),
    );
    const isCurrent = isAtLeast(await redisVersion(theirs.client), "7.2");
    const compare = async (a: Node, b: Node, texts: string[]) => {
      for (const words of lines(...texts)) {
        assert.equal(await a.client.raw(...words), await b.client.raw(...words), words.join(" "));
      }
    };
    await compare(ours, theirs, [
      ...["ROLE", "REPLICAOF no one", "REPLICAOF 127.0.0.1 x", "SLAVEOF 127.0.0.1 65536", "CONFIG GET replicaof"],
      ...["WAIT 0 0", "WAIT -1 0", "WAIT 1 1", "WAIT x 0", "WAIT 1 x", "WAIT 1 -1", "PSYNC a x", "PSYNC a 1 FAILOVER"],
      ...[
        "REPLCONF",
        "REPLCONF a",
        "REPLCONF a b",
        "REPLCONF capa x",
        "REPLCONF listening-port x",
        "REPLCONF rdb-only 2",
      ],
      ...["FAILOVER", "FAILOVER ABORT", "FAILOVER TIMEOUT 0", "FAILOVER TIMEOUT", "FAILOVER TO a", "SHUTDOWN ABORT"],
      ...(isCurrent ? ["WAITAOF 2 0 0", "WAITAOF 0 -1 0", "WAITAOF 0 0 -1", "SET k v", "WAITAOF 1 0 0"] : []),
    ]);

    await Promise.all([follow(ourReplica, theirs), follow(theirReplica, ours)]);
    await Promise.all([caughtUp(theirs, ourReplica), caughtUp(ours, theirReplica)]);
    await compare(ours, theirs, ["FAILOVER FORCE", "FAILOVER TO 127.0.0.1 1", "FAILOVER FORCE FORCE"]);
    await compare(ourReplica, theirReplica, ["SET k v", "WAIT 0 0", "FAILOVER", "MULTI", "DEL k", "EXEC"]);
    for (const [a, b] of [
      [ours, theirs],
      [ourReplica, theirReplica],
    ]) {
      const [actual, expected] = await Promise.all([a, b].map(({ client }) => info(client, "replication")));
      assert.deepEqual(
        Object.keys(actual).filter((name) => name in expected),
        Object.keys(expected),
      );
    }
    assert.match((await info(ours.client)).slave0, new RegExp(`^ip=127.0.0.1,port=${theirReplica.port},state=online,`));
    assert.match(String(await ours.client.call("CLIENT", "LIST", "TYPE", "replica")), /flags=S /);
    assert.match(
      String(await ourReplica.client.call("ROLE")),
      new RegExp(`^slave,127.0.0.1,${theirs.port},connected,\\d+$`),
    );
    assert.equal(await ourReplica.client.call("CLIENT", "KILL", "TYPE", "master"), 1);
    await eventually(async () => (await syncCounts(theirs)).partial === 1);

    for (const [primary, replica] of [
      [ours, theirReplica],
      [theirs, ourReplica],
    ]) {
      await primary.client.call("SET", "k", "durable");
      if (isCurrent) assert.deepEqual(await primary.client.call("WAITAOF", 1, 1, 0), [1, 1]);
      await replica.client.call("SUBSCRIBE", "news");
      await primary.client.pipeline(lines("MULTI", "SET k v", "PUBLISH news hello", "EXEC"));
      assert.deepEqual(await replica.client.read(), ["message", "news", "hello"]);
    }
  });

  test("a chain through Redis works over TLS, with passwords", async (t) => {
    const authority = new Authority();
    const tlsPorts = await Promise.all([0, 1, 2].map(freePort));
    const secured = ["--tls-replication", "yes", "--masterauth", "sésame"];
    const nodes = await Promise.all(
      (["merzdb", "redis", "merzdb"] as const).map((kind, index) =>
        start(t, kind, [...authority.serverArguments(tlsPorts[index]), ...secured]),
      ),
    );
    await fill(nodes[0]);
    for (const { client } of nodes) await client.call("CONFIG", "SET", "requirepass", Buffer.from("sésame"));
    for (const index of [1, 2]) await follow(nodes[index], { port: tlsPorts[index - 1] });
    await caughtUp(nodes[0], nodes[2]);
    await nodes[0].client.pipeline(lines("SET k v IFEQ w", "SET k v", "SET k w IFEQ v", "CL.THROTTLE user 1 1 600"));
    await caughtUp(nodes[0], nodes[2]);
    await assertSameData(nodes[2].client, nodes[0].client);
    assert.match((await info(nodes[1].client)).slave0, new RegExp(`port=${tlsPorts[2]},`));

    const stranger = await start(t, "merzdb", [...new Authority().serverArguments(await freePort()), ...secured]);
    await follow(stranger, { port: tlsPorts[0] });
    await eventually(async () => assert.match((await info(stranger.client)).master_link_error, /certificate/));
  });

  test("a replica heals after a command that fails only there", async (t) => {
    const [primary, replica] = await Promise.all([start(t, "redis"), start(t, "merzdb")]);
    await follow(replica, primary);
    await caughtUp(primary, replica);
    // Redis makes the key, and propagates nothing.
    await primary.client.call("EVAL", "redis.set_repl(redis.REPL_NONE) redis.call('SET', 'k', 1)", 0);
    await primary.client.pipeline(
      lines("BITFIELD b OVERFLOW FAIL INCRBY u8 0 300", "RENAME b c", "RENAME k j", "SET after 1"),
    );
    await eventually(() => assertSameData(replica.client, primary.client));
  });

  test("renamed commands pass both ways, by replication and by MIGRATE", async (t) => {
    const renames = ["FLUSHDB WIPE", "RESTORE PUTBACK"].flatMap((pair) => ["--rename-command", ...pair.split(" ")]);
    let [primary, replica] = await Promise.all([start(t, "redis", renames), start(t, "merzdb", renames)]);
    await replica.client.call("SET", "moved", 1);
    assert.equal(await replica.client.call("MIGRATE", "127.0.0.1", primary.port, "moved", 0, 30_000), "OK");
    await follow(replica, primary);
    for (let turn = 0; turn < 2; turn++) {
      await caughtUp(primary, replica);
      await primary.client.pipeline(lines("SET gone 1", "WIPE", `SET kept${turn} 1`));
      await caughtUp(primary, replica);
      assert.deepEqual(await replica.client.call("KEYS", "*"), [`kept${turn}`]);
      await primary.client.call("FAILOVER");
      [primary, replica] = [replica, primary];
    }
  });

  test("a standalone MIGRATE speaks TLS with tls-cluster yes", async (t) => {
    const authority = new Authority();
    const tlsPorts = await Promise.all([0, 1].map(freePort));
    const [source, target] = await Promise.all([
      start(t, "merzdb", [...authority.serverArguments(tlsPorts[0]), "--tls-cluster", "yes"]),
      start(t, "redis", authority.serverArguments(tlsPorts[1])),
    ]);
    await source.client.call("SET", "k", "v");
    await assert.rejects(source.client.call("MIGRATE", "127.0.0.1", target.port, "k", 0, 300), /IOERR/);
    assert.equal(await source.client.call("MIGRATE", "127.0.0.1", tlsPorts[1], "k", 0, 30_000), "OK");
    assert.equal(await target.client.call("GET", "k"), "v");
  });

  test("redis-cli --rdb saves a dump that Redis loads", async (t) => {
    const [ours, theirs] = await Promise.all([start(t, "merzdb"), start(t, "redis")]);
    await fill(ours);
    await promisify(execFile)("redis-cli", ["-p", String(ours.port), "--rdb", join(theirs.server.dir, "dump.rdb")]);
    await restart(theirs);
    await assertSameData(theirs.client, ours.client);
  });

  test("a primary with default settings comes back from a kill with its data, and so does its replica", async (t) => {
    const [primary, replica] = await Promise.all([start(t, "merzdb", [], { volatile: false }), start(t, "redis")]);
    await follow(replica, primary);
    await primary.client.call("SET", "k", "v");
    await caughtUp(primary, replica);
    await restart(primary);
    await caughtUp(primary, replica);
    assert.equal(await replica.client.call("GET", "k"), "v");
  });
});
