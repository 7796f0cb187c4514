import assert from "node:assert/strict";
import { test } from "node:test";
import { Persistence } from "../../../src/persistence/persistence.ts";
import { encode } from "../../support/manual-engine.ts";
import { CLIENT_PORT } from "../../support/simulation/simulation.ts";
import { assertSameDigest, follow, isCaughtUp, replicationOf, startGroup, startScriptedPrimary } from "./support.ts";

const ID = "a".repeat(40);
const MARK = "m".repeat(40);
const FULL = `+FULLRESYNC ${ID} 100\r\n`;
const commands = (...lines: string[]) => lines.map((line) => encode(line.split(" "))).join("");

/** A server that holds `old`, and the dump of another that holds `new`. */
async function startWithDump() {
  const group = await startGroup(0);
  await group.primary.call("SET", "new", "some text");
  await group.primary.call("SAVE");
  const node = await group.start();
  await node.call("SET", "old", "1");
  return { ...group, node, dump: group.primary.disk.get("/data/dump.rdb").toString("latin1") };
}

async function startScripted() {
  const { simulation, clock, node, dump } = await startWithDump();
  const requests: string[] = [];
  const primary = await startScriptedPrimary(simulation, (request) => {
    requests.push(request);
    return request.includes(ID) ? "+CONTINUE\r\n" : `${FULL}$${dump.length}\r\n${dump}`;
  });
  await follow(node, primary);
  await clock.run(500);
  return { clock, node, primary, requests };
}

test("a replica refuses writes, however they come", async () => {
  const { replica } = await startGroup();
  await assert.rejects(replica.call("SET", "k", "v"), /READONLY/);
  await assert.rejects(replica.call("EVAL", "return redis.call('SET', 'k', 'v')", 0), /READONLY/);
  await assert.rejects(replica.call("EVAL", "#!lua\nreturn 1", 0), /READONLY/);
  await assert.rejects(replica.call("WAIT", 0, 0), /cannot be used with replica/);
  assert.equal(await replica.call("EVAL", "return redis.call('DBSIZE')", 0), 0);
});

test("a replica hides what has expired, and deletes it only with its primary or once promoted", async () => {
  const { clock, network, primary, replica, caughtUp } = await startGroup();
  await primary.call("SET", "k", "v", "PX", 1000);
  await primary.call("HSET", "h", "brief", 1, "lasting", 2);
  await primary.call("HPEXPIRE", "h", 1000, "FIELDS", 1, "brief");
  await caughtUp();
  network.block(primary.host, replica.host);
  await clock.run(2000);
  assert.deepEqual([await replica.call("GET", "k"), await replica.call("HKEYS", "h")], [null, ["lasting"]]);
  assert.equal(await replica.call("DBSIZE"), 2);
  await replica.call("REPLICAOF", "NO", "ONE");
  await clock.run(1000);
  assert.deepEqual([await replica.call("DBSIZE"), await replica.call("HLEN", "h")], [1, 1]);
});

test("writes that arrive after a deadline apply to the value that the primary saw", async () => {
  const { clock, network, primary, replica, caughtUp } = await startGroup();
  network.block(primary.host, replica.host);
  await primary.call("SET", "n", 5, "PX", 1000);
  await primary.call("HSET", "h", "n", 5);
  await primary.call("HPEXPIRE", "h", 1000, "FIELDS", 1, "n");
  for (const line of ["INCR n", "PERSIST n", "HINCRBY h n 1", "HPERSIST h FIELDS 1 n"])
    await primary.call(...line.split(" "));
  await clock.run(2000);
  network.heal();
  await caughtUp();
  assert.deepEqual([await replica.call("GET", "n"), await replica.call("HGET", "h", "n")], ["6", "6"]);
});

