import assert from "node:assert/strict";
import { ConflictError, OptimisticUpdater } from "../../src/recipes/index.ts";
import { type Scenario, times } from "./scenario.ts";

export function optimisticScenarios(scenario: Scenario): void {
  scenario("never oversells, though a seller dies inside its transaction", async ({ peers, name }) => {
    const [stock, buyers] = [`{${name}}:stock`, `{${name}}:buyers`];
    await peers[1].call("SET", stock, "15");
    const sellers = peers.map(({ client }) => new OptimisticUpdater(client, { maxAttempts: 100 }));
    const buy = (seller, buyer, midway = () => {}) =>
      sellers[seller].update([stock, buyers], async (tx) => {
        const left = Number(await tx.read("GET", stock));
        if (left > 0) tx.write("SET", stock, left - 1);
        if (left > 0) tx.write("SADD", buyers, buyer);
        await midway();
        return left > 0;
      });
    const dying = assert.rejects(buy(0, "ghost", peers[0].die));
    const sales = await Promise.all(times(40, (buyer) => buy(1 + (buyer % 2), buyer)));
    await dying;
    const winners = sales.flatMap((sold, buyer) => (sold ? [String(buyer)] : []));
    assert.equal(winners.length, 15);
    assert.deepEqual([...(await peers[1].call("SMEMBERS", buyers))].sort(), winners.sort());
    assert.equal(await peers[1].call("GET", stock), "0");
  });

  scenario("gives up after its attempts, having written nothing", async ({ peers, name }) => {
    const updating = new OptimisticUpdater(peers[0].client, { maxAttempts: 3 }).update([name], async (tx) => {
      await peers[1].call("INCR", name);
      tx.write("SET", name, "mine");
    });
    await assert.rejects(updating, ConflictError);
    assert.equal(await peers[1].call("GET", name), "3");
  });

  scenario("reads RESP2 shapes, and reports bad commands", async ({ peers, name }) => {
    const updater = new OptimisticUpdater(peers[0].client);
    const update = (decide) => updater.update([name], decide);
    await update((tx) => tx.write("HSET", name, "a", 1n, Buffer.from("b"), "é"));
    const withBadWrite = (...words) =>
      update((tx) => {
        tx.write("DEL", name);
        tx.write(...words);
      });
    await assert.rejects(withBadWrite("SET", "other", 1), /not among the watched keys/);
    await assert.rejects(withBadWrite("SET", name, undefined), TypeError);
    await assert.rejects(withBadWrite("SET", name), /wrong number of arg/i);
    await assert.rejects(
      update((tx) => tx.write("INCR", name)),
      /A write failed.*WRONGTYPE/,
    );
    assert.deepEqual(await update((tx) => tx.read("hgetall", name)), ["a", "1", "b", "é"]);
    assert.equal(await update((tx) => tx.read("HLEN", name)), 2);
    await assert.rejects((await update((tx) => tx)).read("HLEN", name), /transaction is over/);
  });
}
