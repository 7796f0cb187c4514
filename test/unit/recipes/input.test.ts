import assert from "node:assert/strict";
import { it } from "node:test";
import fc from "fast-check";
import { createClientPool, createSentinel } from "redis";
import {
  Cache,
  DelayQueue,
  FunnelLimiter,
  IdGenerator,
  Lock,
  OptimisticUpdater,
  SlidingWindowLimiter,
} from "../../../src/recipes/index.ts";
import { KeyNames } from "../../../src/recipes/keys.ts";

const untouched = () => assert.fail("bad input reached the server");
const db = { call: untouched, connect: untouched };
const load = () => 1;

it("names the clients that it takes", () => {
  const sentinel = createSentinel({ name: "main", sentinelRootNodes: [] });
  for (const client of [undefined, {}, "redis://127.0.0.1", Promise.resolve(db), createClientPool(), sentinel]) {
    assert.throws(() => new Lock(client, "a"), /takes an ioredis/);
  }
});

it("refuses bad input by name, before it sends anything", async () => {
  const cases = [
    [/name/, () => new Lock(db, "")],
    [/leaseMs/, () => new Lock(db, "a", { leaseMs: 2 ** 31 })],
    [/waitMs/, () => new Lock(db, "a").acquire({ waitMs: -1 })],
    [/keys/, () => new OptimisticUpdater(db).update("a", load)],
    [/maxAttempts/, () => new OptimisticUpdater(db, { maxAttempts: 0 })],
    [/delayMs/, () => new DelayQueue(db, "a").send(1, { delayMs: Number.NaN })],
    [/JSON/, () => new DelayQueue(db, "a").send(undefined)],
    [/limit/, () => new SlidingWindowLimiter(db, "a", { limit: "5", windowMs: 1 })],
    [/id/, () => new SlidingWindowLimiter(db, "a", { limit: 5, windowMs: 1 }).take(undefined)],
    [/cost/, () => new FunnelLimiter(db, "a", { maxBurst: 1, count: 1, periodMs: 1 }).take("ann", -1)],
    [/drain/, () => new FunnelLimiter(db, "a", { maxBurst: 1e15, count: 1, periodMs: 1000 })],
    [/offset/, () => new IdGenerator(db, "a", { stride: 2, offset: 3 })],
    [/ttlMs/, () => new Cache(db, "a", { load })],
    [/load/, () => new Cache(db, "a", { ttlMs: 1 })],
    [/jitter/, () => new Cache(db, "a", { load, ttlMs: 1, jitter: 1 })],
    [/errorRate/, () => new Cache(db, "a", { load, ttlMs: 1, bloom: { capacity: 1, errorRate: 0 } })],
    [/bloom option/, () => new Cache(db, "a", { load, ttlMs: 1 }).fillBloom(() => [])],
  ];
  for (const [message, act] of cases) {
    await assert.rejects(
      async () => act(),
      (error) => !(error instanceof assert.AssertionError) && message.test(error.message),
      String(act),
    );
  }
});

it("gives different objects different keys, and one object's keys one hash tag", () => {
  const word = fc.string({ unit: fc.constantFrom("a", ":", "{", "}", "%", "%3A"), minLength: 1, maxLength: 3 });
  const owners = new Map();
  const property = fc.property(word, fc.option(word), (name, subject) => {
    const names = new KeyNames("cache", name);
    const keys = subject === null ? names.own("x", "y") : names.of(subject, "x", "y");
    const [first, second] = keys.map((key) => /\{([^}]*)\}/.exec(key)[1]);
    assert.ok(first !== "" && first === second);
    assert.deepEqual(owners.get(keys[0]) ?? [name, subject], [name, subject]);
    owners.set(keys[0], [name, subject]);
  });
  fc.assert(property, { seed: 6, numRuns: 2000 });
});