test("a replica evicts nothing itself", async () => {
  const { primary, replica, caughtUp } = await startGroup();
  await replica.call("CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "allkeys-lru");
  await primary.call("MSET", "a", 1, "b", 2);
  await caughtUp();
  await assertSameDigest(primary, replica);
});

test("a replica logs what it applies, and comes back with it while its primary is away", async () => {
  const { clock, primary, replica, caughtUp } = await startGroup(1, { appendonly: "yes" });
  await primary.call("RPUSH", "list", "a", "b");
  await clock.until(() => replica.engine.service(Persistence).aof.isWhole);
  await primary.call("LPOP", "list");
  assert.equal(await primary.call("WAIT", 1, 0), 1);
  primary.kill();
  await replica.restart();
  assert.deepEqual(await replica.call("LRANGE", "list", 0, -1), ["b"]);
  await replica.call("CONFIG", "SET", "replica-serve-stale-data", "no");
  await assert.rejects(replica.call("LLEN", "list"), /MASTERDOWN/);
  await primary.restart();
  await caughtUp();
  assert.equal(await replica.call("LLEN", "list"), 1);
});

test("a transaction that is cut in the middle is applied once, and whole", async () => {
  const { clock, node, primary, requests } = await startScripted();
  const [before, transaction] = [commands("SELECT 3", "INCR a"), commands("MULTI", "INCR a", "INCR b", "EXEC")];
  await node.call("SELECT", 3);
  primary.send(before + transaction.slice(0, -5));
  await clock.run(500);
  assert.deepEqual(await node.call("MGET", "a", "b"), ["1", null]);
  primary.link.close(true);
  await clock.run(2000);
  assert.equal(requests[1], encode(["PSYNC", ID, 101 + before.length]));
  primary.send(transaction);
  await clock.run(500);
  assert.deepEqual(await node.call("MGET", "a", "b"), ["2", "1"]);
});

test("a replica's own replica joins the stream in the database that it has selected", async () => {
  const { primary, replica, start, caughtUp } = await startGroup();
  await primary.call("SELECT", 5);
  await primary.call("INCR", "n");
  await caughtUp();
  const last = await start();
  await follow(last, replica);
  await caughtUp();
  await primary.call("INCR", "n");
  await caughtUp();
  await assertSameDigest(primary, replica, last);
});

test("a replica obeys what only its primary may send", async () => {
  const { clock, node, primary } = await startScripted();
  await node.call("CONFIG", "SET", "proto-max-bulk-len", "1mb");
  primary.send(
    commands("XADD s 1 f v", "XADD s 2 f v", "XADD s MAXLEN = 1 LIMIT 1 3 f v", "XTRIM s MINID = 1 LIMIT 1"),
  );
  primary.send(commands("SETRANGE long 2000000 x", "APPEND long x", "SETBIT long 24000000 1"));
  await clock.run(500);
  assert.deepEqual([await node.call("XLEN", "s"), await node.call("STRLEN", "long")], [1, 3_000_001]);
});

const FULL_SYNC = encode(["PSYNC", "?", -1]);
const FAILURES = [
  ["an unknown command", commands("NO.SUCH doc secret"), /"NO.SUCH" failed with "ERR unknown command 'NO.SUCH'"$/],
  ["an unknown command in a transaction", commands("MULTI", "SET after 1", "NOPE", "EXEC"), /"NOPE" failed/],
  ["a command that fails", commands("LPUSH new x"), /WRONGTYPE/],
  ["a failure inside a transaction", commands("MULTI", "INCR new", "EXEC"), /"EXEC" failed with "ERR value is not/],
] as const;
const BREAKS = [
  ["a database that it lacks", commands("MULTI", "SELECT 99", "SET after 1", "EXEC"), /database "99"/],
  ["bytes that are no command", "*1\r\n:1\r\n", /cannot be read/],
] as const;
const DOUBTS = [
  ["a range of names among unequal scores", commands("ZADD z 2 a 1 b", "ZREMRANGEBYLEX z [x [y"), /unequal/],
] as const;

for (const [name, stream, reason] of [...FAILURES, ...DOUBTS, ...BREAKS]) {
  const goesOn = !BREAKS.some(([each]) => each === name);
  test(`a replica ${goesOn ? "goes on" : "stops"} at ${name}, and resyncs by itself`, async () => {
    const { clock, node, primary, requests } = await startScripted();
    primary.send(commands("SET before 1") + stream + commands("SET after 1"));
    await clock.run(500);
    const info = await node.info("replication");
    assert.match(info.replica_divergence, reason);
    assert.deepEqual([info.master_link_status, requests.length], [goesOn ? "up" : "down", 1]);
    assert.deepEqual(await node.call("MGET", "before", "after"), ["1", goesOn ? "1" : null]);
    await clock.run(2000);
    assert.deepEqual([requests[1], await node.call("KEYS", "*")], [FULL_SYNC, ["new"]]);
    assert.equal((await node.info("replication")).replica_divergence, undefined);
  });
}

for (const [name, stream, reason] of [...FAILURES, ...BREAKS]) {
  test(`with propagation-error-behavior panic, a replica halts at ${name}`, async () => {
    const { clock, node, primary, requests } = await startScripted();
    await node.call("CONFIG", "SET", "propagation-error-behavior", "panic");
    primary.send(commands("SET before 1") + stream + commands("SET after 1"));
    await clock.run(10_000);
    const info = await node.info("replication");
    assert.deepEqual([info.master_link_status, info.replica_halted, info.slave_priority], ["down", "1", "0"]);
    assert.match(info.master_link_error, reason);
    assert.deepEqual(await node.call("MGET", "before", "after"), ["1", null]);
    assert.equal(requests.length, 1);
    await follow(node, primary);
    await clock.run(500);
    assert.deepEqual([requests[1], await node.call("KEYS", "*")], [FULL_SYNC, ["new"]]);
  });
}

test("the rest of a transaction is applied around an unknown command", async () => {
  const { clock, node, primary } = await startScripted();
  primary.send(commands("MULTI", "INCR n", "NOPE", "GET", "INCR n", "EXEC"));
  await clock.run(500);
  assert.equal(await node.call("GET", "n"), "2");
});

test("an addition to a full filter, which failed on the primary too, needs no resync", async () => {
  const { clock, primary, requests } = await startScripted();
  primary.send(commands("BF.RESERVE f 0.001 1 NONSCALING", "BF.ADD f a", "BF.ADD f b", "BF.MADD f c d"));
  await clock.run(5000);
  assert.equal(requests.length, 1);
});

test("resyncs grow rarer while commands keep failing", async () => {
  const { clock, primary, requests } = await startScripted();
  for (let second = 0; second < 100; second++) {
    primary.send(commands("NOPE"));
    await clock.run(1000);
  }
  // After 1, 4, 16 and 64 seconds.
  assert.deepEqual(requests, Array(5).fill(FULL_SYNC));
});

test("a replica whose resync cannot be loaded goes back to the stream", async () => {
  const { simulation, clock, node, dump } = await startWithDump();
  let transfer = dump;
  const primary = await startScriptedPrimary(simulation, (request) =>
    request.includes(ID) ? "+CONTINUE\r\n" : `${FULL}$${dump.length}\r\n${transfer}`,
  );
  await follow(node, primary);
  await clock.run(500);
  transfer = dump.replace("some", "same");
  primary.send(commands("NOPE"));
  await clock.run(3000);
  primary.send(commands("SET later 1"));
  await clock.run(500);
  assert.equal(await node.call("GET", "later"), "1");
  transfer = dump;
  await clock.run(5000);
  assert.deepEqual(await node.call("KEYS", "*"), ["new"]);
});

test("diverged data is never resumed from: not by a replica below, after a restart, or after a promotion", async () => {
  const { clock, primary, replica, start, caughtUp } = await startGroup(1, { "repl-ping-replica-period": "1000" });
  const diverge = async (key: string) => {
    await primary.call("EVAL", "redis.set_repl(redis.REPL_NONE) redis.call('SET', KEYS[1], 1)", 1, key);
    await primary.call("RENAME", key, `${key}:renamed`);
    await clock.until(() => replicationOf(replica).history.divergence !== undefined);
  };
  await diverge("a");
  await assert.rejects(
    primary
      .call("FAILOVER")
      .then(() => clock.run(200))
      .then(() => replica.call("DEL", "x")),
    /READONLY/,
  );
  await primary.call("SET", "moves", "on");
  const below = await start({ replicaof: `${replica.host} ${CLIENT_PORT}` });
  await clock.run(10_000);
  await assertSameDigest(primary, replica, below);

  await diverge("b");
  await replica.call("SAVE");
  await replica.restart();
  await clock.run(10_000);
  await assertSameDigest(primary, replica, below);

  await diverge("c");
  await replica.call("REPLICAOF", "NO", "ONE");
  await follow(primary, replica);
  await caughtUp(replica);
  await assertSameDigest(replica, primary, below);
});

test("a writable replica keeps its clients' writes to itself, and expires them", async () => {
  const { clock, primary, replica, start, caughtUp } = await startGroup(1, { "replica-read-only": "no" });
  const below = await start({ replicaof: `${replica.host} ${CLIENT_PORT}` });
  await primary.call("SADD", "s", "a", "b");
  await caughtUp();
  assert.equal(await replica.call("SUNIONSTORE", "local", "s"), 2);
  await replica.call("PEXPIRE", "local", 1000);
  await replica.call("HSETEX", "h", "PX", 100, "FIELDS", 1, "n", 5);
  await primary.call("SADD", "s", "c");
  await caughtUp();
  assert.deepEqual([await replica.call("DBSIZE"), await below.call("DBSIZE")], [3, 1]);
  await clock.run(2000);
  assert.deepEqual([await replica.call("DBSIZE"), await replica.call("HINCRBY", "h", "n", 1)], [2, 1]);
  assert.equal((await replica.info("replication")).slave_read_only, "0");
  await replica.call("CONFIG", "SET", "replica-read-only", "yes");
  await assert.rejects(replica.call("DEL", "h"), /READONLY/);
});

test("with replica-ignore-maxmemory no, a replica evicts, and does not resync for what it lacks", async () => {
  const { clock, primary, replica, caughtUp } = await startGroup();
  await replica.call(
    "CONFIG",
    "SET",
    "maxmemory",
    1,
    "maxmemory-policy",
    "allkeys-lru",
    "replica-ignore-maxmemory",
    "no",
  );
  await primary.call("MSET", "a", 1, "b", 2);
  await primary.call("SET", "c", 3);
  await clock.run(500);
  assert.equal(replica.engine.keyspace.databases[0].store.size, 0);
  await primary.call("RENAME", "a", "d");
  await clock.run(5000);
  await caughtUp();
  assert.equal(replicationOf(primary).replicas.counts.fullSyncs, 1);
});

test("with replica-ignore-disk-write-errors no, a replica waits for its disk", async () => {
  const settings = { appendonly: "yes", "replica-ignore-disk-write-errors": "no" };
  const { clock, primary, replica, caughtUp } = await startGroup(1, settings);
  await clock.until(() => replica.engine.service(Persistence).aof.isWhole);
  replica.disk.onOperation = (operation) => (operation === "write" ? "ENOSPC" : undefined);
  for (let count = 0; count < 3; count++) await primary.call("INCR", "n").then(() => clock.run(500));
  assert.equal(await replica.call("GET", "n"), "1");
  replica.disk.onOperation = () => undefined;
  await caughtUp();
  assert.equal(await replica.call("GET", "n"), "3");
});

for (const name of ["INCR", "MULTI", "SELECT", "PING", "REPLCONF", "PSYNC"]) {
  test(`replication works with ${name} renamed on both`, async () => {
    const { clock, primary, replica } = await startGroup(1, { "rename-command": `${name} hidden` });
    const script = `for i = 1, 2 do redis.call('${name === "INCR" ? "hidden" : "INCR"}', 'n') end`;
    await primary.call("EVAL", script, 0);
    assert.equal(await primary.call("WAIT", 1, 500), 1);
    await clock.run(12_000);
    assert.deepEqual([await replica.call("GET", "n"), replicationOf(primary).replicas.counts.fullSyncs], ["2", 1]);
  });
}

const BROKEN_SYNCS: Record<string, (dump: string) => string> = {
  "a wrong checksum": (dump) => `$${dump.length}\r\n${dump.replace("some", "same")}`,
  "a size that is too small": (dump) => `$${dump.length - 1}\r\n${dump}`,
  "a size that is too large": (dump) => `$${dump.length + 1}\r\n${dump}x`,
  "a wrong end mark": (dump) => `$EOF:${MARK}\r\n${dump}${"n".repeat(40)}`,
  "an end that never comes": (dump) => `$EOF:${MARK}\r\n${dump}`,
  "an error in place of the dump": () => "-ERR no snapshot\r\n",
  "an endless line": () => "x".repeat(10_000),
};

for (const [name, transferOf] of Object.entries(BROKEN_SYNCS)) {
  test(`a full sync with ${name} leaves the old data whole, and is tried again`, async () => {
    const { simulation, clock, node, dump } = await startWithDump();
    await node.call("CONFIG", "SET", "repl-timeout", 2);
    let transfer = transferOf(dump);
    await follow(node, await startScriptedPrimary(simulation, () => `\n${FULL}\n\n${transfer}`));
    await clock.until(() => replicationOf(node).upstream?.failure !== undefined);
    assert.deepEqual(await node.call("KEYS", "*"), ["old"]);
    transfer = `$EOF:${MARK}\r\n${dump}${MARK}${commands("SET later 1")}`;
    await clock.run(1500);
    assert.deepEqual(((await node.call("KEYS", "*")) as string[]).sort(), ["later", "new"]);
  });
}

test("a replica logs in as a user, says when it cannot, and never shows the password", async () => {
  const { clock, primary, start, caughtUp } = await startGroup(0);
  await primary.call("ACL", "SETUSER", "copier", "on", ">sesame", "+psync", "+replconf");
  await primary.call("CONFIG", "SET", "requirepass", "other");
  const replica = await start({ masteruser: "copier", masterauth: "guess", "slowlog-log-slower-than": "0" });
  await follow(replica, primary);
  await clock.run(3000);
  assert.match((await replica.info("replication")).master_link_error, /AUTH with "WRONGPASS/);
  await replica.call("CONFIG", "SET", "masterauth", "sesame");
  await caughtUp();
  assert.doesNotMatch(JSON.stringify([replica.messages, await replica.call("SLOWLOG", "GET", -1)]), /guess|sesame/);
});

test("the stream waits for a script that is running on the replica", async () => {
  const { clock, primary, replica, caughtUp } = await startGroup(1, { "busy-reply-threshold": "1" });
  const script = "local n = redis.call('GET', 'n') for i = 1, 2e7 do end return {n, redis.call('GET', 'n')}";
  await primary.call("SET", "n", 1);
  await caughtUp();
  const reading = replica.connect().call("EVAL_RO", script, 0);
  await clock.until(() => replica.engine.scheduler.isSuspended);
  await primary.call("INCR", "n");
  await clock.until(() => replicationOf(replica).upstream?.session?.isStalled === true);
  assert.deepEqual(await clock.settle(reading), ["1", "1"]);
  await caughtUp();
  assert.equal(await replica.call("GET", "n"), "2");
});

test("a replica resyncs, and applies nothing twice, if it breaks down in the middle of a batch", async (t) => {
  const { clock, node, primary, requests } = await startScripted();
  t.mock.method(replicationOf(node).replicas, "pass", () => assert.fail("Array buffer allocation failed"));
  primary.send(commands("INCR n"));
  await clock.run(5000);
  assert.deepEqual([requests, await node.call("GET", "n")], [[FULL_SYNC, FULL_SYNC], null]);
});

test("a replica follows an expiry though DEL has been renamed", async () => {
  const { clock, primary, replica, caughtUp } = await startGroup(1, { "rename-command": "DEL hidden" });
  await primary.call("SET", "k", "v", "PX", 100);
  await clock.run(2000);
  assert.equal(await replica.call("DBSIZE"), 0);
  await assert.rejects(replica.call("DEL", "k"), /unknown command/);
  await caughtUp();
});

test("a replica that is killed at any point of a full sync comes back with its old data or its primary's", async () => {
  const outcomes = new Set<string>();
  for (let turns = 0; turns < 60; turns += 2) {
    const { clock, network, primary, start } = await startGroup(0, { appendonly: "yes" }, turns + 1);
    const replica = await start();
    await replica.call("MSET", "old", 1, "n", 100);
    await primary.call("MSET", "new", 1, "n", 0);
    await follow(replica, primary);
    for (let turn = 0; turn < turns; turn++) {
      await primary.call("INCR", "n");
      await clock.run(1);
    }
    replica.kill();
    network.partition([primary.host], [replica.host]);
    await replica.restart();
    const [old, fresh, count] = (await replica.call("MGET", "old", "new", "n")) as (string | null)[];
    if (old) assert.deepEqual([fresh, count], [null, "100"]);
    else assert.ok(fresh === "1" && Number(count) <= turns, `${fresh} ${count}`);
    outcomes.add(old ? "old" : "new");
  }
  assert.equal(outcomes.size, 2);
});

for (const [file, settings] of Object.entries({ log: { appendonly: "yes" }, dump: {} })) {
  test(`a replica that comes back from its ${file} with the data from before a full sync does not resume`, async () => {
    const { clock, primary, replica, start } = await startGroup(1, settings);
    const next = await start();
    await primary.call("SET", "old", 1);
    await primary.call("WAIT", 1, 0);
    await replica.call("SAVE");
    await next.call("SET", "new", 1);
    await follow(replica, next);
    await clock.until(() => isCaughtUp(next, replica));
    replica.settings.replicaof = `${next.host} ${CLIENT_PORT}`;
    await replica.restart();
    assert.deepEqual(await replica.call("KEYS", "*"), ["old"]);
    await clock.until(() => isCaughtUp(next, replica));
    await assertSameDigest(next, replica);
    const { fullSyncs, resumed } = replicationOf(next).replicas.counts;
    assert.deepEqual({ fullSyncs, resumed }, { fullSyncs: 2, resumed: 0 });
  });
}

test("ranges of names among unequal scores replay the same, though the copy is laid out differently", async () => {
  const { simulation, primary, start, caughtUp } = await startGroup(0, { appendonly: "yes" });
  const { random } = simulation;
  const name = () => String(random.int(1000, 9999));
  // The small ones stay trees on the primary, and are packed once loaded.
  const keys = random.many(20, 20, name);
  for (const [index, key] of keys.entries()) {
    await primary.call("ZADD", key, ...random.many(600, 600, () => [random.int(0, 50), name()]).flat());
    if (index % 2 === 0) await primary.call("ZREMRANGEBYRANK", key, 100, -1);
  }
  await primary.call("BGREWRITEAOF");
  const replica = await start({ replicaof: `${primary.host} ${CLIENT_PORT}` });
  await caughtUp();
  for (const key of keys) {
    const [min, max] = [`[${name()}`, `[${name()}`].sort();
    await primary.call("ZRANGESTORE", `${key}:up`, key, min, max, "BYLEX");
    await primary.call("ZRANGESTORE", `${key}:down`, key, max, min, "BYLEX", "REV", "LIMIT", 1, 5);
    await primary.call("ZREMRANGEBYLEX", key, min, max);
  }
  await caughtUp();
  const digest = await primary.call("DEBUG", "DIGEST");
  await primary.restart();
  const copies = { replica: await replica.call("DEBUG", "DIGEST"), log: await primary.call("DEBUG", "DIGEST") };
  assert.deepEqual(copies, { replica: digest, log: digest });
});

for (const isRewritten of [false, true]) {
  test(`a replica that is killed resumes from its AOF${isRewritten ? ", just rewritten" : ""}`, async () => {
    const { clock, primary, replica, caughtUp } = await startGroup(1, { appendonly: "yes" });
    const { aof } = replica.engine.service(Persistence);
    await clock.until(() => aof.isWhole);
    await primary.call("SELECT", 2);
    for (let turn = 0; turn < 5; turn++) {
      await primary.call("INCR", "n");
      await caughtUp();
      if (isRewritten) await clock.settle(replica.engine.service(Persistence).aof.rewriting.request());
      await primary.call("INCR", "n");
      await clock.run(turn);
      await replica.restart();
      await caughtUp();
    }
    await assertSameDigest(primary, replica);
    const { fullSyncs, resumed } = replicationOf(primary).replicas.counts;
    assert.deepEqual({ fullSyncs, resumed }, { fullSyncs: 1, resumed: 5 });
  });
}

test("once WAIT has counted a new replica, that replica survives a kill with the write", async () => {
  const { network, primary, start } = await startGroup(0, { appendonly: "yes" });
  const replica = await start();
  await primary.call("MSET", ...Array.from({ length: 5000 }, (_, index) => [index, index]).flat());
  await follow(replica, primary);
  assert.equal(await primary.call("WAIT", 1, 0), 1);
  network.partition([primary.host], [replica.host]);
  await replica.restart();
  assert.equal(await replica.call("DBSIZE"), 5000);
});
