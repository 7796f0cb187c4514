import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import cluster from "node:cluster";
import { once } from "node:events";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { open } from "../../../src/index.ts";
import { eventually } from "../../support/eventually.ts";
import { folderWith } from "../../support/files.ts";
import { startMerzdb } from "../../support/servers.ts";

const LIBRARY = fileURLToPath(new URL("../../../dist/index.cjs", import.meta.url));
const PATIENCE_MS = 60_000;
cluster.setupPrimary({
  exec: fileURLToPath(new URL("../../support/shared-worker.cjs", import.meta.url)),
  execArgv: [],
});

/** Workers that write without a pause, and all that they have reported. */
function startWorkers(t, dir, kinds) {
  const acknowledged: string[] = [];
  const failures: { kind: string; error: string }[] = [];
  const live = new Set();
  for (const kind of kinds) {
    const worker = cluster.fork({ DIR: dir, KIND: kind });
    const state = { worker, isOwner: false, count: 0, exited: once(worker, "exit") };
    live.add(state);
    worker.on("message", ({ id, error, isOwner }) => {
      if (error) return void failures.push({ kind, error });
      acknowledged.push(id);
      Object.assign(state, { isOwner, count: state.count + 1 });
    });
    t.after(() => worker.process.kill("SIGKILL"));
  }
  /** Waits until every worker has written some more, and gives the one owner. */
  async function allWrite() {
    for (const state of live) state.count = 0;
    await eventually(() => [...live].every(({ count }) => count >= 50), PATIENCE_MS);
    await eventually(() => [...live].some(({ isOwner }) => isOwner), PATIENCE_MS);
    const owners = [...live].filter(({ isOwner }) => isOwner);
    assert.equal(owners.length, 1);
    return owners[0];
  }
  async function checkFolder() {
    const db = await open({ dir });
    const writes = (await db.call("LRANGE", "writes", 0, -1)) as string[];
    await db.close();
    const kept = new Set(writes);
    assert.equal(kept.size, writes.length, "a write ran twice");
    assert.deepEqual(
      acknowledged.filter((id) => !kept.has(id)),
      [],
    );
  }
  return { live, failures, allWrite, checkFolder };
}

test("owners are killed under load: no acknowledged write is lost, none runs twice, and every client goes on", async (t) => {
  const kinds = ["call", "ioredis", "node-redis"];
  const { live, failures, allWrite, checkFolder } = startWorkers(t, folderWith()(), [...kinds, ...kinds]);
  while (live.size > 0) {
    const owner = await allWrite();
    owner.worker.process.kill("SIGKILL");
    await owner.exited;
    live.delete(owner);
  }
  await checkFolder();
  assert.ok(failures.length > 0);
  for (const { kind, error } of failures) if (kind !== "node-redis") assert.match(error, /may or may not|not sent/);
});

test("owners close under load, and the others go on", async (t) => {
  const { live, allWrite, checkFolder } = startWorkers(t, folderWith()(), ["call", "ioredis", "call", "ioredis"]);
  while (live.size > 0) {
    const owner = await allWrite();
    owner.worker.send("stop");
    assert.deepEqual(await owner.exited, [0, null]);
    live.delete(owner);
  }
  await checkFolder();
});

test("scripts that never close end by themselves, as owner or not, and only they load the code for sharing", async (t) => {
  const dir = folderWith()();
  const run = async (shared) => {
    const script = `require(${JSON.stringify(LIBRARY)}).open(${JSON.stringify({ dir, shared })}).then(async (db) => {
      const code = Object.keys(require.cache).map((path) => require("node:fs").readFileSync(path, "latin1")).join();
      console.log(await db.call("INCR", "n"), db.isOwner, code.includes("SharedConnection"));
    })`;
    return (await promisify(execFile)(process.execPath, ["-e", script], { env: { NO_COLOR: "1" } })).stdout;
  };
  assert.equal(await run(false), "1 undefined false\n");
  assert.equal(await run(true), "2 true true\n");
  const db = await open({ dir, shared: true });
  t.after(() => db.close());
  assert.equal(await run(true), "3 false true\n");
});

test("a folder in use is refused with a code, its holder and the way to share it", async (t) => {
  const server = await startMerzdb([], { volatile: false });
  t.after(() => server.stop());
  const message = new RegExp(`in process ${server.pid} \\(merzdb\\.cjs\\).*\\{ shared: true \\}`);
  await assert.rejects(open({ dir: server.dir }), { code: "MERZDB_FOLDER_IN_USE", message });
  await assert.rejects(open({ dir: server.dir, shared: true }), { code: "MERZDB_FOLDER_IN_USE", message });
});
