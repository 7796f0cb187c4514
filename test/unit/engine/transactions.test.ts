import assert from "node:assert/strict";
import { test } from "node:test";
import { ManualEngine } from "../../support/manual-engine.ts";
import { Peer } from "./messaging/peer.ts";

/** What comes before WATCH k, what another client then does, how long passes, and whether EXEC still runs. */
const WATCH_CASES: [before: string[], meanwhile: string[], waitMs: number, runs: boolean][] = [
  [["SET k v"], ["GET k", "SET other v", "SETNX k w"], 0, true],
  [["SET k v"], ["SET k v"], 0, false],
  [[], ["SET k v", "DEL k"], 0, false],
  [["SET k v PX 500"], [], 1000, false],
  [["SET k v PX 5"], [], 10, false],
  [["SET k v PX 500"], [], 400, true],
  [["SET k v"], ["FLUSHDB"], 0, false],
  [["SET k v"], ["FLUSHALL"], 0, false],
  [["SET other v"], ["FLUSHALL"], 0, true],
  [["SET k v"], ["SELECT 1", "SET k v", "FLUSHDB"], 0, true],
  [["SET k v"], ["SWAPDB 0 1"], 0, false],
  [["SELECT 1", "SET k v"], ["SWAPDB 0 1"], 0, false],
  [["SET other v"], ["SWAPDB 0 1"], 0, true],
  [["XADD k 1 f v", "XGROUP CREATE k g 0"], ["XREADGROUP GROUP g c STREAMS k >", "XACK k g 1"], 0, true],
];

for (const [before, meanwhile, waitMs, runs] of WATCH_CASES) {
  test(`after [${before}], a watch ${runs ? "survives" : "is broken by"} [${meanwhile}] and ${waitMs} ms`, () => {
    const manual = new ManualEngine();
    const [watcher, other] = [new Peer(manual), new Peer(manual)];
    other.run(...before);
    watcher.run("WATCH k", "MULTI", "PING");
    other.run(...meanwhile);
    manual.advance(waitMs);
    assert.equal(watcher.run("EXEC"), runs ? "*1 +PONG" : "*-1");
    assert.equal(manual.engine.transactions.keys.size, 0);
  });
}

test("a key that expired before WATCH does not break it", () => {
  const manual = new ManualEngine();
  const peer = new Peer(manual);
  peer.run("SET k v PX 5");
  manual.advance(10);
  peer.run("WATCH k", "MULTI");
  manual.advance(1000);
  assert.equal(peer.run("EXEC"), "*0");
});

test("interleaved transactions keep their own commands", () => {
  const manual = new ManualEngine();
  const peers = [new Peer(manual), new Peer(manual)];
  for (const size of [1, 254, 255, 20_000, 3]) {
    const words = ["a", "b"].map((letter) => letter.repeat(size));
    for (const peer of peers) peer.run("MULTI");
    for (const [index, peer] of peers.entries()) peer.run(`ECHO ${words[index]}`, "MGET x y");
    for (const [index, peer] of peers.entries()) assert.equal(peer.run("EXEC"), `*2 ${words[index]} *2 $-1 $-1`);
  }
});

test("a blocked client sees only what a transaction leaves", () => {
  const manual = new ManualEngine();
  const [blocked, writer] = [new Peer(manual), new Peer(manual)];
  blocked.run("BLPOP k 0");
  writer.run("MULTI", "RPUSH k a", "DEL k", "RPUSH k b", "EXEC");
  assert.equal(blocked.read(), "*2 k b");
});

test("a queue beyond client-query-buffer-limit closes the client and runs nothing", () => {
  const manual = new ManualEngine();
  const peer = new Peer(manual);
  peer.run(
    "CONFIG SET client-query-buffer-limit 1mb",
    "MULTI",
    ...Array(3).fill(`SET k ${"x".repeat(400_000)}`),
    "EXEC",
  );
  assert.equal(peer.client.isClosed, true);
  assert.equal(manual.raw("DBSIZE"), ":0\r\n");
});
