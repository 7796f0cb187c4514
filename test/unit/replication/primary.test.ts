import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Block } from "../../../src/memory/block.ts";
import { Persistence } from "../../../src/persistence/persistence.ts";
import { Backlog } from "../../../src/replication/backlog.ts";
import { encode } from "../../support/manual-engine.ts";
import { assertSameDigest, connectRaw, follow, replicationOf, startGroup } from "./support.ts";

const LOGGED = { appendonly: "yes" };

test("the backlog gives the newest bytes that were appended", () => {
  const source = Buffer.alloc(1 << 20).map((_, index) => Math.imul(index, 0x9e3779b1) >>> 24) as Buffer;
  const size = fc.oneof(fc.nat(200_000), fc.constantFrom(1, 65_535, 65_536, 65_537));
  const check = (steps: [number, number, number][]) => {
    const backlog = new Backlog(1);
    let [end, keptBytes] = [0, 0];
    for (const [limitBytes, length, wantedBytes] of steps) {
      backlog.resize(limitBytes + 1);
      backlog.append(new Block(source.subarray(end)), length);
      end += length;
      keptBytes = Math.min(keptBytes + length, limitBytes);
      assert.ok(backlog.sizeBytes >= keptBytes && backlog.reservedBytes <= limitBytes + 2 * 65_536);
      const count = Math.min(wantedBytes, backlog.sizeBytes);
      assert.ok(Buffer.concat([...backlog.newest(count)]).equals(source.subarray(end - count, end)));
    }
  };
  fc.assert(fc.property(fc.array(fc.tuple(size, size, size), { maxLength: 5 }), check), { seed: 1 });
});

test("a server without replicas propagates nothing: at first, after a backup, and once the backlog has lapsed", async () => {
  const { clock, primary, start, caughtUp } = await startGroup(0, { "repl-backlog-ttl": "5" });
  const { propagation } = primary.engine.keyspace;
  const backup = connectRaw(primary);
  backup.send("REPLCONF rdb-only 1\r\n");
  await clock.run(10);
  backup.send("SYNC\r\n");
  await clock.until(() => backup.isClosed);
  assert.match(backup.received, /^\+OK\r\n\$\d+\r\nREDIS/);
  assert.equal(propagation.isActive, false);

  const replica = await start();
  await follow(replica, primary);
  await caughtUp();
  await follow(replica, { host: "10.0.9.9" });
  await clock.run(7000);
  assert.equal(propagation.isActive, false);
  await primary.call("SET", "uncounted", 1);
  await follow(replica, primary);
  await caughtUp();
  await assertSameDigest(primary, replica);
});

test("the stream has plain writes for newer commands, and messages in their place", async () => {
  const { clock, primary } = await startGroup(0);
  await primary.call("SET", "k", "old");
  const peer = connectRaw(primary);
  peer.send("SYNC\r\n");
  await clock.run(100);
  peer.received = "";
  await primary.call("SET", "k", "new", "IFEQ", "old");
  await primary.call("EVAL", "redis.call('PUBLISH', 'c', 'm') redis.call('DEL', 'k')", 0);
  await primary.call("CL.THROTTLE", "user", 1, 1, 60);
  await clock.run(10);
  const lines = ["SELECT 0", "SET k new", "MULTI", "PUBLISH c m", "DEL k", "EXEC"];
  const expected = lines.map((line) => encode(line.split(" "))).join("");
  assert.equal(peer.received.slice(0, expected.length), expected);
  assert.match(peer.received.slice(expected.length), /^\*5\r\n\$3\r\nSET\r\n\$4\r\nuser\r\n.*PXAT/s);
});

test("a script chooses who gets its writes, but an expiry reaches everyone", async () => {
  const { clock, primary, replica, caughtUp } = await startGroup(1, LOGGED);
  await primary.call("DEBUG", "SET-ACTIVE-EXPIRE", 0);
  await primary.call("SET", "brief", 1, "PX", 10);
  await primary.call("HSET", "fields", "brief", 1);
  await primary.call("HPEXPIRE", "fields", 10, "FIELDS", 1, "brief");
  await clock.run(100);
  const script = `
    for _, target in ipairs(ARGV) do
      redis.set_repl(redis[target])
      redis.call('RPUSH', 'list', target)
      redis.call('PUBLISH', 'news', target)
      redis.call('SELECT', 1) redis.call('DEL', 'other') redis.call('SET', 'other', 1) redis.call('DEL', 'other')
      redis.call('SELECT', 0) redis.call('GET', 'brief') redis.call('HGET', 'fields', 'brief')
    end`;
  const targets = ["REPL_NONE", "REPL_AOF", "REPL_REPLICA", "REPL_ALL", "REPL_AOF", "REPL_AOF", "REPL_REPLICA"];
  await primary.call("EVAL", script, 0, ...targets);
  await primary.call("EVAL", script, 0, "REPL_AOF");
  await caughtUp();
  assert.deepEqual(await replica.call("LRANGE", "list", 0, -1), ["REPL_REPLICA", "REPL_ALL", "REPL_REPLICA"]);
  assert.equal(await replica.call("DBSIZE"), 1);
  await primary.restart();
  assert.equal(String(await primary.call("LRANGE", "list", 0, -1)), "REPL_AOF,REPL_ALL,REPL_AOF,REPL_AOF,REPL_AOF");
});

