import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../../support/eventually.ts";
import { ManualEngine } from "../../../support/manual-engine.ts";
import { startMerzdb } from "../../../support/servers.ts";
import { Peer } from "./peer.ts";

const SETTING = "client-output-buffer-limit";

function stalledSubscriber(limit: string) {
  const manual = new ManualEngine();
  const peer = new Peer(manual);
  manual.raw("CONFIG", "SET", SETTING, limit);
  peer.run("SUBSCRIBE c");
  peer.isReading = false;
  return { manual, peer, publish: (bytes: number) => manual.raw("PUBLISH", "c", "x".repeat(bytes)) };
}

test("setting one class keeps the others, and a mistake changes none", () => {
  const manual = new ManualEngine();
  manual.raw("CONFIG", "SET", SETTING, "REPLICA 1kb 2 3");
  for (const bad of ["normal 1 1", "master 1 1 1", "normal 1 1 1 pubsub x 1 1", "pubsub 1 1 -1"]) {
    assert.match(manual.raw("CONFIG", "SET", SETTING, bad), /^-ERR .*buffer limit configuration/);
  }
  assert.match(manual.raw("CONFIG", "GET", SETTING), /\nnormal 0 0 0 slave 1024 2 3 pubsub 33554432 8388608 60\r/);
});

test("the soft limit closes a client only once it has stayed over", () => {
  const { manual, peer, publish } = stalledSubscriber("pubsub 0 1000 5");
  publish(2000);
  manual.advance(4000);
  peer.backlogBytes = 0;
  manual.advance(200);
  publish(2000);
  manual.advance(4000);
  assert.equal(peer.client.isClosed, false);
  manual.advance(1200);
  assert.equal(peer.client.isClosed, true);
  assert.match(manual.raw("INFO", "stats"), /client_output_buffer_limit_disconnections:1\r/);
});

test("one script cannot pile up much more than the hard limit", () => {
  const { manual, peer } = stalledSubscriber("pubsub 1mb 0 0");
  const script = "for i = 1, 2000 do redis.call('publish', 'c', ARGV[1]) end return redis.call('get', 'k')";
  let mostBytes = 0;
  manual.engine.dispatcher.setTracer({ after: () => (mostBytes = Math.max(mostBytes, peer.client.outputBytes)) }, true);
  assert.equal(manual.raw("EVAL", script, 0, "x".repeat(10_000)), "$-1\r\n");
  assert.equal(peer.client.isClosed, true);
  assert.ok(mostBytes < 1.5e6, `${mostBytes} bytes`);
});

test("a normal client over its limit gets no reply, and its transaction still runs whole", () => {
  const manual = new ManualEngine();
  const peer = new Peer(manual);
  manual.raw("SET", "big", "x".repeat(20_000));
  manual.raw("CONFIG", "SET", SETTING, "normal 10000 0 0");
  assert.equal(peer.run("MULTI", "GET big", "DEL big", "EXEC"), "");
  assert.equal(peer.client.isClosed, true);
  assert.equal(manual.raw("DBSIZE"), ":0\r\n");
});

test("over TCP a subscriber that stalls is dropped, and one that only pauses loses nothing", async (t) => {
  const server = await startMerzdb([`--${SETTING}`, "pubsub", "24mb", "0", "0"]);
  t.after(() => server.stop());
  const [publisher, stalled, paused] = await Promise.all([server.connect(), server.connect(), server.connect()]);
  await stalled.call("SUBSCRIBE", "both", "flood");
  await paused.call("SUBSCRIBE", "both");
  for (const { socket } of [stalled, paused]) socket.pause();
  const large = "x".repeat(1 << 20);
  const messages = [...Array(12).fill(large), "a", "b", "c"];
  for (const message of messages) assert.equal(await publisher.call("PUBLISH", "both", message), 2);
  paused.socket.resume();
  for (const message of messages) assert.deepEqual(await paused.read(), ["message", "both", message]);
  await eventually(async () => (await publisher.call("PUBLISH", "flood", large)) === 0);
  assert.equal(await publisher.call("PUBLISH", "both", "still there"), 1);
});
