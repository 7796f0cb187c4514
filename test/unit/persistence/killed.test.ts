// Real processes and real files.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../../../src/index.ts";
import type { Client } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { startMerzdb } from "../../support/servers.ts";

const SCRIPT = "redis.call('incr', KEYS[1]); return redis.call('incr', KEYS[2])";

/** Each raises two counters together, and its last reply ends with their value. */
const WRITERS = {
  transaction: [["MULTI"], ["INCR", "transaction:a"], ["INCR", "transaction:b"], ["EXEC"]],
  script: [["EVAL", SCRIPT, 2, "script:a", "script:b"]],
};

async function writeUntilKilled(client: Client, commands, onAcknowledged: (count: number) => void) {
  const batch = Array(20).fill(commands).flat();
  for (;;) {
    const replies = await client.pipeline(batch).catch(() => undefined);
    if (!replies) return;
    onAcknowledged(Number(/(\d+)\r\n$/.exec(replies.at(-1).raw)[1]));
  }
}

test("SIGKILL under load, in mid-rewrite too, loses no acknowledged write and splits no transaction or script", async (t) => {
  const server = await startMerzdb([], { volatile: false });
  t.after(() => server.stop("SIGKILL"));
  const keyCount = 30_000;
  await (await server.connect()).call("MSET", ...Array.from({ length: keyCount * 2 }, (_, index) => `k${index}`));
  for (const rewrites of [0, 1, 2]) {
    const acknowledged = { transaction: 0, script: 0 };
    const writers = Object.entries(WRITERS).map(async ([name, commands]) =>
      writeUntilKilled(await server.connect(), commands, (count) => (acknowledged[name] = count)),
    );
    const client = await server.connect();
    await eventually(() => acknowledged.script > 0 && acknowledged.transaction > 0);
    for (let started = 0; started < rewrites; started++) {
      await eventually(() => client.call("BGREWRITEAOF"));
      const isWalking = (fields) => fields.current_save_keys_total !== "0" || fields.aof_rewrite_in_progress === "0";
      while (!isWalking(await info(client, "persistence")));
    }
    await server.kill("SIGKILL");
    await Promise.all(writers);

    await server.restart();
    const after = await server.connect();
    assert.equal(await after.call("DBSIZE"), keyCount + 4);
    for (const [name, count] of Object.entries(acknowledged)) {
      const [a, b] = await after.call("MGET", `${name}:a`, `${name}:b`);
      assert.equal(a, b);
      assert.ok(Number(a) >= count, `${name}: ${a} of ${count}`);
    }
  }
  await assert.rejects(startMerzdb(["--dir", server.dir], { volatile: false }), /is in use by another merzdb/);
});

test("open({ dir }) keeps its data in files that only their owner can read, and open() has no files", async (t) => {
  const root = mkdtempSync(join(tmpdir(), "merzdb-"));
  t.after(() => rmSync(root, { recursive: true }));
  const dir = join(root, "new", "folder");
  for (const count of [1, 2]) {
    const db = await open({ dir });
    assert.equal(await db.call("INCR", "opened"), count);
    await assert.rejects(open({ dir }), /is in use/);
    await db.close();
  }
  for (const name of readdirSync(root, { recursive: true }))
    assert.equal(statSync(join(root, name)).mode & 0o077, 0, name);

  const db = await open();
  t.after(() => db.close());
  await assert.rejects(db.call("SAVE"), /no data folder/);
  await assert.rejects(db.call("CONFIG", "SET", "appendonly", "yes"), /no data folder/);
  assert.equal((await db.call("CONFIG", "GET", "appendonly"))[1], "no");
});