test("a replica resumes after a short break, and needs a full sync after a long one", async () => {
  const { network, primary, replica, caughtUp } = await startGroup(1, { "repl-backlog-size": "1000" });
  for (const [sizeBytes, counts] of [
    [900, { fullSyncs: 1, resumed: 1, refusedResumes: 0 }],
    [1000, { fullSyncs: 2, resumed: 1, refusedResumes: 1 }],
  ] as const) {
    network.cut(primary.host, replica.host);
    await primary.call("APPEND", "k", "x".repeat(sizeBytes));
    await caughtUp();
    assert.deepEqual(replicationOf(primary).replicas.counts, counts);
    await assertSameDigest(primary, replica);
  }
});

test("a primary that restarts from its AOF has its data and a new history", async () => {
  const { primary, replica, caughtUp } = await startGroup(1, LOGGED);
  await primary.call("INCR", "n");
  await primary.call("SAVE");
  await caughtUp();
  const { id } = replicationOf(primary).history;
  await primary.restart();
  await caughtUp();
  const { master_replid, master_replid2 } = await primary.info("replication");
  assert.ok(![master_replid, master_replid2].includes(id));
  assert.equal(await replica.call("GET", "n"), "1");
});

test("servers that restart from their dumps resume, unless keys have expired since", async () => {
  const { clock, primary, replica, caughtUp } = await startGroup(1, { "repl-ping-replica-period": "1000" });
  for (const [node, awayMs, resumed] of [
    [replica, 0, 1],
    [primary, 0, 1],
    [primary, 60_000, 0],
  ] as const) {
    await primary.call("SET", "k", "v", "PX", 50_000);
    await caughtUp();
    await node.call("SAVE");
    node.kill();
    await clock.run(awayMs);
    await node.restart();
    await caughtUp();
    assert.equal(replicationOf(primary).replicas.counts.resumed, resumed);
    assert.equal(await replica.call("DBSIZE"), await primary.call("DBSIZE"));
  }
});

for (const stage of ["its stream", "its full sync"]) {
  test(`a replica that stalls in ${stage} is dropped at its limit, while writes go on`, async () => {
    const { clock, network, primary, start, caughtUp } = await startGroup(0, { rdbcompression: "no" });
    await primary.call("CONFIG", "SET", "client-output-buffer-limit", "replica 200kb 0 0");
    await primary.call("SETRANGE", "larger than the limit", 1_000_000, "x");
    const replica = await start();
    const { replicas } = replicationOf(primary);
    await follow(replica, primary);
    await (stage === "its stream" ? caughtUp() : clock.until(() => replicas.all[0]?.state === "send_bulk"));
    network.block(primary.host, replica.host);
    let count = 0;
    while (replicas.all.length > 0 && count < 100) await primary.call("SET", count++, "x".repeat(10_000));
    assert.ok(count >= 20 && count <= 28, `${count}`);
    network.heal();
    await caughtUp();
    await assertSameDigest(primary, replica);
    assert.equal((await primary.info("stats")).client_output_buffer_limit_disconnections, "1");
  });
}

test("both sides drop a silent link, and keep an idle one", async () => {
  const { clock, network, primary, replica } = await startGroup(1, { "repl-timeout": "15" });
  await clock.run(40_000);
  assert.equal(replicationOf(primary).replicas.counts.resumed, 0);
  network.partition([primary.host], [replica.host]);
  await clock.run(17_000);
  assert.deepEqual([replicationOf(primary).replicas.all.length, replicationOf(replica).upstream?.isUp], [0, false]);
});

test("WAIT counts the replicas that have the writes", async () => {
  const { clock, network, primary, replica } = await startGroup(2);
  await primary.call("SET", "k", 1);
  const startMs = clock.nowMs;
  assert.equal(await primary.call("WAIT", 2, 0), 2);
  assert.ok(clock.nowMs - startMs < 200, "it asks, and does not wait for the next beat");
  network.block(primary.host, replica.host);
  await primary.call("SET", "k", 2);
  assert.equal(await primary.call("WAIT", 2, 3000), 1);
  await primary.call("MULTI");
  await primary.call("WAIT", 2, 0);
  assert.deepEqual(await primary.call("EXEC"), [1]);
  await assert.rejects(primary.call("WAIT", 1, -1), /timeout is negative/);
});

