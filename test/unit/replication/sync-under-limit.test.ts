import assert from "node:assert/strict";
import { test } from "node:test";
import { Persistence } from "../../../src/persistence/persistence.ts";
import { assertSameDigest, follow, isCaughtUp, replicationOf, startGroup, startScriptedPrimary } from "./support.ts";

const LIMIT_BYTES = 2e6;
const KEY_COUNT = 150;
const LIBRARY = "#!lua name=kept\nredis.register_function('one', function() return 1 end)";

/** Each of the two has data that nearly fills the replica's limit. */
async function startPair(settings = {}) {
  const group = await startGroup(0, { rdbcompression: "no" });
  const replica = await group.start({ maxmemory: String(LIMIT_BYTES), appendonly: "yes", ...settings });
  for (const [node, name] of [
    [group.primary, "new"],
    [replica, "old"],
  ]) {
    for (let index = 0; index < KEY_COUNT; index++) {
      const value = name.repeat(3000);
      await node.call(...(index % 2 ? ["SET", `${name}:${index}`, value] : ["HSET", `${name}:${index}`, "f", value]));
    }
  }
  return { ...group, replica, loading: replica.engine.service(Persistence).loading };
}

const wentThroughDisk = (replica) => JSON.stringify(replica.messages).includes("the old goes first");

test("a full sync that does not fit beside the old data replaces it within the limit, and survives a crash", async () => {
  const { clock, primary, replica } = await startPair();
  await primary.call("FUNCTION", "LOAD", LIBRARY);
  const { memory } = replica.engine;
  let peakBytes = 0;
  await follow(replica, primary);
  await primary.call("SET", "later", 1);
  await clock.until(() => {
    peakBytes = Math.max(peakBytes, memory.usedBytes);
    return isCaughtUp(primary, replica);
  });
  assert.ok(wentThroughDisk(replica));
  assert.ok(peakBytes < LIMIT_BYTES * 1.3, `${peakBytes}`);
  await assertSameDigest(primary, replica);
  assert.deepEqual(await replica.call("FUNCTION", "LIST"), await primary.call("FUNCTION", "LIST"));
  await clock.run(3000);
  replica.kill();
  await replica.restart();
  await assertSameDigest(primary, replica);
});

for (const settings of [{ "repl-diskless-load": "swapdb" }, { maxmemory: "10mb" }]) {
  test(`a full sync is loaded beside the old data with ${JSON.stringify(settings)}`, async () => {
    const { clock, primary, replica } = await startPair(settings);
    await follow(replica, primary);
    await clock.until(() => isCaughtUp(primary, replica));
    assert.ok(!wentThroughDisk(replica));
    await assertSameDigest(primary, replica);
  });
}

const DAMAGES = [
  ["a wrong checksum", (dump) => dump.replace("newnew", "nownow"), /checksum/],
  // A checksum of zeros is not checked.
  ["a library that fails", (dump) => dump.replace("register", "refister").slice(0, -8) + "\0".repeat(8), /library/],
];

for (const [name, damage, reason] of DAMAGES) {
  test(`a full sync that does not fit, and has ${name}, leaves the old data whole`, async () => {
    const { simulation, clock, primary, replica } = await startPair();
    await primary.call("FUNCTION", "LOAD", LIBRARY);
    const digest = await replica.call("DEBUG", "DIGEST");
    const chunks = [];
    const options = { atInstant: () => ({}), signal: new AbortController().signal };
    let isRead = false;
    void (async () => {
      for await (const chunk of primary.engine.service(Persistence).streamSnapshot(options)) {
        chunks.push(chunk.toString("latin1"));
      }
      isRead = true;
    })();
    await clock.until(() => isRead);
    const dump = damage(chunks.join(""));
    const scripted = await startScriptedPrimary(
      simulation,
      () => `+FULLRESYNC ${"a".repeat(40)} 0\r\n$${dump.length}\r\n`,
    );
    await follow(replica, scripted);
    const { upstream } = replicationOf(replica);
    await clock.until(() => upstream.session?.stage === "loading");
    const { staged } = upstream.session.receiver.dump;
    for (let at = 0; at < dump.length; at += 100_000) {
      scripted.send(dump.slice(at, at + 100_000));
      await clock.run(100);
    }
    assert.ok(staged.hasForgotten);
    await clock.until(() => upstream.failure !== undefined);
    assert.match(upstream.failure, reason);
    assert.equal(await replica.call("DEBUG", "DIGEST"), digest);
  });
}

test("a replica whose disk is read-only says so, and loads a full sync beside the old data", async () => {
  const { clock, primary, replica } = await startPair();
  replica.disk.onOperation = (_, path) => (path.includes("sync-") ? "EROFS" : undefined);
  await follow(replica, primary);
  await clock.until(() => isCaughtUp(primary, replica));
  assert.match(JSON.stringify(replica.messages), /cannot be kept in .*EROFS.*beside the old data/);
  await assertSameDigest(primary, replica);
});

test("a disk that fills up during a full sync leaves the old data whole, until there is room", async () => {
  const { clock, primary, replica } = await startPair();
  const digest = await replica.call("DEBUG", "DIGEST");
  const needsCopy = () => replicationOf(replica).upstream?.session?.receiver?.dump.staged.hasForgotten;
  replica.disk.onOperation = (_, path) => (path.includes("sync-") && needsCopy() ? "ENOSPC" : undefined);
  await follow(replica, primary);
  const { upstream } = replicationOf(replica);
  await clock.until(() => upstream.failure !== undefined);
  assert.match(upstream.failure, /cannot be kept in .*ENOSPC/);
  assert.equal(await replica.call("DEBUG", "DIGEST"), digest);
  replica.disk.onOperation = () => undefined;
  await clock.until(() => isCaughtUp(primary, replica));
  await assertSameDigest(primary, replica);
});

test("a link that is lost once the old data has gone leaves the new data", async () => {
  const { clock, primary, replica, loading } = await startPair();
  const begin = loading.begin.bind(loading);
  loading.begin = (sizeBytes) => {
    begin(sizeBytes);
    replicationOf(replica).upstream.stop();
  };
  await follow(replica, primary);
  await clock.until(() => wentThroughDisk(replica) && !loading.isActive);
  await assertSameDigest(primary, replica);
});
