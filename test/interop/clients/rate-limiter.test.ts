import assert from "node:assert/strict";
import { it } from "node:test";
import { Redis } from "ioredis";
import { RateLimiterRedis } from "rate-limiter-flexible";
import { createClient } from "redis";
import { eventually } from "../../support/eventually.ts";
import { addressOf, onBothServers } from "./servers.ts";

const HOUR_SECONDS = 3600;

const STORES = {
  async ioredis(t, address) {
    const storeClient = new Redis(address);
    t.after(() => storeClient.disconnect());
    return { storeClient };
  },
  async "node-redis"(t, socket) {
    const storeClient = await createClient({ socket }).connect();
    t.after(() => storeClient.destroy());
    return { storeClient, useRedisPackage: true };
  },
};

onBothServers("rate-limiter-flexible", (servers) => {
  for (const [name, store] of Object.entries(STORES)) {
    const limiter = async (t, options) =>
      new RateLimiterRedis({
        ...(await store(t, addressOf(servers[0]))),
        keyPrefix: t.name,
        duration: HOUR_SECONDS,
        ...options,
      });

    it(`shares its points between processes, with ${name}`, async (t) => {
      const limiters = [await limiter(t, { points: 10 }), await limiter(t, { points: 10 })];
      const tries = await Promise.allSettled(Array.from({ length: 30 }, (_, i) => limiters[i % 2].consume("ada")));
      const left = tries.filter(({ value }) => value).map(({ value }) => value.remainingPoints);
      assert.deepEqual(left.sort(), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
      assert.equal((await limiters[0].get("ada")).consumedPoints, 30);
      assert.equal(await limiters[0].get("bob"), null);
    });

    it(`fines, rewards, blocks and forgets, with ${name}`, async (t) => {
      const logins = await limiter(t, { points: 5, blockDuration: 24 * HOUR_SECONDS });
      assert.equal((await logins.penalty("ada", 4)).remainingPoints, 1);
      assert.equal((await logins.reward("ada", 2)).remainingPoints, 3);
      await assert.rejects(logins.consume("ada", 4), { remainingPoints: 0 });
      assert.ok((await logins.get("ada")).msBeforeNext > 23 * HOUR_SECONDS * 1000);
      assert.equal(await logins.delete("ada"), true);
      assert.equal((await logins.consume("ada")).isFirstInDuration, true);
    });

    it(`starts afresh after its window, with ${name}`, async (t) => {
      const requests = await limiter(t, { points: 1, duration: 1 });
      await requests.consume("ada");
      await eventually(async () => (await requests.get("ada")) === null);
      assert.equal((await requests.consume("ada")).consumedPoints, 1);
    });
  }
});
