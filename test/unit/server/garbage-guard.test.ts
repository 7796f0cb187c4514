import assert from "node:assert/strict";
import { test } from "node:test";
import { guardAgainstGarbage } from "../../../src/server/garbage-guard.ts";
import { ManualEngine } from "../../support/manual-engine.ts";

test("garbage is collected at once only near the bound on resident memory, and only once", () => {
  const server = new ManualEngine();
  server.engine.host.startCollection = () => {};
  let residentBytes = 1240e6;
  guardAgainstGarbage(server.engine, () => residentBytes);
  const collectionsSoFar = () => {
    server.advance(1000);
    return server.collections;
  };
  server.engine.memory.abandon(50e6);
  assert.equal(collectionsSoFar(), 0);
  residentBytes = 1100e6;
  server.raw("CONFIG", "SET", "maxmemory", 1000e6);
  assert.equal(collectionsSoFar(), 0);
  residentBytes = 1240e6;
  assert.deepEqual([collectionsSoFar(), collectionsSoFar()], [1, 1]);
});
