import assert from "node:assert/strict";
import { it } from "node:test";
import { Redis } from "ioredis";
import Redlock from "redlock";
import { addressOf, onBothServers } from "./servers.ts";

const MINUTE_MS = 60_000;
const REFUSED = { name: "LockError" };

onBothServers(
  "redlock over three servers",
  (servers) => {
    function contender(t, retryCount = 0) {
      const clients = servers.map((server) => new Redis(addressOf(server)));
      t.after(() => clients.map((client) => client.disconnect()));
      return { clients, redlock: new Redlock(clients, { retryCount, retryDelay: 5, retryJitter: 5 }) };
    }

    it("lets one holder in at a time", async (t) => {
      const increment = async ({ clients: [client], redlock }) => {
        for (let round = 0; round < 10; round++) {
          const lock = await redlock.lock("counter:lock", MINUTE_MS);
          await client.set("counter", Number(await client.get("counter")) + 1);
          await lock.unlock();
        }
      };
      await Promise.all([1, 2, 3].map(() => increment(contender(t, -1))));
      assert.equal(await contender(t).clients[0].get("counter"), "30");
    });

    it("takes several resources, extends them and frees them", async (t) => {
      const { clients, redlock } = contender(t);
      const lock = await redlock.lock(["a", "b"], MINUTE_MS);
      await assert.rejects(redlock.lock(["b", "c"], MINUTE_MS), REFUSED);
      await lock.extend(10 * MINUTE_MS);
      assert.ok((await clients[1].pttl("b")) > MINUTE_MS);
      await lock.unlock();
      assert.equal(await clients[1].exists("a", "b", "c"), 0);
    });

    it("passes an expired lock on, and its old holder cannot free it", async (t) => {
      const { clients, redlock } = contender(t, -1);
      const stale = await redlock.lock("lease", MINUTE_MS);
      await Promise.all(clients.map((client) => client.pexpire("lease", 20)));
      const fresh = await redlock.lock("lease", MINUTE_MS);
      await assert.rejects(stale.unlock(), REFUSED);
      await fresh.unlock();
    });

    it("needs a majority", async (t) => {
      const { clients, redlock } = contender(t);
      await clients[0].set("quorum", "another");
      await (await redlock.lock("quorum", MINUTE_MS)).unlock();
      await clients[1].set("quorum", "another");
      await assert.rejects(redlock.lock("quorum", MINUTE_MS), REFUSED);
    });
  },
  3,
);
