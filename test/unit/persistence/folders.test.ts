// The server program, `merzdb backup`, `merzdb restore` and `open()`, on real folders.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import fs, { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { open } from "../../../src/index.ts";
import { replaceFileSync } from "../../../src/persistence/disk/replace-sync.ts";
import { eventually } from "../../support/eventually.ts";
import { startMerzdb } from "../../support/servers.ts";

const PROGRAM = fileURLToPath(new URL("../../../dist/merzdb.cjs", import.meta.url));
const root = mkdtempSync(join(tmpdir(), "merzdb-"));
after(() => rmSync(root, { recursive: true }));

const merzdb = (...args: unknown[]) => promisify(execFile)(process.execPath, [PROGRAM, ...args.map(String)]);
const systemError = (code: string) => Object.assign(new Error(code), { code });

async function inFolder<T>(dir: string, ...words: string[]) {
  await using db = await open({ dir, log() {} });
  return await db.call<T>(...words);
}

async function started(t: TestContext, args: string[]) {
  const server = await startMerzdb(args, { volatile: false });
  t.after(() => server.stop("SIGKILL"));
  return { server, client: await server.connect() };
}

test('--save "" keeps nothing, also with its quotes as text, unless the folder has an AOF', async (t) => {
  const { server, client } = await started(t, ["--save", '""']);
  await client.call("SET", "a", "1");
  assert.deepEqual(await client.call("CONFIG", "GET", "appendonly"), ["appendonly", "no"]);
  await server.kill("SIGTERM");
  assert.deepEqual(readdirSync(server.dir), []);

  await inFolder(server.dir, "SET", "a", "2");
  await server.restart(["--save", ""]);
  await (await server.connect()).call("INCR", "a");
  await server.kill();
  assert.equal(await inFolder(server.dir, "GET", "a"), "3");
});

test("merzdb backup copies a running server, and merzdb restore keeps what it replaces", async (t) => {
  const { server, client } = await started(t, ["--requirepass", "secret"]);
  const file = join(root, "made", "backup.rdb");
  await client.call("AUTH", "secret");
  await eventually(() => client.call("SET", "a", "backup"));
  await assert.rejects(merzdb("backup", file, "-p", server.port), /needs a password/);
  await merzdb("backup", "-p", server.port, file, "-a", "secret");
  await client.call("SET", "a", "later");
  await assert.rejects(merzdb("restore", file, "--dir", server.dir), /Stop that server first/);
  await server.kill();

  const { stdout } = await merzdb("restore", file, "--dir", server.dir);
  assert.equal(await inFolder(server.dir, "GET", "a"), "backup");
  await merzdb("restore", /set aside as (.*appendonlydir.*)/.exec(stdout)?.[1], `--dir=${server.dir}`);
  assert.equal(await inFolder(server.dir, "GET", "a"), "later");
});

test("merzdb restore undoes a FLUSHALL under default settings", async () => {
  const dir = join(root, "flushed");
  await inFolder(dir, "SET", "a", "1");
  const time = new Date().toISOString();
  await delay(2);
  await inFolder(dir, "SET", "a", "2");
  await inFolder(dir, "FLUSHALL");
  const { stdout } = await merzdb("restore", "--before", "flushall", "--dir", dir);
  assert.equal(await inFolder(dir, "GET", "a"), "2");
  await assert.rejects(merzdb("restore", "--to", "1h", "--dir", dir), /goes back only to/);
  await merzdb("restore", /set aside as (.*appendonlydir.*)/.exec(stdout)?.[1], "--to", time, "--dir", dir);
  assert.equal(await inFolder(dir, "GET", "a"), "1");
});

test("db.backup writes an RDB file, from memory too, and never over the folder's own", async () => {
  const dir = join(root, "copy");
  await using db = await open();
  await db.call("SET", "a", "1");
  await db.backup(join(dir, "dump.rdb"));
  await using copy = await open({ dir });
  assert.equal(await copy.call("GET", "a"), "1");
  await assert.rejects(copy.backup(join(dir, "dump.rdb")), /is the database's own/);
});

test("git add -A stages no data file, and the project's own files stay as they are", async () => {
  const project = join(root, "project");
  const git = (...args: string[]) => String(execFileSync("git", args, { cwd: project, stdio: "pipe" }));
  mkdirSync(join(project, "old [data]"), { recursive: true });
  await inFolder(join(project, "made before git"), "SET", "a", "1");
  git("init");
  writeFileSync(join(project, ".gitignore"), "node_modules\n");
  for (const dir of [".", "old [data]", "new/data"]) {
    await inFolder(join(project, dir), "SET", "a", "1");
    await inFolder(join(project, dir), "BACKUP", "START");
    writeFileSync(join(project, dir, "redis.conf"), "");
  }
  git("add", "-A");
  assert.deepEqual(git("ls-files").split("\n"), [
    ".gitignore",
    "new/data/redis.conf",
    "old [data]/redis.conf",
    "redis.conf",
    "",
  ]);
  assert.equal(readFileSync(join(project, ".gitignore"), "utf8"), "node_modules\n");
});

/** Makes every other call fail, as on Windows while a scanner reads each new file. */
function blockOften(t: TestContext, object, name: string, code: string) {
  const real = object[name];
  let count = 0;
  const { mock } = t.mock.method(object, name, (...args) => {
    if (count++ % 2 === 0) throw systemError(code);
    return real(...args);
  });
  syncBuiltinESMExports();
  t.after(() => {
    mock.restore();
    syncBuiltinESMExports();
  });
}

test("files that are blocked for a moment fail neither a start, a save nor a rewrite", async (t) => {
  blockOften(t, fs.promises, "rename", "EPERM");
  blockOften(t, fs.promises, "unlink", "EBUSY");
  blockOften(t, fs, "renameSync", "EPERM");
  const dir = join(root, "scanned");
  const warnings: string[] = [];
  const db = await open({ dir, log: (level, message) => level === "warning" && warnings.push(message) });
  for (const command of ["BGREWRITEAOF", "SAVE", "SAVE"]) await db.call(command);
  await db.call("SET", "a", "1");
  await db.close();
  replaceFileSync(join(dir, "nodes.conf"), "text");
  assert.deepEqual([await inFolder(dir, "GET", "a"), warnings], ["1", []]);
  assert.equal(readdirSync(join(dir, "appendonlydir")).length, 3);
});

test("a folder that can neither be synced nor hold sockets opens, and has one owner", async (t) => {
  const dir = join(root, "share");
  const { listen } = Server.prototype;
  t.mock.method(Server.prototype, "listen", function (options) {
    if (options.path.startsWith(dir)) throw systemError("EOPNOTSUPP");
    return listen.call(this, options);
  });
  const handle = await fs.promises.open(root);
  t.mock.method(Object.getPrototypeOf(handle), "sync", () => Promise.reject(systemError("EINVAL")));
  await handle.close();
  await using db = await open({ dir });
  assert.equal(await db.call("SAVE"), "OK");
  await assert.rejects(open({ dir }), { code: "MERZDB_FOLDER_IN_USE" });
});

test("a long or missing TMPDIR does not break the lock of a folder with a long path", async (t) => {
  const dir = join(root, "long".repeat(30));
  const { TMPDIR = tmpdir() } = process.env;
  t.after(() => Object.assign(process.env, { TMPDIR }));
  for (const path of [dir, "/missing"]) {
    process.env.TMPDIR = path;
    await using db = await open({ dir });
    await db.call("PING");
    await assert.rejects(open({ dir }), { code: "MERZDB_FOLDER_IN_USE" });
  }
});
