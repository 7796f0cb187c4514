import assert from "node:assert/strict";
import { test } from "node:test";
import { caughtUp, follow, start } from "../../support/peers.ts";
import { range } from "../../support/recording-engine.ts";
import { KINDS } from "../../unit/modules/sketch/support.ts";

const MODULE = process.env.REDISBLOOM_MODULE;
assert.ok(MODULE, "REDISBLOOM_MODULE must name redisbloom.so");

const SKETCHES = Object.entries(KINDS).flatMap(([type, kind]) =>
  [0.1, 300].map((size) => ({ ...kind, type, size, key: `${type}:${size}` })),
);
const numbers = (first: number) => range(400, (index) => first + ((index * 7919) % 1009));

for (const [from, to] of [
  ["merzdb", "redis 8"],
  ["redis 8", "merzdb"],
] as const) {
  test(`sketches move from ${from} to ${to}, by replication and by MIGRATE`, async (t) => {
    const [source, replica, target] = await Promise.all(
      [from, to, to].map((kind) => start(t, kind, ["--loadmodule", MODULE])),
    );
    const readOn = async ({ client }, sketches) =>
      (await client.pipeline(sketches.map(({ read, key }) => read(key)))).map(({ raw }) => raw);
    for (const { create, change, key, size } of SKETCHES) {
      await source.client.pipeline([create(key, size), change(key, numbers(0))]);
    }
    await readOn(source, SKETCHES);
    await follow(replica, source);
    await caughtUp(source, replica);
    assert.deepEqual(await readOn(replica, SKETCHES), await readOn(source, SKETCHES));

    // Each kind of server draws its own random numbers for a Top-K sketch.
    const exact = SKETCHES.filter(({ type }) => type !== "TopK-TYPE");
    for (const { create, change, key, size } of exact) {
      await source.client.pipeline([["DEL", key], create(key, size), change(key, numbers(0.5))]);
    }
    const expected = await readOn(source, exact);
    await caughtUp(source, replica);
    assert.deepEqual(await readOn(replica, exact), expected);

    const keys = SKETCHES.map(({ key }) => key);
    const moved = await source.client.call("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "COPY", "KEYS", ...keys);
    assert.equal(moved, "OK");
    assert.deepEqual(await readOn(target, SKETCHES), await readOn(source, SKETCHES));
  });
}

test("RedisBloom goes on from a t-digest that was saved uncompressed", async (t) => {
  const [ours, theirs] = await Promise.all([start(t, "merzdb"), start(t, "redis 8", ["--loadmodule", MODULE])]);
  const { create, change, read } = KINDS["TDIS-TYPE"];
  await ours.client.pipeline([create("d", 1), change("d", numbers(0)), change("d", numbers(0.5))]);
  assert.equal(await theirs.client.call("RESTORE", "d", 0, String(await ours.client.call("DUMP", "d"))), "OK");
  for (const { client } of [ours, theirs]) await client.call(...change("d", numbers(0.25)));
  assert.equal(await theirs.client.raw(...read("d")), await ours.client.raw(...read("d")));
});
