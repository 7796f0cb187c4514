import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../../../../src/index.ts";
import { connect } from "../../../support/client.ts";
import { eventually } from "../../../support/eventually.ts";
import { ManualEngine } from "../../../support/manual-engine.ts";
import { recordPropagation } from "../../../support/propagation.ts";

async function start(t, clientCount) {
  const db = await open();
  const address = await db.listen({ port: 0 });
  const clients = await Promise.all(Array.from({ length: clientCount }, () => connect(address)));
  t.after(() => {
    for (const client of clients) client.close();
    return db.close();
  });
  return clients;
}

const members = (from, to) => Array.from({ length: to - from }, (_, index) => [index, `m${from + index}`]).flat();

test("a stored result wakes the waiters in turn", async (t) => {
  const [writer, first, second] = await start(t, 3);
  const blocked = (count) =>
    eventually(async () => String(await writer.call("INFO", "clients")).includes(`blocked_clients:${count}`));
  first.send("BZPOPMAX", "other", "z", 0);
  await blocked(1);
  second.send("BZMPOP", 0, 1, "z", "MIN", "COUNT", 5);
  await blocked(2);
  await writer.call("SADD", "s", "a", "b", "c");
  assert.equal(await writer.call("ZUNIONSTORE", "z", 1, "s", "WEIGHTS", 2.5), 3);
  assert.deepEqual(await first.read(), ["z", "c", "2.5"]);
  assert.equal(String(await second.read()), "z,a,2.5,b,2.5");
  assert.equal(await writer.call("EXISTS", "z"), 0);
});

test("pops of several keys are logged as plain ones, and a change of nothing is not logged", () => {
  const server = new ManualEngine();
  server.raw("ZADD", "z", ...members(0, 4));
  const takePropagated = recordPropagation(server);
  for (const line of ["ZADD z 0 m0", "ZADD none XX 1 a", "ZPOPMIN z 0", "BZPOPMAX none z 0", "ZMPOP 1 z MIN COUNT 9"]) {
    server.raw(...line.split(" "));
  }
  assert.deepEqual(takePropagated(), ["ZPOPMAX z", "ZPOPMIN z 3"]);
});

test("ZSCAN gives every member that stays, while the set grows and shrinks", async (t) => {
  const [client] = await start(t, 1);
  await client.call("ZADD", "z", ...members(0, 500));
  const seen = new Set();
  let round = 0;
  for (let cursor = "0"; round === 0 || cursor !== "0"; round++) {
    const [next, pairs] = await client.call("ZSCAN", "z", cursor, "COUNT", 100);
    for (const word of pairs) seen.add(word);
    cursor = next;
    const visitors = Array.from({ length: 1500 }, (_, index) => [-1, `v${index}`]).flat();
    await client.call(...(round % 2 === 0 ? ["ZADD", "z", ...visitors] : ["ZREMRANGEBYSCORE", "z", -1, -1]));
  }
  assert.ok(round > 3);
  for (let index = 0; index < 500; index++) assert.ok(seen.has(`m${index}`));
});

test("ZRANDMEMBER gives members with their own scores, without repeats unless asked", async (t) => {
  const [client] = await start(t, 1);
  for (const size of [20, 400]) {
    await client.call("ZADD", size, ...members(0, size));
    for (const count of [3, size - 1, -size * 30]) {
      const words = await client.call("ZRANDMEMBER", size, count, "WITHSCORES");
      const names = words.filter((_, index) => index % 2 === 0);
      for (const [index, name] of names.entries()) assert.equal(name, `m${words[index * 2 + 1]}`);
      assert.equal(names.length, Math.abs(count));
      assert.equal(new Set(names).size, count < 0 ? size : count);
    }
  }
});
