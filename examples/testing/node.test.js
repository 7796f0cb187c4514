import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Redis } from "ioredis";
import { open } from "merzdb";
import { isSignedIn, signIn } from "./sessions.cjs";

// Seed once, and give each test a copy.
const seeded = await open({ seed: 1 });
await signIn(new Redis(seeded.ioredisOptions()), "ada");
after(() => seeded.close());

async function connect(t) {
  const db = await seeded.clone();
  t.after(() => db.close());
  return new Redis(db.ioredisOptions());
}

test("signing out ends a session", async (t) => {
  const redis = await connect(t);
  await redis.flushall();
  assert.equal(await isSignedIn(redis, "ada"), false);
});

test("a session ends after an hour", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  const redis = await connect(t);
  assert.equal(await isSignedIn(redis, "ada"), true);
  t.mock.timers.tick(3_600_001);
  assert.equal(await isSignedIn(redis, "ada"), false);
});
