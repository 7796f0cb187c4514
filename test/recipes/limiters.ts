import assert from "node:assert/strict";
import { FunnelLimiter, SlidingWindowLimiter } from "../../src/recipes/index.ts";
import { FOREVER_MS, type Scenario, survivors, times } from "./scenario.ts";

/** Both limiters are set to allow 25 calls. */
async function assertExactUnderCompetition(peers, limiters) {
  const early = await Promise.all(times(5, () => limiters[0].take("ann")));
  const racing = survivors(times(90, (index) => limiters[index % 3].take("ann")));
  peers[0].die();
  const allowed = [...early, ...(await racing)].filter((verdict) => verdict.allowed);
  // The dead client's last calls may have counted though nobody saw the answers.
  assert.ok(allowed.length >= 5 && allowed.length <= 25);
  assert.equal(new Set(allowed.map(({ remaining }) => remaining)).size, allowed.length);
  assert.equal((await limiters[1].take("ann")).allowed, false);

  const verdicts = await Promise.all(times(60, (index) => limiters[1 + (index % 2)].take("}bob")));
  const remaining = verdicts.filter((verdict) => verdict.allowed).map((verdict) => verdict.remaining);
  assert.deepEqual(
    remaining.sort((a, b) => a - b),
    times(25, (number) => number),
  );
}

export function slidingWindowScenarios(scenario: Scenario): void {
  scenario("is exact for simultaneous calls, while a client dies", async ({ peers, name }) => {
    const limiters = peers.map(
      ({ client }) => new SlidingWindowLimiter(client, name, { limit: 25, windowMs: FOREVER_MS }),
    );
    await assertExactUnderCompetition(peers, limiters);
  });

  scenario("slides, and charges nothing for a refused call", async ({ peers, name, pass }) => {
    const limiter = (windowMs) => new SlidingWindowLimiter(peers[0].client, name, { limit: 2, windowMs });
    const long = limiter(FOREVER_MS);
    await long.take(7);
    await pass(100);
    await long.take(7);
    for (const refusal of await Promise.all(times(5, () => long.take(7)))) {
      assert.deepEqual([refusal.allowed, refusal.limit, refusal.remaining], [false, 2, 0]);
      assert.ok(refusal.resetAfterMs <= FOREVER_MS && refusal.retryAfterMs <= refusal.resetAfterMs - 99);
    }
    const calls = `merzdb:{window:${name}:7}:calls`;
    assert.equal(Number(await peers[1].call("ZCARD", calls)), 2);
    assert.ok(Number(await peers[1].call("PTTL", calls)) > 0);
    assert.equal((await limiter(100).take(7)).allowed, true);
  });

  scenario("allows a call after the time to retry", async ({ peers, name, pass }) => {
    await assertRetrySucceeds(new SlidingWindowLimiter(peers[0].client, name, { limit: 2, windowMs: 200 }), 200, pass);
  });
}

async function assertRetrySucceeds(limiter, longestWaitMs, pass) {
  let verdict = await limiter.take("ann");
  while (verdict.allowed) verdict = await limiter.take("ann");
  assert.ok(verdict.retryAfterMs > 0 && verdict.retryAfterMs <= longestWaitMs);
  await pass(verdict.retryAfterMs);
  assert.equal((await limiter.take("ann")).allowed, true);
}

export function funnelScenarios(scenario: Scenario): void {
  scenario("allows exactly its burst, while a client dies", async ({ peers, name }) => {
    const options = { maxBurst: 24, count: 7, periodMs: 10 * FOREVER_MS };
    await assertExactUnderCompetition(
      peers,
      peers.map(({ client }) => new FunnelLimiter(client, name, options)),
    );
  });

  scenario("answers by the rule of CL.THROTTLE", async ({ peers, name }) => {
    // `CL.THROTTLE key 15 30 60` drains a unit in 2 seconds. Here a second lasts FOREVER_MS.
    const funnel = new FunnelLimiter(peers[0].client, name, { maxBurst: 15, count: 30, periodMs: 60 * FOREVER_MS });
    const take = async (cost) => {
      const { allowed, limit, remaining, retryAfterMs, resetAfterMs } = await funnel.take("ann", cost);
      return [allowed, limit, remaining, Math.ceil(retryAfterMs / FOREVER_MS), Math.ceil(resetAfterMs / FOREVER_MS)];
    };
    assert.deepEqual(await take(17), [false, 16, 16, Infinity, 0]);
    assert.deepEqual(await take(1), [true, 16, 15, 0, 2]);
    assert.deepEqual(await take(0), [true, 16, 15, 0, 2]);
    assert.deepEqual(await take(12), [true, 16, 3, 0, 26]);
    assert.deepEqual(await take(5), [false, 16, 3, 4, 26]);
    assert.deepEqual(await take(3), [true, 16, 0, 0, 32]);
    assert.deepEqual(await take(1), [false, 16, 0, 2, 32]);
  });

  scenario("allows a call after the time to retry", async ({ peers, name, pass }) => {
    await assertRetrySucceeds(
      new FunnelLimiter(peers[0].client, name, { maxBurst: 2, count: 3, periodMs: 500 }),
      167,
      pass,
    );
  });
}
