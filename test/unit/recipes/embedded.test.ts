import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { DelayQueue, FunnelLimiter, SlidingWindowLimiter } from "../../../src/recipes/index.ts";
import { recipeScenarios } from "../../recipes/suite.ts";
import { embeddedTarget } from "../../recipes/targets.ts";

const HOUR_MS = 3_600_000;

// One test at a time, since they move the instance's clock.
describe("recipes on an embedded instance", () => {
  let db: { advance(durationMs: number): Promise<void>; close(): Promise<void> };
  before(async () => {
    db = await (await import("../../../src/index.ts")).open();
  });
  after(() => db?.close());

  recipeScenarios("embedded", () => embeddedTarget(db));

  it("follows the instance's clock", async () => {
    const queue = new DelayQueue(db, "clock");
    const limiters = [
      new SlidingWindowLimiter(db, "clock", { limit: 1, windowMs: HOUR_MS }),
      new FunnelLimiter(db, "clock", { maxBurst: 0, count: 1, periodMs: HOUR_MS }),
    ];
    const allowed = () => Promise.all(limiters.map(async (limiter) => (await limiter.take("ann")).allowed));
    await queue.send("due", { delayMs: HOUR_MS });
    assert.deepEqual(await allowed(), [true, true]);
    await db.advance(HOUR_MS / 2);
    assert.deepEqual(await allowed(), [false, false]);
    const receiving = queue.receive();
    assert.equal(await queue.receive({ waitMs: 0 }), undefined);
    await db.advance(HOUR_MS / 2 + 1);
    assert.deepEqual(await allowed(), [true, true]);
    assert.equal((await receiving).message, "due");
  });
});
