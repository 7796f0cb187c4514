import assert from "node:assert/strict";
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { Lock, LockLostError, WaitTimeoutError } from "../../src/recipes/index.ts";
import { eventually } from "../support/eventually.ts";
import { countScripts, FOREVER_MS, gate, type Scenario, times } from "./scenario.ts";

const locksOf = (peers, name) =>
  peers.map(({ client }) => new Lock(client, name, { leaseMs: FOREVER_MS, waitMs: FOREVER_MS }));
const lost = (signal) => signal.aborted || once(signal, "abort");

export function lockScenarios(scenario: Scenario): void {
  scenario("admits one at a time with growing tokens, after a holder died", async ({ peers, name }) => {
    const doomed = await new Lock(peers[0].client, name, { leaseMs: 150 }).acquire();
    const locks = locksOf(peers.slice(1), name);
    const tokens = [doomed.token];
    let inside = 0;
    const runs = times(20, (index) =>
      locks[index % 2].run(async ({ token }) => {
        assert.equal(++inside, 1);
        assert.ok(token > tokens.at(-1));
        tokens.push(token);
        await setImmediate();
        inside--;
      }),
    );
    peers[0].die();
    await Promise.all(runs);
    assert.equal(tokens.length, 21);
    await lost(doomed.signal);
    assert.ok(doomed.signal.reason instanceof LockLostError);
  });

  scenario("waits up to its timeout or an abort", async ({ peers, name }) => {
    const [first, second] = locksOf(peers, name);
    const hold = await first.acquire();
    await assert.rejects(second.acquire({ waitMs: 0 }), WaitTimeoutError);
    await assert.rejects(first.acquire({ waitMs: 0 }), WaitTimeoutError);
    const patient = second.acquire();
    await Promise.all([first, second].map((lock) => assert.rejects(lock.acquire({ waitMs: 50 }), WaitTimeoutError)));
    for (const lock of [first, second]) {
      await assert.rejects(lock.acquire({ signal: AbortSignal.timeout(30) }), { name: "TimeoutError" });
    }
    assert.equal(await hold.release(), true);
    assert.equal(await (await patient).release(), true);
  });

  scenario("passes to a live waiter when an earlier one died", async ({ peers, name }) => {
    const [holder, doomed, heir] = locksOf(peers, name);
    const hold = await holder.acquire();
    const scripts = peers.slice(1).map(countScripts);
    const dying = assert.rejects(doomed.acquire());
    const inheriting = heir.acquire();
    await eventually(() => scripts.every((count) => count() >= 2));
    peers[1].die();
    await dying;
    await hold.release();
    assert.ok((await inheriting).token > hold.token);
  });

  scenario("costs each of many waiters a few requests", async ({ peers, name }) => {
    const [lock] = locksOf(peers, name);
    const scripts = countScripts(peers[0]);
    await Promise.all(times(50, () => lock.run(() => {})));
    assert.ok(scripts() <= 50 * 4, `${scripts()} scripts`);
  });

  scenario("is released only by its holder", async ({ peers, name }) => {
    const [first, second, third] = locksOf(peers, name);
    const stale = await first.acquire();
    await peers[2].call("DEL", `merzdb:{lock:${name}}:holder`);
    await peers[2].call("DEL", `merzdb:{lock:${name}}:fence`);
    const current = await second.acquire();
    assert.equal(await stale.release(), false);
    assert.ok(stale.signal.aborted);
    await assert.rejects(third.acquire({ waitMs: 0 }), WaitTimeoutError);
    assert.deepEqual([await current.release(), await current.release()], [true, false]);
  });

  scenario("renews itself beyond its lease", async ({ peers, name }) => {
    const hold = await new Lock(peers[0].client, name, { leaseMs: 2400 }).acquire();
    await assert.rejects(new Lock(peers[1].client, name).acquire({ waitMs: 2500 }), WaitTimeoutError);
    assert.equal(await hold.release(), true);
  });

  scenario("aborts the work when it is lost", async ({ peers, name }) => {
    const running = new Lock(peers[0].client, name, { leaseMs: 150 }).run(async ({ signal }) => {
      await peers[1].call("DEL", `merzdb:{lock:${name}}:holder`);
      await lost(signal);
    });
    await assert.rejects(running, LockLostError);
  });

  scenario("is re-entrant for its holder, and only while held", async ({ peers, name }) => {
    const [lock, rival] = locksOf(peers, name);
    const later = gate();
    let straggler: Promise<unknown> | undefined;
    await lock.run(async (outer) => {
      assert.equal(await new Lock(peers[0].client, name).run(({ token }) => token, { waitMs: 0 }), outer.token);
      await assert.rejects(rival.acquire({ waitMs: 0 }), WaitTimeoutError);
      straggler = later.opened.then(() => lock.acquire({ waitMs: 0 }));
    });
    const hold = await rival.acquire({ waitMs: 0 });
    const again = hold.reenter();
    await hold.release();
    assert.throws(() => hold.reenter(), /released/);
    later.open();
    await assert.rejects(straggler, WaitTimeoutError);
    await again[Symbol.asyncDispose]();
    await assert.rejects(
      lock.run(() => Promise.reject(new Error("work failed")), { waitMs: 0 }),
      /work failed/,
    );
    assert.equal(await rival.run(() => "free", { waitMs: 0 }), "free");
  });
}
