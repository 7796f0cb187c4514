import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { ManualEngine } from "../../../support/manual-engine.ts";

const DEFINITIONS = {
  AND: (a, b) => a & b,
  OR: (a, b) => a | b,
  XOR: (a, b) => a ^ b,
  DIFF: (a, b) => a & ~b,
  DIFF1: (a, b) => ~a & b,
  ANDOR: (a, b) => a & b,
  ONE: (a, b) => a ^ b,
};

test("BITOP on long strings replaces its destination and that key's deadline, even if it is a source", () => {
  const server = new ManualEngine();
  const value = fc
    .tuple(fc.constantFrom(5, 2048, 65_536, 65_537, 140_003), fc.uint8Array({ minLength: 11, maxLength: 11 }))
    .map(([length, pattern]) => Buffer.alloc(length, pattern));
  const operators = fc.constantFrom(...Object.keys(DEFINITIONS));
  fc.assert(
    fc.property(operators, value, value, fc.constantFrom(..."abc"), (operator, a, b, destination) => {
      server.raw("SET", "a", a.toString("latin1"));
      server.raw("SET", "b", b.toString("latin1"));
      server.raw("EXPIRE", destination, 100);
      const length = Math.max(a.length, b.length);
      const expected = Buffer.alloc(length).map((_, at) => DEFINITIONS[operator](a[at] ?? 0, b[at] ?? 0));
      assert.equal(server.raw("BITOP", operator, destination, "a", "b"), `:${length}\r\n`);
      assert.equal(server.raw("GET", destination), `$${length}\r\n${expected.toString("latin1")}\r\n`);
      assert.equal(server.raw("TTL", destination), ":-1\r\n");
    }),
    { seed: 1, numRuns: 100 },
  );
});
