// The expected replies follow the documents and tests of Redis 8.10.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { range, Server } from "../../../support/recording-engine.ts";
import { Peer } from "../../engine/messaging/peer.ts";

const end = fc.constantFrom("LEFT", "RIGHT");
const length = fc.oneof(fc.nat(6), fc.nat(900));

test("LMOVEM moves a block in its order, or its elements as they are popped, and a replica agrees", () => {
  const request = {
    from: end,
    to: end,
    sizes: fc.tuple(length, length),
    count: length.map((count) => count + 1),
    selector: fc.constantFrom("COUNT", "EXACTLY"),
    order: fc.constantFrom("OBO", "BULK"),
    target: fc.constantFrom("a", "b"),
  };
  fc.assert(
    fc.property(fc.record(request), ({ from, to, sizes, count, selector, order, target }) => {
      const server = new Server();
      const lists = { a: range(sizes[0], (at) => `source element ${at}`), b: range(sizes[1], (at) => `b${at}`) };
      for (const [key, list] of Object.entries(lists)) if (list.length > 0) server.call("RPUSH", key, ...list);
      server.call("EXPIRE", "a", 100);
      let moved = null;
      if (lists.a.length >= (selector === "EXACTLY" ? count : 1)) {
        moved = from === "LEFT" ? lists.a.splice(0, count) : lists.a.splice(-count);
        if (order === "OBO" && from === to) moved.reverse();
        lists[target].splice(to === "LEFT" ? 0 : Infinity, 0, ...moved);
      }
      assert.deepEqual(server.call("LMOVEM", "a", target, from, to, selector, count, order), moved);
      for (const each of [server, server.replica()]) {
        assert.deepEqual({ a: each.call("LRANGE", "a", 0, -1), b: each.call("LRANGE", "b", 0, -1) }, lists);
        assert.equal(each.call("TTL", "a"), lists.a.length > 0 ? 100 : -2);
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("BLMOVEM with EXACTLY waits for enough elements, and lets others be served meanwhile", () => {
  const server = new Server();
  const [batch, single] = [new Peer(server), new Peer(server)];
  assert.equal(batch.run("BLMOVEM a b LEFT RIGHT 0 EXACTLY 3 BULK"), "");
  assert.equal(single.run("BLMOVEM a c LEFT RIGHT 0"), "");
  server.call("RPUSH", "a", 1, 2);
  assert.deepEqual([batch.read(), single.read()], ["", "*1 1"]);
  server.call("RPUSH", "a", 3, 4);
  assert.equal(batch.read(), "*3 2 3 4");
  assert.equal(batch.run("BLMOVEM a b LEFT RIGHT 1 COUNT 3 BULK"), "");
  server.advance(1100);
  assert.equal(batch.read(), "*-1");
});

test("LMOVEM refuses bad options and another type, and moves nothing", () => {
  const server = new Server();
  server.call("RPUSH", "a", 1, 2);
  server.call("SET", "text", "x");
  const refusals = {
    "b LEFT LEFT COUNT 0 BULK": /ERR count/,
    "b LEFT LEFT COUNT 2": /syntax/,
    "b LEFT LEFT SOME 2 OBO": /syntax/,
    "text LEFT LEFT": /WRONGTYPE/,
  };
  for (const [line, error] of Object.entries(refusals))
    assert.match(server.raw("LMOVEM", "a", ...line.split(" ")), error);
  assert.equal(server.call("LLEN", "a"), 2);
});