test("what WAITAOF confirms survives a power cut, on the primary and on the replica", async () => {
  for (let seed = 1; seed <= 4; seed++) {
    const { nodes, primary } = await startGroup(1, { ...LOGGED, appendfsync: seed % 2 ? "everysec" : "always" }, seed);
    await primary.call("SET", "k", "v");
    assert.deepEqual(await primary.call("WAITAOF", 1, 1, 0), [1, 1]);
    for (const node of nodes) {
      node.disk = node.disk.afterPowerCut();
      node.settings.replicaof = "no one";
      node.kill();
    }
    for (const node of nodes) {
      await node.restart();
      assert.equal(await node.call("GET", "k"), "v");
    }
  }
});

test("WAITAOF counts no server that has no log", async () => {
  const { primary } = await startGroup();
  await assert.rejects(primary.call("WAITAOF", 1, 0, 0), /appendonly is disabled/);
  assert.deepEqual(await primary.call("WAITAOF", 0, 1, 3000), [0, 0]);
});

test("min-replicas-to-write refuses writes while too few replicas are in touch", async () => {
  const { clock, network, primary, replica } = await startGroup(1, { "min-replicas-to-write": "1" });
  await clock.run(100);
  await primary.call("SET", "k", 1);
  network.block(replica.host, primary.host);
  await clock.run(13_000);
  await assert.rejects(primary.call("SET", "k", 2), /NOREPLICAS/);
  await assert.rejects(primary.call("EVAL", "redis.call('DEL', 'k')", 0), /NOREPLICAS/);
  assert.equal(await replica.call("GET", "k"), "1");
  network.heal();
  await clock.run(1000);
  assert.equal(await primary.call("SET", "k", 2), "OK");
});

test("a script that keeps the primary busy keeps its links, and reaches replicas whole", async () => {
  const settings = { "busy-reply-threshold": "1", "repl-timeout": "2", "repl-ping-replica-period": "1" };
  const { clock, primary, replica, caughtUp } = await startGroup(1, settings);
  const script = "redis.call('SET', 'a', 1) for i = 1, 2e7 do end redis.call('SET', 'b', 1)";
  const writing = primary.connect().call("EVAL", script, 0);
  await clock.run(4000);
  assert.ok(primary.engine.scheduler.isSuspended);
  assert.equal(await replica.call("DBSIZE"), 0);
  await clock.settle(writing);
  await caughtUp();
  assert.equal(await replica.call("DBSIZE"), 2);
  assert.deepEqual(replicationOf(primary).replicas.counts, { fullSyncs: 1, resumed: 0, refusedResumes: 0 });
});

test("a replica's commands do not run, and one that sends too much is dropped", async () => {
  const { clock, primary } = await startGroup(0);
  const peer = connectRaw(primary);
  peer.send("PSYNC ? -1\r\nSET early 1\r\n");
  await clock.run(100);
  peer.send("SET late 1\r\nREPLCONF ACK x\r\n\n");
  assert.deepEqual([peer.isClosed, await primary.call("DBSIZE")], [false, 0]);
  peer.send(`*1\r\n$99999\r\n${"x".repeat(20_000)}`);
  assert.equal(peer.isClosed, true);
});

test("a hash field with a deadline does not make a full sync wait on the disk", async () => {
  const { clock, primary, start, caughtUp } = await startGroup(0, { rdbcompression: "no" });
  for (let index = 0; index < 100; index++) await primary.call("SETRANGE", index, 100_000, "x");
  await primary.call("HSETEX", "h", "EX", 1000, "FIELDS", 1, "f", "v");
  const replica = await start({ replicaof: `${primary.host} 6379` });
  const { snapshotter } = primary.engine.service(Persistence);
  await clock.until(() => replicationOf(primary).replicas.all[0]?.state === "send_bulk");
  assert.ok(snapshotter.current && snapshotter.current.savedKeys < 50);
  await caughtUp();
  await assertSameDigest(primary, replica);
});

test("WAITAOF 0 tells of a sync that it did not ask for", async () => {
  const { clock, primary } = await startGroup(0, { appendonly: "yes" });
  await primary.call("SET", "k", "v");
  assert.deepEqual(await primary.call("WAITAOF", 0, 0, 0), [0, 0]);
  await clock.run(2000);
  assert.deepEqual(await primary.call("WAITAOF", 0, 0, 0), [1, 0]);
});
