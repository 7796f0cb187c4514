import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify, stripVTControlCharacters } from "node:util";

// Without this, a nested node:test would report to our runner instead of printing.
const env = { ...process.env, NODE_TEST_CONTEXT: undefined };

async function node(...args) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env, timeout: 60_000 });
  return stripVTControlCharacters(stdout + stderr);
}

test("the Vitest example passes", async () => {
  assert.match(await node("node_modules/vitest/vitest.mjs", "run", "examples/testing/vitest"), /Tests +3 passed/);
});

test("the Jest example passes", async () => {
  const config = JSON.stringify({ roots: ["examples"], testMatch: ["**/jest.test.cjs"], transform: {} });
  assert.match(await node("node_modules/jest/bin/jest.js", "--config", config), /Tests: +2 passed/);
});

test("the node:test example passes", async () => {
  assert.match(await node("--test-reporter=tap", "examples/testing/node.test.js"), /# pass 2/);
});

test("the example of an unchanged app passes", async () => {
  assert.match(
    await node("--import", "merzdb/test", "--test-reporter=tap", "examples/testing/app.test.js"),
    /# pass 4/,
  );
});

test("the self-hosted app keeps its jobs between runs", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "merzdb-app-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const app = (...args) => node("examples/self-hosted/app.js", dir, ...args);
  assert.equal(await app("add", "a@example.com"), "queued a@example.com\n");
  assert.equal(await app("work"), "mailed a@example.com\n");
});

test("a call that blocks behind a long reply keeps the process alive", async () => {
  const script = `
    const db = await (await import("merzdb")).open();
    await db.call("SETRANGE", "long", 300000, "x");
    const [, popped] = await Promise.all([db.call("GET", "long"), db.call("BLPOP", "list", 0.05)]);
    console.log(popped);`;
  assert.equal(await node("--input-type=module", "-e", script), "null\n");
});

test("an open instance keeps the process alive only while a call waits", async () => {
  const script = `
    const db = await (await import("merzdb")).open();
    const redis = new (await import("ioredis")).Redis(db.ioredisOptions());
    console.log(await db.call("BLPOP", "list", 0.05), await redis.blpop("list", 0.05));`;
  assert.equal(await node("--input-type=module", "-e", script), "null null\n");
});
