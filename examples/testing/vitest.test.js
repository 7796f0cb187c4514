import { Redis } from "ioredis";
import { open } from "merzdb";
import { createClient } from "redis";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { isSignedIn, signIn } from "./sessions.cjs";

let db;
beforeEach(async () => {
  db = await open();
});
afterEach(async () => {
  vi.useRealTimers();
  await db.close();
});

test("a session ends after an hour", async () => {
  const redis = new Redis(db.ioredisOptions());
  await signIn(redis, "ada");
  expect(await isSignedIn(redis, "ada")).toBe(true);
  await db.advance(3_600_000);
  expect(await isSignedIn(redis, "ada")).toBe(false);
});

test("keys follow fake timers", async () => {
  vi.useFakeTimers();
  const redis = new Redis(db.ioredisOptions());
  await signIn(redis, "ada");
  vi.advanceTimersByTime(3_600_001);
  expect(await isSignedIn(redis, "ada")).toBe(false);
});

test("node-redis needs the real setImmediate", async () => {
  vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
  const client = await createClient(await db.nodeRedisOptions()).connect();
  await client.setEx("code", 60, "1234");
  vi.advanceTimersByTime(45_000);
  expect(await client.ttl("code")).toBe(15);
  await client.close();
});
