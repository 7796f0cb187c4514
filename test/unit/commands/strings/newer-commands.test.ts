// Commands from Redis 8 and Valkey 9. No such server is in CI, so the expected replies follow their manuals.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { ManualEngine } from "../../../support/manual-engine.ts";

function transcript(name, steps) {
  test(name, () => {
    const server = new ManualEngine();
    for (const [line, reply] of steps) assert.equal(server.send(`${line}\r\n`), `${reply}\r\n`, line);
  });
}

transcript("SET IFEQ and IFNE", [
  ["SET k a IFEQ a", "$-1"],
  ["SET k a IFNE a", "+OK"],
  ["SET k b IFNE a", "$-1"],
  ["SET k b IFEQ x GET", "$1\r\na"],
  ["SET k b IFEQ a EX 100", "+OK"],
  ["TTL k", ":100"],
  ["SET k c IFEQ b NX", "-ERR syntax error"],
  ["SET k c IFEQ", "-ERR syntax error"],
  ["GET k", "$1\r\nb"],
]);

transcript("DELEX and DELIFEQ", [
  ["DELEX a IFNE x", ":0"],
  ["MSET a 1 b 2 c 3 d 4", "+OK"],
  ["DELEX a IFEQ 2", ":0"],
  ["DELEX a IFEQ 1", ":1"],
  ["DELEX b IFNE 2", ":0"],
  ["DELEX b IFNE 1", ":1"],
  ["DELEX c IFEQ", "-ERR wrong number of arguments for 'delex' command"],
  ["DELEX c MAYBE 1", "-ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"],
  ["DELEX c", ":1"],
  ["DELIFEQ d 5", ":0"],
  ["DELIFEQ d 4", ":1"],
  ["DBSIZE", ":0"],
]);

transcript("MSETEX", [
  ["MSETEX 2 a 1 b 2 XX", ":0"],
  ["MSETEX 2 a 1 b 2 NX EX 100", ":1"],
  ["MSETEX 2 a 3 z 4 NX", ":0"],
  ["MSETEX 2 a 3 z 4 KEEPTTL", ":1"],
  ["TTL a", ":100"],
  ["TTL z", ":-1"],
  ["MSETEX 0 a 1", "-ERR invalid numkeys value"],
  ["MSETEX 2 a 1 b", "-ERR wrong number of key-value pairs"],
  ["MSETEX 1 a 1 EX 0", "-ERR invalid expire time in 'msetex' command"],
  ["MGET a b z", "*3\r\n$1\r\n3\r\n$1\r\n2\r\n$1\r\n4"],
]);

test("BITOP's newer operators follow their definitions", () => {
  const definitions = {
    DIFF: ([first, ...others]) => first && !others.includes(1),
    DIFF1: ([first, ...others]) => !first && others.includes(1),
    ANDOR: ([first, ...others]) => first && others.includes(1),
    ONE: (bits) => bits.filter(Boolean).length === 1,
  };
  const server = new ManualEngine();
  const sources = fc.array(fc.uint8Array({ minLength: 1, maxLength: 11 }), { minLength: 2, maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...Object.keys(definitions)), sources, (operator, values) => {
      for (const [index, value] of values.entries()) server.raw("SET", index, Buffer.from(value).toString("latin1"));
      const expected = Buffer.alloc(Math.max(...values.map((value) => value.length)));
      for (let bit = 0; bit < expected.length * 8; bit++) {
        if (definitions[operator](values.map((value) => (value[bit >> 3] >> (bit & 7)) & 1)))
          expected[bit >> 3] |= 1 << (bit & 7);
      }
      assert.equal(server.raw("BITOP", operator, 0, ...values.keys()), `:${expected.length}\r\n`);
      assert.equal(server.raw("GET", 0), `$${expected.length}\r\n${expected.toString("latin1")}\r\n`);
    }),
    { seed: 1, numRuns: 200 },
  );
});
