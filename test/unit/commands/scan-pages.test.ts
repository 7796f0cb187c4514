import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { range, Server } from "../../support/recording-engine.ts";

const named = (count, prefix, length = 65) => range(count, (index) => `${prefix}${index}`.padEnd(length, "."));

const TYPES = {
  HSCAN: { add: (names) => ["HSET", "k", ...names.flatMap((name) => [name, 1])], remove: "HDEL", width: 2 },
  SSCAN: { add: (names) => ["SADD", "k", ...names], remove: "SREM", width: 1 },
  ZSCAN: { add: (names) => ["ZADD", "k", ...names.flatMap((name) => [1, name])], remove: "ZREM", width: 2 },
};

function pagesOf(server, command, count, between = () => {}) {
  const pages = [];
  let cursor = "0";
  do {
    const [next, items] = server.call(command, "k", cursor, "COUNT", count);
    pages.push(items.filter((_, index) => index % TYPES[command].width === 0));
    between(pages.length);
    cursor = next;
  } while (cursor !== "0");
  return pages;
}

const sizesOf = (pages) => pages.map((page) => page.length);

for (const [command, { add, remove }] of Object.entries(TYPES)) {
  test(`${command} pages through a small value only when a name is over 64 bytes`, () => {
    const server = new Server();
    server.call(...add(named(71, "short", 64)));
    assert.deepEqual(sizesOf(pagesOf(server, command, 50)), [71]);
    server.call(...add(named(1, "long")));
    const pages = pagesOf(server, command, 50);
    assert.ok(pages.length === 2 && pages[0].length >= 50 && pages[0].length < 60, `${sizesOf(pages)}`);
    assert.equal(new Set(pages.flat()).size, 72);
  });

  test(`${command} returns every member that stays, while a small value changes or becomes large`, () => {
    const changes = fc.array(fc.constantFrom(0, 1, 30, 30, 600), { minLength: 1, maxLength: 4 });
    const property = fc.property(fc.integer({ min: 1, max: 20 }), changes, (count, passingCounts) => {
      const server = new Server(count);
      const stable = named(40, "stable");
      let passing = named(20, "first");
      server.call(...add([...passing, ...stable]));
      const pages = pagesOf(server, command, count, (round) => {
        if (round > passingCounts.length) return;
        server.call(remove, "k", "absent", ...passing);
        passing = named(passingCounts[round - 1], `round${round}:`);
        server.call(...add([stable[0], ...passing]));
      });
      assert.deepEqual(new Set(pages.flat().filter((name) => name.startsWith("stable"))), new Set(stable));
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
}

test("HSCAN pages through a small hash when a value is over 64 bytes", () => {
  const server = new Server();
  server.call(...TYPES.HSCAN.add(named(11, "field", 8)), "long", "v".repeat(65));
  assert.deepEqual(sizesOf(pagesOf(server, "HSCAN", 5)), [5, 5, 2]);
});
