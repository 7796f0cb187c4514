import assert from "node:assert/strict";
import { test } from "node:test";
import { caughtUp, follow, start } from "../../support/peers.ts";

const MODULE = process.env.VALKEY_JSON_MODULE;
assert.ok(MODULE, "VALKEY_JSON_MODULE must name valkey-json's libjson.so");

const DOCUMENTS = {
  number: "12",
  small: Buffer.from('{"b":1.5,"2":[9007199254740993,null,true],"a":"é\\n"}').toString("latin1"),
  large: JSON.stringify({ rows: Array.from({ length: 50_000 }, (_, id) => ({ id, name: `row ${id}` })) }),
};

for (const [from, to] of [
  ["merzdb", "valkey"],
  ["valkey", "merzdb"],
] as const) {
  test(`documents move from ${from} to ${to}, by replication and by MIGRATE`, async (t) => {
    const [source, replica, target] = await Promise.all(
      [from, to, to].map((kind) => start(t, kind, kind === "valkey" ? ["--loadmodule", MODULE] : [])),
    );
    for (const [key, text] of Object.entries(DOCUMENTS)) await source.client.call("JSON.SET", key, "$", text);
    await follow(replica, source);
    await caughtUp(source, replica);
    await source.client.call("JSON.NUMINCRBY", "large", "$.rows[7].id", 0);
    await caughtUp(source, replica);
    const keys = Object.keys(DOCUMENTS);
    assert.equal(
      await source.client.call("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "COPY", "KEYS", ...keys),
      "OK",
    );
    for (const [key, text] of Object.entries(DOCUMENTS)) {
      for (const { client } of [replica, target]) assert.ok((await client.call("JSON.GET", key)) === text, key);
    }
  });
}
