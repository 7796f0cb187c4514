// node --import merzdb/test --test examples/testing/app.test.js
import assert from "node:assert/strict";
import { once } from "node:events";
import { beforeEach, test } from "node:test";
import { db } from "merzdb/test";
import { nameOf, pay, remindInAnHour, startWorker } from "./app.js";

beforeEach(() => db.reset({ data: { "user:1": { name: "Ada" } } }));

test("a name takes one command", async () => {
  const { commands } = db.record("* user:*");
  assert.equal(await nameOf(1), "Ada");
  assert.deepEqual(commands, [["HGET", "user:1", "name"]]);
});

test("an error makes a guest", async () => {
  db.faults.failNext("HGET", "LOADING Redis is loading the dataset in memory");
  assert.equal(await nameOf(1), "guest");
});

test("a lost reply pays twice, which is a bug in this app", async () => {
  db.faults.loseNextReply("INCRBY balance");
  await pay(10);
  assert.deepEqual(await db.dump({ match: "balance" }), { balance: "20" });
});

test("the reminder goes out after an hour", async (t) => {
  const send = t.mock.fn();
  const worker = startWorker(send);
  t.after(() => worker.close());
  const done = once(worker, "completed");
  await remindInAnHour("ada");
  await db.advance(3_600_000);
  await done;
  assert.deepEqual(send.mock.calls[0].arguments, ["ada"]);
});
