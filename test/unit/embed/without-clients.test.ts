// What a program has that uses no client library: subscriptions, raw connections, and RDB files as bytes.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { CommandError, open } from "../../../src/index.ts";
import { eventually } from "../../support/eventually.ts";

async function opened(t, options?) {
  const db = await open(options);
  t.after(() => db.close());
  return db;
}

test("a subscription hears its channels until it is closed", async (t) => {
  const db = await opened(t);
  const heard = [];
  const subscription = await db.subscribe(["a", "ü"], (...message) => heard.push(message));
  assert.equal(await db.call("PUBLISH", "ü", "subscribe"), 1);
  await eventually(() => heard.length > 0);
  subscription.close();
  assert.equal(await db.call("PUBLISH", "a", "late"), 0);
  assert.deepEqual(heard, [["subscribe", "ü"]]);
});

test("a subscription has the rights of the instance's own connection", async (t) => {
  const db = await opened(t, { config: { requirepass: "secret" } });
  await assert.rejects(db.subscribe("a", assert.fail), /NOAUTH/);
  await db.call("AUTH", "secret");
  await db.call("ACL", "SETUSER", "reader", "on", "nopass", "+@all", "&a");
  await db.call("AUTH", "reader", "");
  await db.subscribe("a", assert.fail);
  await assert.rejects(db.psubscribe("*", assert.fail), CommandError);
  await assert.rejects(db.subscribe([], assert.fail), /wrong number of arguments/);
});

test("a raw connection takes requests cut anywhere, and tells when it closes", async (t) => {
  const db = await opened(t);
  let text = "";
  const onData = (bytes) => {
    text += Buffer.from(bytes);
  };
  await new Promise<void>((onClose) => {
    const connection = db.connectRaw({ onData, onClose });
    for (const byte of Buffer.from("*2\r\n$4\r\nECHO\r\n$2\r\nü\r\nQUIT\r\n")) connection.write(Uint8Array.of(byte));
  });
  assert.equal(text, "$2\r\nü\r\n+OK\r\n");
});

test("an export replaces another instance's data, and a damaged one changes nothing", async (t) => {
  const config = { "enable-debug-command": "yes", rdbcompression: "no" };
  const [source, target] = [await opened(t, { config }), await opened(t, { config })];
  for (let index = 0; index < 300; index++) await source.call("RPUSH", `l${index % 7}`, String(index).repeat(2000));
  await source.call("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() return 7 end)");
  const file = await source.exportRdb();
  await target.call("SET", "old", "1");
  const damaged = [file.subarray(0, -1), file.with(900_000, file[900_000] ^ 1), new Uint8Array(0), Buffer.from("{}")];
  for (const bytes of damaged) await assert.rejects(target.importRdb(bytes));
  await assert.rejects(target.importRdb("dump.rdb"), TypeError);
  assert.deepEqual(await target.call("KEYS", "*"), ["old"]);
  await target.importRdb(file.buffer);
  assert.equal(await target.call("DEBUG", "DIGEST"), await source.call("DEBUG", "DIGEST"));
  assert.equal(await target.call("FCALL", "f", 0), 7);
});

for (const appendonly of ["yes", "no"]) {
  test(`with appendonly ${appendonly}, an import is on disk once it resolves`, async (t) => {
    const scratch = mkdtempSync(join(tmpdir(), "merzdb-import-"));
    const source = await opened(t);
    await source.call("SET", "new", "1");
    const db = await opened(t, { dir: join(scratch, "live"), config: { appendonly } });
    await db.call("SET", "old", "1");
    await db.importRdb(await source.exportRdb());
    cpSync(join(scratch, "live"), join(scratch, "copy"), { recursive: true, filter: (path) => !/lock$/.test(path) });
    const copy = await opened(t, { dir: join(scratch, "copy") });
    t.after(() => rmSync(scratch, { recursive: true }));
    assert.deepEqual(await copy.call("KEYS", "*"), ["new"]);
  });
}
