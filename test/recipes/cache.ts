import assert from "node:assert/strict";
import { Cache, WaitTimeoutError } from "../../src/recipes/index.ts";
import { eventually } from "../support/eventually.ts";
import { countScripts, FOREVER_MS, gate, type Scenario, times } from "./scenario.ts";

const cacheOf = ({ client }, name, load, options = {}) =>
  new Cache(client, name, { ttlMs: FOREVER_MS, leaseMs: FOREVER_MS, load, ...options });

/** Starts a `get` whose load ends when the test says so. */
async function slowGet(peer, name, options = {}) {
  const [started, finished] = [gate(), gate()];
  const load = () => {
    started.open();
    return finished.opened;
  };
  const cache = cacheOf(peer, name, load, options);
  const getting = cache.get("a");
  await started.opened;
  return { cache, getting, finish: finished.open };
}

export function cacheScenarios(scenario: Scenario): void {
  scenario("loads once in a stampede, after the first loader died", async ({ peers, name }) => {
    await slowGet(peers[0], name, { leaseMs: 150 });
    let loads = 0;
    const caches = peers.slice(1).map((peer) => cacheOf(peer, name, async () => ({ load: ++loads })));
    const stampede = times(40, (index) => caches[index % 2].get("a"));
    peers[0].die();
    assert.deepEqual(
      await Promise.all(stampede),
      times(40, () => ({ load: 1 })),
    );
    assert.equal(loads, 1);
  });

  scenario("keeps the right to load beyond its lease", async ({ peers, name }) => {
    const slow = await slowGet(peers[0], name, { leaseMs: 2400 });
    const other = cacheOf(peers[1], name, () => "second load");
    const patient = other.get("a");
    await assert.rejects(other.get("a", { waitMs: 2500 }), WaitTimeoutError);
    slow.finish("first load");
    assert.deepEqual([await slow.getting, await patient], ["first load", "first load"]);
  });

  scenario("does not let a slow load undo an invalidation", async ({ peers, name }) => {
    const slow = await slowGet(peers[0], name);
    const other = cacheOf(peers[1], name, () => "new");
    await cacheOf(peers[2], name, () => {}).invalidate("a");
    peers[2].die();
    const second = await slowGet(peers[1], name);
    const afterInvalidation = slow.cache.get("a");
    slow.finish("old");
    assert.equal(await slow.getting, "old");
    second.finish("new");
    assert.deepEqual([await afterInvalidation, await other.get("a")], ["new", "new"]);
  });

  scenario("shares a failed load's error, and caches nothing", async ({ peers, name }) => {
    const slow = await slowGet(peers[0], name);
    const scripts = countScripts(peers[1]);
    const waiting = cacheOf(peers[1], name, () => "retried").get("a");
    const failures = [slow.getting, slow.cache.get("a")].map((getting) => assert.rejects(getting, /source is down/));
    // This reply follows that of the joining `get`.
    await assert.rejects(cacheOf(peers[0], name, () => {}).get("a", { waitMs: 0 }), WaitTimeoutError);
    await eventually(() => scripts() >= 2);
    slow.finish(Promise.reject(new Error("source is down")));
    await Promise.all(failures);
    assert.equal(await waiting, "retried");
  });

  scenario("caches misses briefly and falsy values fully, and spreads lifetimes", async ({ peers, name }) => {
    const rows = { zero: 0, empty: "", no: false, nothing: null };
    const loaded = [];
    const load = (id) => {
      loaded.push(id);
      return typeof id === "number" ? id : rows[id];
    };
    const ids = ["zero", "empty", "no", "nothing", "absent"];
    for (const peer of peers) {
      const cache = cacheOf(peer, name, load, { missTtlMs: FOREVER_MS / 5 });
      assert.deepEqual(await Promise.all(ids.map((id) => cache.get(id))), [0, "", false, undefined, undefined]);
    }
    assert.deepEqual(loaded.sort(), ids.sort());
    const ttlOf = async (id) => Number(await peers[0].call("PTTL", `merzdb:{cache:${name}:${id}}:value`));
    assert.ok((await ttlOf("absent")) <= FOREVER_MS / 5);

    const cache = cacheOf(peers[0], name, load, { jitter: 0.5, missTtlMs: 0 });
    const ttls = await Promise.all(times(30, (id) => cache.get(id).then(() => ttlOf(id))));
    assert.ok(Math.min(...ttls) > FOREVER_MS * 0.4 && Math.max(...ttls) <= FOREVER_MS);
    assert.ok(Math.max(...ttls) - Math.min(...ttls) > FOREVER_MS * 0.15);
    assert.deepEqual([await cache.get("uncached"), await ttlOf("uncached")], [undefined, -2]);
  });

  scenario(
    "guards with a complete Bloom filter, or says that the server has none",
    async ({ peers, name, hasBloom }) => {
      const bloom = { capacity: 5000, errorRate: 1e-6 };
      const [doomed, filler, reader] = peers.map((peer) => cacheOf(peer, name, (id) => `row ${id}`, { bloom }));
      if (!hasBloom) {
        await assert.rejects(reader.get(1), /no Bloom filter commands/);
        await assert.rejects(
          filler.fillBloom(() => []),
          /no Bloom filter commands/,
        );
        return;
      }
      const dying = doomed.fillBloom(function* () {
        yield* times(1000, (id) => id);
        peers[0].die();
      });
      await assert.rejects(dying);
      assert.equal(await reader.get(1100), "row 1100");
      await filler.fillBloom(async () => times(1200, (id) => id));
      assert.deepEqual(
        [await reader.get(0), await reader.get(1199), await reader.get("new")],
        ["row 0", "row 1199", undefined],
      );
      await filler.invalidate("new");
      assert.equal(await reader.get("new"), "row new");
      await peers[1].call("DEL", `merzdb:{cache:${name}}:bloom`);
      await filler.invalidate("newer");
      assert.equal(await reader.get(5), "row 5");
    },
  );
}
