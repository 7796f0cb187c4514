import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { test } from "node:test";
import { CommandStream, familiesFor } from "../../interop/differential/stream.ts";
import { contentsOf } from "../../support/contents.ts";
import { folderWith } from "../../support/files.ts";
import { caughtUp, follow, start, syncCounts } from "../../support/peers.ts";
import { releasedFolder } from "../../support/released.ts";

const seed = Number(process.env.DIFF_SEED ?? 1);
const ROUNDS = 40;
const DURABLE = { volatile: false };

// As in Redis 8, an ENTRIESREAD above the number of entries ever added is now lowered to it.
const show = (value) =>
  JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item)).replace(
    /"entries-read",.*?,"pel-count"/g,
    "",
  );
const held = ({ client }) => contentsOf(client, show);

test("a 0.1.0 primary with every type hands over to a replica", async (t) => {
  const { dir, contents } = releasedFolder("killed");
  const [old, next] = await Promise.all([
    start(t, "merzdb 0.1.0", ["--dir", dir], DURABLE),
    start(t, "merzdb", [], DURABLE),
  ]);
  await follow(next, old);
  await caughtUp(old, next);
  await old.client.call("FAILOVER");
  await caughtUp(next, old);
  assert.deepEqual(await contentsOf(next.client), contents);
});

test("random commands on 0.1.0 give the same data through its stream, its AOF and its dump", async (t) => {
  const [old, replica] = await Promise.all([start(t, "merzdb 0.1.0", [], DURABLE), start(t, "merzdb")]);
  await follow(replica, old);
  await caughtUp(old, replica);
  const stream = new CommandStream({ seed, oracleVersion: "7.4.1", families: [...familiesFor([]), "bloom"] });
  const writer = await old.server.connect();
  for (let round = 0; round < ROUNDS; round++) {
    await writer.pipeline(stream.take(500));
    await caughtUp(old, replica);
    assert.deepEqual(await held(replica), await held(old), `round ${round}`);
  }
  assert.equal((await syncCounts(old)).full, 1);
  const contents = await held(old);
  for (const signal of ["SIGKILL", "SIGTERM"] as const) {
    await old.server.kill(signal);
    const dir = folderWith()();
    const isWanted = (path: string) => !path.endsWith(signal === "SIGKILL" ? ".lock" : "appendonlydir");
    cpSync(old.server.dir, dir, { recursive: true, filter: isWanted });
    assert.deepEqual(await held(await start(t, "merzdb", ["--dir", dir], DURABLE)), contents, signal);
    await old.server.restart();
  }
});
