import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { open } from "../../../src/index.ts";
import { folderWith } from "../../support/files.ts";
import { freePort } from "../../support/ports.ts";

const ENTRY = fileURLToPath(new URL("../../../dist/index.cjs", import.meta.url));

/** Runs the body of an async function in a process of its own, and gives what it printed. */
async function host(body: string, flags: string[] = [], env = {}): Promise<string> {
  const path = folderWith()("host.cjs");
  writeFileSync(path, `const { open } = require(${JSON.stringify(ENTRY)});\n(async () => {${body}})();`);
  const options = { timeout: 60_000, env: { ...process.env, ...env } };
  return (await promisify(execFile)(process.execPath, [...flags, path], options)).stdout.trim();
}

test("two workers of node:cluster cannot listen on one port", async () => {
  const outcomes = await host(
    `const cluster = require("node:cluster");
    if (cluster.isWorker) {
      return process.send(await (await open()).listen({ port: ${await freePort()} }).then(() => "ok", (error) => error.code));
    }
    const workers = [cluster.fork(), cluster.fork()];
    const messages = await Promise.all(workers.map((worker) => require("node:events").once(worker, "message")));
    console.log(messages.map(([text]) => text).sort().join());
    for (const worker of workers) worker.process.kill();`,
  );
  assert.equal(outcomes, "EADDRINUSE,ok");
});

test("the built classes keep their names, for stack traces and for console.log", async () => {
  assert.equal(await host("console.log((await open()).constructor.name)"), "Merzdb");
  const parts = join(ENTRY, "../parts");
  for (const name of readdirSync(parts).filter((each) => each.endsWith(".cjs"))) {
    assert.equal(/\S{0,30}=\s*class\s[\w$]{1,2}[\s{]/.exec(readFileSync(join(parts, name), "utf8"))?.[0], undefined);
  }
});

test("regular expressions do not keep the states that they built while matching", async () => {
  const body = `const db = await open();
    let seed = 1;
    await db.call("ARSET", "k", 0, Array.from({ length: 20_000 }, () => "ab"[(seed = (seed * 48271) % 2147483647) & 1]).join(""));
    async function heapAfter(letters) {
      for (const letter of letters) await db.call("ARGREP", "k", "-", "+", "RE", "a[ab]{11}[^ab" + letter + "]");
      await new Promise(setImmediate);
      gc();
      return process.memoryUsage().heapUsed;
    }
    const before = await heapAfter("c");
    console.log((await heapAfter("defghijklmnopq")) - before);`;
  const grownBytes = Number(await host(body, ["--expose-gc"]));
  assert.ok(grownBytes < 8e6, `${grownBytes}, where keeping them takes 18 MB`);
});

test("a closed instance is collected, though it ran the latest script", async () => {
  const body = `async function use(...call) {
      const db = await open();
      await db.call("FUNCTION", "LOAD", "#!lua name=l\\nredis.register_function('f', function() return redis.call('PING') end)");
      await db.call(...call).catch(() => {});
      await db.close();
      return new WeakRef(db.guest.instance.engine);
    }
    for (const call of [["EVAL", "return redis.call('INCR', 'n')", 0], ["EVAL", "error('x')", 0], ["FCALL", "f", 0]]) {
      const engine = await use(...call);
      for (let round = 0; round < 500 && engine.deref(); round++) {
        await new Promise((resolve) => setTimeout(resolve, 10));
        gc();
      }
      console.log(engine.deref() === undefined);
    }`;
  assert.equal(await host(body, ["--expose-gc"]), "true\ntrue\ntrue");
});

test("functions run while the host fills most of the heap, and a runaway one is still stopped", async () => {
  const body = `globalThis.held = Array.from({ length: 200 }, () => new Array(125_000).fill(0.5));
    const db = await open();
    await db.call("FUNCTION", "LOAD", \`#!lua name=l
      redis.register_function('churn', function() local n = 0 for i = 1, 2e6 do n = n + #{i} end return n end)
      redis.register_function('grow', function() local t for i = 1, 1e9 do t = {t} end end)\`);
    console.log(await db.call("FCALL", "churn", 0), await db.call("FCALL", "grow", 0).catch((error) => error.message));`;
  assert.match(await host(body, ["--max-old-space-size=270"]), /^2000000 ERR not enough memory/);
});

test("node-redis connects though TMPDIR is too long for a socket", async () => {
  const TMPDIR = folderWith()("x".repeat(120));
  mkdirSync(TMPDIR);
  const body = `const db = await open();
    console.log(require("node:fs").statSync((await db.nodeRedisOptions()).socket.path).isSocket());
    await db.close();`;
  assert.equal(await host(body, [], { TMPDIR }), "true");
});

test("advance, clone and listen settle when close overtakes them", async () => {
  const db = await open();
  const outcomes = await Promise.allSettled([db.advance(1000), db.clone(), db.listen(), db.close()]);
  assert.deepEqual(
    outcomes.map((outcome) => (outcome.status === "rejected" ? outcome.reason.message : "done")),
    ["done", "The merzdb instance is closed", "The merzdb instance is closed", "done"],
  );
});

test("a clone has its original's users, and changes them alone", async () => {
  await using db = await open();
  await db.call("ACL", "SETUSER", "reader", "on", ">secret", "~a:*", "+get");
  await db.call("ACL", "SETUSER", "default", ">root");
  await using copy = await db.clone();
  assert.deepEqual(await copy.call("ACL", "LIST"), await db.call("ACL", "LIST"));
  const reader = copy.connect();
  await assert.rejects(reader.call("GET", "a:1"), /NOAUTH/);
  await reader.call("AUTH", "reader", "secret");
  await assert.rejects(reader.call("GET", "b"), /NOPERM/);
  await copy.call("ACL", "SETUSER", "reader", "~b");
  assert.match(await db.call("ACL", "DRYRUN", "reader", "GET", "b"), /no permissions/);
});

test("a full script cache keeps what SCRIPT LOAD loaded", async () => {
  await using db = await open();
  const source = (index: number) => `#!lua\n--${"x".repeat(1e6)}\nreturn ${index}`;
  const shas: string[] = [];
  for (let index = 0; index < 8; index++) shas.push(await db.call("SCRIPT", "LOAD", source(index)));
  for (const sha of shas) await db.call("EVALSHA", sha, 0);
  for (let index = 8; index < 16; index++) await db.call("EVAL", source(index), 0);
  for (const [index, sha] of shas.entries()) assert.equal(await db.call("EVALSHA", sha, 0), index);
  assert.equal(await db.call("SCRIPT", "SHOW", shas[0]), source(0));
  assert.match(await db.call("INFO", "stats"), /evicted_scripts:8/);
});
