import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient } from "redis";
import { startMerzdb } from "../../support/servers.ts";
import { addressOf } from "./servers.ts";

for (const RESP of [2, 3]) {
  test(`node-redis's client.json over RESP${RESP}`, async (t) => {
    const server = await startMerzdb();
    const client = await createClient({ socket: addressOf(server), RESP }).connect();
    t.after(() => {
      client.destroy();
      return server.stop();
    });
    const { json } = client;
    assert.equal(await json.set("cart", "$", { owner: "Zoë", items: [], total: 0, paid: false }), "OK");
    assert.deepEqual(await json.arrAppend("cart", "$.items", { sku: "a", price: 2 }, { sku: "b", price: 9 }), [2]);
    assert.deepEqual(await json.numIncrBy("cart", "$.total", 11), [11]);
    assert.deepEqual(await json.toggle("cart", "$.paid"), [1]);
    assert.deepEqual(await json.get("cart", { path: "$.items[?(@.price > 5)].sku" }), ["b"]);
    assert.deepEqual(await json.arrPop("cart", { path: "$.items" }), [{ sku: "b", price: 9 }]);
    assert.equal(await json.merge("cart", "$", { items: null }), "OK");
    assert.deepEqual(await json.type("cart", { path: "$.owner" }), ["string"]);
    assert.deepEqual(await json.mGet(["cart", "none"], "$"), [[{ owner: "Zoë", total: 11, paid: true }], null]);
  });
}
