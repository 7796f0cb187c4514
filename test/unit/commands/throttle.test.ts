import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { ManualEngine } from "../../support/manual-engine.ts";
import { recordPropagation } from "../../support/propagation.ts";

const throttle = (server, ...args) =>
  Array.from(server.raw("CL.THROTTLE", "k", ...args).matchAll(/:(-?\d+)/g), ([, n]) => Number(n));

test("a funnel takes a burst, refuses, and drains", () => {
  const server = new ManualEngine();
  // Three units at once, and then one in two seconds: [wait in ms, quantity, reply].
  for (const [waitMs, quantity, expected] of [
    [0, 0, [0, 3, 3, -1, 0]],
    [0, 4, [1, 3, 3, -1, 0]],
    [0, 1, [0, 3, 2, -1, 2]],
    [0, 2, [0, 3, 0, -1, 6]],
    [0, 1, [1, 3, 0, 2, 6]],
    [1999, 1, [1, 3, 0, 1, 5]],
    [1, 1, [0, 3, 0, -1, 6]],
    [3000, 3, [1, 3, 1, 3, 3]],
    [0, -1, [0, 3, 2, -1, 1]],
    [0, -9, [0, 3, 3, -1, 0]],
    [60_000, 3, [0, 3, 0, -1, 6]],
  ]) {
    server.advance(waitMs);
    assert.deepEqual(throttle(server, 2, 30, 60, quantity), expected);
  }
  server.advance(6001);
  assert.equal(server.raw("EXISTS", "k"), ":0\r\n");
});

test("the burst is exact at any rate", () => {
  const server = new ManualEngine();
  const upTo = (max) => fc.integer({ min: 1, max });
  fc.assert(
    fc.property(fc.nat(20), upTo(1_000_000), upTo(100_000_000), (maxBurst, count, period) => {
      server.raw("DEL", "k");
      for (let left = maxBurst; left >= 0; left--) {
        assert.deepEqual(throttle(server, maxBurst, count, period).slice(0, 3), [0, maxBurst + 1, left]);
      }
      assert.equal(throttle(server, maxBurst, count, period)[0], 1);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("only a change is propagated, as a SET of redis-cell's value", () => {
  const server = new ManualEngine();
  const propagated = recordPropagation(server);
  for (const quantity of [0, 1, 1, -1]) throttle(server, 0, 3, 1, quantity);
  assert.deepEqual(propagated(), ["SET k 1800000000333333333 PXAT 1800000000333", "DEL k"]);
});

test("bad arguments get an error and change nothing", () => {
  const server = new ManualEngine();
  for (const [args, message] of [
    [[1, 1], "Usage: cl.throttle <key> <max_burst> <count per period> <period> [<quantity>]"],
    [[1, "1.5", 1], "Couldn't parse as integer: 1.5"],
    [[1, 1, 1, "+-1"], "Couldn't parse as integer: +-1"],
    [[1, 0, 1], "Zero rates are not supported"],
    [[1, 1, 0], "Zero rates are not supported"],
    [[1, 2e9, 1], "Zero rates are not supported"],
    [[1, -1, 1], "Negative bursts and rates are not supported"],
    [["9223372036854775807", 1, 1], "The funnel would take too long to drain"],
  ]) {
    assert.equal(server.raw("CL.THROTTLE", "k", ...args), `-Cell error: Store error: ${message}\r\n`);
  }
  assert.equal(server.raw("DBSIZE"), ":0\r\n");
  assert.deepEqual(throttle(server, "+01", "001", 1), [0, 2, 1, -1, 1]);
  server.raw("SET", "k", "text");
  assert.match(server.raw("CL.THROTTLE", "k", 1, 1, 1), /Couldn't parse/);
  server.raw("RPUSH", "l", 1);
  assert.match(server.raw("CL.THROTTLE", "l", 1, 1, 1), /^-WRONGTYPE/);
});
