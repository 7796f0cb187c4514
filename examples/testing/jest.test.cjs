const { Redis } = require("ioredis");
const { open } = require("merzdb");
const { createClient } = require("redis");
const { isSignedIn, signIn } = require("./sessions.cjs");

let db;
beforeEach(async () => {
  // ioredis needs the real nextTick to connect, and node-redis the real setImmediate.
  jest.useFakeTimers({ doNotFake: ["nextTick", "setImmediate"] });
  db = await open();
});
afterEach(() => db.close());

test("a session ends after an hour", async () => {
  const redis = new Redis(db.ioredisOptions());
  await signIn(redis, "ada");
  expect(await isSignedIn(redis, "ada")).toBe(true);
  jest.advanceTimersByTime(3_600_001);
  expect(await isSignedIn(redis, "ada")).toBe(false);
});

test("node-redis sees the instance's clock", async () => {
  const client = await createClient(await db.nodeRedisOptions()).connect();
  await client.set("code", Buffer.from("1234"), { EX: 60 });
  await db.advance(45_000);
  expect(await client.ttl("code")).toBe(15);
  await client.close();
});
