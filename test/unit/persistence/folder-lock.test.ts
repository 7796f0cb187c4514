import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { lockFile } from "../../../src/persistence/disk/folder-lock.ts";

const lockFolder = (folder: string) => lockFile(folder, "dump.rdb");

const root = mkdtempSync(join(tmpdir(), "merzdb-"));
after(() => rmSync(root, { recursive: true }));

function newFolder(name: string) {
  mkdirSync(join(root, name));
  return join(root, name);
}

for (const name of ["short", "long".repeat(50)]) {
  test(`a folder with a name of ${name.length} letters has one owner at a time`, async () => {
    const folder = newFolder(name);
    const unlock = await lockFolder(folder);
    await assert.rejects(lockFolder(folder), /is in use by another merzdb/);
    await unlock();
    await (await lockFolder(folder))();
    assert.deepEqual(readdirSync(folder), []);
  });
}

test("of several that take over from a killed process at once, exactly one wins", async () => {
  const folder = newFolder("takeover");
  const listen = "require('net').createServer().listen(process.argv[1], () => console.log('listening'))";
  const owner = spawn(process.execPath, ["-e", listen, join(folder, "merzdb-0123456789ab.lock")]);
  await once(owner.stdout, "data");
  await assert.rejects(lockFolder(folder), /in use/).finally(() => owner.kill("SIGKILL"));
  await once(owner, "exit");
  const results = await Promise.allSettled([lockFolder(folder), lockFolder(folder), lockFolder(folder)]);
  const winners = results.filter((result) => result.status === "fulfilled");
  assert.equal(winners.length, 1);
  await winners[0].value();
  assert.deepEqual(readdirSync(folder), []);
});

for (const platform of ["darwin", "win32"]) {
  test(`on ${platform} each file has its own lock, whatever the case of its name`, async (t) => {
    const folder = newFolder(platform);
    const real = process.platform;
    Object.defineProperty(process, "platform", { value: platform });
    t.after(() => Object.defineProperty(process, "platform", { value: real }));
    // A named pipe has one owner and no file, as an abstract socket has.
    const { listen } = Server.prototype;
    t.mock.method(Server.prototype, "listen", function (options) {
      return listen.call(this, { ...options, path: options.path.replace(/^\\/, "\0") });
    });
    const unlocks = [await lockFile(folder, "a.rdb"), await lockFile(folder, "b.rdb")];
    await assert.rejects(lockFile(folder, "A.RDB"), { code: "MERZDB_FOLDER_IN_USE" });
    for (const unlock of unlocks) await unlock();
    await (await lockFile(folder, "A.RDB"))();
  });
}
