import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Store } from "../../../../src/keyspace/store.ts";
import { encode, ManualEngine } from "../../../support/manual-engine.ts";
import { recordPropagation } from "../../../support/propagation.ts";

const byBytes = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

test("SORT gives each window of the whole order", () => {
  const server = new ManualEngine();
  const words = fc.array(fc.string({ unit: fc.constantFrom("\0", "a", "\xff"), maxLength: 9 }), {
    minLength: 1,
    maxLength: 200,
    size: "max",
  });
  const numbers = fc.array(
    fc.oneof(
      fc.integer({ min: -9, max: 9 }).map((n) => `${n}.0`),
      fc.integer().map(String),
    ),
    { minLength: 1, maxLength: 200, size: "max" },
  );
  fc.assert(
    fc.property(
      words,
      numbers,
      fc.boolean(),
      fc.boolean(),
      fc.nat(60),
      fc.nat(100),
      (texts, values, isAlpha, isDescending, offset, count) => {
        const elements = isAlpha ? texts : values;
        server.raw("DEL", "l");
        server.raw("RPUSH", "l", ...elements);
        const sorted = elements.toSorted(isAlpha ? byBytes : (a, b) => a - b || byBytes(a, b));
        if (isDescending) sorted.reverse();
        const options = [isDescending ? "DESC" : "ASC", "LIMIT", offset, count, ...(isAlpha ? ["ALPHA"] : [])];
        assert.equal(server.raw("SORT", "l", ...options), encode(sorted.slice(offset, offset + count)));
      },
    ),
    { seed: 1, numRuns: 200 },
  );
});

test("elements with equal ALPHA weights keep their order, in both directions", () => {
  const server = new ManualEngine();
  const ids = Array.from({ length: 60 }, (_, index) => String((index * 7) % 60));
  server.raw("RPUSH", "l", ...ids);
  const weights = [undefined, "", "same-a", "same-b"];
  for (const id of ids) if (id % 4 > 0) server.raw("SET", `w${id}`, weights[id % 4]);
  const sorted = (...options) => server.raw("SORT", "l", "BY", "w*", "ALPHA", ...options);
  assert.equal(sorted(), encode(ids.toSorted((a, b) => (a % 4) - (b % 4))));
  assert.equal(sorted("DESC"), encode(ids.toSorted((a, b) => (b % 4) - (a % 4))));
});

test("SORT with a pattern propagates its result, and without one propagates itself", () => {
  const server = new ManualEngine();
  server.raw("RPUSH", "l", 2, 1);
  server.raw("MSET", "w1", "x", "w2", "y");
  const propagated = recordPropagation(server);
  server.raw("SORT", "l");
  server.raw("SORT", "missing", "GET", "w*", "STORE", "out");
  server.raw("SORT", "l", "STORE", "out");
  server.raw("SORT", "l", "GET", "w*", "STORE", "out");
  server.raw("SORT", "missing", "GET", "w*", "STORE", "out");
  assert.deepEqual(propagated(), ["SORT l STORE out", "MULTI", "DEL out", "RPUSH out x y", "EXEC", "DEL out"]);
});

test("patterns need access to every key, and STORE to its own", () => {
  const server = new ManualEngine();
  server.raw("RPUSH", "l", 1);
  server.raw("ACL", "SETUSER", "default", "resetkeys", "~l");
  for (const option of ["BY", "GET"]) {
    const denied = `-ERR ${option} option of SORT denied due to insufficient ACL permissions.\r\n`;
    assert.equal(server.raw("SORT_RO", "l", option, "secret*"), denied);
    assert.match(server.raw("EVAL", `return redis.call('SORT', 'l', '${option}', 'secret*')`, 0), /denied/);
  }
  assert.equal(server.raw("SORT", "l", "BY", "nosort"), encode([1]));
  // A destination that is itself an option's name must not hide a later one.
  for (const first of ["l", "by", "limit", "store"]) {
    assert.match(server.raw("SORT", "l", "STORE", first, "STORE", "secret"), /^-NOPERM/);
  }
  server.raw("ACL", "SETUSER", "default", "%R~*");
  assert.equal(server.raw("SORT", "l", "GET", "#"), encode([1]));
});

test("in a cluster, a pattern must fix the key's own slot before its star", () => {
  const server = new ManualEngine();
  server.engine.keyspace.databases[0].replaceStore(new Store(server.engine.memory, true));
  server.raw("RPUSH", "{t}l", 1);
  server.raw("SET", "w{t}1", "x");
  assert.equal(server.raw("SORT", "{t}l", "BY", "w{t}*", "GET", "#", "GET", "w{t}*", "ALPHA"), encode([1, "x"]));
  for (const pattern of ["w*", "{u}*", "*{t}", "{t*}", "{}{t}*", "t*"]) {
    assert.match(server.raw("SORT", "{t}l", "GET", pattern), /^-ERR GET option of SORT denied in Cluster mode/);
  }
});
