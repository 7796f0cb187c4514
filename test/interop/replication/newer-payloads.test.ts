import assert from "node:assert/strict";
import { test } from "node:test";
import { caughtUp, follow, start } from "../../support/peers.ts";

// From Redis 7.4.1: the set {a, b}, and a library whose function "one" returns 1.
const SET = Buffer.from("FA0NAAAAAgCBYQKBYgL/DACoRYMHThahlA==", "base64");
const LIBRARY = Buffer.from(
  "9UBGIyFsdWEgbmFtZT1saWIKcmVkaXMucmVnaXN0ZXJfZnVuY3Rpb24oIm9uZSIsIGZ1bmN0aW9uKCkgcmV0dXJuIDEgZW5kKQwA339JOZVy0Ak=",
  "base64",
);

test("what is restored from a newer Redis's payloads reaches an older replica", async (t) => {
  const [primary, replica] = await Promise.all([start(t, "merzdb"), start(t, "redis")]);
  await follow(replica, primary);
  await caughtUp(primary, replica);
  await primary.client.call("RESTORE", "set", 4_000_000_000_000, SET, "ABSTTL");
  await primary.client.call("FUNCTION", "RESTORE", LIBRARY);
  await primary.client.call("FUNCTION", "RESTORE", LIBRARY, "REPLACE");
  await caughtUp(primary, replica);
  assert.deepEqual(await replica.client.call("SORT_RO", "set", "ALPHA"), ["a", "b"]);
  assert.equal(await replica.client.call("PEXPIRETIME", "set"), 4_000_000_000_000);
  assert.match(JSON.stringify(await replica.client.call("FUNCTION", "LIST")), /"one"/);
  assert.doesNotMatch(String(await replica.client.call("INFO", "errorstats")), /errorstat_/);
});
